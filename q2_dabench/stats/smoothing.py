"""Trend lines, as R draws them."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from ..runtime.arrays import Array
from ..runtime.compiled import kernel

# The settings of R's `lowess` (Cleveland 1979).
ANCHOR_SHARE = 0.01  # Its `delta`, as a share of the range.
ROBUST_PASSES = 3
OUTLIER_MEDIANS = 6  # A residual of this many median residuals gets no weight.
NEGLIGIBLE = 0.001  # Of a window, or of the range of x.
ROUNDING = 1e-7
# Those of `locfit` (Loader 1999).
LOCFIT_SPAN = 0.7
LOCFIT_CUT = 0.8  # An interval longer than this many bandwidths is split.

LOOKUP_STEPS = 2048  # Many times the knots of a lowess curve, which has at most about 200.


def _with_cut_offs(scaled: Array, weights: Array) -> Array:
    return np.where(scaled > 1 - NEGLIGIBLE, 0, np.where(scaled > NEGLIGIBLE, weights, 1))


def _tricube(scaled: Array) -> Array:
    inner = 1 - scaled * scaled * scaled
    return _with_cut_offs(scaled, inner * inner * inner)


def _bisquare(scaled: Array) -> Array:
    inner = 1 - scaled * scaled
    return _with_cut_offs(scaled, inner * inner)


def _anchors(x: Array) -> Array:
    """The points at which lines are fitted. The curve is straight between them."""
    reach = ANCHOR_SHARE * (x[-1] - x[0])
    chosen = [0]
    while x[chosen[-1]] < x[-1]:
        here = x[chosen[-1]]
        next_value, beyond = x.searchsorted([here, here + reach], side="right")
        chosen.append(max(next_value, beyond - 1))
    return np.array(chosen)


def _nearness(offsets: Array, span: float) -> Array:
    """Weights, knots by sorted points, within the narrowest window that holds `span` of them."""
    n = offsets.shape[1]
    neighbours = max(2, min(n, int(span * n + ROUNDING)))
    distances = np.abs(offsets)
    half_widths = np.maximum(distances[:, : n - neighbours + 1], distances[:, neighbours - 1 :])
    return _tricube(distances / half_widths.min(axis=1, keepdims=True))


def lowess(x: Array, y: Array, span: float) -> tuple[Array, Array]:
    """Cleveland's robust local lines, as knots and values to give to `numpy.interp`."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    anchors = _anchors(x)
    knots = x[anchors]
    offsets = x - knots[:, None]
    nearness = _nearness(offsets, span)
    by_offset = nearness * offsets
    by_squared_offset = by_offset * offsets
    robustness = np.ones(len(x))
    for _ in range(1 + ROBUST_PASSES):
        weight = nearness @ robustness
        mean_offset = by_offset @ robustness / weight
        mean_y = nearness @ (robustness * y) / weight
        variance = by_squared_offset @ robustness / weight - mean_offset**2
        covariance = by_offset @ (robustness * y) / weight - mean_offset * mean_y
        has_slope = variance > (NEGLIGIBLE * (x[-1] - x[0])) ** 2
        slope = np.where(has_slope, covariance / variance, 0)
        fitted = np.where(weight > 0, mean_y - slope * mean_offset, y[anchors])

        residuals = np.abs(y - np.interp(x, knots, fitted))
        cutoff = OUTLIER_MEDIANS * np.median(residuals)
        if cutoff <= ROUNDING * residuals.mean():
            break
        robustness = _bisquare(residuals / cutoff)
    return knots, fitted


@kernel
def _fill_interpolated(at: Array, knots: Array, values: Array, lookup: Array, out: Array) -> None:
    """`lookup` is the last knot below each of many equal steps, so few searches go further."""
    low, high = knots[0], knots[-1]
    steps_per_unit = (len(lookup) - 1) / (high - low)
    slopes = np.empty(len(knots) - 1)
    for k in range(len(slopes)):
        slopes[k] = (values[k + 1] - values[k]) / (knots[k + 1] - knots[k])
    for i in range(len(at)):
        x = min(at[i], high) if at[i] > low else low
        k = lookup[np.uint32((x - low) * steps_per_unit)]
        while x > knots[k + 1]:
            k += 1
        out[i] = np.nan if np.isnan(at[i]) else values[k] + slopes[k] * (x - knots[k])


def interpolate(at: Array, knots: Array, values: Array) -> Array:
    """`numpy.interp` for rising knots, without its search for each point."""
    if len(knots) < 2 or not np.isfinite(knots).all():
        return np.interp(at, knots, values)
    steps = np.linspace(knots[0], knots[-1], LOOKUP_STEPS)
    lookup = np.maximum(knots.searchsorted(steps) - 1, 0)
    out = np.empty(at.shape)
    _fill_interpolated(at.ravel(), knots, values, lookup, out.reshape(-1))
    return out


def _quadratic(x: Array, y: Array, weights: Array) -> Array:
    root = np.sqrt(weights)
    return np.linalg.lstsq(np.vander(x, 3, increasing=True) * root[:, None], y * root, None)[0]


def local_quadratic(x: Array, y: Array, weights: Array) -> Callable[[Array], Array]:
    """locfit's default curve: local quadratics at a few knots, joined by cubics."""
    neighbours = max(int(LOCFIT_SPAN * len(x) + ROUNDING), 1)

    def bandwidth(at: float) -> float:
        return np.partition(np.abs(x - at), neighbours - 1)[neighbours - 1]

    def inner_knots(left: float, right: float) -> list[float]:
        widths = [h for h in (bandwidth(left), bandwidth(right)) if h > 0]
        if not widths or right - left <= LOCFIT_CUT * min(widths):
            return []
        middle = (left + right) / 2
        return [*inner_knots(left, middle), middle, *inner_knots(middle, right)]

    # The curve is a global quadratic plus local corrections, which shows beyond the data's ends.
    overall = np.polynomial.Polynomial(_quadratic(x, y, weights))
    knots = [x.min(), *inner_knots(x.min(), x.max()), x.max()]
    residuals = y - overall(x)
    corrections = [
        _quadratic(x - knot, residuals, weights * _tricube(np.abs(x - knot) / bandwidth(knot)))
        for knot in knots
    ]
    values, slopes, _ = np.transpose(corrections)
    spline = CubicHermiteSpline(knots, values, slopes)

    def curve(at: Array) -> Array:
        inside = np.clip(at, knots[0], knots[-1])
        return overall(at) + spline(inside) + spline(inside, 1) * (at - inside)

    return curve
