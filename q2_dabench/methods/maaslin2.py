"""MaAsLin2: a linear or mixed model of arcsine square-root proportions.

Paper: Mallick et al. (2021), doi:10.1371/journal.pcbi.1009442.
Original: `Maaslin2` of MaAsLin2 0.99.12, with the arcsine transform of Nearing et al. (2022).

Model, with a t-test of the column (on Satterthwaite's degrees of freedom, with subjects):

    arcsin(sqrt(proportion)) ~ column + covariates + (1 | subject)

Departures: q is adjusted within the tested contrast, not across all terms.
"""

from functools import partial

import numpy as np

from ..runtime.blocks import Rows, cache_if_small, derive
from ..stats.logs import sparing_zeros
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates


def prepare(data: Abundances) -> Rows:
    return cache_if_small(
        derive(partial(sparing_zeros, lambda x: np.arcsin(np.sqrt(x))), data.shares)
    )


def prepare_rarefied(data: Abundances) -> Rows:
    return prepare(data.rarefied)


def test(transformed: Rows, design: Design, options: Options) -> Outcome:
    return from_estimates(design.estimate(transformed), options.alpha)
