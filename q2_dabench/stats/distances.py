"""Distances between samples."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel
from ..runtime.threads import parallel_map

SAMPLES_AT_ONCE = 32


@kernel
def _add_smaller(own: float, row: Array, scales: Array, sums: Array) -> None:
    for other in range(len(sums)):
        value = row[other] * scales[other]
        sums[other] += own if own < value else value


@kernel
def _add_shared(table: Array, scales: Array, first: int, shared: Array) -> None:
    """What each sample from `first` on shares with the earlier ones. Its zeros share nothing."""
    for row in table:
        for k in range(len(shared)):
            own = row[first + k] * scales[first + k]
            if own > 0:
                _add_smaller(own, row, scales, shared[k, : first + k])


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
