"""Distances between samples."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.blocks import MAX_KEPT_CELLS
from ..runtime.compiled import kernel
from ..runtime.threads import parallel_map

SAMPLES_AT_ONCE = 32


@kernel
def _add_smaller(amount: float, row: Array, scales: Array, sums: Array) -> None:
    for other in range(len(sums)):
        value = row[other] * scales[other]
        sums[other] += amount if amount < value else value


@kernel
def _add_shared(table: Array, scales: Array, first: int, shared: Array) -> None:
    """What each sample from `first` on shares with the earlier ones. Its zeros share nothing."""
    for row in table:
        for k in range(len(shared)):
            amount = row[first + k] * scales[first + k]
            if amount > 0:
                _add_smaller(amount, row, scales, shared[k, : first + k])


def bray_curtis_matrix(table: Any, scales: Array) -> Array:
    """Between all samples of `table * scales`. The table may be sparse.

    d(a, b) = 1 - 2 sum(min(a, b)) / (sum(a) + sum(b)).
    """
    n = len(scales)
    shared = np.zeros((n, n))
    totals = np.zeros(n)
    step = MAX_KEPT_CELLS // n

    def add(block: Array, first: int) -> None:
        _add_shared(block, scales, first, shared[first : first + SAMPLES_AT_ONCE])

    for start in range(0, table.shape[0], step):
        rows = table[start : start + step]
        block = np.ascontiguousarray(rows.toarray() if sparse.issparse(rows) else rows, float)
        parallel_map(partial(add, block), range(0, n, SAMPLES_AT_ONCE))
        totals += block.sum(axis=0) * scales
    distances = np.maximum(1 - 2 * (shared + shared.T) / (totals + totals[:, None]), 0)
    np.fill_diagonal(distances, 0)
    return distances
