"""One consensus per study, with features under shared names, and then their combination."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..consensus.run import consensus_of
from ..results import ConsensusResult, CrossStudyResult
from ..runtime.threads import using_threads
from ..study.columns import label
from ..study.errors import InputError, listing
from ..study.inputs import align_inputs
from ..study.options import Options
from ..study.study import study_of
from ..study.table import Table, describe_values
from ..study.taxa import shared_names
from ..study.taxonomy import read_lineages
from .api import Tables, Taxonomies
from .combination import combine
from .splitting import StudyInput, split_studies

DEFAULT_LEVEL = "genus"


def _summed_by_name(
    table: Table, taxonomy: pd.Series | pd.DataFrame, level: str
) -> tuple[Table, pd.DataFrame]:
    """Also returns the lineages that have no name at `level`."""
    table = table.with_features(table.occurrences > 0)
    are_reads, _ = describe_values(table)
    if not are_reads:  # Without its unnamed part, it might pass for counts.
        totals = np.where(table.depths > 0, table.depths, 1)
        table = replace(table, values=table.values.multiply(1 / totals).tocsr())
    lineages = read_lineages(taxonomy, table.features)
    names = shared_names(lineages, level)
    is_named = (names != "").to_numpy()
    if not is_named.any():
        raise InputError(
            f"No lineage has a {level} name; one is {lineages.iloc[0]!r}. Choose a higher `level`."
        )
    lineage_or_id = lineages.where(lineages != "", lineages.index.to_series())
    unnamed = np.unique(lineage_or_id[~is_named])
    left_out = pd.DataFrame({"kind": "feature", "id": unnamed, "reason": f"no {level} name"})
    new_ids = f"{level[0]}__" + names[is_named]
    return table.with_features(is_named).summed_by(new_ids.to_numpy()), left_out


def _consensus_of_study(
    name: str, given: StudyInput, metadata: pd.DataFrame, column: str, options: Options
) -> ConsensusResult:
    table = given.table
    level = options.level
    left_out = []
    try:
        with using_threads(options.n_jobs):
            if given.taxonomy is not None:
                level = level or DEFAULT_LEVEL
                table, unnamed = _summed_by_name(table, given.taxonomy, level)
                left_out.append(unnamed)
                options = replace(options, level=None)
            inputs = align_inputs(table, metadata, [column], None, options)
            result = consensus_of(study_of(inputs, column, options))
    except InputError as error:
        raise InputError(f"Study {name!r}: {error}") from error
    dropped = pd.concat([result.dropped, *left_out], ignore_index=True)
    return replace(result, dropped=dropped, run=result.run | {"study": name, "level": level})


def run_one_study(
    table: Tables,
    metadata: pd.DataFrame,
    column: str,
    study_column: str,
    study: str,
    taxonomy: Taxonomies,
    options: Options,
) -> ConsensusResult:
    is_numeric = column in options.numeric
    readers = split_studies(table, metadata, column, study_column, taxonomy, is_numeric)
    name = label(study)
    if name not in readers:
        raise InputError(f"There is no study {name!r}. Choose one of {listing(readers, 20)}.")
    return _consensus_of_study(name, readers[name](), metadata, column, options)


def run_studies(
    table: Tables,
    metadata: pd.DataFrame,
    column: str,
    study_column: str,
    taxonomy: Taxonomies,
    options: Options,
) -> CrossStudyResult:
    is_numeric = column in options.numeric
    readers = split_studies(table, metadata, column, study_column, taxonomy, is_numeric)
    inputs = {name: read() for name, read in readers.items()}  # Bad values stop it before any run.
    results = [
        _consensus_of_study(name, given, metadata, column, options)
        for name, given in inputs.items()
    ]
    # The other options are in each study's own record.
    pooling = Options.of({"alpha": options.alpha, "random_seed": options.random_seed})
    return combine(results, None, None, pooling)
