"""Thins away each feature's main effects, before its interaction is tested.

No interaction means the same fold change in each group. But a feature that is rare or absent in
one arm, and also changes with time, changes less in that arm on any scale that copes with zeros.
The panel would call that an interaction. Once the visits are thinned to look alike, no subject
changes on any scale, however little of the feature it has.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...runtime.arrays import Array
from ...runtime.blocks import to_sparse
from ...runtime.randomness import stream
from ...runtime.threads import over_rows
from ...stats.residualise import within_groups
from ...stats.thinning import thin
from ...study.design import Design
from .depth_matching import TARGET_QUANTILE
from .panel import shifted_logs
from .size_factors import Baseline

# Steps of Newton's method. Each thins anew, and the mean of the last few undoes much of that noise.
STEPS, STEPS_KEPT = 6, 4
MIN_SLOPE = 0.05  # Keeps a step finite where almost no read is left.


class _MainEffect(NamedTuple):
    solver: Array  # Coefficients by samples.
    columns: Array  # Samples by coefficients, centred.

    def fitted(self, rows: Array) -> Array:
        return rows @ self.solver.T @ self.columns.T


def _main_effects(design: Design) -> list[_MainEffect]:
    """Those that are changes within subjects or, without any, both.

    A change is a fold change, which thinning undoes. Groups of subjects may instead differ in how
    many carry a feature, and thinning one of them would only cost reads.
    """
    within: list[_MainEffect] = []
    between: list[_MainEffect] = []
    for main in design.main_effects:
        columns = main.matrix[:, main.tested_columns]
        columns = columns - columns.mean(axis=0)
        x = main.matrix
        kind = between
        if design.subjects is not None and within_groups(columns, design.subjects).any(0).all():
            x = within_groups(x, design.subjects)
            kind = within
        kind.append(_MainEffect(np.linalg.pinv(x, 1e-8)[main.tested_columns], columns))
    return within or between


def _above_lowest(log2_levels: Array) -> Array:
    lowest = np.quantile(log2_levels, TARGET_QUANTILE, axis=1, keepdims=True)
    return np.maximum(log2_levels - lowest, 0)


def without_main_effects(baseline: Baseline, design: Design, seed: int) -> list[Baseline]:
    """Several thinnings, by the fold changes that leave no main effect in a feature's logs."""
    main_effects = _main_effects(design)

    def level_block(rows: slice) -> list[sparse.csr_matrix]:
        random = stream(seed, "main effects", rows.start)
        counts = baseline.counts[rows].toarray()
        thinned = counts
        log2_folds = np.zeros(counts.shape)
        draws = []
        for _ in range(STEPS):
            logs = shifted_logs(thinned / baseline.size_factors)
            left = np.sum([effect.fitted(logs) for effect in main_effects], axis=0)
            # Halving some samples lowers their mean log by about their prevalence: zeros stay.
            affected = _above_lowest(log2_folds + left) + 1e-12
            slope = np.average(thinned > 0, axis=1, weights=affected)
            log2_folds += left / np.maximum(slope, MIN_SLOPE)[:, None]
            thinned = thin(counts, np.exp2(-_above_lowest(log2_folds)), random)
            draws.append(thinned)
        return list(map(to_sparse, draws[-STEPS_KEPT:]))

    by_draw = zip(*over_rows(level_block, *baseline.counts.shape), strict=True)
    return [Baseline(sparse.vstack(blocks, "csr"), baseline.size_factors) for blocks in by_draw]
