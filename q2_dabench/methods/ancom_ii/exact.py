"""The exact rank-sum test of pairs' ratios, conditional on the ties. Terms are as in `ranks`.

p is the share of all choices of members whose rank sum is at least as far from its mean as the
observed one. Mid-ranks are doubled, to make them whole, and counted from the largest tie. That tie
then scores 0, so only the samples outside it are enumerated. With k members among those,

    p = sum over k of  extreme(k) C(tie, members - k) / C(n, members).
"""

import math

import numpy as np
from scipy import special

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...runtime.threads import over_rows
from ...stats.rank_tests import count_subset_sums
from ...stats.ranks import bucket_sort, sorting_space
from .ranks import smaller_group


@kernel
def _fill_doubled_ranks(ordered: Array, ranks: Array) -> tuple[int, int]:
    """Returns the size of the largest tie, and its doubled mid-rank."""
    n = len(ordered)
    start = largest_tie = its_rank = 0
    for end in range(1, n + 1):
        if end == n or ordered[end] != ordered[start]:
            for position in range(start, end):
                ranks[position] = start + end + 1
            if end - start > largest_tie:
                largest_tie = end - start
                its_rank = start + end + 1
            start = end
    return largest_tie, its_rank


@kernel
def _count_extreme(ways: Array, low: int, high: int, mean: int, distance: int) -> float:
    """The sum of `ways` from `low` to `high`, at `distance` or more from `mean`."""
    extreme = 0.0
    for column in range(low, min(high, mean - distance) + 1):
        extreme += ways[column]
    for column in range(max(low, mean + distance), high + 1):
        extreme += ways[column]
    return extreme


@kernel
def _fill_p(
    counts: Array,
    member: Array,
    tops: Array,
    bottoms: Array,
    p: Array,
    binomial: Array,
    space: tuple[Array, Array, Array],
) -> None:
    """`binomial[k, n]` is C(n, k), for k up to the number of members."""
    order, buckets, starts = space
    ratios = np.empty(len(member))
    keys = ratios.view(np.int64)
    ordered = np.empty_like(keys)
    labels = np.empty_like(member)
    ranks = np.empty_like(member)
    scores = np.empty_like(member)
    origin = len(member) ** 2  # The column of the sum 0. No sum of scores is further from it.
    ways = np.empty((len(binomial), 2 * origin + 1))
    low = np.empty(len(binomial), np.int64)
    high = np.empty(len(binomial), np.int64)
    for pair in range(len(tops)):
        n = 0
        for i in range(len(member)):
            ratios[n] = counts[tops[pair], i] / counts[bottoms[pair], i]
            labels[n] = member[i]
            n += not math.isnan(ratios[n])
        bucket_sort(keys[: max(n, 1)], ordered, order, buckets, starts[: 2 * n + 2])
        tie, tie_rank = _fill_doubled_ranks(ordered[:n], ranks)

        members = observed = untied = 0
        for position in range(n):
            score = ranks[position] - tie_rank
            label = labels[order[position]]
            members += label
            observed += label * score
            scores[untied] = score
            untied += score != 0
        mean = members * (n + 1 - tie_rank)

        sizes = min(members, untied) + 1
        count_subset_sums(scores[:untied], ways, low[:sizes], high, origin)
        choices = 0.0
        for k in range(sizes):
            extreme = _count_extreme(ways[k], low[k], high[k], origin + mean, abs(observed - mean))
            choices += extreme * binomial[members - k, tie]
        p[pair] = min(choices / binomial[members, n], 1.0)


def exact_pair_p(counts: Array, second: Array, tops: Array, bottoms: Array) -> Array:
    n = len(second)
    counts = np.ascontiguousarray(counts)
    member = smaller_group(second)
    binomial = special.binom(np.arange(n + 1), np.arange(member.sum() + 1)[:, None])
    p = np.empty(len(tops))

    def fill(rows: slice) -> None:
        _fill_p(counts, member, tops[rows], bottoms[rows], p[rows], binomial, sorting_space(n))

    over_rows(fill, len(tops), n)
    return p
