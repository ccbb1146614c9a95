"""Thins away each feature's main effects, before its interaction is tested.

No interaction means the same fold change in each group. But a feature that is rarer in one group
and also changes with time changes less there on any scale that copes with zeros, and the panel
would call that an interaction. Once the groups and the times are thinned to look alike, every
scale agrees on what no interaction is.
"""

import numpy as np
from scipy import sparse

from ...runtime.arrays import Array
from ...runtime.blocks import to_sparse
from ...runtime.randomness import stream
from ...runtime.threads import over_rows
from ...stats.linear import orthonormal_basis
from ...stats.residualise import within_groups
from ...stats.thinning import thin
from ...study.design import Design
from .depth_matching import TARGET_QUANTILE
from .panel import shifted_logs
from .size_factors import Baseline

STEPS = 3  # Of Newton's method.


class _Fits:
    """Least squares for one feature a row: the fitted main effects, and the interaction's size."""

    def __init__(self, design: Design) -> None:
        self.mains = []
        for main in design.main_effects:
            columns = main.matrix[:, main.tested_columns]
            columns = columns - columns.mean(axis=0)
            # Subjects with missing visits would otherwise blur a change within subjects.
            blocks = design.blocks
            if blocks is not None and within_groups(columns, blocks).any(axis=0).all():
                x = within_groups(main.matrix, blocks)
            else:
                x = main.matrix
            self.mains.append((np.linalg.pinv(x, 1e-8)[main.tested_columns], columns))
        self.interaction = orthonormal_basis(design.tested_directions.T)

    def shared_part(self, logs: Array) -> Array:
        """What of each main effect holds at every level of the other factor.

        A change in one cell alone is half a main effect too. Thinning that would cost power.
        """
        interaction = np.linalg.norm(logs @ self.interaction, axis=1, keepdims=True)
        fits = np.array([logs @ solver.T @ columns.T for solver, columns in self.mains])
        sizes = np.linalg.norm(fits, axis=2, keepdims=True)
        # The harm is the product of the two, so one that stands alone may stay.
        shared = np.maximum(sizes.min(axis=0) - interaction, 0)
        return np.sum(fits * shared / np.maximum(sizes, 1e-12), axis=0)


def without_main_effects(baseline: Baseline, design: Design, seed: int) -> Baseline:
    fits = _Fits(design)

    def level_block(rows: slice) -> sparse.csr_matrix:
        random = stream(seed, "main effects", rows.start)
        counts = baseline.counts[rows].toarray()
        for _ in range(STEPS):
            shared = fits.shared_part(shifted_logs(counts / baseline.size_factors))
            # Halving a feature lowers its mean log by about its prevalence: zeros stay.
            prevalence = np.mean(counts > 0, axis=1, keepdims=True)
            log2_excess = shared / np.maximum(prevalence, 1e-9)
            log2_excess -= np.quantile(log2_excess, TARGET_QUANTILE, axis=1, keepdims=True)
            counts = thin(counts, np.exp2(-np.maximum(log2_excess, 0)), random)
        return to_sparse(counts)

    levelled = sparse.vstack(over_rows(level_block, *baseline.counts.shape), "csr")
    return Baseline(levelled, baseline.size_factors)
