"""edgeR's shrinkage of each feature's dispersion, from its log likelihood on a grid."""

import numpy as np

from ..runtime.arrays import Array
from .optimise import spline_peak

PRIOR_DF = 10
GRID = np.linspace(-6, 6, 11)  # Log2 of the tagwise over the common dispersion.


def moving_average(values: Array, by: Array, width: int) -> Array:
    order, m = np.argsort(by, kind="stable"), len(values)
    sums = np.cumsum(np.vstack([0 * values[0], values[order]]), axis=0)
    ends = np.arange(1, m + 1) + width // 2
    starts, ends = np.maximum(ends - width, 0), np.minimum(ends, m)
    return ((sums[ends] - sums[starts]) / (ends - starts)[:, None])[np.argsort(order)]


def tagwise(common: float, own: Array, shared: Array, residual_df: int) -> Array:
    peak = spline_peak(own + PRIOR_DF / residual_df * shared)
    return common * 2 ** (GRID[0] + peak * (GRID[1] - GRID[0]))
