"""MaAsLin2: a linear or mixed model of arcsine square-root proportions."""

import numpy as np

from ..runtime.arrays import Array
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates


def prepare(data: Abundances) -> Array:
    return np.arcsin(np.sqrt(data.proportions))


def prepare_rarefied(data: Abundances) -> Array:
    return prepare(data.rarefied)


def test(transformed: Array, design: Design, options: Options) -> Outcome:
    return from_estimates(design.estimate(transformed), options.alpha)
