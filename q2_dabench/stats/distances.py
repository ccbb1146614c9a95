"""Distances between samples."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel
from ..runtime.threads import parallel_map

SAMPLES_AT_ONCE = 32


@kernel
def _add_shared(table: Array, scales: Array, first: int, shared: Array) -> None:
    """What each sample from `first` on shares with the earlier ones. Its zeros share nothing."""
    for row in table:
        for k in range(len(shared)):
            own, sums = row[first + k] * scales[first + k], shared[k]
            if own > 0:
                for other in range(first + k):
                    sums[other] += min(own, row[other] * scales[other])


def bray_curtis_matrix(table: Array, scales: Array) -> Array:
    """Between all samples of `table * scales`."""
    table, n = np.ascontiguousarray(table, dtype=float), len(scales)
    shared = np.zeros((n, n))
    parallel_map(
        lambda first: _add_shared(table, scales, first, shared[first : first + SAMPLES_AT_ONCE]),
        range(0, n, SAMPLES_AT_ONCE),
    )
    totals = table.sum(axis=0) * scales
    distances = np.maximum(1 - 2 * (shared + shared.T) / (totals + totals[:, None]), 0)
    np.fill_diagonal(distances, 0)
    return distances
