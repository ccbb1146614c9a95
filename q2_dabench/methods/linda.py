"""LinDA: linear or mixed models of CLR values, less the mode of the coefficients.

Paper: Zhou, He, Chen and Zhang (2022), doi:10.1186/s13059-022-02655-5.
Original: `linda` of LinDA 0.2.0, with adaptive zero handling and no winsorising.

Model. With zeros filled,

    clr(counts) in log2 ~ column + covariates + (1 | subject).

Most features are taken to be unchanged, so the mode of their coefficients is the CLR's bias. The
effect is a coefficient less that mode, with a t-test that ignores the mode's own error.

Departures: none are intended.
"""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, cache_if_small, derive
from ..stats.logs import log_with_zeros
from ..study.abundances import Abundances, centred_logs
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates

# LinDA's settings.
PSEUDOCOUNT = 0.5
DEPTH_P = 0.1  # If the design explains depth at this p, zeros are filled in proportion to depth.

MAX_SHIFTS = 1000
SHIFT_TOLERANCE = 1.5e-8  # Relative: the root of machine epsilon.


def prepare(data: Abundances) -> Abundances:
    return data  # How zeros are filled depends on the labels.


def _depth_follows_design(depths: Array, design: Design) -> bool:
    slopes = np.eye(design.matrix.shape[1])[1:]
    log_depths = np.log(depths / depths[0])  # Equal depths give exact zeros, and so no test.
    p = design.estimate(log_depths[None], contrasts=slopes).p
    return bool(np.any(p <= DEPTH_P))


def _logs(data: Abundances, design: Design) -> Rows:
    """Log2 of the table, with its zeros filled."""

    def half_the_smallest(rows: Array) -> Array:
        smallest = rows.min(axis=1, where=rows > 0, initial=np.inf, keepdims=True)
        return np.log2(np.where(rows > 0, rows, smallest / 2))

    deepest_first = np.argsort(-data.depths)

    def by_depth(rows: Array) -> Array:
        """A zero becomes its sample's depth over that of the deepest sample with a zero."""
        is_zero = rows == 0
        deepest = deepest_first[is_zero.take(deepest_first, axis=1).argmax(axis=1)]
        fill = data.depths / data.depths[deepest, None]
        np.minimum(fill, 1, out=fill)  # So that no count is below it but a zero.
        return np.log2(np.maximum(rows, fill, out=fill))

    if data.present.all():
        return derive(np.log2, data.counts)
    if not data.are_reads:
        return derive(half_the_smallest, data.counts)
    if _depth_follows_design(data.depths, design):
        return derive(by_depth, data.counts)
    return derive(lambda rows: log_with_zeros(rows, PSEUDOCOUNT, np.log2), data.counts)


def _bandwidth(ordered: Array) -> float:
    """Silverman's rule of thumb, 0.9 min(SD, IQR / 1.34) n^(-1/5), as in R's `bw.nrd0`."""
    n = len(ordered)
    quartiles = np.interp([0.25 * (n - 1), 0.75 * (n - 1)], np.arange(n), ordered)
    sd = ordered.std(ddof=1)
    scale = min(sd, np.ptp(quartiles) / 1.34) or sd or 1
    return 0.9 * scale * n**-0.2


def _shorth(ordered: Array) -> float:
    """The mean of the shortest interval that holds half the values; of several, the middle one."""
    n = len(ordered)
    half = (n + 1) // 2
    widths = ordered[half - 1 :] - ordered[: n - half + 1]
    start = int(np.flatnonzero(widths == widths.min()).mean())
    return ordered[start : start + half].mean()


def _mode(values: Array) -> float:
    """The local mode that a Gaussian mean shift reaches from the shorth."""
    ordered = np.sort(values[np.isfinite(values)])
    bandwidth = _bandwidth(ordered)
    mode = _shorth(ordered)
    for _ in range(MAX_SHIFTS):
        weights = np.exp(np.square(ordered - mode) * (-0.5 / bandwidth**2))
        previous = mode
        mode = weights @ ordered / weights.sum()
        if abs(mode - previous) <= SHIFT_TOLERANCE * abs(previous):
            break
    return mode


def test(data: Abundances, design: Design, options: Options) -> Outcome:
    clr = centred_logs(cache_if_small(_logs(data, design)))
    estimates = design.estimate(clr)
    bias = np.array([[_mode(effects)] for effects in estimates.effect])
    return from_estimates(estimates._replace(effect=estimates.effect - bias), options.alpha)
