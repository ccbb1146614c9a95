"""edgeR's classic route: pseudo-counts, their conditional likelihood, and the exact test."""

import math

import numpy as np
from scipy import sparse, special

from ..runtime.arrays import Array
from ..runtime.compiled import kernel
from ..runtime.threads import over_rows
from ..stats.special import match_gamma_quantile

BETA_APPROXIMATION_ABOVE = 900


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
    known = np.empty((len(sizes), 8))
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
    counts: Array, rates: Array, sizes: Array, common_size: float, dispersions: Array | float
) -> Array:
    """Move each count to the same quantile at a common library size.

    The quantile is the mean of a normal and a gamma approximation.
    """
    counts, out = np.ascontiguousarray(counts), np.empty(counts.shape)
    alphas = np.full(len(counts), dispersions)
    codes = np.unique(np.log(sizes).round(12), return_inverse=True)[1]
    over_rows(
        lambda r: _adjust_rows(counts[r], rates[r], sizes, codes, common_size, alphas[r], out[r]),
        *counts.shape,
    )
    return out


class ConditionalLikelihood:
    """The likelihood of a dispersion given each group's total, up to a constant.

    Its gamma terms are interpolated on a fine grid of counts, so a dispersion costs one pass over
    the grid, not over the table.
    """

    SHIFT, STEP = 1e-4, 1e-3

    def __init__(self, groups: list[Array]) -> None:
        self.totals = [(group.shape[1], group.sum(axis=1, keepdims=True)) for group in groups]
        position = np.log1p(np.hstack(groups) / self.SHIFT) / self.STEP
        below = position.astype(np.int32)
        occupied = np.bincount(below.ravel(), minlength=below.max() + 2) > 0
        occupied[1:] |= occupied[:-1].copy()
        self.grid = self.SHIFT * np.expm1(np.flatnonzero(occupied) * self.STEP)[:, None]
        column, share = (np.cumsum(occupied, dtype=np.int32) - 1)[below], position - below
        starts = np.arange(len(position) + 1) * 2 * position.shape[1]
        entries = np.hstack([1 - share, share]).ravel(), np.hstack([column, column + 1]).ravel()
        self.weights = sparse.csr_matrix((*entries, starts), (len(position), len(self.grid)))
        self.pooled_weights = np.bincount(entries[1], entries[0], len(self.grid))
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


def exact_test(first: Array, second: Array, dispersions: Array) -> Array:
    """Twice the tail of one group's total, given the total of both."""
    n1, n2 = first.shape[1], second.shape[1]
    y1, y2 = first.sum(axis=1), second.sum(axis=1)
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
