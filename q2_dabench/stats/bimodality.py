"""The bimodality index (Wang et al. 2009): how far apart two equal-variance normals lie.

For a mixture with the means `low` and `high`, a common SD, and a share w in the upper part, it is
sqrt(w (1 - w)) |high - low| / SD.
"""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel

BINS = 1024  # Millions of correlations are fitted as a histogram.
STARTS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)  # Quantiles to split at. One may end at a saddle.
MAX_ITERATIONS = 500
TOLERANCE = 1e-9  # Of the mean log likelihood.
TINY = 1e-12  # A share, range or variance below this is zero but for rounding.


@kernel
def _fit(x: Array, mass: Array, upper: Array, blur: float) -> tuple[float, float]:
    """EM from the memberships `upper`: the mean log likelihood, less a constant, and the index."""
    mean = np.sum(mass * x)
    mean_square = np.sum(mass * x * x)
    likelihood = -np.inf
    index = 0.0
    for _ in range(MAX_ITERATIONS):
        # M step.
        share = np.sum(mass * upper)
        if not TINY < share < 1 - TINY:
            break
        high = np.sum(mass * upper * x) / share
        low = (mean - share * high) / (1 - share)
        variance = mean_square - share * high**2 - (1 - share) * low**2 + blur
        index = abs(high - low) * (share * (1 - share) / variance) ** 0.5
        # E step.
        log_odds = np.log(share / (1 - share)) + (high - low) * (x - (high + low) / 2) / variance
        upper = 1 / (1 + np.exp(-log_odds))

        log_density = np.logaddexp(0, log_odds) - ((x - low) ** 2 + blur) / (2 * variance)
        last = likelihood
        likelihood = np.sum(mass * log_density) + np.log((1 - share) / variance**0.5)
        if likelihood - last < TOLERANCE:
            break
    return likelihood, index


def weighted_bimodality(x: Array, weights: Array, blur: float) -> float:
    """Of ascending values, each blurred with variance `blur`. The best fit of several starts."""
    x = x[weights > 0]
    mass = weights[weights > 0] / weights.sum()
    if len(x) < 2:
        return 0.0
    starts = [*np.searchsorted(np.cumsum(mass), STARTS), 0, len(x)]
    cuts = np.unique(np.clip(starts, 0, len(x) - 2))  # Each leaves a value on both sides.
    centred = x - mass @ x
    _, index = max(_fit(centred, mass, (x > x[cut]).astype(float), blur) for cut in cuts)
    return index


def bimodality(values: Array) -> float:
    if not len(values) or np.ptp(values) < TINY:
        return 0.0
    scaled = (values - values.min()) / np.ptp(values)
    bins = (scaled * (BINS - 1) + 0.5).astype(int)
    counts = np.bincount(bins)
    means = np.bincount(bins, scaled) / np.maximum(counts, 1)
    variance_in_bins = np.mean((scaled - means[bins]) ** 2)
    return weighted_bimodality(means, counts, variance_in_bins + TINY)
