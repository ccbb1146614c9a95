"""ANCOM-II's optional first steps: outliers and structural zeros (Kaul et al. 2017)."""

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import per_row, total

OUTLIER_SHARE = 0.05


def _log_density(x: Array, share: Array, mean: Array, sd: Array) -> Array:
    sd = np.maximum(sd, 1e-100)
    return np.log(share / sd) - np.square((x - mean) / sd) / 2


def _moments(x: Array, members: Array) -> tuple[Array, Array]:
    n = members.sum(axis=1, keepdims=True)
    mean = np.sum(x * members, axis=1, keepdims=True) / n
    squares = np.sum(np.square(x - mean) * members, axis=1, keepdims=True)
    return mean, np.sqrt(squares / np.maximum(n - 1, 1))


def _small_distant_cluster(x: Array) -> Array:
    """Split each row into two normal clusters, and mark one that is small and far away."""
    low, high = np.quantile(x, [0.25, 0.75], axis=1, keepdims=True)
    low_sd, high_sd, share = high - low, high - low, np.full(low.shape, 0.75)
    lower = np.zeros(x.shape, bool)
    for _ in range(100):
        update = _log_density(x, share, low, low_sd) >= _log_density(x, 1 - share, high, high_sd)
        if np.array_equal(update, lower):
            break
        lower, share = update, update.mean(axis=1, keepdims=True)
        (low, low_sd), (high, high_sd) = _moments(x, lower), _moments(x, ~lower)
    apart = low + 1.96 * low_sd < high - 1.96 * high_sd
    return apart & np.where(lower, share < OUTLIER_SHARE, share > 1 - OUTLIER_SHARE)


def find_outliers(counts: Array, second: Array) -> Array:
    level = total(lambda rows: np.log(rows + 1).sum(axis=0), counts) / np.sum(counts > 0, axis=0)

    def in_block(rows: Array) -> Array:
        outliers = np.empty(rows.shape, bool)
        for group in (~second, second):
            adjusted = rows[:, group] - (level[group] - level[group].mean())
            outliers[:, group] = _small_distant_cluster(adjusted)
        return outliers

    return per_row(in_block, counts)


def structural_zeros(counts: Array, second: Array) -> Array:
    """Features that exactly one group lacks."""
    return np.any(counts[:, second] > 0, axis=1) != np.any(counts[:, ~second] > 0, axis=1)
