"""One-dimensional searches, for all features at once."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..runtime.arrays import Array

GOLDEN = (3 - 5**0.5) / 2
COARSE_POINTS = 7
SECTIONS = 28  # Each leaves 0.618 of a bracket that began as a third of the range: 5e-7 in all.


def minimise_each(cost: Callable[[Array], Array], low: float, high: float, size: int) -> Array:
    """A coarse grid, against local minima, then golden sections around its best point."""
    grid = np.linspace(low, high, COARSE_POINTS)
    costs = np.nan_to_num([cost(np.full(size, point)) for point in grid], nan=np.inf)
    nearest = costs.argmin(axis=0)
    left = grid[np.maximum(nearest - 1, 0)]
    right = grid[np.minimum(nearest + 1, len(grid) - 1)]
    best = grid[nearest]
    best_cost = costs.min(axis=0)
    for _ in range(SECTIONS):
        further_end = np.where(right - best > best - left, right, left)
        trial = best + GOLDEN * (further_end - best)
        trial_cost = cost(trial)
        better = trial_cost < best_cost
        loser = np.where(better, best, trial)
        best = np.where(better, trial, best)
        best_cost = np.where(better, trial_cost, best_cost)
        left = np.where(loser < best, loser, left)
        right = np.where(loser > best, loser, right)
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
    rows = np.arange(len(values))
    n = values.shape[1]
    values = values - values.max(axis=1, keepdims=True)
    bends = values @ _second_derivatives(n).T
    top = values.argmax(axis=1)
    peak = top.astype(float)
    height = np.zeros(len(values))
    for left in (np.maximum(top - 1, 0), np.minimum(top, n - 2)):
        # From `left` to the next point, the spline is a + b t + c t^2 + d t^3.
        left_bend = bends[rows, left]
        right_bend = bends[rows, left + 1]
        a = values[rows, left]
        b = values[rows, left + 1] - a - (2 * left_bend + right_bend) / 6
        c = left_bend / 2
        d = (right_bend - left_bend) / 6
        t = b / (np.sqrt(c * c - 3 * b * d) - c)  # Its maximum, in a form that allows d = 0.
        value = a + t * (b + t * (c + t * d))
        better = (t > 0) & (t < 1) & (value > height)
        peak = np.where(better, left + t, peak)
        height = np.where(better, value, height)
    return peak
