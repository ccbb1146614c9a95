"""Labels that cannot matter: random halves of a study's independent units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..study.columns import Variable
from ..study.design import MIN_IN_GROUP
from ..study.design_building import read_units
from ..study.errors import InputError
from ..study.options import Options

RANDOM_LEVELS = ("A", "B")
MAX_DRAWS = 50
Drawn = TypeVar("Drawn")


@dataclass(frozen=True)
class Units:
    """What is given a label as a whole: clusters, subjects or samples."""

    name: str  # In the plural.
    of_sample: Array
    clusters: Array | None = None  # Of each unit, where a cluster holds several.

    def __len__(self) -> int:
        return self.of_sample.max() + 1

    def take(self, units: Array) -> tuple[Array, "Units"]:
        """Which samples some of the units have, and those units."""
        samples = np.isin(self.of_sample, units)
        kept, codes = np.unique(self.of_sample[samples], return_inverse=True)
        clusters = None if self.clusters is None else self.clusters[kept]
        return samples, Units(self.name, codes, clusters)

    def require_two_halves(self, group: str) -> None:
        if len(self) < 2 * MIN_IN_GROUP:
            raise InputError(
                f"Group {group!r} has {len(self)} usable {self.name}, and two halves need "
                f"{2 * MIN_IN_GROUP}. Choose another `group`, or a column with larger groups."
            )

    def random_halves(self, column: str, random: np.random.Generator) -> Variable:
        if self.clusters is None:
            half = random.permutation(np.arange(len(self)) % 2)
        else:
            half = alternate(self.clusters, random)
        return Variable(column, half[self.of_sample], RANDOM_LEVELS)


def independent_units(metadata: pd.DataFrame, options: Options, whole_clusters: bool) -> Units:
    """Clusters, if there are any and they must stay whole. Otherwise subjects, or samples."""
    subjects, clusters = read_units(metadata, options)
    if clusters is not None and whole_clusters:
        return Units("clusters", clusters)
    name = "samples" if options.subject is None else "subjects"
    of_sample = np.arange(len(metadata)) if subjects is None else subjects
    _, first_samples = np.unique(of_sample, return_index=True)
    return Units(name, of_sample, None if clusters is None else clusters[first_samples])


def alternate(kinds: Array, random: np.random.Generator) -> Array:
    """Random halves, 0 or 1, in which the units of each kind take turns."""
    order = np.lexsort([random.random(len(kinds)), kinds])
    return np.argsort(order) % 2


def first_valid(draw: Callable[[], Drawn]) -> Drawn:
    """Draws again when chance gives an impossible design, such as a collinear covariate."""
    for _ in range(MAX_DRAWS - 1):
        try:
            return draw()
        except InputError:
            continue
    return draw()
