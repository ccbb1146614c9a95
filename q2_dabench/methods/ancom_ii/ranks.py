"""ANCOM-II's rank-sum test of every pair's ratio."""

import math

import numpy as np
from scipy import special

from ...runtime.arrays import Array
from ...runtime.blocks import per_row
from ...runtime.compiled import kernel
from ...runtime.threads import over_rows
from ...stats.pvalues import normal_p
from ...stats.rank_tests import EXACT_BELOW, count_subset_sums
from ...stats.ranks import bucket_sort, sorting_space
from .pairs import fill_band, rejections

WELL_APPROXIMATED = 8  # Samples in each group, and outside the largest tie.


@kernel
def _divide(top: Array, bottom: Array, ratios: Array) -> None:
    for i in range(len(ratios)):
        ratios[i] = top[i] / bottom[i]


@kernel
def _test_pairs(
    counts: Array,
    member: Array,
    tops: Array,
    bottoms: Array,
    exact: bool,
    results: Array,
    work: Array,
    starts: Array,
    binomial: Array,
) -> None:
    """For each pair: |z| or the exact p, then the number of samples outside the largest tie."""
    total = counts.shape[1]
    ratios, labels, ordered = np.empty(total), np.empty(total, np.int64), np.empty(total, np.int64)
    # The bits of a positive float sort as it does, and are spread like its logarithm.
    keys, scores = ratios.view(np.int64), np.empty(total, np.int64)
    origin = total * total if exact else 0
    ways = np.empty((len(binomial), 2 * origin + 1))
    low, high = np.empty(len(binomial), np.int64), np.empty(len(binomial), np.int64)
    for pair in range(len(tops)):
        _divide(counts[tops[pair]], counts[bottoms[pair]], ratios)
        # Most ratios of rare features are 1. The approximate test counts those without sorting.
        n = ones = members_at_one = below_one = members_below_one = 0
        for i in range(total):
            ratio, label = ratios[i], member[i]
            is_one = (ratio == 1) & (not exact)
            ones, members_at_one = ones + is_one, members_at_one + label * is_one
            below_one += ratio < 1
            members_below_one += label * (ratio < 1)
            ratios[np.uint64(n)], labels[np.uint64(n)] = ratio, label
            n += (ratio == ratio) & (not is_one)
        order = work[0]
        bucket_sort(keys[: max(n, 1)], ordered, order, work[1], starts[: 2 * n + 2])

        # One pass without branches. `wins` is twice Mann and Whitney's U.
        wins = members = ties = start = members_before = longest = longest_start = 0
        previous = ordered[0]
        for i in range(n):
            new, previous = ordered[i] != previous, ordered[i]
            start, members_before = (i if new else start), (members if new else members_before)
            label, tied = labels[order[i]], i - start
            wins += label * (start - members_before + i - members)
            wins += (1 - label) * (members - members_before)
            members += label
            ties += tied * (tied + 1)
            longest_start = start if tied > longest else longest_start
            longest = max(longest, tied)
        others_at_one = ones - members_at_one
        wins += members_at_one * (2 * (below_one - members_below_one) + others_at_one)
        wins += 2 * (members - members_below_one) * others_at_one
        ties += (ones - 1) * ones * (ones + 1) // 3
        n, members = n + ones, members + members_at_one
        products, block = members * (n - members), max(longest + 1, ones)
        results[pair, 1] = n - block
        if not exact:
            variance = products / 3 * (n + 1 - 3 * ties / (n * (n - 1)))
            results[pair, 0] = abs(wins - products) / math.sqrt(variance) if block < n else 0.0
            continue

        # Doubled mid-ranks, counted from the largest tie. Its share is then only a binomial factor.
        centre, others, start = 2 * longest_start + block + 1, 0, 0
        for end in range(1, n + 1):
            if end == n or ordered[end] != ordered[start]:
                if start != longest_start:
                    for _ in range(start, end):
                        scores[others] = start + end + 1 - centre
                        others += 1
                start = end
        largest = min(members, others)
        count_subset_sums(scores[:others], ways, low[: largest + 1], high, origin)
        middle, distance, extreme = origin + members * (n + 1 - centre), abs(wins - products), 0.0
        for k in range(largest + 1):
            tail = 0.0
            for column in range(low[k], min(high[k], middle - distance) + 1):
                tail += ways[k, column]
            for column in range(max(low[k], middle + distance), high[k] + 1):
                tail += ways[k, column]
            extreme += tail * binomial[members - k, block]
        results[pair, 0] = min(extreme / binomial[members, n], 1.0)


def pair_tests(counts: Array, second: Array, tops: Array, bottoms: Array, exact: bool) -> Array:
    """Rows as `_test_pairs` describes. True ratios are ranked, so rounding breaks no tie."""
    n = len(second)
    member = (second if 2 * second.sum() <= n else ~second).astype(np.int64)
    sizes = np.arange(member.sum() + 1 if exact else 1)
    binomial = special.binom(np.arange(n + 1), sizes[:, None])
    counts, results = np.ascontiguousarray(counts), np.empty((len(tops), 2))
    over_rows(
        lambda r: _test_pairs(
            counts, member, tops[r], bottoms[r], exact, results[r], *sorting_space(n), binomial
        ),
        len(tops),
        n if exact else n // 16,
    )
    return results


def _exact_p_bounds(z: Array, informative: Array) -> tuple[Array, Array]:
    """Generous limits on the exact p, from its normal approximation. A test holds them to it."""
    close = informative >= WELL_APPROXIMATED
    lowest = normal_p(z + (4 + z * z) / np.where(close, informative, 4)) * (z < 5)
    highest = np.where(close, normal_p(np.maximum(z - 6 / informative, 0)), 1)
    return lowest, highest


def rank_p_values(counts: Array, second: Array, alpha: float, band: slice) -> Array:
    """A band's p-values, which give the exact test's W. Pairs that cannot change W keep a bound."""
    m, sizes = len(counts), (second.sum(), (~second).sum())
    shape = band.stop - band.start, m

    def test(tops: Array, bottoms: Array, exact: bool = False) -> Array:
        return pair_tests(counts, second, tops, bottoms, exact).T

    if max(sizes) >= EXACT_BELOW:
        p = np.ones(shape)
        fill_band(band, [p], lambda i, j: (normal_p(test(i, j)[0]),))
        return p

    def screen(z: Array, untied: Array, itself: Array) -> Array:
        """Turns z into the highest p. Returns the pairs that need their exact one."""
        lowest, highest = _exact_p_bounds(z, np.minimum(untied, min(sizes)).astype(float))
        rows = np.arange(len(z))
        lowest[rows, itself] = highest[rows, itself] = 1
        # Each row's threshold lies between those that the two bounds give.
        generous, strict = (rejections(p, alpha)[:, None] * alpha / m for p in (lowest, highest))
        z[:] = highest
        return (lowest <= generous) & (highest >= strict) & (generous > strict)

    values, untied = np.zeros(shape), np.zeros(shape, np.uint8)
    fill_band(band, [values, untied], test)
    undecided = per_row(screen, values, untied, np.arange(m)[band])
    fill_band(band, [values], lambda i, j: test(i, j, exact=True)[:1], undecided)
    return values
