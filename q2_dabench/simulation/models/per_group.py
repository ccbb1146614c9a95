"""Kohnert and Kreutz's scheme: fit a one-population simulator to each group, and to all samples."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from ...runtime.arrays import Array
from ..reads import Sample, as_matrix, with_rows
from ..template import Template


class Population(Protocol):
    @property
    def means(self) -> Array: ...

    def sample(self, depth: int, random: np.random.Generator) -> Sample: ...


class PerGroup:
    def __init__(self, template: Template, fit: Callable[[Array], Population]) -> None:
        """`fit` takes the positions of the samples to calibrate on."""
        self.template = template
        self.fit = fit
        self.groups = [fit(members) for members in template.members]
        self.highest = np.argmax([group.means for group in self.groups], axis=0)

    @cached_property
    def pooled(self) -> Population:
        return self.fit(np.arange(len(self.template.table.samples)))

    def _table(self, by_group: list[Population], random: np.random.Generator) -> sparse.csc_matrix:
        table = self.template.table
        wanted = zip(self.template.groups.values, table.depths.astype(int), strict=True)
        samples = (by_group[group].sample(depth, random) for group, depth in wanted)
        return as_matrix(samples, len(table.features))

    def draw(self, differential: Array, random: np.random.Generator) -> sparse.spmatrix:
        """Null features come from a table of their own, in which the groups play no part."""
        counts = with_rows(self._table(self.groups, random), differential)
        if differential[self.template.table.occurrences > 0].all():
            return counts
        null = self._table([self.pooled] * len(self.groups), random)
        return counts + with_rows(null, ~differential)
