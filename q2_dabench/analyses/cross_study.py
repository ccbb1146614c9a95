"""From tables of several studies to one consensus each, and then their combination."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import biom
import numpy as np
import pandas as pd

from ..results import ConsensusResult, CrossStudyResult
from ..study.columns import as_labels, has_value, read_metadata, require_complete
from ..study.errors import InputError, listing
from ..study.options import Options
from ..study.table import Table, describe_values, read_table
from ..study.taxonomy import read_lineages, taxon_name
from .combination import combine_studies
from .consensus import consensus_differential_abundance

Tables: TypeAlias = biom.Table | pd.DataFrame | Sequence[biom.Table | pd.DataFrame]
Taxonomies: TypeAlias = pd.Series | Sequence[pd.Series] | None


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _split(
    table: Tables, metadata: pd.DataFrame, column: str, study_column: str, taxonomy: Taxonomies
) -> dict[str, tuple[Table, pd.Series | None]]:
    """Each study's table and taxonomy, in sorted order."""
    tables, taxonomies = [read_table(one) for one in _as_list(table)], _as_list(taxonomy)
    if len(taxonomies) not in (1, len(tables)):
        raise InputError(
            f"There are {len(tables)} tables and {len(taxonomies)} taxonomies. "
            "Give one, or one per table."
        )
    samples = pd.Index(np.concatenate([one.samples for one in tables]))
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
    studies = {}
    for one, lineages in zip(tables, taxonomies * (len(tables) // len(taxonomies)), strict=True):
        own = study_of[one.samples].to_numpy()
        for study in set(own):
            if study in studies:
                raise InputError(
                    f"Study {study!r} is spread over several tables. Merge those first."
                )
            studies[study] = one.with_samples(own == study), lineages
    for study in labels.levels:
        values = rows.loc[study_of == study, column]
        if values[has_value(values)].nunique() < 2:
            raise InputError(
                f"Study {study!r} has only one group in column {column!r}: "
                f"{listing(values.dropna().unique())}. Filter its samples out of the table."
            )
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
    studies = _split(table, metadata, column, study_column, taxonomy)
    if study not in studies:
        raise InputError(f"There is no study {study!r}. Choose one of {listing(studies, 20)}.")
    return _one_study(study, *studies[study], metadata, column, options)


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
    settings, studies = Options(**options), _split(table, metadata, column, study_column, taxonomy)
    results = [_one_study(name, *own, metadata, column, options) for name, own in studies.items()]
    return combine_studies(results, alpha=settings.alpha, random_seed=settings.random_seed)
