"""PERMANOVA: how much of the variation between whole communities each term explains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import biom
import numpy as np
import pandas as pd

from ..consensus import diagnostics
from ..results import PermanovaResult
from ..results.record import run_record
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import using_threads
from ..stats.distances import bray_curtis_matrix
from ..stats.linear import orthonormal_basis
from ..study.abundances import Abundances
from ..study.checks import require_room_for_distances
from ..study.cohort import build_cohort, read_inputs
from ..study.columns import read_variable
from ..study.design import Design
from ..study.design_checks import build_design
from ..study.errors import InputError
from ..study.options import Options, require_choice, require_whole
from ..study.permutations import Exchangeable

MAX_PERMUTATIONS = 100_000


def _gower_matrix(data: Abundances, distance: str, relative: bool) -> Array:
    if distance == "aitchison":
        products = data.aitchison.T @ data.aitchison
    else:
        scales = 1 / data.depths if relative else np.ones(len(data.depths))
        products = bray_curtis_matrix(data.counts, scales) ** 2 / -2
    products -= products.mean(axis=0)
    return products - products.mean(axis=1, keepdims=True)


def _explained(gower: Array, x: Array) -> float:
    basis = orthonormal_basis(x)
    return float(np.sum(basis * (gower @ basis)))


def _permutation_p(gower: Array, design: Design, times: int, random: np.random.Generator) -> float:
    """The other terms are projected out, so the term's sum of squares ranks as its pseudo-F."""
    units = Exchangeable(design, stratified=False)  # As vegan permutes.
    if units.averaging is not None:
        gower = units.averaging @ (units.averaging @ gower).T
    reached = 0
    for start in range(0, times, 1000):
        labellings = units.labellings(min(1000, times - start), random)
        rows = labellings.reshape(-1, len(gower))
        squares = np.sum(rows @ gower * rows, axis=1).reshape(len(labellings), -1).sum(axis=1)
        reached += np.sum(squares[1:] >= squares[0] - 1e-9 * np.trace(gower))
    return (1 + reached) / (1 + times)


def permanova(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    columns: str | Sequence[str],
    *,
    distance: str = "braycurtis",
    relative: bool = True,
    permutations: int = 999,
    taxonomy: pd.Series | None = None,
    **options: Any,
) -> PermanovaResult:
    """Test each of `columns` given the others (marginal tests).

    `distance` is `braycurtis` or `aitchison`. Bray-Curtis is taken on proportions or, with
    `relative=False`, on the values as they are, such as absolute abundances. With `subject`,
    whole subjects are permuted, or labels within them. `covariates` are further terms.
    """
    settings = Options(**options)
    terms = list(
        dict.fromkeys([*([columns] if isinstance(columns, str) else columns), *settings.covariates])
    )
    if not terms:
        raise InputError("`columns` is empty. Name at least one metadata column.")
    require_choice("distance", distance, ("braycurtis", "aitchison"))
    require_whole("permutations", permutations, 1, MAX_PERMUTATIONS)
    with using_threads(settings.n_jobs):
        cohort = build_cohort(
            read_inputs(table, metadata, terms, taxonomy, settings), terms, settings
        )
        require_room_for_distances(len(cohort.metadata))
        designs = {}
        for term in terms:
            others = replace(settings, reference=None, covariates=[t for t in terms if t != term])
            tested = read_variable(cohort.metadata[term], settings)
            designs[term] = build_design(tested, cohort.metadata, others, cohort.samples_dropped)[0]
        gower, x = _gower_matrix(cohort.data, distance, relative), designs[terms[0]].matrix
        total, model, residual_df = np.trace(gower), _explained(gower, x), len(x) - x.shape[1]
        if total < 1e-12:
            raise InputError("All samples have the same composition: there is nothing to explain.")
        rows = []
        for term, design in designs.items():
            df, squares = design.tested_columns.stop - 1, model - _explained(gower, design.nuisance)
            p = _permutation_p(
                gower, design, permutations, stream(settings.random_seed, "permanova")
            )
            f = squares / df / ((total - model) / residual_df)
            rows.append((term, df, squares, squares / total, f, p))
    notes = diagnostics.subject_note(cohort, terms[0], replace(settings, covariates=terms))
    run = run_record(
        cohort, settings, distance=distance, relative=relative, permutations=permutations,
        samples=len(x), unexplained=1 - model / total,
        notes=notes + list(cohort.notes if cohort.data.are_reads else ()),
    )  # fmt: skip
    frame = pd.DataFrame(rows, columns=["term", "df", "sum_of_squares", "r2", "f", "p"])
    return PermanovaResult(frame, cohort.dropped, run)
