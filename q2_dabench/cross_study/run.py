"""From tables of several studies to one consensus each, and then their combination."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import biom
import numpy as np
import pandas as pd

from ..consensus.run import consensus_differential_abundance
from ..results import ConsensusResult, CrossStudyResult
from ..runtime.arrays import Array
from ..study.columns import as_labels, has_value, label, read_metadata, require_complete
from ..study.errors import InputError, listing
from ..study.options import Options
from ..study.table import Table, describe_values, read_table, unique_text
from ..study.taxonomy import read_lineages, taxon_name
from .combination import combine_studies

Tables: TypeAlias = biom.Table | pd.DataFrame | Sequence[biom.Table | pd.DataFrame]
Taxonomies: TypeAlias = pd.Series | Sequence[pd.Series] | None


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _sample_ids(table: biom.Table | pd.DataFrame) -> Array:
    if isinstance(table, biom.Table | pd.DataFrame) and all(table.shape):
        ids = table.ids("sample") if isinstance(table, biom.Table) else table.index
        return unique_text(ids, "sample IDs")
    return read_table(table).samples  # Which says what is wrong with it.


def _read_samples(table: biom.Table | pd.DataFrame, chosen: Array) -> Table:
    if chosen.all():
        return read_table(table)
    if isinstance(table, pd.DataFrame):
        return read_table(table[chosen])
    values = table.matrix_data[:, chosen]
    return read_table(biom.Table(values, table.ids("observation"), table.ids("sample")[chosen]))


def _require_same_groups(cells: pd.Series, study_of: pd.Series, may_be_numeric: bool) -> None:
    cells = cells[has_value(cells)]
    groups = {
        study: sorted(set(map(label, cells[study_of == study]))) for study in sorted(set(study_of))
    }
    for study, own in groups.items():
        if len(own) < 2:
            raise InputError(
                f"Study {study!r} has only one group in column {cells.name!r}: "
                f"{listing(own)}. Filter its samples out of the table."
            )
    if may_be_numeric and pd.to_numeric(cells.astype(object), errors="coerce").notna().all():
        return
    if len({tuple(own) for own in groups.values() if len(own) == 2}) > 1:
        found = "; ".join(f"{study}: {listing(own)}" for study, own in groups.items())
        raise InputError(
            f"The studies have different labels in column {cells.name!r} ({found}). Give the cases "
            "one label in all studies, and the controls another."
        )


def _split(
    table: Tables,
    metadata: pd.DataFrame,
    column: str,
    study_column: str,
    taxonomy: Taxonomies,
    options: Options | None = None,
) -> dict[str, Callable[[], tuple[Table, pd.Series | None]]]:
    """For each study, in sorted order, a function that reads its table and gives its taxonomy."""
    tables, taxonomies = _as_list(table), _as_list(taxonomy)
    ids = [_sample_ids(one) for one in tables]
    if len(taxonomies) not in (1, len(tables)):
        raise InputError(
            f"There are {len(tables)} tables and {len(taxonomies)} taxonomies. "
            "Give one, or one per table."
        )
    samples = pd.Index(np.concatenate(ids))
    rows = read_metadata(metadata, samples.unique().to_numpy(), [column, study_column])
    labels = as_labels(require_complete(rows[study_column], "study column"))
    study_of = pd.Series(np.array(labels.levels, object)[labels.values], rows.index)
    if len(twice := samples[samples.duplicated()]):
        raise InputError(
            f"The samples {listing(twice)} of study {listing(study_of[twice].unique())} are in two "
            "tables. Give each sample its own ID, or leave the repeats out."
        )
    if len(labels.levels) < 2:
        raise InputError(
            f"Column {study_column!r} has only the study {labels.levels[0]!r}, and a comparison "
            "needs two or more. For one study, use split-half-replicability."
        )

    def read(k: int, chosen: Array) -> tuple[Table, pd.Series | None]:
        return _read_samples(tables[k], chosen), taxonomies[k % len(taxonomies)]

    studies = {}
    for k, own in enumerate(study_of[samples].to_numpy() for samples in ids):
        for study in set(own):
            if study in studies:
                raise InputError(
                    f"Study {study!r} is spread over several tables. Merge those first."
                )
            studies[study] = partial(read, k, own == study)
    _require_same_groups(rows[column], study_of, options is None or column in options.numeric)
    return {study: studies[study] for study in labels.levels}


def _by_name(table: Table, taxonomy: pd.Series, level: str) -> tuple[Table, pd.DataFrame]:
    """Sums the features of each name. Also returns the lineages that have none."""
    table = table.with_features(table.occurrences > 0)
    if not describe_values(table)[0]:  # Without its unnamed part, it might pass for counts.
        table = replace(
            table,
            values=table.values.multiply(1 / np.where(table.depths > 0, table.depths, 1)).tocsr(),
        )
    lineages = read_lineages(taxonomy, table.features)
    names = lineages.map({lineage: taxon_name(lineage, level) for lineage in lineages.unique()})
    named = (names != "").to_numpy()
    if not named.any():
        raise InputError(
            f"No lineage has a {level} name; one is {lineages.iloc[0]!r}. Choose a higher `level`."
        )
    spelled = names[named].groupby(names[named].str.casefold()).transform("min")
    unnamed = np.unique(lineages.where(lineages != "", lineages.index.to_series())[~named])
    left_out = pd.DataFrame({"kind": "feature", "id": unnamed, "reason": f"no {level} name"})
    return table.with_features(named).summed_by((f"{level[0]}__" + spelled).to_numpy()), left_out


def _one_study(
    study: str,
    table: Table,
    taxonomy: pd.Series | None,
    metadata: pd.DataFrame,
    column: str,
    options: dict[str, Any],
) -> ConsensusResult:
    level, left_out = Options(**options).level, []
    try:
        if taxonomy is not None:
            level = level or "genus"
            table, unnamed = _by_name(table, taxonomy, level)
            options, left_out = options | {"level": None}, [unnamed]
        values = biom.Table(table.values, table.features, table.samples)
        result = consensus_differential_abundance(values, metadata, column, **options)
    except InputError as error:
        raise InputError(f"Study {study!r}: {error}") from error
    dropped = pd.concat([result.dropped, *left_out], ignore_index=True)
    return replace(result, dropped=dropped, run=result.run | {"study": study, "level": level})


def list_studies(
    table: Tables,
    metadata: pd.DataFrame,
    column: str,
    *,
    study_column: str,
    taxonomy: Taxonomies = None,
) -> list[str]:
    """Check the input of `cross_study_consistency`, and name its studies."""
    for one in _as_list(table):
        read_table(one)
    return list(_split(table, metadata, column, study_column, taxonomy))


def consensus_of_study(
    table: Tables,
    metadata: pd.DataFrame,
    column: str,
    *,
    study_column: str,
    study: str,
    taxonomy: Taxonomies = None,
    **options: Any,
) -> ConsensusResult:
    """One study's share of `cross_study_consistency`, for `combine_studies`."""
    studies = _split(table, metadata, column, study_column, taxonomy, Options(**options))
    if study not in studies:
        raise InputError(f"There is no study {study!r}. Choose one of {listing(studies, 20)}.")
    return _one_study(study, *studies[study](), metadata, column, options)


def cross_study_consistency(
    table: Tables,
    metadata: pd.DataFrame,
    column: str,
    *,
    study_column: str,
    taxonomy: Taxonomies = None,
    **options: Any,
) -> CrossStudyResult:
    """Run the methods on each study, pool the effects, and see whose calls recur.

    `table` is one table or a list, and `taxonomy` one Series or one per table. With a taxonomy,
    features are summed by name at `level`, by default genus. Without one they are matched by ID.
    `options` are as for `consensus_differential_abundance`, and apply within each study.
    """
    settings = Options(**options)
    readers = _split(table, metadata, column, study_column, taxonomy, settings)
    studies = {name: read() for name, read in readers.items()}  # Bad values stop it before any run.
    results = [_one_study(name, *own, metadata, column, options) for name, own in studies.items()]
    return combine_studies(results, alpha=settings.alpha, random_seed=settings.random_seed)
