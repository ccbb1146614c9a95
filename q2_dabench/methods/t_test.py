"""Welch's t-test on rarefied counts, or the paired t-test.

Paper: Welch (1947), doi:10.1093/biomet/34.1-2.28.
Original: `t.test` of R 4.2.2.

Model. With m a group's mean, v that mean's variance and n the group's size,

    t = (m2 - m1) / sqrt(v1 + v2),    df = (v1 + v2)^2 / (v1^2 / (n1 - 1) + v2^2 / (n2 - 1)).

With subjects, it is the one-sample test of their differences.

Departures: t has the sign of the effect. A constant feature is left untested, where R stops.
"""

from dataclasses import replace

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import per_row
from ..stats.linear import Estimates
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates

CONSTANT = 1e-14  # A smaller standard error, as a share of the effect, is rounding.


def prepare(data: Abundances) -> Array:
    return data.rarefied.counts


def _mean_and_its_variance(values: Array) -> tuple[Array, Array, int]:
    """Overwrites `values`."""
    n = values.shape[1]
    mean = values.mean(axis=1)
    values -= mean[:, None]
    return mean, np.einsum("fs,fs->f", values, values) / (n * (n - 1)), n - 1


def test(values: Array, design: Design, options: Options) -> Outcome:
    def paired(rows: Array) -> tuple[Array, Array, Array]:
        effect, variance, df = _mean_and_its_variance(design.differences(rows))
        return effect, variance, np.full(len(rows), df)

    def welch(rows: Array) -> tuple[Array, Array, Array]:
        second = design.in_second_group
        mean1, variance1, df1 = _mean_and_its_variance(rows.compress(~second, axis=1))
        mean2, variance2, df2 = _mean_and_its_variance(rows.compress(second, axis=1))
        variance = variance1 + variance2
        df = variance**2 / (variance1**2 / df1 + variance2**2 / df2)
        return mean2 - mean1, variance, df

    effect, variance, df = per_row(welch if design.blocks is None else paired, values)
    se = np.sqrt(variance)
    se = np.where(se > CONSTANT * np.abs(effect), se, np.nan)
    outcome = from_estimates(Estimates(effect, se, df), options.alpha)
    return replace(outcome, samples=design.paired_samples)
