"""One-dimensional searches, for all features at once."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..runtime.arrays import Array

GOLDEN = (3 - 5**0.5) / 2


def minimise_each(cost: Callable[[Array], Array], low: float, high: float, size: int) -> Array:
    """A coarse grid, against local minima, then golden sections around its best point."""
    grid = np.linspace(low, high, 7)
    costs = np.nan_to_num([cost(np.full(size, point)) for point in grid], nan=np.inf)
    nearest = costs.argmin(axis=0)
    left, right = grid[np.maximum(nearest - 1, 0)], grid[np.minimum(nearest + 1, len(grid) - 1)]
    best, least = grid[nearest], costs.min(axis=0)
    for _ in range(28):
        trial = best + GOLDEN * (np.where(right - best > best - left, right, left) - best)
        value = cost(trial)
        better = value < least
        best, loser = np.where(better, trial, best), np.where(better, best, trial)
        least = np.where(better, value, least)
        left, right = np.where(loser < best, loser, left), np.where(loser > best, loser, right)
    return best


@cache
def _second_derivatives(n: int) -> Array:
    """From values at unit steps to a cubic spline's second derivatives.

    The ends follow Forsythe, Malcolm and Moler: each has the third derivative of its four points.
    """
    system = np.eye(n, k=-1) + 4 * np.eye(n) + np.eye(n, k=1)
    sides = 6 * (np.eye(n, k=-1) - 2 * np.eye(n) + np.eye(n, k=1))
    system[0, :2] = system[-1, -2:] = -1, 1
    sides[0, :4] = sides[-1, -4:] = -1, 3, -3, 1
    return np.linalg.solve(system, sides)


def spline_peak(values: Array) -> Array:
    """Where each row's interpolating spline peaks beside its largest value, in grid steps."""
    rows, n = np.arange(len(values)), values.shape[1]
    values = values - values.max(axis=1, keepdims=True)
    bend = values @ _second_derivatives(n).T
    top = values.argmax(axis=1)
    peak, height = top.astype(float), np.zeros(len(values))
    for start in (np.maximum(top - 1, 0), np.minimum(top, n - 2)):
        y0, y1 = values[rows, start], values[rows, start + 1]
        m0, m1 = bend[rows, start], bend[rows, start + 1]
        b, c, d = y1 - y0 - (2 * m0 + m1) / 6, m0 / 2, (m1 - m0) / 6
        t = b / (np.sqrt(c * c - 3 * b * d) - c)
        value = y0 + t * (b + t * (c + t * d))
        better = (t > 0) & (t < 1) & (value > height)
        peak, height = np.where(better, start + t, peak), np.where(better, value, height)
    return peak
