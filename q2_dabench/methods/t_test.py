"""Welch's t-test on rarefied counts, or the paired t-test."""

from dataclasses import replace

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import per_row
from ..stats.linear import Estimates
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates


def prepare(data: Abundances) -> Array:
    return data.rarefied.counts


def _mean_and_its_variance(values: Array) -> tuple[Array, Array, int]:
    """Overwrites `values`."""
    n, mean = values.shape[1], values.mean(axis=1)
    values -= mean[:, None]
    return mean, np.einsum("fs,fs->f", values, values) / (n * (n - 1)), n - 1


def test(values: Array, design: Design, options: Options) -> Outcome:
    def paired(rows: Array) -> tuple[Array, Array, Array]:
        effect, variance, df = _mean_and_its_variance(design.differences(rows))
        return effect, variance, np.full(len(rows), df)

    def welch(rows: Array) -> tuple[Array, Array, Array]:
        mean1, variance1, df1 = _mean_and_its_variance(
            rows.compress(~design.in_second_group, axis=1)
        )
        mean2, variance2, df2 = _mean_and_its_variance(
            rows.compress(design.in_second_group, axis=1)
        )
        variance = variance1 + variance2
        return mean2 - mean1, variance, variance**2 / (variance1**2 / df1 + variance2**2 / df2)

    effect, variance, df = per_row(welch if design.subjects is None else paired, values)
    # R stops at a constant feature. Here it is left untested.
    se = np.where(np.sqrt(variance) > 1e-14 * np.abs(effect), np.sqrt(variance), np.nan)
    outcome = from_estimates(Estimates(effect, se, df), options.alpha)
    return replace(outcome, samples=design.paired_samples)
