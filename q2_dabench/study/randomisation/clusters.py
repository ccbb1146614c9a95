"""Whether whole clusters are the independent units of what is compared within them."""

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import total
from ...runtime.randomness import stream
from ...stats.mixed import membership
from ...stats.residualise import unit_length
from ..abundances import Abundances
from ..design import Design
from .levels import Level, levels_of, rotation_of, split_by_level, varies_within
from .parts import FlippedPart
from .strata import shuffle_within

PERMUTATIONS, LEVEL = 399, 0.05
# With fewer clusters, flipping them could call next to nothing. Subjects that were compared within
# them can still be permuted, for an answer about these clusters.
MIN_CLUSTERS = 8


def _is_beyond_chance(real: float, by_chance: list[float]) -> bool:
    reached = np.sum(np.array(by_chance) >= real - 1e-9)
    return bool((1 + reached) / (1 + len(by_chance)) <= LEVEL)


def _subjects_change_alike(levels: list[Level], data: Abundances) -> bool:
    """Whether those of one cluster do, beyond the change that all subjects share."""
    samples, subjects, _ = levels
    if not samples.tested_part.any():
        return False
    part = FlippedPart(samples, rotation_of([samples]), samples.parents, "subjects")

    def products(rows: Array) -> Array:
        residuals = part.without_effect(samples.residuals(rows))
        scores = unit_length(part.responses(residuals)).reshape(-1, len(subjects.parents))
        return scores.T @ scores

    likeness = total(products, data.aitchison_rows)

    def within_clusters(clusters: Array) -> float:
        member = membership(clusters)
        return member.multiply(member @ likeness).sum()

    random = stream(0, "shared changes")
    by_chance = [within_clusters(random.permutation(subjects.parents)) for _ in range(PERMUTATIONS)]
    return _is_beyond_chance(within_clusters(subjects.parents), by_chance)


def _effect_differs_by_cluster(levels: list[Level], data: Abundances) -> bool:
    """Whether the difference between a cluster's members does, beyond the one that all share."""
    members = levels[-2]
    part = FlippedPart(members, rotation_of([members]), members.parents, "clusters")
    clusters, _ = part.units
    if clusters < MIN_CLUSTERS:
        return False

    def products(rows: Array) -> Array:
        residuals = unit_length(part.without_effect(split_by_level(levels, rows)[-2]))
        return residuals.T @ residuals

    likeness = total(products, data.aitchison_rows)
    likeness *= members.parents[:, None] == members.parents

    def squared_effects(order: Array) -> float:
        directions = part.directions[:, order]
        return float(np.sum((directions @ likeness) * directions))

    orders = shuffle_within(members.parents, PERMUTATIONS, stream(0, "shared effects"))
    real = squared_effects(np.arange(len(likeness)))
    return _is_beyond_chance(real, list(map(squared_effects, orders)))


def changes_by_cluster(design: Design, data: Abundances) -> bool:
    """They are if each was given one of two interacting columns, or if the table shows it."""
    if design.clusters is None:
        return False
    varies = [varies_within(factor.values, design.clusters) for factor in design.factors]
    if not all(varies):
        return any(varies)
    levels = levels_of(design, stratified=False)
    if design.subjects is not None and _subjects_change_alike(levels, data):
        return True
    return _effect_differs_by_cluster(levels, data)
