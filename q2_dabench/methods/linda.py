"""LinDA: linear or mixed models of CLR values, less the mode of the coefficients."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, cache_if_small, derive
from ..stats.logs import log_with_zeros
from ..study.abundances import Abundances, centred_logs
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates


def prepare(data: Abundances) -> Abundances:
    return data  # How zeros are filled depends on the labels.


def _depth_follows_design(depths: Array, design: Design) -> bool:
    slopes = np.eye(design.matrix.shape[1])[1:]
    return bool(
        np.any(design.estimate(np.log(depths / depths[0])[None], contrasts=slopes).p <= 0.1)
    )


def _logs(data: Abundances, design: Design) -> Rows:
    """Log2 of the table, with its zeros filled."""

    def half_the_smallest(rows: Array) -> Array:
        smallest = rows.min(axis=1, where=rows > 0, initial=np.inf, keepdims=True)
        return np.log2(np.where(rows > 0, rows, smallest / 2))

    def by_depth(rows: Array) -> Array:
        depth_at_zeros = (rows == 0) * data.depths
        return np.log2(rows + depth_at_zeros / depth_at_zeros.max(axis=1, keepdims=True, initial=1))

    if data.present.all():
        return derive(np.log2, data.counts)
    if not data.are_reads:
        return derive(half_the_smallest, data.counts)
    if _depth_follows_design(data.depths, design):
        return derive(by_depth, data.counts)
    return derive(lambda rows: log_with_zeros(rows, 0.5, np.log2), data.counts)


def _mode(values: Array) -> float:
    """Gaussian mean shift from the shorth, with Silverman's bandwidth."""
    ordered = np.sort(values[np.isfinite(values)])
    n = len(ordered)
    quartiles = np.interp([0.25 * (n - 1), 0.75 * (n - 1)], np.arange(n), ordered)
    sd = ordered.std(ddof=1)
    bandwidth = 0.9 * (min(sd, np.ptp(quartiles) / 1.34) or sd or 1) * n**-0.2
    half = (n + 1) // 2 - 1
    widths = ordered[half:] - ordered[: n - half]
    start = int(np.flatnonzero(widths == widths.min()).mean())
    mode = ordered[start : start + half + 1].mean()
    for _ in range(1000):
        weights = np.exp(np.square(ordered - mode) * (-0.5 / bandwidth**2))
        mode, previous = weights @ ordered / weights.sum(), mode
        if abs(mode - previous) <= 1.5e-8 * abs(previous):
            break
    return mode


def test(data: Abundances, design: Design, options: Options) -> Outcome:
    estimates = design.estimate(centred_logs(cache_if_small(_logs(data, design))))
    bias = np.array([[_mode(effects)] for effects in estimates.effect])
    return from_estimates(estimates._replace(effect=estimates.effect - bias), options.alpha)
