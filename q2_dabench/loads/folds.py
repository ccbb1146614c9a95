"""Cross-validation folds that keep each subject whole."""

import numpy as np

from ..runtime.arrays import Array

FOLDS = 5


def assign_folds(
    units: Array, random: np.random.Generator, folds: int = FOLDS, classes: Array | None = None
) -> Array:
    """Each sample's fold. Units, coded from 0, are dealt out in turn, class by class."""
    first = np.unique(units, return_index=True)[1]
    order = random.permutation(len(first))
    if classes is not None:
        order = order[np.argsort(classes[first][order], kind="stable")]
    return (np.argsort(order) % folds)[units]


def renumbered(units: Array) -> Array:
    return np.unique(units, return_inverse=True)[1]
