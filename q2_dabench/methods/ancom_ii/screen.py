"""The rank test of every pair, with the costly exact test only where it could change a W.

W grows as any p falls. So limits on each pair's exact p give limits on a feature's W, and on the
threshold W alpha / m below which its pairs are rejected. A pair that lies wholly to one side of
both thresholds is rejected, or not, whatever its exact p.
"""

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import per_row
from ...stats.pvalues import normal_p
from ...stats.rank_tests import EXACT_BELOW
from .exact import exact_pair_p
from .pairs import fill_band, rejections
from .ranks import pair_z

# The constants of `exact_p_bounds`.
MIN_INFORMATIVE = 8
FEW_INFORMATIVE = (2, 4)  # Below MIN_INFORMATIVE, k is held to this range.
MAX_BOUNDED_Z = 5
SHIFT_UP = 4
SHIFT_DOWN = 6
SKEW = 0.45
LATTICE = 1.7


def is_exact(second: Array) -> bool:
    return bool(max(second.sum(), (~second).sum()) < EXACT_BELOW)


def exact_p_bounds(z: Array, informative: Array) -> tuple[Array, Array]:
    """Limits on the exact p, from the normal approximation's |z|.

    k = `informative` is the size of the smaller group, or the number of samples outside the largest
    tie if that is less. With P the two-sided normal tail,

        P(z + max(h, (SHIFT_UP + z^2) / k))  <=  p  <=  P(z - max(h, SHIFT_DOWN / k, SKEW z^2 / k)).

    h = LATTICE / sqrt(k) allows for a rank sum that takes few values: with two equal groups and two
    equal ties, z moves in steps of 2 sqrt(2 / k), and p is off by half a step. Below
    MIN_INFORMATIVE there is no upper limit, and from MAX_BOUNDED_Z on no lower one.

    The limits are empirical, not proved. `test_the_bounds_hold_at_every_rank_sum` checks them
    against whole exact distributions, for groups of 2 to 49 and regular and random patterns of
    ties. If one failed, a pair near its feature's threshold could be counted on the wrong side.
    """
    is_near_normal = informative >= MIN_INFORMATIVE
    k = np.where(is_near_normal, informative, np.clip(informative, *FEW_INFORMATIVE))
    half_step = LATTICE / np.sqrt(k)
    up = np.maximum(half_step, (SHIFT_UP + z * z) / k)
    down = np.maximum(half_step, np.maximum(SHIFT_DOWN, SKEW * z * z) / k)
    lowest = np.where(z < MAX_BOUNDED_Z, normal_p(z + up), 0)
    highest = np.where(is_near_normal, normal_p(np.maximum(z - down, 0)), 1)
    return lowest, highest


def _approximate_p_values(counts: Array, second: Array, band: slice) -> Array:
    def test(tops: Array, bottoms: Array) -> list[Array]:
        z, _ = pair_z(counts, second, tops, bottoms)
        return [normal_p(z)]

    p = np.ones((band.stop - band.start, len(counts)))
    fill_band(band, [p], test)
    return p


def _screened_p_values(counts: Array, second: Array, alpha: float, band: slice) -> Array:
    m = len(counts)
    smaller_size = min(second.sum(), (~second).sum())

    def screen(z: Array, untied: Array, itself: Array) -> Array:
        """Overwrites z with the highest p. Returns the pairs that need their exact one."""
        lowest, highest = exact_p_bounds(z, np.minimum(untied, smaller_size).astype(float))
        diagonal = np.arange(len(z)), itself
        lowest[diagonal] = highest[diagonal] = 1
        generous = rejections(lowest, alpha)[:, None] * alpha / m
        strict = rejections(highest, alpha)[:, None] * alpha / m
        z[:] = highest
        return (lowest <= generous) & (highest >= strict) & (generous > strict)

    z = np.zeros((band.stop - band.start, m))
    untied = np.zeros(z.shape, np.uint8)  # An exact test has under 100 samples.
    fill_band(band, [z, untied], lambda i, j: pair_z(counts, second, i, j))
    undecided = per_row(screen, z, untied, np.arange(m)[band])
    p = z  # A band is too large to hold twice.
    fill_band(band, [p], lambda i, j: [exact_pair_p(counts, second, i, j)], undecided)
    return p


def rank_p_values(counts: Array, second: Array, alpha: float, band: slice) -> Array:
    """A band's p-values, for W alone: a pair that cannot change it may keep its upper limit."""
    if is_exact(second):
        return _screened_p_values(counts, second, alpha, band)
    return _approximate_p_values(counts, second, band)
