"""One p-value from several correlated ones: the Cauchy combination test (Liu and Xie 2020).

Under the null, cot(pi p) is a standard Cauchy variable. So is a mean of them if they are
independent or identical, and its upper tail stays close to that for correlations in between.
"""

import numpy as np

from ..runtime.arrays import Array

MIN_P = 1e-300  # Its cotangent is still finite.
MAX_P = 0.99  # Towards 1 the cotangent falls without bound, and one test would veto the others.


def cauchy_combination(p: Array) -> Array:
    """Along the first axis, with equal weights. Missing p-values are left out."""
    is_tested = np.isfinite(p)
    scores = 1 / np.tan(np.pi * np.clip(p, MIN_P, MAX_P))
    mean_score = np.sum(scores, axis=0, where=is_tested) / is_tested.sum(axis=0)
    # The upper tail, 1/2 - arctan(score) / pi, in a form that keeps small values exact.
    return np.arctan2(1, mean_score) / np.pi
