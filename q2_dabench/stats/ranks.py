"""Sorting and ranking of many rows."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import derive
from ..runtime.compiled import kernel

MAX_COMPARED_DIRECTLY = 100  # Up to a group of this size, comparing all pairs is the quickest.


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


def _midranks(values: Array) -> Array:
    values = np.ascontiguousarray(values, dtype=np.float64)
    # The stable sort merges runs, so it is the quicker on rows that are mostly in order or zero.
    in_runs = np.count_nonzero(values[:, 1:] < values[:, :-1]) < 0.15 * values.size
    ranks = np.empty(values.shape)
    _share_tied_ranks(values, np.argsort(values, axis=1, kind="stable" if in_runs else None), ranks)
    return ranks


def midranks(values: Array) -> Array:
    """Ranks from 1 within each row. Ties share their mean rank."""
    return np.asarray(derive(_midranks, values))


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


@kernel
def _add_wins(a: float, b: float, c: float, d: float, others: Array, counts: Array) -> None:
    for j in range(len(others)):
        x = others[j]
        counts[j] += np.int32(a < x) + np.int32(b < x) + np.int32(c < x) + np.int32(d < x)


@kernel
def _compare_all(values: Array, few: Array, many: Array, wins: Array, space: tuple) -> None:
    """Per row, the pairs in which the value from `few` is below that from `many`."""
    own, others, counts = space
    for row in range(len(values)):
        for i in range(len(few)):
            own[i] = values[row, few[i]]
        for i in range(len(many)):
            others[i], counts[i] = values[row, many[i]], 0
        for i in range(0, len(few), 4):
            _add_wins(own[i], own[i + 1], own[i + 2], own[i + 3], others, counts)
        below = 0
        for i in range(len(many)):
            below += counts[i]
        wins[row] = below


@kernel
def _compare_in_buckets(
    values: Array, few: Array, many: Array, wins: Array, buckets: Array, ends: Array, ordered: Array
) -> None:
    """As `_compare_all`, in linear time.

    `few` is put in buckets, unsorted. A value of `many` is then compared with its own bucket only.
    """
    one, zero = np.uint32(1), np.uint32(0)
    for row in range(len(values)):
        x = values[row]
        low = high = x[few[0]]
        for i in few[:32]:
            low, high = min(low, x[i]), max(high, x[i])
        top = np.float32(len(ends) - 2)
        scale = top / (np.float32(1.3) * (high - low) + np.float32(1e-20))
        low -= np.float32(0.15) * (high - low)
        for i in range(len(x)):
            buckets[i] = np.int32(min(max((x[i] - low) * scale, np.float32(0)), top))
        ends[:] = zero
        for i in few:
            ends[buckets[i]] += one
        filled = zero
        for b in range(len(ends)):
            filled = np.uint32(filled + ends[b])
            ends[b] = filled
        for i in few:
            ends[buckets[i]] -= one
            ordered[ends[buckets[i]]] = x[i]
        below = np.int64(0)
        for i in many:
            at, value = np.uint64(ends[buckets[i]]), x[i]
            # Later buckets hold only larger values, so reading beyond this one does no harm.
            while True:
                for k in range(4):
                    below += ordered[at + np.uint64(k)] < value
                at += np.uint64(4)
                if at >= ends[buckets[i] + one]:
                    break
            below += np.int64(ends[buckets[i]])
        wins[row] = below


def untied_rank_sums(values: Array, members: Array) -> Array:
    """Per row, the sum of `untied_ranks` over some columns, without sorting."""
    n, size = len(members), int(members.sum())
    few, many = (
        np.flatnonzero(side).astype(np.uint32)
        for side in ((members, ~members) if 2 * size <= n else (~members, members))
    )
    values, wins = np.ascontiguousarray(values), np.empty(len(values))
    own = np.full(len(few) + 4, np.inf, np.float32)
    if len(few) <= MAX_COMPARED_DIRECTLY:
        width = (len(many) + 31) // 32 * 32  # Whole vector instructions.
        padded = own, np.zeros(width, np.float32), np.zeros(width, np.int32)
        _compare_all(values, few, many, wins, padded)
    else:
        space = np.empty(n, np.uint32), np.empty(2 * len(few), np.uint32)
        _compare_in_buckets(values, few, many, wins, *space, own)
    return size * (size + 1) / 2 + (size * (n - size) - wins if 2 * size <= n else wins)
