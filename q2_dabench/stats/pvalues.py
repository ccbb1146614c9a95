"""Tail probabilities and the Benjamini-Hochberg adjustment."""

import numpy as np
from scipy import special

from ..runtime.arrays import Array

Z_95 = special.ndtri(0.975)  # Standard errors on each side of a 95% interval.


def normal_p(z: Array) -> Array:
    return 2 * special.ndtr(-np.abs(z))


def student_p(t: Array, df: Array | float) -> Array:
    return 2 * special.stdtr(df, -np.abs(t))


def benjamini_hochberg(p: Array) -> Array:
    """Adjust along the last axis. Missing p-values stay missing and leave the family."""
    order = np.argsort(p, axis=-1)
    family = np.sum(~np.isnan(p), axis=-1, keepdims=True)
    scaled = np.take_along_axis(p, order, -1) * (family / np.arange(1, p.shape[-1] + 1))
    stepped = np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    q = np.empty(p.shape)
    np.put_along_axis(q, order, np.minimum(stepped, 1), -1)
    return q


def exact_interval(hits: Array, trials: Array) -> tuple[Array, Array]:
    """Clopper and Pearson's (1934) 95% interval for a share."""
    misses = trials - hits
    lower = np.where(hits == 0, 0, special.betaincinv(hits, misses + 1, 0.025))
    upper = np.where(misses == 0, 1, special.betaincinv(hits + 1, misses, 0.975))
    return lower, upper
