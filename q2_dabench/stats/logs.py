"""Logarithms and other transforms of tables that are mostly zeros."""

from collections.abc import Callable

import numpy as np

from ..runtime.arrays import Array


def sparing_zeros(function: Callable[[Array], Array], values: Array) -> Array:
    """A costly function of each value. In a sparse block, the zeros share one call."""
    stored = values != 0
    if np.count_nonzero(stored) > values.size / 3:
        return function(values)
    cells, result = np.flatnonzero(stored), np.full(values.shape, function(np.zeros(1))[0])
    result.ravel()[cells] = function(values.ravel()[cells])
    return result


def log_with_zeros(values: Array, added: float, log: np.ufunc = np.log) -> Array:
    return sparing_zeros(lambda x: log(x + added), values)


def log_of_positives(values: Array, log: np.ufunc = np.log) -> Array:
    """0 where the value is."""
    return sparing_zeros(lambda x: log(x + (x == 0)), values)
