"""Welch's t-test on rarefied counts, or the paired t-test."""

from dataclasses import replace

import numpy as np

from ..runtime.arrays import Array
from ..stats.linear import Estimates
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates


def prepare(data: Abundances) -> Array:
    return data.rarefied.counts


def _mean_and_its_variance(values: Array) -> tuple[Array, Array, int]:
    n = values.shape[1]
    return values.mean(axis=1), values.var(axis=1, ddof=1) / n, n - 1


def test(values: Array, design: Design, options: Options) -> Outcome:
    if design.subjects is not None:
        effect, variance, pairs = _mean_and_its_variance(design.differences(values))
        df = np.array(pairs)
    else:
        mean1, variance1, df1 = _mean_and_its_variance(values.compress(~design.second, axis=1))
        mean2, variance2, df2 = _mean_and_its_variance(values.compress(design.second, axis=1))
        effect, variance = mean2 - mean1, variance1 + variance2
        df = variance**2 / (variance1**2 / df1 + variance2**2 / df2)
    # R stops at a constant feature. Here it is left untested.
    se = np.where(np.sqrt(variance) > 1e-14 * np.abs(effect), np.sqrt(variance), np.nan)
    outcome = from_estimates(Estimates(effect, se, df), options.alpha)
    return replace(outcome, samples=design.paired_samples)
