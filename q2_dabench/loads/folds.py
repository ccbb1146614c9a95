"""Cross-validation folds that keep each unit whole. A unit is a cluster, subject or sample."""

import numpy as np

from ..runtime.arrays import Array

FOLDS = 5


def first_of_each(units: Array) -> Array:
    """The position of each unit's first sample."""
    _, positions = np.unique(units, return_index=True)
    return positions


def renumbered(units: Array) -> Array:
    """Coded from 0 again, without gaps."""
    _, codes = np.unique(units, return_inverse=True)
    return codes


def assign_folds(
    units: Array, random: np.random.Generator, folds: int = FOLDS, classes: Array | None = None
) -> Array:
    """Each sample's fold. Units, coded from 0, are dealt out in turn, class by class."""
    first_samples = first_of_each(units)
    order = random.permutation(len(first_samples))
    if classes is not None:
        unit_classes = classes[first_samples]
        order = order[np.argsort(unit_classes[order], kind="stable")]
    unit_folds = np.argsort(order) % folds
    return unit_folds[units]


def at_most(limit: int, samples: int, random: np.random.Generator) -> Array:
    """The ascending positions of all samples or, past `limit`, of a random choice of them."""
    return np.sort(random.permutation(samples)[:limit])
