"""PERMANOVA's p-value, by the design's own randomisation."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..stats.permanova import TIE, explained_squares
from ..study.design import Design
from ..study.randomisation import Randomisation
from ..study.randomisation.levels import levels_of

PERMUTATIONS_AT_ONCE = 1000
ROUNDS = 2  # The weights depend on the variance components, and those on the weights.
MIN_VARIANCE_SHARE = 1e-3  # Keeps the weights finite where a subject's samples are all alike.


class PermutationTest(NamedTuple):
    p: float
    smallest_p: float
    units: tuple[int, str]


def _variance_components(gower: Array, design: Design) -> Array:
    """What each level adds to the variance of whole communities, by the method of moments."""
    variances = np.ones(len(levels_of(design)))
    for _ in range(ROUNDS if len(variances) > 1 else 0):
        products = gower
        inherited = np.zeros(len(gower))
        floor = MIN_VARIANCE_SHARE * np.trace(gower) / len(gower)
        for height, level in enumerate(levels_of(design, variances.copy(), stratified=False)):
            squares = np.trace(level.residuals(level.residuals(products).T))
            from_below = np.mean(inherited * level.weights)
            added = (squares / max(level.others.df, 1) - from_below) / level.weights.mean()
            variances[height] = max(added, floor)
            products = level.averaging @ (level.averaging @ products).T
            inherited = level.averaging.power(2) @ (inherited + variances[height])
    return variances


def _gower_of_units(gower: Array, randomisation: Randomisation) -> list[Array]:
    """Per tested column, the matrix whose quadratic form in a labelling is its sum of squares."""

    def responses(rows: Array, column: int) -> Array:
        split = randomisation.split(rows)
        weighted = []
        for height, part in randomisation.parts.items():
            of_part = part.responses(split[height])
            shared_or_own = min(column, of_part.shape[1] - 1)
            weighted.append(of_part[:, shared_or_own] * np.sqrt(part.information[column]))
        return np.hstack(weighted)

    columns = len(randomisation.real)
    if randomisation.design.blocks is None and randomisation.design.modifier is None:
        return [gower] * columns  # The labellings are residuals already.
    return [responses(responses(gower, column).T, column) for column in range(columns)]


def permutation_test(
    gower: Array, design: Design, by_cluster: bool, times: int, random: np.random.Generator
) -> PermutationTest:
    """The other terms are projected out, so the term's sum of squares ranks as its pseudo-F.

    Residuals are permuted without strata, as in vegan.
    """
    variances = _variance_components(gower, design)
    randomisation = Randomisation(design, by_cluster, variances, stratified=False)
    if not randomisation.parts:
        return PermutationTest(1.0, 1.0, randomisation.units)
    forms = _gower_of_units(gower, randomisation)
    tie = TIE * np.trace(forms[0])
    reached = like_real = 0
    for start in range(0, times, PERMUTATIONS_AT_ONCE):
        labellings = randomisation.labellings(min(PERMUTATIONS_AT_ONCE, times - start), random)
        squares = np.zeros(len(labellings))
        for column, form in enumerate(forms):
            squares += explained_squares(form, labellings[:, [column]])
        is_like_real = randomisation.like_real(labellings)[1:]
        reached += np.sum(is_like_real | (squares[1:] >= squares[0] - tie))
        like_real += is_like_real.sum()
    return PermutationTest((1 + reached) / (1 + times), like_real / times, randomisation.units)
