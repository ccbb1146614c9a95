"""Wilcoxon's rank-sum test, or the signed-rank test: asymptotic, with continuity correction."""

from dataclasses import replace

import numpy as np

from ..runtime.arrays import Array
from ..stats.pvalues import normal_p
from ..stats.rank_tests import rank_sum, signed_rank
from ..stats.ranks import midranks
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p


def prepare_clr(data: Abundances) -> tuple[Array, Array]:
    return data.clr, midranks(data.clr)


def prepare_rarefied(data: Abundances) -> tuple[Array, Array]:
    return data.rarefied.counts, data.rarefied.ranks


def test(prepared: tuple[Array, Array], design: Design, options: Options) -> Outcome:
    values, ranks = prepared
    if design.subjects is None:
        excess, sd, effect = rank_sum(ranks, design.second)
    else:
        excess, sd, effect = signed_rank(design.differences(values))
    z = (excess - np.sign(excess) / 2) / sd
    return replace(from_p(effect, z, normal_p(z), options.alpha), samples=design.paired_samples)
