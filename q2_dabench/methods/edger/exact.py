"""edgeR's exact test, on counts moved to a common library size (Robinson and Smyth 2008)."""

import math

import numpy as np
from scipy import special

from ...runtime.arrays import Array
from ...runtime.blocks import Derived, Rows, derive, per_row
from ...runtime.compiled import kernel
from ...stats.special import match_gamma_quantile

BETA_APPROXIMATION_ABOVE = 900  # `big.count` of `exactTest`.
# In sparse tables, small counts and RLE's library sizes both repeat, so results are remembered.
REMEMBERED_BELOW = 8
SIZE_DECIMALS = 12  # Log sizes that agree this far differ only by rounding.


@kernel
def _fill_pseudo_counts(
    counts: Array,
    rates: Array,
    sizes: Array,
    size_codes: Array,
    common_size: float,
    dispersions: Array,
    out: Array,
) -> None:
    """A gamma with a count's mean and variance has the scale 1 + dispersion * mean."""
    remembered = np.empty((size_codes.max() + 1, REMEMBERED_BELOW))
    for feature in range(len(counts)):
        remembered[:] = math.nan
        new_mean = rates[feature] * common_size
        new_scale = 1 + dispersions[feature] * new_mean
        new_shape = new_mean / new_scale
        new_log_gamma = math.lgamma(new_shape)
        for i in range(len(sizes)):
            y = counts[feature, i]
            value = remembered[size_codes[i], int(y)] if y < REMEMBERED_BELOW else math.nan
            if math.isnan(value):
                mean = rates[feature] * sizes[i]
                scale = 1 + dispersions[feature] * mean
                sd_ratio = math.sqrt(new_mean * new_scale / (mean * scale))
                by_normal = new_mean + (y - mean) * sd_ratio
                quantile = match_gamma_quantile(y / scale, mean / scale, new_shape, new_log_gamma)
                value = (by_normal + quantile * new_scale) / 2
                if y < REMEMBERED_BELOW:
                    remembered[size_codes[i], int(y)] = value
            out[feature, i] = value


def pseudo_counts(
    counts: Rows, rates: Array, sizes: Array, common_size: float, dispersions: Array | float
) -> Derived:
    """Move each count to the same quantile at a common library size.

    As in `q2qnbinom`, the quantile is the mean of a normal and a gamma approximation.
    """
    _, size_codes = np.unique(np.log(sizes).round(SIZE_DECIMALS), return_inverse=True)

    def adjust(rows: Array, rates: Array, dispersions: Array) -> Array:
        rows = np.ascontiguousarray(rows)
        out = np.empty(rows.shape)
        _fill_pseudo_counts(rows, rates, sizes, size_codes, common_size, dispersions, out)
        return out

    return derive(adjust, counts, rates, np.full(len(counts), dispersions))


@kernel
def _tails_over_last_term(observed: Array, total: Array, a: Array, b: Array) -> Array:
    """P(X <= observed) / P(X = observed) for a beta-binomial, by the ratios P(x - 1) / P(x)."""
    sums = np.ones(len(observed))
    for feature in range(len(observed)):
        n = total[feature]
        term = 1.0
        for x in range(int(observed[feature]), 0, -1):
            term *= x * (n - x + b[feature]) / ((n - x + 1) * (x - 1 + a[feature]))
            sums[feature] += term
    return sums


def _beta_binomial_cdf(observed: Array, total: Array, a: Array, b: Array) -> Array:
    rest = total - observed
    log_choose = -np.log1p(total) - special.betaln(observed + 1, rest + 1)
    log_last_term = log_choose + special.betaln(observed + a, rest + b) - special.betaln(a, b)
    return np.exp(log_last_term + np.log(_tails_over_last_term(observed, total, a, b)))


def _beta_tail(sum1: Array, sum2: Array, n1: int, n2: int, dispersions: Array) -> Array:
    """The smaller tail if both sums are gammas, with a continuity correction."""
    total = sum1 + sum2
    mean = total / (n1 + n2)
    shape = mean / (1 + dispersions * mean)
    lower = special.betainc(n1 * shape, n2 * shape, (sum1 + 0.5) / total)
    upper = special.betainc(n2 * shape, n1 * shape, (sum2 + 0.5) / total)
    return np.minimum(lower, upper)


def exact_test(pseudo: Rows, in_second: Array, dispersions: Array) -> Array:
    """Twice the tail of the lower group's sum, given the total of both.

    That sum is beta-binomial, with each group's number of samples over the dispersion as shapes.
    """
    n1 = int(np.sum(~in_second))
    n2 = int(np.sum(in_second))
    sum1, sum2 = per_row(
        lambda y: (y[:, ~in_second].sum(axis=1), y[:, in_second].sum(axis=1)), pseudo
    )
    whole1 = np.maximum(np.rint(sum1), 0)
    whole2 = np.maximum(np.rint(sum2), 0)
    large = np.minimum(whole1, whole2) > BETA_APPROXIMATION_ABOVE

    first_is_lower = whole1 * n2 < whole2 * n1
    lower_sum = np.where(first_is_lower, whole1, whole2)
    lower_sum[large] = 0  # Their exact tails would be slow, and are not used.
    lower_shape = np.where(first_is_lower, n1, n2) / dispersions
    higher_shape = np.where(first_is_lower, n2, n1) / dispersions
    exact_tail = _beta_binomial_cdf(lower_sum, whole1 + whole2, lower_shape, higher_shape)
    exact_tail[whole1 * n2 == whole2 * n1] = 1

    tail = np.where(large, _beta_tail(sum1, sum2, n1, n2, dispersions), exact_tail)
    return np.minimum(2 * tail, 1)
