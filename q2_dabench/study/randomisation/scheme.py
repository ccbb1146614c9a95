"""A design's parts together: one z-score per feature, under the real and under random labels.

With s the score of a part, V its variance and I its information (the squared length of the tested
column's part at that level), the z-score is that of a random-intercept model:

    z = sum(s sqrt(I) / V) / sqrt(sum(I / V))

So each level counts by what it can tell, and more data at one level cannot drown another.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import total
from ...runtime.randomness import stream
from ...stats.mixed import membership
from ...stats.residualise import unit_length
from ..abundances import Abundances
from ..design import Design
from .levels import Level, equalise, levels_of, split_by_level, varies_within
from .parts import FlippedPart, PermutedPart

SHARING_PERMUTATIONS, SHARING_LEVEL = 399, 0.05
SAME_OVERLAP = 0.95  # A labelling whose squared correlation with the real one reaches this.


class Responses(NamedTuple):
    """Where all tested columns share them, their axis has length one."""

    values: Array  # Rows by columns by units.
    skewness: Array  # Rows by columns: what the real z-score has, and the random ones lack.


def _rotation(levels: list[Level]) -> Array:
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


class Randomisation:
    """The product of `responses` with `labellings`, over their last axis, gives z-scores.

    With `by_cluster`, all subjects of a cluster change sign together. `variances` and `stratified`
    are as for `levels_of`.
    """

    def __init__(
        self,
        design: Design,
        by_cluster: bool = False,
        variances: Array | None = None,
        stratified: bool = True,
    ) -> None:
        self.design = design
        self.by_cluster = by_cluster
        # A product of two columns has no labels that could change places.
        self.levels = levels_of(design, variances, stratified and design.modifier is None)
        rotation = _rotation(self.levels)
        parts = {
            height: self._part(level, rotation)
            for height, level in enumerate(self.levels)
            if level.others.df > 0
        }
        self.parts = {height: part for height, part in parts.items() if part.information.any()}

    def _part(self, level: Level, rotation: Array) -> PermutedPart | FlippedPart:
        if level.is_repeated and self.by_cluster:
            assert self.design.clusters is not None
            return FlippedPart(level, rotation, self.design.clusters, "clusters")
        if level.is_repeated:
            return FlippedPart(level, rotation, level.parents, "subjects")
        if self.design.modifier is not None:
            return FlippedPart(level, rotation, np.arange(len(level.parents)), level.name)
        return PermutedPart(level, rotation)

    @property
    def information(self) -> float:
        """How much of the tested term the other terms leave."""
        return sum(np.square(self.levels[height].tested_part).sum() for height in self.parts)

    @property
    def _leading_part(self) -> PermutedPart | FlippedPart | None:
        return max(self.parts.values(), key=lambda part: part.information.sum(), default=None)

    @property
    def units(self) -> tuple[int, str]:
        """The number and the name of the independent units that tell the most."""
        part = self._leading_part
        return part.units if part else (0, self.levels[-1].name)

    @property
    def share_within_subjects(self) -> float:
        """Of the information, were every level to add the same variance."""
        within = [part.information.sum() for part in self.parts.values() if part.level.is_repeated]
        return float(np.sum(within)) / self.design.tested_df

    @cached_property
    def _nothing(self) -> Array:
        """The labelling of a design whose other terms leave nothing to test."""
        return np.zeros((self.design.tested_df, 1))

    @cached_property
    def real(self) -> Array:
        """The real labelling: columns by the units of all parts."""
        labellings = [part.real for part in self.parts.values()]
        return np.concatenate(labellings or [self._nothing], axis=1)

    def labellings(self, times: int, random: np.random.Generator) -> Array:
        """The real labelling, then `times` random ones."""
        drawn = [part.draw(times, random) for part in self.parts.values()]
        drawn = drawn or [np.tile(self._nothing, (times, 1, 1))]
        return np.concatenate([self.real[None], np.concatenate(drawn, axis=2)])

    def like_real(self, labellings: Array) -> Array:
        """Which labellings are the real one in all but name. No p-value is below their share."""
        if not self.parts:
            return np.ones(len(labellings), bool)
        ends = np.cumsum([part.real.shape[1] for part in self.parts.values()])
        correlations = np.zeros(labellings.shape[:2])
        for part, of_part in zip(self.parts.values(), np.split(labellings, ends, 2), strict=False):
            correlations += part.information * part.likeness(of_part)
        overlap = np.square(correlations).sum(axis=1)
        return overlap >= overlap[0] - (1 - SAME_OVERLAP)

    def split(self, values: Array) -> list[Array]:
        """Rows of the samples' values, as the residuals of each level."""
        return split_by_level(self.levels, values)

    def responses(self, split: list[Array]) -> Responses:
        if not self.parts:
            return Responses(np.zeros((len(split[0]), 1, 1)), np.zeros((len(split[0]), 1)))
        equalised = equalise(self.levels, split)
        responses = []
        precisions = []
        third_moments = []
        for height, part in self.parts.items():
            residuals, variance = equalised[height]
            responses.append(part.responses(residuals))
            score_variance = part.score_variance(responses[-1], variance)
            precisions.append(1 / np.where(score_variance > 1e-20, score_variance, np.inf))
            third_moments.append(part.missed_third_moment(residuals))
        weights = self._part_weights(precisions)
        weighted = [of_part * w[..., None] for of_part, w in zip(responses, weights, strict=True)]
        skewness = sum(moment * w**3 for moment, w in zip(third_moments, weights, strict=True))
        values = weighted[0] if len(weighted) == 1 else np.concatenate(weighted, axis=2)
        return Responses(values, np.asarray(skewness))

    def _part_weights(self, precisions: list[Array]) -> list[Array]:
        """Per part, rows by columns: the factor of its score in the formula for z."""
        if len(precisions) == 1:
            return [np.sqrt(precisions[0])]
        information = [part.information for part in self.parts.values()]
        total_information = sum(map(np.multiply, information, precisions))
        scale = 1 / np.sqrt(np.where(total_information > 0, total_information, np.inf))
        return [
            np.sqrt(of_part) * precision * scale
            for of_part, precision in zip(information, precisions, strict=True)
        ]

    def drift_inflation(self, values: Array) -> Array:
        """Per row, how many times a random-intercept model understates its effect's variance.

        That model takes a subject's samples to vary independently about its mean. Where they drift,
        the subjects' scores vary more than that, after the common effect is taken out.
        """
        part = self.parts.get(0)
        if not isinstance(part, FlippedPart) or not part.level.is_repeated:
            return np.ones(len(values))
        equalised = equalise(self.levels, self.split(values))
        precisions = {
            height: of_level.information.sum() / np.maximum(equalised[height].variance, 1e-20)
            for height, of_level in self.parts.items()
        }
        share_within = precisions[0] / sum(precisions.values())
        return 1 + share_within * (part.excess_variance(equalised[0].residuals) - 1)

    def z_scores(self, values: Array) -> Array:
        """Rows by columns, under the real labels."""
        return np.sum(self.responses(self.split(values)).values * self.real, axis=2)


def _changes_are_shared(design: Design, data: Abundances) -> bool:
    """Whether subjects of one cluster change alike, beyond the change that all subjects share."""
    assert design.subjects is not None and design.clusters is not None
    samples, subjects, _ = levels_of(design, stratified=False)
    part = FlippedPart(samples, _rotation([samples]), design.subjects, "subjects")

    def products(rows: Array) -> Array:
        residuals = part.without_effect(samples.residuals(rows))
        scores = unit_length(part.responses(residuals)).reshape(-1, len(subjects.parents))
        return scores.T @ scores

    likeness = total(products, data.aitchison_rows)

    def within_clusters(clusters: Array) -> float:
        member = membership(clusters)
        return member.multiply(member @ likeness).sum()

    random = stream(0, "shared changes")
    real = within_clusters(subjects.parents)
    by_chance = np.array(
        [within_clusters(random.permutation(subjects.parents)) for _ in range(SHARING_PERMUTATIONS)]
    )
    return bool((1 + np.sum(by_chance >= real - 1e-9)) / (1 + len(by_chance)) <= SHARING_LEVEL)


def changes_by_cluster(design: Design, data: Abundances) -> bool:
    """Whether a cluster, not a subject, is the unit of the changes within subjects.

    It is if whole clusters were given one of the interacting columns, or if the table shows it.
    """
    if design.clusters is None or design.subjects is None:
        return False
    if not any(varies_within(factor.values, design.subjects) for factor in design.factors):
        return False
    if not all(varies_within(factor.values, design.clusters) for factor in design.factors):
        return True
    return _changes_are_shared(design, data)


def randomisation_of(design: Design, data: Abundances) -> Randomisation:
    """For tests of single features, which take numbers by their ranks."""
    return Randomisation(design.ranked, changes_by_cluster(design, data))
