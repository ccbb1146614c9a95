"""Random-effects pooling (DerSimonian and Laird 1986), for all features at once."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from .pvalues import normal_p, student_p


class Pooled(NamedTuple):
    effect: Array
    se: Array
    p: Array
    p_hartung_knapp: Array  # Allows for the error of tau2, which is large with few studies.
    tau2: Array
    i2: Array


def pool(effects: Array, errors: Array) -> Pooled:
    """Features by studies, with NaN where a study has no estimate. One study gives no test."""
    seen = np.isfinite(effects) & (errors > 0)
    y, variances = np.where(seen, effects, 0), np.where(seen, errors**2, np.inf)
    df = np.where(seen.sum(axis=1) > 1, seen.sum(axis=1) - 1, np.nan)

    def weighted(weights: Array) -> tuple[Array, Array, Array]:
        total = weights.sum(axis=1)
        mean = np.sum(weights * y, axis=1) / total
        return total, mean, np.sum(weights * np.square(y - mean[:, None]), axis=1)

    total, _, cochran = weighted(1 / variances)
    excess = np.maximum(cochran - df, 0)
    tau2 = excess / (total - np.sum(variances**-2, axis=1) / total)
    total, mean, squares = weighted(1 / (variances + np.nan_to_num(tau2)[:, None]))
    se = np.where(total > 0, total**-0.5, np.nan)
    # The adjusted error is kept from falling below the plain one (Knapp and Hartung 2003).
    cautious = student_p(mean / (se * np.sqrt(np.maximum(squares / df, 1))), df)
    p = np.where(df > 0, normal_p(mean / se), np.nan)
    return Pooled(mean, se, p, cautious, tau2, excess / np.maximum(cochran, df))
