"""Sorting and ranking of many rows."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel


@kernel
def _share_tied_ranks(values: Array, order: Array, ranks: Array) -> None:
    rows, n = values.shape
    for row in range(rows):
        start = 0
        for end in range(1, n + 1):
            if end == n or values[row, order[row, end]] != values[row, order[row, start]]:
                for position in range(start, end):
                    ranks[row, order[row, position]] = (start + end + 1) / 2
                start = end


def midranks(values: Array) -> Array:
    """Ranks from 1 within each row. Ties share their mean rank."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    ranks = np.empty(values.shape)
    _share_tied_ranks(values, np.argsort(values, axis=1), ranks)
    return ranks


@kernel
def bucket_sort(values: Array, ordered: Array, order: Array, buckets: Array, starts: Array) -> None:
    """Sort into `ordered` and `order`, in linear time if the values are spread like logarithms.

    `buckets` (as long as `values`) and `starts` (twice that) are unsigned work space.
    """
    n = len(values)
    low, high = values[0], values[0]
    for i in range(n):
        low, high = min(low, values[i]), max(high, values[i])
    scale = (len(starts) - 2) / float(high - low) if high > low else 0.0
    for i in range(len(starts)):
        starts[i] = 0
    for i in range(n):
        buckets[i] = np.uint32(float(values[i] - low) * scale)
    for i in range(n):
        starts[buckets[i]] += np.uint32(1)
    filled = np.uint32(0)
    for i in range(len(starts)):
        filled, starts[i] = np.uint32(filled + starts[i]), filled
    for i in range(n):
        place = starts[buckets[i]]
        starts[buckets[i]] = place + np.uint32(1)
        ordered[place], order[place] = values[i], i
    one = np.uint64(1)  # Unsigned indices spare the check for negative ones.
    for i in range(1, n):
        j = np.uint64(i)
        value = ordered[j]
        if value < ordered[j - one]:
            index = order[j]
            while j > 0 and ordered[j - one] > value:
                ordered[j], order[j] = ordered[j - one], order[j - one]
                j -= one
            ordered[j], order[j] = value, index


@kernel
def _rank_rows(values: Array, ranks: Array, ordered: Array, work: Array, starts: Array) -> None:
    order, buckets = work[0], work[1]
    for row in range(len(values)):
        bucket_sort(values[row], ordered, order, buckets, starts)
        for position in range(len(order)):
            ranks[row, order[position]] = position + 1


def sorting_space(n: int) -> tuple[Array, Array]:
    """Work space for `bucket_sort`: `order` and `buckets` in one array, then `starts`."""
    return np.empty((2, n), np.uint32), np.empty(2 * n, np.uint32)


def untied_ranks(values: Array) -> Array:
    """Ranks along the last axis, for single-precision draws from a continuous distribution."""
    n = values.shape[-1]
    rows = np.ascontiguousarray(values).reshape(-1, n)
    ranks = np.empty(rows.shape, np.float32)
    _rank_rows(rows, ranks, np.empty(n, np.float32), *sorting_space(n))
    return ranks.reshape(values.shape)
