"""The host variable to predict, and the folds in which it is held out."""

from dataclasses import dataclass, replace

import numpy as np

from ..loads.folds import FOLDS, assign_folds, renumbered
from ..loads.inputs import unit_name
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..study.columns import Variable
from ..study.errors import InputError, listing
from ..study.options import Options

INNER_FOLDS = 3  # Within the training samples, to tune a model.


@dataclass(frozen=True)
class Target:
    values: Array  # Numbers, or the codes of groups.
    groups: int  # How many there are: 0 for numbers.
    units: Array  # The codes of what is held out whole: clusters, subjects, or else samples.
    seed: int

    @property
    def is_numeric(self) -> bool:
        return self.groups == 0

    @property
    def columns(self) -> Array:
        """One column for a number, or an indicator per group."""
        return self.values[:, None] if self.is_numeric else np.eye(self.groups)[self.values]

    def take(self, chosen: Array) -> "Target":
        return replace(self, values=self.values[chosen], units=renumbered(self.units[chosen]))

    def folds(self, count: int = FOLDS) -> Array:
        random = stream(self.seed, "phenotype folds", count)
        return assign_folds(self.units, random, count, None if self.is_numeric else self.values)


def _are_large_enough(target: Target) -> Array:
    """Per group: it has a unit for every fold, and is among the samples of every tuning fit."""
    units = [len(set(target.units[target.values == code])) for code in range(target.groups)]
    is_large_enough = np.array(units) >= FOLDS
    for fold in range(FOLDS):
        training = target.take(target.folds() != fold)
        for inner_fold in range(INNER_FOLDS):
            tuned_on = training.folds(INNER_FOLDS) != inner_fold
            is_large_enough &= training.columns[tuned_on].any(axis=0)
    return is_large_enough


def checked_target(variable: Variable, units: Array, options: Options) -> Target:
    if not np.ptp(variable.values):
        raise InputError(f"Column {variable.name!r} has one value, so there is nothing to predict.")
    target = Target(variable.values, len(variable.levels), units, options.random_seed)
    if target.is_numeric:
        return target
    if len(small := np.array(variable.levels)[~_are_large_enough(target)]):
        raise InputError(
            f"Column {variable.name!r} has groups too small for every fold to hold them: "
            f"{listing(small)}. Each needs {FOLDS} {unit_name(options)} "
            "or more. Merge them with others, or empty their cells."
        )
    return target
