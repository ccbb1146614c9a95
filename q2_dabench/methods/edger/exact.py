"""edgeR's classic route: pseudo-counts, their conditional likelihood, and the exact test."""

import math

import numpy as np
from scipy import sparse, special

from ...runtime.arrays import Array
from ...runtime.blocks import Derived, Rows, derive, per_row
from ...runtime.compiled import kernel
from ...runtime.threads import over_rows
from ...stats.special import match_gamma_quantile

BETA_APPROXIMATION_ABOVE = 900
GRID_SHIFT, GRID_STEP, GRID_POINTS = 1e-4, 1e-3, 2**15  # Logarithmic, up to counts of 1e10.


@kernel
def _adjust_rows(
    counts: Array,
    rates: Array,
    sizes: Array,
    size_codes: Array,
    common_size: float,
    dispersions: Array,
    out: Array,
) -> None:
    # In sparse tables, small counts and RLE's library sizes both repeat.
    known = np.empty((size_codes.max() + 1, 8))
    for feature in range(len(counts)):
        known[:] = math.nan
        new_mean = rates[feature] * common_size
        new_scale = 1 + dispersions[feature] * new_mean
        new_shape = new_mean / new_scale
        new_log_gamma = math.lgamma(new_shape)
        for i in range(len(sizes)):
            y, mean = counts[feature, i], rates[feature] * sizes[i]
            value = known[size_codes[i], int(y)] if y < 8 else math.nan
            if math.isnan(value):
                scale = 1 + dispersions[feature] * mean
                normal = new_mean + (y - mean) * math.sqrt(new_mean * new_scale / (mean * scale))
                gamma = match_gamma_quantile(y / scale, mean / scale, new_shape, new_log_gamma)
                value = (normal + gamma * new_scale) / 2
                if y < 8:
                    known[size_codes[i], int(y)] = value
            out[feature, i] = value


def pseudo_counts(
    counts: Rows, rates: Array, sizes: Array, common_size: float, dispersions: Array | float
) -> Derived:
    """Move each count to the same quantile at a common library size.

    The quantile is the mean of a normal and a gamma approximation.
    """
    codes = np.unique(np.log(sizes).round(12), return_inverse=True)[1]

    def adjust(rows: Array, rates: Array, alphas: Array) -> Array:
        out = np.empty(rows.shape)
        _adjust_rows(np.ascontiguousarray(rows), rates, sizes, codes, common_size, alphas, out)
        return out

    return derive(adjust, counts, rates, np.full(len(counts), dispersions))


@kernel
def _spread_on_grid(values: Array, starts: Array, points: Array, weights: Array) -> None:
    """Fills a sparse matrix that has each row's values as weights on the points beside them."""
    pooled, touched = np.zeros(GRID_POINTS), np.empty(2 * values.shape[1], np.int64)
    used = starts[0] = 0
    for row in range(len(values)):
        last, below, share, distinct = math.nan, 0, 0.0, 0
        for value in values[row]:
            if value != last:
                position = math.log(1 + value / GRID_SHIFT) / GRID_STEP
                position = position if position < GRID_POINTS - 2 else GRID_POINTS - 2.0
                last, below, share = value, int(position), position - int(position)
                touched[distinct], touched[distinct + 1] = below, below + 1
                distinct += 2
            pooled[below] += 1 - share
            pooled[below + 1] += share
        for point in touched[:distinct]:
            points[used], weights[used] = point, pooled[point]
            used += pooled[point] > 0
            pooled[point] = 0.0
        starts[row + 1] = used


def _grid_weights(values: Array) -> sparse.csr_matrix:
    starts, points = np.empty(len(values) + 1, np.int32), np.empty(2 * values.size + 1, np.int32)
    weights = np.empty(len(points))
    _spread_on_grid(values, starts, points, weights)
    entries = weights[: starts[-1]].copy(), points[: starts[-1]].copy()
    return sparse.csr_matrix((*entries, starts), (len(values), GRID_POINTS))


class ConditionalLikelihood:
    """The likelihood of a dispersion given each group's total, up to a constant.

    Its gamma terms are interpolated on a fine grid of counts, so a dispersion costs one pass over
    the grid, not over the table.
    """

    def __init__(self, groups: list[Derived]) -> None:
        def block(rows: slice) -> tuple[Array, sparse.csr_matrix]:
            values = [np.maximum(group[rows], 0) for group in groups]
            return np.column_stack([own.sum(axis=1) for own in values]), _grid_weights(
                np.hstack(values)
            )

        sizes = [group.shape[1] for group in groups]
        sums, parts = zip(*over_rows(block, len(groups[0]), sum(sizes)), strict=True)
        self.totals = list(zip(sizes, np.concatenate(sums).T[..., None], strict=True))
        weights = sparse.vstack(parts, format="csr")
        pooled = np.bincount(weights.indices, weights.data, GRID_POINTS)
        occupied = np.flatnonzero(pooled)
        self.grid = GRID_SHIFT * np.expm1(occupied * GRID_STEP)[:, None]
        self.weights, self.pooled_weights = weights[:, occupied], pooled[occupied]
        self.at_one = special.gammaln(self.grid + 1)

    def _of_totals(self, size: Array) -> Array:
        gammaln = special.gammaln
        terms = [
            gammaln(n * size) - gammaln(s + n * size) - n * gammaln(size) for n, s in self.totals
        ]
        return np.sum(terms, axis=0)

    def per_feature(self, dispersions: Array) -> Array:
        size = 1 / dispersions
        return self.weights @ (special.gammaln(self.grid + size) - self.at_one) + self._of_totals(
            size
        )

    def pooled(self, dispersion: float) -> float:
        size = np.array(1 / dispersion)
        of_counts = self.pooled_weights @ (special.gammaln(self.grid + size) - self.at_one)
        return float(of_counts[0] + self._of_totals(size).sum())


@kernel
def _sum_lower_tails(own: Array, total: Array, a: Array, b: Array, sums: Array) -> None:
    """Beta-binomial probabilities from `own` down to 0, over that of `own`."""
    for feature in range(len(own)):
        term = sums[feature] = 1.0
        n = total[feature]
        for x in range(int(own[feature]), 0, -1):
            term *= x * (n - x + b[feature]) / ((n - x + 1) * (x - 1 + a[feature]))
            sums[feature] += term


def exact_test(pseudo: Rows, second: Array, dispersions: Array) -> Array:
    """Twice the tail of one group's total, given the total of both."""
    n1, n2 = np.sum(~second), np.sum(second)
    y1, y2 = per_row(lambda y: (y[:, ~second].sum(axis=1), y[:, second].sum(axis=1)), pseudo)
    s1, s2 = np.maximum(np.rint(y1), 0), np.maximum(np.rint(y2), 0)
    large = np.minimum(s1, s2) > BETA_APPROXIMATION_ABOVE

    first_is_low, total = s1 * n2 < s2 * n1, s1 + s2
    own = np.where(large, 0, np.where(first_is_low, s1, s2))
    a, b = np.where(first_is_low, [[n1], [n2]], [[n2], [n1]]) / dispersions
    sums = np.empty(len(own))
    _sum_lower_tails(own, total, a, b, sums)
    log_choose = -np.log1p(total) - special.betaln(own + 1, total - own + 1)
    at_own = log_choose + special.betaln(own + a, total - own + b) - special.betaln(a, b)
    exact = np.where(s1 * n2 == s2 * n1, 1, np.exp(at_own + np.log(sums)))

    mean = (y1 + y2) / (n1 + n2)
    shape = mean / (1 + dispersions * mean)
    lower = special.betainc(n1 * shape, n2 * shape, (y1 + 0.5) / (y1 + y2))
    upper = special.betainc(n2 * shape, n1 * shape, (y2 + 0.5) / (y1 + y2))
    return np.minimum(2 * np.where(large, np.minimum(lower, upper), exact), 1)
