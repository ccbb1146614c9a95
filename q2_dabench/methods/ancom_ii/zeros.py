"""ANCOM-II's optional first steps: outliers and structural zeros (Kaul et al. 2017)."""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import per_row, total

# As in the script: a cluster is outlying if it is this small, and the two 95% ranges do not meet.
OUTLIER_SHARE = 0.05
RANGE_SDS = 1.96
START_SHARE = 0.75  # Of the lower cluster.

MAX_ROUNDS = 100
MIN_SD = 1e-100  # Gives a cluster of equal values a finite density.


class _Cluster(NamedTuple):
    """One per row."""

    share: Array
    mean: Array
    sd: Array

    def log_density(self, x: Array) -> Array:
        sd = np.maximum(self.sd, MIN_SD)
        return np.log(self.share / sd) - np.square((x - self.mean) / sd) / 2


def _fit_cluster(x: Array, members: Array, share: Array) -> _Cluster:
    n = members.sum(axis=1, keepdims=True)
    mean = np.where(members, x, 0).sum(axis=1, keepdims=True) / n
    squares = np.where(members, np.square(x - mean), 0).sum(axis=1, keepdims=True)
    return _Cluster(share, mean, np.sqrt(squares / np.maximum(n - 1, 1)))


def _small_distant_cluster(x: Array) -> Array:
    """Split each row into two normal clusters, and mark one that is small and far away."""
    first_quartile, third_quartile = np.quantile(x, [0.25, 0.75], axis=1, keepdims=True)
    iqr = third_quartile - first_quartile
    share = np.full(iqr.shape, START_SHARE)
    low = _Cluster(share, first_quartile, iqr)
    high = _Cluster(1 - share, third_quartile, iqr)
    in_low = np.zeros(x.shape, bool)
    for _ in range(MAX_ROUNDS):
        update = low.log_density(x) >= high.log_density(x)
        if np.array_equal(update, in_low):
            break
        in_low = update
        share = in_low.mean(axis=1, keepdims=True)
        low = _fit_cluster(x, in_low, share)
        high = _fit_cluster(x, ~in_low, 1 - share)
    apart = low.mean + RANGE_SDS * low.sd < high.mean - RANGE_SDS * high.sd
    return apart & np.where(in_low, share < OUTLIER_SHARE, share > 1 - OUTLIER_SHARE)


def find_outliers(counts: Array, second: Array) -> Array:
    """Within each group, after the script's shift of each sample by its mean log count."""
    log_sums = total(lambda rows: np.log(rows + 1).sum(axis=0), counts)
    mean_logs = log_sums / np.sum(counts > 0, axis=0)

    def in_block(rows: Array) -> Array:
        outliers = np.empty(rows.shape, bool)
        for group in (~second, second):
            shifts = mean_logs[group] - mean_logs[group].mean()
            outliers[:, group] = _small_distant_cluster(rows[:, group] - shifts)
        return outliers

    return per_row(in_block, counts)


def structural_zeros(counts: Array, second: Array) -> Array:
    """Features that exactly one group lacks."""
    return np.any(counts[:, second] > 0, axis=1) != np.any(counts[:, ~second] > 0, axis=1)
