"""PERMANOVA: how much of the variation between whole communities each term explains."""

from collections.abc import Sequence
from dataclasses import replace

import biom
import numpy as np
import pandas as pd

from ..results import PermanovaResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import using_threads
from ..stats.distances import bray_curtis_matrix
from ..stats.permanova import (
    added_directions,
    count_reaching,
    double_centre,
    explained_squares,
    gower_matrix,
)
from ..study.abundances import Abundances
from ..study.checks import require_choice, require_room_for_distances, require_whole
from ..study.design import Design
from ..study.errors import InputError
from ..study.options import Options
from ..study.permutations import Exchangeable
from ..study.study import read_studies
from .api import DISTANCES

MAX_PERMUTATIONS = 100_000
PERMUTATIONS_AT_ONCE = 1000


def _gower_of(data: Abundances, distance: str, relative: bool) -> Array:
    if distance == "aitchison":
        return double_centre(data.aitchison.T @ data.aitchison)
    scales = 1 / data.depths if relative else np.ones(len(data.depths))
    return gower_matrix(bray_curtis_matrix(data.counts, scales))


def _permutation_p(gower: Array, design: Design, times: int, random: np.random.Generator) -> float:
    """The other terms are projected out, so the term's sum of squares ranks as its pseudo-F."""
    units = Exchangeable(design, stratified=False)  # As vegan permutes.
    if units.averaging is not None:
        gower = units.averaging @ (units.averaging @ gower).T
    reached = 0
    for start in range(0, times, PERMUTATIONS_AT_ONCE):
        labellings = units.labellings(min(PERMUTATIONS_AT_ONCE, times - start), random)
        reached += count_reaching(gower, labellings)
    return (1 + reached) / (1 + times)


def run_permanova(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    terms: Sequence[str],
    taxonomy: pd.Series | pd.DataFrame | None,
    distance: str,
    relative: bool,
    permutations: int,
    options: Options,
) -> PermanovaResult:
    if not terms:
        raise InputError("`columns` is empty. Name at least one metadata column.")
    require_choice("distance", distance, DISTANCES)
    require_whole("permutations", permutations, 1, MAX_PERMUTATIONS)
    with using_threads(options.n_jobs):
        studies = read_studies(table, metadata, terms, taxonomy, replace(options, covariates=()))
        cohort = studies[0].cohort
        require_room_for_distances(len(cohort.metadata))
        gower = _gower_of(cohort.data, distance, relative)
        total = np.trace(gower)
        if total < 1e-12:
            raise InputError("All samples have the same composition: there is nothing to explain.")
        x = studies[0].design.matrix
        samples, coefficients = x.shape
        residual = total - explained_squares(gower, added_directions(x[:, 1:], x[:, :1]))
        residual_variance = residual / (samples - coefficients)

        rows = []
        for study in studies:
            design = study.design
            directions = design.tested_directions
            squares = float(explained_squares(gower, directions))
            random = stream(options.random_seed, "permanova")
            rows.append(
                {
                    "term": design.tested.name,
                    "df": len(directions),
                    "sum_of_squares": squares,
                    "r2": squares / total,
                    "f": squares / len(directions) / residual_variance,
                    "p": _permutation_p(gower, design, permutations, random),
                }
            )
    notes = [note for study in studies for note in study.design_notes]
    if cohort.data.are_reads:  # What it says of proportions is about the methods.
        notes += cohort.notes
    run = run_record(
        options,
        cohort,
        distance=distance,
        relative=relative,
        permutations=permutations,
        samples=samples,
        unexplained=residual / total,
        notes=notes,
    )
    return PermanovaResult(pd.DataFrame(rows), cohort.dropped, run)
