"""Wilcoxon's two tests: large-sample scores, and exact distributions."""

from functools import cache

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel
from .ranks import midranks

EXACT_BELOW = 50  # R's tests are exact while every group is smaller than this.


def rank_sum(ranks: Array, second: Array) -> tuple[Array, Array, Array]:
    """The second group's excess rank sum, its tie-corrected SD, and the rank-biserial r."""
    n = len(second)
    n2 = second.sum()
    pairs = n2 * (n - n2)
    excess = ranks @ second.astype(float) - n2 * (n + 1) / 2
    centred_squares = np.einsum("fs,fs->f", ranks, ranks) - n * (n + 1) ** 2 / 4
    sd = np.sqrt(pairs * centred_squares / (n * (n - 1)))
    return excess, sd, 2 * excess / pairs


def signed_rank(differences: Array) -> tuple[Array, Array, Array]:
    """As `rank_sum`, for paired differences. Zero differences are left out."""
    zeros = np.sum(differences == 0, axis=1, keepdims=True)
    signed = (midranks(np.abs(differences)) - zeros) * np.sign(differences)
    total = signed.sum(axis=1)
    sd = np.sqrt(np.sum(signed**2, axis=1)) / 2
    return total / 2, sd, total / np.abs(signed).sum(axis=1)


@kernel
def _add_to(target: Array, source: Array) -> None:
    for i in range(len(source)):
        target[i] += source[i]


@kernel
def count_subset_sums(scores: Array, ways: Array, low: Array, high: Array, origin: int) -> None:
    """Count the subsets of ascending whole `scores` by size and sum.

    `ways[k, origin + s]` gets the number of size k with sum s, for columns `low[k]` to `high[k]`.
    """
    largest = len(low) - 1
    low[0] = high[0] = origin
    ways[0, origin] = 1.0  # The empty subset.
    for item in range(len(scores)):
        score = scores[item]
        for k in range(min(item + 1, largest), 0, -1):
            # A subset of size k that ends with this item extends one of size k - 1.
            first = low[k - 1]
            last = high[k - 1]
            if k == item + 1:  # The first of its size: the row starts empty.
                low[k] = first + score
                high[k] = low[k] - 1
            for column in range(high[k] + 1, last + score + 1):
                ways[k, column] = 0.0
            high[k] = last + score
            _add_to(ways[k, first + score :], ways[k - 1, first : last + 1])


def _untied_subset_sums(n: int, largest: int) -> Array:
    ways = np.zeros((largest + 1, n * (n + 1) // 2 + 1))
    low, high = np.empty((2, largest + 1), np.int64)
    count_subset_sums(np.arange(1, n + 1), ways, low, high, 0)
    return ways


def _doubled_tail(ways: Array) -> Array:
    lower = np.cumsum(ways)
    upper = np.cumsum(ways[::-1])[::-1]
    return np.minimum(2 * np.minimum(lower, upper) / ways.sum(), 1)


@cache
def exact_rank_sum_p(n: int, group: int) -> Array:
    """Two-sided p for each rank sum of a group among `n` untied values."""
    return _doubled_tail(_untied_subset_sums(n, group)[group])


@cache
def exact_signed_rank_p(pairs: int) -> Array:
    """Two-sided p for each sum of positive ranks among untied pairs."""
    return _doubled_tail(_untied_subset_sums(pairs, pairs).sum(axis=0))
