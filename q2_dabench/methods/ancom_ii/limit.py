"""How many features ANCOM-II takes on.

Its work is counted in steps: a step takes one sample through the ranking of one pair. With m
features and n samples, the count is m^2 times

    PAIR_STEPS + n                             for the rank test by the normal approximation,
    PAIR_STEPS + n + n^3 / ENTRIES_PER_STEP    for the exact rank test,
    PAIR_STEPS + n / PRODUCTS_PER_STEP         for a linear model,
    MIXED_PAIR_STEPS + n / PRODUCTS_PER_STEP   for a mixed model.

The powers of n follow from the algorithms. The weights are round conventions for how other
operations compare with a step. Nothing is timed, so a study is run or skipped alike everywhere.
"""

import numpy as np

from ...study.design import Design
from ..outcome import NotApplicable
from .screen import is_exact

MAX_STEPS = 5e11  # Of the order of an hour on one core.
PAIR_STEPS = 100  # Whatever n is: a pair's tail probability, and its part in sorting p-values.
MIXED_PAIR_STEPS = 800  # The same, and the search for the pair's ratio of variances.
PRODUCTS_PER_STEP = 20  # A model takes a pair's n cross-products from one matrix product.
# The exact test's table has n/2 subset sizes by 2 n^2 sums. Its entries weigh little, because they
# are added by vector instructions, and the screen spares most pairs.
ENTRIES_PER_STEP = 150


def steps_per_pair(design: Design) -> float:
    n = len(design.matrix)
    if design.blocks is not None:
        return MIXED_PAIR_STEPS + n / PRODUCTS_PER_STEP
    if not design.is_plain:
        return PAIR_STEPS + n / PRODUCTS_PER_STEP
    if is_exact(design.in_second_group):
        return PAIR_STEPS + n + n**3 / ENTRIES_PER_STEP
    return PAIR_STEPS + n


def max_features(design: Design) -> int:
    return int(np.sqrt(MAX_STEPS / steps_per_pair(design)))


def require_feasible(features: int, design: Design) -> None:
    limit = max_features(design)
    if features > limit:
        raise NotApplicable(
            f"It tests every pair of the {features:,} features that pass its filter, which would "
            f"take hours. With these samples its limit is {limit:,} features. Raise "
            "`min_prevalence`, or choose a `level`."
        )
