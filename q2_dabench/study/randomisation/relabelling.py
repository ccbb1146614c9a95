"""Random labels that keep a design's structure, for methods that must be given labels."""

from dataclasses import replace

import numpy as np

from ...runtime.arrays import Array
from ..columns import Variable
from ..design import Design
from .levels import levels_of
from .strata import shuffle_within


def _exchange_labels(
    labels: Array, units: Array, parents: Array, random: np.random.Generator
) -> Array:
    """Each unit takes the labels of another of its parent that has as many, in a random order.

    Samples that shared a label still do, so a period of a crossover stays whole.
    """
    groups = labels.max() + 1
    held, position = np.unique(units * groups + labels, return_inverse=True)
    holder, held_label = np.divmod(held, groups)
    counts = np.bincount(holder)
    _, first_samples = np.unique(units, return_index=True)
    (donors,) = shuffle_within(parents[first_samples] * (groups + 1) + counts, 1, random)
    starts = np.cumsum(counts) - counts
    (shuffled,) = shuffle_within(holder, 1, random)
    place_in_unit = shuffled - starts[holder]
    return held_label[starts[donors[holder]] + place_in_unit][position]


def _shuffled_groups(design: Design, by_cluster: bool, random: np.random.Generator) -> Array:
    labels = design.tested.values
    samples = np.arange(len(labels))
    everyone = np.zeros(len(labels), int)
    subjects = samples if design.subjects is None else design.subjects
    if design.clusters is None:
        return _exchange_labels(labels, subjects, everyone, random)
    if not by_cluster:
        labels = _exchange_labels(labels, subjects, design.clusters, random)
    return _exchange_labels(labels, design.clusters, everyone, random)


def _shuffled_numbers(design: Design, by_cluster: bool, random: np.random.Generator) -> Array:
    """The sum of each level's deviations from its parents' means, permuted or flipped."""
    values = design.tested.values
    unit_of_sample = np.arange(len(values))
    shuffled = np.full(len(values), 0.0)
    cluster_signs = random.choice([-1, 1], len(values))
    for level in levels_of(design):
        means = level.averaging @ values
        deviations = values - means[level.parents]
        if by_cluster and level.name != "clusters":
            clusters = design.clusters if level.is_repeated else level.parents
            deviations *= cluster_signs[clusters]
        elif level.is_repeated:
            deviations *= random.choice([-1, 1], len(means))[level.parents]
        else:
            deviations = deviations[shuffle_within(level.parents, 1, random)[0]]
        shuffled += deviations[unit_of_sample]
        values = means
        unit_of_sample = level.parents[unit_of_sample]
    return shuffled + values[0]


def shuffled_labels(design: Design, by_cluster: bool, random: np.random.Generator) -> Variable:
    """The tested column, with each of its parts moved at its own level."""
    if design.blocks is None:
        values = random.permutation(design.tested.values)
    elif design.is_numeric:
        values = _shuffled_numbers(design, by_cluster, random)
    else:
        values = _shuffled_groups(design, by_cluster, random)
    return replace(design.tested, values=values)
