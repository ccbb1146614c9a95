"""The bimodality index (Wang et al. 2009): how far apart two equal-variance normals lie."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel

BINS = 1024
STARTS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)


@kernel
def _fit(x: Array, mass: Array, upper: Array, blur: float) -> tuple[float, float]:
    """EM from the memberships `upper`: the mean log likelihood, and the index."""
    likelihood, index, mean, square = -np.inf, 0.0, np.sum(mass * x), np.sum(mass * x * x)
    for _ in range(500):
        share = np.sum(mass * upper)
        if not 1e-12 < share < 1 - 1e-12:
            break
        high = np.sum(mass * upper * x) / share
        low = (mean - share * high) / (1 - share)
        variance = square - share * high**2 - (1 - share) * low**2 + blur
        odds = np.log(share / (1 - share)) + (high - low) * (x - (high + low) / 2) / variance
        upper = 1 / (1 + np.exp(-odds))
        density = np.logaddexp(0, odds) - ((x - low) ** 2 + blur) / (2 * variance)
        last, likelihood = likelihood, np.sum(mass * density) + np.log((1 - share) / variance**0.5)
        index = abs(high - low) * (share * (1 - share) / variance) ** 0.5
        if likelihood - last < 1e-9:
            break
    return likelihood, index


def weighted_bimodality(x: Array, weights: Array, blur: float) -> float:
    """Of ascending values, each spread with variance `blur`. The best fit of several starts."""
    x, mass = x[weights > 0], weights[weights > 0] / weights.sum()
    if len(x) < 2:
        return 0.0
    starts = [*np.searchsorted(np.cumsum(mass), STARTS), 0, len(x)]
    cuts = np.unique(np.clip(starts, 0, len(x) - 2))
    return max(_fit(x - mass @ x, mass, 1.0 * (x > x[cut]), blur) for cut in cuts)[1]


def bimodality(values: Array) -> float:
    if not len(values) or np.ptp(values) < 1e-12:
        return 0.0
    scaled = (values - values.min()) / np.ptp(values)
    bins = (scaled * (BINS - 1) + 0.5).astype(int)
    counts = np.bincount(bins)
    means = np.bincount(bins, scaled) / np.maximum(counts, 1)
    return weighted_bimodality(means, counts, np.mean((scaled - means[bins]) ** 2) + 1e-12)
