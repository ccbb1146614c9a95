"""The rank-sum test of pairs' ratios, by the normal approximation with a correction for ties.

`counts` is features by samples, positive, with NaN for an outlier. A pair is a row of `tops` over
one of `bottoms`. "Members" are the samples of the smaller group, and "others" the rest.
"""

import math

import numpy as np

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...runtime.threads import over_rows
from ...stats.ranks import bucket_sort, sorting_space

LONGER_BLOCKS = 16  # The kernel holds one pair at a time, so its blocks need not fit the cache.


def smaller_group(second: Array) -> Array:
    """1 for a member, 0 for the others."""
    return (second if 2 * second.sum() <= len(second) else ~second).astype(np.int64)


@kernel
def _divide(top: Array, bottom: Array, ratios: Array) -> None:
    for i in range(len(ratios)):
        ratios[i] = top[i] / bottom[i]


@kernel
def _set_ones_aside(ratios: Array, member: Array, labels: Array) -> tuple[int, int, int, int, int]:
    """Move the ratios that are neither 1 nor NaN to the front, with their `labels`.

    Most ratios of rare features are 1, and those are only counted. The loop has no branch.
    """
    kept = ones = members_at_one = below_one = members_below_one = 0
    for i in range(len(ratios)):
        ratio = ratios[i]
        label = member[i]
        ones += ratio == 1
        members_at_one += label & (ratio == 1)
        below_one += ratio < 1
        members_below_one += label & (ratio < 1)
        ratios[np.uint64(kept)] = ratio
        labels[np.uint64(kept)] = label
        kept += (ratio < 1) | (ratio > 1)
    return kept, members_at_one, ones - members_at_one, members_below_one, below_one


@kernel
def _count_wins(ordered: Array, order: Array, labels: Array, n: int) -> tuple[int, int, int, int]:
    """One pass over the first n sorted values.

    Returns twice Mann and Whitney's U (a member scores 2 for each other below it, and 1 for each
    that ties), the members, the sum of t^3 - t over ties of size t, and the largest t.
    """
    twice_u = members = tie_term = largest_tie = 0
    tie_start = members_below = 0
    previous = ordered[0]
    for i in range(n):
        is_new = ordered[i] != previous
        previous = ordered[i]
        tie_start = i if is_new else tie_start
        members_below = members if is_new else members_below
        others_below = tie_start - members_below
        others_so_far = i - members
        label = labels[order[i]]
        twice_u += others_below + others_so_far if label else members - members_below
        members += label
        t = i - tie_start + 1
        tie_term += 3 * t * (t - 1)  # What t^3 - t gains as a tie grows to t.
        largest_tie = max(largest_tie, t)
    return twice_u, members, tie_term, largest_tie


@kernel
def _fill_z(
    counts: Array,
    member: Array,
    tops: Array,
    bottoms: Array,
    z: Array,
    untied: Array,
    space: tuple[Array, Array, Array],
) -> None:
    order, buckets, starts = space
    ratios = np.empty(len(member))
    # The bits of a positive float sort as it does, and are spread like its logarithm.
    keys = ratios.view(np.int64)
    ordered = np.empty_like(keys)
    labels = np.empty_like(member)
    for pair in range(len(tops)):
        _divide(counts[tops[pair]], counts[bottoms[pair]], ratios)
        kept, members_at_one, others_at_one, members_below_one, below_one = _set_ones_aside(
            ratios, member, labels
        )
        bucket_sort(keys[: max(kept, 1)], ordered, order, buckets, starts[: 2 * kept + 2])
        twice_u, members, tie_term, largest_tie = _count_wins(ordered, order, labels, kept)

        # The ones come back as one more tie.
        ones = members_at_one + others_at_one
        others_below_one = below_one - members_below_one
        members_above_one = members - members_below_one
        twice_u += members_at_one * (2 * others_below_one + others_at_one)
        twice_u += members_above_one * 2 * others_at_one
        tie_term += ones**3 - ones
        members += members_at_one
        n = kept + ones

        mean = members * (n - members)
        variance = mean / 3 * (n + 1 - tie_term / (n * (n - 1)))
        untied[pair] = n - max(largest_tie, ones)
        z[pair] = abs(twice_u - mean) / math.sqrt(variance) if untied[pair] > 0 else 0.0


def pair_z(counts: Array, second: Array, tops: Array, bottoms: Array) -> tuple[Array, Array]:
    """For each pair: |z|, and the number of samples outside the largest tie."""
    n = len(second)
    counts = np.ascontiguousarray(counts)
    member = smaller_group(second)
    z = np.empty(len(tops))
    untied = np.empty(len(tops), np.int64)

    def fill(rows: slice) -> None:
        _fill_z(counts, member, tops[rows], bottoms[rows], z[rows], untied[rows], sorting_space(n))

    over_rows(fill, len(tops), n // LONGER_BLOCKS)
    return z, untied
