"""Trend lines, as R draws them."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from ..runtime.arrays import Array
from ..runtime.compiled import kernel


def _taper(scaled: Array, power: int) -> Array:
    """Tricube (power 3) or bisquare (power 2) weights, with Cleveland's cut-offs."""
    inner = 1 - (scaled * scaled * scaled if power == 3 else scaled * scaled)
    weights = inner * inner * inner if power == 3 else inner * inner
    return np.where(scaled > 0.999, 0, np.where(scaled > 0.001, weights, 1))


def _anchors(x: Array) -> Array:
    """Points at most 1% of the range apart. The curve is straight between them."""
    reach, chosen = 0.01 * (x[-1] - x[0]), [0]
    while x[chosen[-1]] < x[-1]:
        here = x[chosen[-1]]
        next_value, beyond = x.searchsorted([here, here + reach], side="right")
        chosen.append(max(next_value, beyond - 1))
    return np.array(chosen)


def lowess(x: Array, y: Array, span: float) -> tuple[Array, Array]:
    """Cleveland's robust local lines, as knots to give to `numpy.interp`."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    anchors = _anchors(x)
    knots = x[anchors]
    offsets = x - knots[:, None]
    neighbours = max(2, min(len(x), int(span * len(x) + 1e-7)))
    distances = np.abs(offsets)
    window_ends = np.maximum(
        distances[:, : len(x) - neighbours + 1], distances[:, neighbours - 1 :]
    )
    nearness = _taper(distances / window_ends.min(axis=1, keepdims=True), 3)
    first = nearness * offsets
    second = first * offsets
    robustness = np.ones(len(x))
    for _ in range(4):
        total = nearness @ robustness
        centre, level = first @ robustness / total, nearness @ (robustness * y) / total
        spread = second @ robustness / total - centre**2
        slope = (first @ (robustness * y) / total - centre * level) / spread
        sloped = spread > (0.001 * (x[-1] - x[0])) ** 2
        fitted = np.where(total > 0, level - np.where(sloped, slope * centre, 0), y[anchors])
        residuals = np.abs(y - np.interp(x, knots, fitted))
        cutoff = 6 * np.median(residuals)
        if cutoff <= 1e-7 * residuals.mean():
            break
        robustness = _taper(residuals / cutoff, 2)
    return knots, fitted


@kernel
def _fill_interpolated(at: Array, knots: Array, values: Array, first: Array, out: Array) -> None:
    """`first` is the last knot below each of many equal steps, so few searches go further."""
    low, high = knots[0], knots[-1]
    scale, slopes = (len(first) - 1) / (high - low), np.empty(len(knots) - 1)
    for k in range(len(slopes)):
        slopes[k] = (values[k + 1] - values[k]) / (knots[k + 1] - knots[k])
    for i in range(len(at)):
        x = min(at[i], high) if at[i] > low else low
        k = first[np.uint32((x - low) * scale)]
        while x > knots[k + 1]:
            k += 1
        out[i] = values[k] + slopes[k] * (x - knots[k]) if at[i] == at[i] else np.nan


def interpolate(at: Array, knots: Array, values: Array) -> Array:
    """`numpy.interp` for rising knots, without its search for each point."""
    if len(knots) < 2 or not np.isfinite(knots).all():
        return np.interp(at, knots, values)
    first = np.maximum(knots.searchsorted(np.linspace(knots[0], knots[-1], 2048)) - 1, 0)
    out = np.empty(at.shape)
    _fill_interpolated(at.ravel(), knots, values, first, out.reshape(-1))
    return out


def _quadratic(x: Array, y: Array, weights: Array) -> Array:
    root = np.sqrt(weights)
    return np.linalg.lstsq(np.vander(x, 3, increasing=True) * root[:, None], y * root, None)[0]


def local_quadratic(x: Array, y: Array, weights: Array) -> Callable[[Array], Array]:
    """locfit's default curve: local quadratics over 70% of the points, joined by cubics."""
    neighbours = max(int(0.7 * len(x) + 1e-12), 1)

    def bandwidth(at: float) -> float:
        return np.partition(np.abs(x - at), neighbours - 1)[neighbours - 1]

    def inner_knots(left: float, right: float) -> list[float]:
        widths = [h for h in (bandwidth(left), bandwidth(right)) if h > 0]
        if not widths or right - left <= 0.8 * min(widths):
            return []
        middle = (left + right) / 2
        return [*inner_knots(left, middle), middle, *inner_knots(middle, right)]

    # The curve is a global quadratic plus local corrections, which shows beyond the data's ends.
    overall = np.polynomial.Polynomial(_quadratic(x, y, weights))
    knots = [x.min(), *inner_knots(x.min(), x.max()), x.max()]
    local = np.array(
        [
            _quadratic(x - k, y - overall(x), weights * _taper(np.abs(x - k) / bandwidth(k), 3))
            for k in knots
        ]
    )
    spline = CubicHermiteSpline(knots, local[:, 0], local[:, 1])

    def curve(at: Array) -> Array:
        inside = np.clip(at, knots[0], knots[-1])
        return overall(at) + spline(inside) + spline(inside, 1) * (at - inside)

    return curve
