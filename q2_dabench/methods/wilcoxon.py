"""Wilcoxon's rank-sum test, or the signed-rank test, on CLR values or rarefied counts.

Paper: Wilcoxon (1945), doi:10.2307/3001968.
Original: `wilcox.test(exact = FALSE)` of R 4.2.2.

Model. With S the second group's rank sum or, with subjects, the sum of the ranks of the positive
differences, and its SD corrected for ties, the normal statistic is

    z = (S - E[S] - sign(S - E[S]) / 2) / SD(S).

Departures: it reports the rank-biserial correlation and a signed z, not R's W.
"""

from dataclasses import replace

import numpy as np

from ..runtime.blocks import Rows, per_row
from ..stats.pvalues import normal_p
from ..stats.rank_tests import rank_sum, signed_rank
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p


def prepare_clr(data: Abundances) -> tuple[Rows, Rows]:
    return data.clr, data.aitchison_ranks


def prepare_rarefied(data: Abundances) -> tuple[Rows, Rows]:
    return data.rarefied.counts, data.rarefied.ranks


def test(prepared: tuple[Rows, Rows], design: Design, options: Options) -> Outcome:
    values, ranks = prepared
    if design.blocks is None:
        excess, sd, effect = per_row(lambda rows: rank_sum(rows, design.in_second_group), ranks)
    else:
        excess, sd, effect = per_row(lambda rows: signed_rank(design.differences(rows)), values)
    z = (excess - np.sign(excess) / 2) / sd
    return replace(from_p(effect, z, normal_p(z), options.alpha), samples=design.paired_samples)
