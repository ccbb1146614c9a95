"""What a learner takes, and what it gives."""

from typing import NamedTuple

import xgboost

from ...runtime.arrays import Array
from ...runtime.randomness import stream
from ..folds import assign_folds


class TrainingSet(NamedTuple):
    x: Array
    y: Array
    units: Array
    seed: int

    def folds(self, count: int) -> Array:
        return assign_folds(self.units, stream(self.seed, "inner folds"), count)


class Learned(NamedTuple):
    """As a `Member` holds it."""

    kind: str
    arrays: dict[str, Array]
    booster: xgboost.Booster | None = None  # For SHAP values, if it saw the five views.
