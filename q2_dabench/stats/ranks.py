"""Sorting and ranking of many rows."""

import math

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import derive
from ..runtime.compiled import kernel

MAX_COMPARED_DIRECTLY = 100  # Up to a group of this size, comparing all pairs is the quickest.
MAX_DESCENTS = 0.15  # Rows with a smaller share of steps down count as mostly in order.
AT_ONCE = 4  # Values compared in one round, which the loops below spell out.
VECTOR_WIDTH = 32  # Rows are padded to whole vector instructions.
# The buckets span the range of a few values, widened on each side. This affects speed alone.
RANGE_SAMPLE = 32
RANGE_MARGIN = 0.15
MIN_RANGE = 1e-20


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
    descents = np.count_nonzero(values[:, 1:] < values[:, :-1])
    in_runs = descents < MAX_DESCENTS * values.size
    order = np.argsort(values, axis=1, kind="stable" if in_runs else None)
    ranks = np.empty(values.shape)
    _share_tied_ranks(values, order, ranks)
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
    low = high = values[0]
    for i in range(n):
        low = min(low, values[i])
        high = max(high, values[i])
    scale = (len(starts) - 2) / float(high - low) if high > low else 0.0

    # A counting sort by bucket.
    for i in range(len(starts)):
        starts[i] = 0
    for i in range(n):
        buckets[i] = np.uint32(float(values[i] - low) * scale)
    for i in range(n):
        starts[buckets[i]] += np.uint32(1)
    filled = np.uint32(0)
    for i in range(len(starts)):
        size = starts[i]
        starts[i] = filled
        filled = np.uint32(filled + size)
    for i in range(n):
        place = starts[buckets[i]]
        starts[buckets[i]] = place + np.uint32(1)
        ordered[place] = values[i]
        order[place] = i

    # An insertion sort, which moves a value only within its bucket.
    one = np.uint64(1)  # Unsigned indices spare the check for negative ones.
    for i in range(1, n):
        j = np.uint64(i)
        value = ordered[j]
        if value < ordered[j - one]:
            index = order[j]
            while j > 0 and ordered[j - one] > value:
                ordered[j] = ordered[j - one]
                order[j] = order[j - one]
                j -= one
            ordered[j] = value
            order[j] = index


@kernel
def _rank_rows(
    values: Array, ranks: Array, ordered: Array, space: tuple[Array, Array, Array]
) -> None:
    order, buckets, starts = space
    for row in range(len(values)):
        bucket_sort(values[row], ordered, order, buckets, starts)
        for position in range(len(order)):
            ranks[row, order[position]] = position + 1


def sorting_space(n: int) -> tuple[Array, Array, Array]:
    """`order`, `buckets` and `starts`, for a `bucket_sort` of up to n values."""
    return np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(2 * n, np.uint32)


def untied_ranks(values: Array) -> Array:
    """Ranks along the last axis, for single-precision draws from a continuous distribution."""
    n = values.shape[-1]
    rows = np.ascontiguousarray(values).reshape(-1, n)
    ranks = np.empty(rows.shape, np.float32)
    _rank_rows(rows, ranks, np.empty(n, np.float32), sorting_space(n))
    return ranks.reshape(values.shape)


@kernel
def _add_wins(a: float, b: float, c: float, d: float, others: Array, counts: Array) -> None:
    for j in range(len(others)):
        x = others[j]
        counts[j] += np.int32(a < x) + np.int32(b < x) + np.int32(c < x) + np.int32(d < x)


@kernel
def _compare_all(values: Array, few: Array, many: Array, wins: Array, space: tuple) -> None:
    """Per row, the pairs in which the value from `few` is below that from `many`."""
    of_few, of_many, counts = space
    for row in range(len(values)):
        for i in range(len(few)):
            of_few[i] = values[row, few[i]]
        for i in range(len(many)):
            of_many[i] = values[row, many[i]]
            counts[i] = 0
        for i in range(0, len(few), AT_ONCE):
            _add_wins(of_few[i], of_few[i + 1], of_few[i + 2], of_few[i + 3], of_many, counts)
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
    ALDEx2 ranks its table 128 times, which takes three to twelve times as long by `argsort`.
    """
    zero = np.uint32(0)
    one = np.uint32(1)
    for row in range(len(values)):
        x = values[row]
        low = high = x[few[0]]
        for i in few[:RANGE_SAMPLE]:
            low = min(low, x[i])
            high = max(high, x[i])
        top = np.float32(len(ends) - 2)
        scale = top / (np.float32(1 + 2 * RANGE_MARGIN) * (high - low) + np.float32(MIN_RANGE))
        low -= np.float32(RANGE_MARGIN) * (high - low)
        for i in range(len(x)):
            buckets[i] = np.int32(min(max((x[i] - low) * scale, np.float32(0)), top))

        # A counting sort of `few`. It moves each bucket's end down to its start.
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
            value = x[i]
            at = np.uint64(ends[buckets[i]])
            # Later buckets hold only larger values, so reading beyond this one does no harm.
            while True:
                for k in range(AT_ONCE):
                    below += ordered[at + np.uint64(k)] < value
                at += np.uint64(AT_ONCE)
                if at >= ends[buckets[i] + one]:
                    break
            below += np.int64(ends[buckets[i]])
        wins[row] = below


def untied_rank_sums(values: Array, members: Array) -> Array:
    """Per row, the sum of `untied_ranks` over some columns, without sorting."""
    values = np.ascontiguousarray(values)
    n = len(members)
    size = int(members.sum())
    members_are_few = 2 * size <= n
    in_few = members if members_are_few else ~members
    few = np.flatnonzero(in_few).astype(np.uint32)
    many = np.flatnonzero(~in_few).astype(np.uint32)
    of_few = np.full(len(few) + AT_ONCE, np.inf, np.float32)  # The padding is below nothing.
    wins = np.empty(len(values))
    if len(few) <= MAX_COMPARED_DIRECTLY:
        width = math.ceil(len(many) / VECTOR_WIDTH) * VECTOR_WIDTH
        space = of_few, np.zeros(width, np.float32), np.zeros(width, np.int32)
        _compare_all(values, few, many, wins, space)
    else:
        buckets = np.empty(n, np.uint32)
        ends = np.empty(2 * len(few), np.uint32)
        _compare_in_buckets(values, few, many, wins, buckets, ends, of_few)
    mann_whitney_u = len(few) * len(many) - wins if members_are_few else wins
    return size * (size + 1) / 2 + mann_whitney_u
