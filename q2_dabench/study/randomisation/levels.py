"""The levels of a design, lowest first: samples, then subjects, then clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...runtime.arrays import Array
from ...stats.mixed import membership
from ...stats.residualise import Residualiser, within_groups
from ..design import Design
from .strata import strata_of

MAX_PIECES, DF_PER_PIECE = 6, 10  # A curve may use up a tenth of the degrees of freedom.


@dataclass(frozen=True)
class Level:
    """Units that are compared with the others in their parent. At the top, all have one parent."""

    name: str  # Of the units, in the plural.
    parents: Array
    weights: Array  # One over the variance that a unit's mean is expected to have.
    tested: Array  # Units by the columns of the tested term.
    nuisance: Array
    is_repeated: bool  # Whether the units are one subject's samples, whose order may matter.
    stratified: bool

    @cached_property
    def strata(self) -> Array:
        """The sets of units that may change places."""
        if not self.stratified or self.is_repeated:
            return self.parents
        return strata_of(self.tested, self.nuisance, self.parents)

    @cached_property
    def others(self) -> Residualiser:
        """Removes everything but the tested term."""
        return Residualiser(self.strata, self.nuisance, self.weights)

    @cached_property
    def averaging(self) -> sparse.csr_matrix:
        """Parents by units: the weights of each parent's mean."""
        shares = self.weights / np.bincount(self.parents, self.weights)[self.parents]
        return membership(self.parents).multiply(shares).tocsr()

    @cached_property
    def has_equal_units(self) -> bool:
        return bool(np.allclose(self.weights, self.weights[0]))

    def residuals(self, values: Array) -> Array:
        """Of rows of the units' values: whitened, and with everything else removed."""
        return self.others.residuals(values * self.others.roots)

    @cached_property
    def tested_part(self) -> Array:
        """Columns by units: what is left of the tested term to compare these units by."""
        part = self.residuals(self.tested.T)
        before = np.square(self.tested.T * self.others.roots).sum(axis=1, keepdims=True)
        return np.where(np.square(part).sum(axis=1, keepdims=True) > 1e-10 * before, part, 0)


def _curves(design: Design) -> Array:
    """Columns that let each numeric covariate act as a broken line in its ranks.

    They do the job of strata, where units do not change places.
    """
    numbers = [covariate for covariate in design.covariates if not covariate.levels]
    spare_df = len(design.matrix) - design.matrix.shape[1]
    if design.subjects is not None:
        spare_df -= design.subjects.max()
    pieces = min(MAX_PIECES, max(spare_df, 0) // (DF_PER_PIECE * max(len(numbers), 1)))
    columns = [np.empty((len(design.matrix), 0))]
    for covariate in numbers:
        ranks = covariate.ranked.values / len(covariate.values)
        columns.append(np.maximum(ranks[:, None] - np.linspace(0, 1, pieces, endpoint=False), 0))
    return np.hstack(columns)


def levels_of(
    design: Design, variances: Array | None = None, stratified: bool = True
) -> list[Level]:
    """`variances` are what each level adds. They only set weights, and by default are equal."""
    groupings = [("samples", np.arange(len(design.matrix)))]
    for name, codes in (("subjects", design.subjects), ("clusters", design.clusters)):
        if codes is not None:
            groupings.append((name, codes))
    parent_of_sample = [codes for _, codes in groupings[1:]] + [np.zeros(len(design.matrix), int)]
    variances = np.ones(len(groupings)) if variances is None else variances

    tested = design.matrix[:, design.tested_columns]
    nuisance = design.nuisance
    inherited = np.zeros(len(tested))
    levels = []
    for (name, codes), parents, added in zip(groupings, parent_of_sample, variances, strict=True):
        _, first_samples = np.unique(codes, return_index=True)
        weights = 1 / (inherited + added)
        is_repeated = name == "samples" and design.subjects is not None
        adjusted_for = nuisance
        if name == "samples" and (is_repeated or design.modifier is not None):
            adjusted_for = np.hstack([nuisance, _curves(design)])
        level = Level(
            name, parents[first_samples], weights, tested, adjusted_for, is_repeated, stratified
        )
        levels.append(level)
        tested = level.averaging @ tested
        nuisance = level.averaging @ nuisance
        inherited = 1 / np.bincount(level.parents, weights)
    return levels


def rotation_of(levels: list[Level]) -> Array:
    """Combinations of the tested columns that are uncorrelated, each at one level if possible.

    Of arm by time as four labels, one is the difference between the arms, and two are changes
    within subjects. Their z-scores can then be squared and added.
    """
    grams = [level.tested_part @ level.tested_part.T for level in levels]
    sizes, axes = np.linalg.eigh(np.sum(grams, axis=0))
    whitening = axes.T / np.sqrt(np.where(sizes > 1e-10 * sizes.max(), sizes, np.inf))[:, None]
    if len(whitening) == 1:
        return np.abs(whitening)
    by_height = np.tensordot(np.arange(len(levels)), grams, axes=1)
    _, axes = np.linalg.eigh(whitening @ by_height @ whitening.T)
    return axes.T @ whitening


def split_by_level(levels: list[Level], values: Array) -> list[Array]:
    """Rows of the samples' values, as the residuals of each level."""
    split = [levels[0].residuals(values)]
    for below, level in zip(levels, levels[1:], strict=False):
        values = (below.averaging @ values.T).T
        split.append(level.residuals(values))
    return split


class Equalised(NamedTuple):
    residuals: Array  # Rows by units, with one variance for all units of a row.
    variance: Array  # That variance.


def equalise(levels: list[Level], split: list[Array]) -> list[Equalised]:
    """Give the units of each level one variance, by each row's own variance components.

    The mean of many samples varies less than one sample, by an amount that differs between
    features. Unless that is undone, units of unequal size cannot change places. The components are
    moment estimates that take no account of the labels.
    """
    equalised = []
    inherited = np.zeros((len(split[0]), 1))  # The variance that the lower levels leave in a mean.
    for level, residuals in zip(levels, split, strict=True):
        df = max(level.others.df, 1)
        mean_square = np.einsum("fu,fu->f", residuals, residuals)[:, None] / df
        if len(levels) == 1:
            return [Equalised(residuals, mean_square[:, 0])]
        from_below = np.mean(inherited * level.weights, axis=1, keepdims=True)
        added = np.maximum(mean_square - from_below, 0) / level.weights.mean()
        unit_variances = inherited + added
        variance = np.maximum(mean_square, from_below)
        if not level.has_equal_units:
            whitened_variances = np.maximum(unit_variances * level.weights, 1e-300)
            residuals = level.others.residuals(residuals * np.sqrt(variance / whitened_variances))
            mean_square = np.einsum("fu,fu->f", residuals, residuals)[:, None] / df
            # Permutations hold the residuals' size fixed, so it must not follow their spread.
            residuals *= np.sqrt(np.minimum(variance / np.maximum(mean_square, 1e-300), 1))
        equalised.append(Equalised(residuals, variance[:, 0]))
        squared_shares = level.averaging.power(2)
        if unit_variances.shape[1] == 1:
            inherited = unit_variances * squared_shares.sum(axis=1).A1
        else:
            inherited = (squared_shares @ unit_variances.T).T
    return equalised


def varies_within(values: Array, groups: Array) -> bool:
    return bool(within_groups(values[:, None].astype(float), groups).any())
