"""Logarithms and other transforms of tables that are mostly zeros."""

from collections.abc import Callable

import numpy as np

from ..runtime.arrays import Array

MAX_SPARSE_SHARE = 1 / 3  # With more values than this, picking them out costs more than it saves.


def sparing_zeros(function: Callable[[Array], Array], values: Array) -> Array:
    """A costly function of each value. In a sparse block, the zeros share one call."""
    is_nonzero = values != 0
    if np.count_nonzero(is_nonzero) > MAX_SPARSE_SHARE * values.size:
        return function(values)
    result = np.full(values.shape, function(np.zeros(1))[0])
    nonzero = np.flatnonzero(is_nonzero)
    result.ravel()[nonzero] = function(values.ravel()[nonzero])
    return result


def log_with_zeros(values: Array, added: float, log: np.ufunc = np.log) -> Array:
    return sparing_zeros(lambda x: log(x + added), values)


def log_of_positives(values: Array, log: np.ufunc = np.log) -> Array:
    """The logarithm of each positive value. Zeros stay 0."""
    return sparing_zeros(lambda x: log(np.where(x == 0, 1.0, x)), values)
