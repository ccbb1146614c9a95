"""The likelihood of a dispersion given each group's total (Robinson and Smyth 2008).

With shape k = 1 / dispersion, a group of n pseudo-counts y with total s adds

    sum lgamma(y + k) + lgamma(n k) - lgamma(s + n k) - n lgamma(k).

The first term is interpolated on a fine grid of counts, so a dispersion costs one pass over the
grid, not over the table.
"""

import math

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from ...runtime.arrays import Array
from ...runtime.blocks import Derived
from ...runtime.compiled import kernel
from ...runtime.threads import over_rows

# Point g is the count GRID_SHIFT * (exp(g * GRID_STEP) - 1): 0.1% apart, from 0 to above 1e10.
GRID_SHIFT = 1e-4
GRID_STEP = 1e-3
GRID_POINTS = 2**15


@kernel
def _fill_grid_weights(values: Array, starts: Array, points: Array, weights: Array) -> None:
    """Fills a sparse matrix that has each row's values as weights on the points beside them."""
    row_weights = np.zeros(GRID_POINTS)
    touched = np.empty(2 * values.shape[1], np.int64)
    entries = starts[0] = 0
    for row in range(len(values)):
        last_value = math.nan  # Equal values often follow each other, and share a logarithm.
        below = touches = 0
        share_above = 0.0
        for value in values[row]:
            if value != last_value:
                last_value = value
                position = math.log(1 + value / GRID_SHIFT) / GRID_STEP
                position = position if position < GRID_POINTS - 2 else GRID_POINTS - 2.0
                below = int(position)
                share_above = position - below
                touched[touches] = below
                touched[touches + 1] = below + 1
                touches += 2
            row_weights[below] += 1 - share_above
            row_weights[below + 1] += share_above
        for point in touched[:touches]:
            points[entries] = point
            weights[entries] = row_weights[point]
            entries += 1 if row_weights[point] > 0 else 0  # A point seen before is overwritten.
            row_weights[point] = 0.0
        starts[row + 1] = entries


def _grid_weights(values: Array) -> sparse.csr_matrix:
    starts = np.empty(len(values) + 1, np.int32)
    points = np.empty(2 * values.size + 1, np.int32)
    weights = np.empty(len(points))
    _fill_grid_weights(values, starts, points, weights)
    used = slice(starts[-1])
    shape = len(values), GRID_POINTS
    return sparse.csr_matrix((weights[used].copy(), points[used].copy(), starts), shape)


class ConditionalLikelihood:
    """The log likelihood up to a constant, from each group's pseudo-counts."""

    def __init__(self, groups: list[Derived]) -> None:
        def summarise(rows: slice) -> tuple[Array, sparse.csr_matrix]:
            tables = [np.maximum(group[rows], 0) for group in groups]
            totals = np.column_stack([table.sum(axis=1) for table in tables])
            return totals, _grid_weights(np.hstack(tables))

        self.group_sizes = [group.shape[1] for group in groups]
        parts = over_rows(summarise, len(groups[0]), sum(self.group_sizes))
        self.totals = np.concatenate([totals for totals, _ in parts])
        weights = sparse.vstack([weights for _, weights in parts], format="csr")

        pooled_weights = np.bincount(weights.indices, weights.data, GRID_POINTS)
        occupied = np.flatnonzero(pooled_weights)
        self.weights = weights[:, occupied]
        self.pooled_weights = pooled_weights[occupied]
        self.grid = GRID_SHIFT * np.expm1(occupied * GRID_STEP)[:, None]
        self.log_factorials = gammaln(self.grid + 1)

    def _of_grid(self, shape: Array) -> Array:
        """lgamma(y + k), less a constant that leaves it nearly straight between points."""
        return gammaln(self.grid + shape) - self.log_factorials

    def _of_totals(self, shape: Array) -> Array:
        terms = [
            gammaln(n * shape) - gammaln(total[:, None] + n * shape) - n * gammaln(shape)
            for n, total in zip(self.group_sizes, self.totals.T, strict=True)
        ]
        return np.sum(terms, axis=0)

    def per_feature(self, dispersions: Array) -> Array:
        """Features by dispersions."""
        shape = 1 / dispersions
        return self.weights @ self._of_grid(shape) + self._of_totals(shape)

    def pooled(self, dispersion: float) -> float:
        """The sum over all features."""
        shape = np.array(1 / dispersion)
        of_counts = self.pooled_weights @ self._of_grid(shape)
        return float(of_counts[0] + self._of_totals(shape).sum())
