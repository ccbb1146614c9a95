"""Labels that cannot matter: random halves of one group, or the real labels shuffled."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..runtime.arrays import Array
from ..study.cohort import Cohort
from ..study.columns import Variable, read_subjects
from ..study.design import MIN_IN_GROUP, Design
from ..study.errors import InputError
from ..study.options import Options
from ..study.permutations import shuffle_within

RANDOM_LEVELS = ("A", "B")
MAX_DRAWS = 50
Drawn = TypeVar("Drawn")


def independent_units(cohort: Cohort, options: Options) -> Array:
    """Each sample's subject or, without subjects, its own number."""
    if options.subject is None:
        return np.arange(len(cohort.metadata))
    return read_subjects(cohort.metadata[options.subject], options)


def unit_name(options: Options) -> str:
    return "samples" if options.subject is None else "subjects"


def require_two_halves(units: Array, group: str, options: Options) -> None:
    if units.max() + 1 < 2 * MIN_IN_GROUP:
        raise InputError(
            f"Group {group!r} has {units.max() + 1} usable {unit_name(options)}, and two halves "
            f"need {2 * MIN_IN_GROUP}. Choose another `group`, or a column with larger groups."
        )


def random_halves(units: Array, column: str, random: np.random.Generator) -> Variable:
    half_of_unit = random.permutation(np.arange(units.max() + 1) % 2)
    return Variable(column, half_of_unit[units], RANDOM_LEVELS)


def shuffled_labels(design: Design, random: np.random.Generator) -> Variable:
    """Labels move within a subject that has several, and between whole subjects that have one."""
    values = design.tested.values
    if design.subjects is None:
        return replace(design.tested, values=random.permutation(values))
    within = values[shuffle_within(design.subjects, 1, random)[0]]
    of_subject = values[np.unique(design.subjects, return_index=True)[1]]
    constant = ~design.varies_within_subject
    of_subject[constant] = random.permutation(of_subject[constant])
    shuffled = np.where(constant[design.subjects], of_subject[design.subjects], within)
    return replace(design.tested, values=shuffled)


def first_valid(draw: Callable[[], Drawn]) -> Drawn:
    """Draws again when chance gives an impossible design, such as a collinear covariate."""
    for _ in range(MAX_DRAWS - 1):
        try:
            return draw()
        except InputError:
            continue
    return draw()
