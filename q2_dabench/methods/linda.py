"""LinDA: linear or mixed models of CLR values, less the mode of the coefficients."""

import numpy as np

from ..runtime.arrays import Array
from ..study.abundances import Abundances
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


def _without_zeros(data: Abundances, design: Design) -> Array:
    if data.present.all():
        return data.counts
    if not data.are_reads:
        smallest = data.counts.min(axis=1, where=data.present, initial=np.inf, keepdims=True)
        return np.where(data.present, data.counts, smallest / 2)
    if _depth_follows_design(data.depths, design):
        depth_at_zeros = ~data.present * data.depths
        return data.counts + depth_at_zeros / depth_at_zeros.max(axis=1, keepdims=True, initial=1)
    return data.counts + 0.5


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
    logs = np.log2(_without_zeros(data, design))
    estimates = design.estimate(logs - logs.mean(axis=0))
    bias = np.array([[_mode(effects)] for effects in estimates.effect])
    return from_estimates(estimates._replace(effect=estimates.effect - bias), options.alpha)
