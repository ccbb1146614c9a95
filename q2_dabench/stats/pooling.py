"""One estimate from several, for all features at once: over studies, or over imputations."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from .linear import Estimates
from .pvalues import normal_p, student_p


class Pooled(NamedTuple):
    effect: Array
    se: Array
    p: Array
    p_hartung_knapp: Array  # Allows for the error of tau2, which is large with few studies.
    tau2: Array  # The variance of the true effect between studies.
    i2: Array  # The share of the effects' variance that is not sampling error.


class _WeightedMean(NamedTuple):
    mean: Array
    total_weight: Array
    squares: Array  # The weighted sum of squares around the mean.


def _weighted_mean(effects: Array, weights: Array) -> _WeightedMean:
    total_weight = weights.sum(axis=1)
    mean = np.sum(weights * effects, axis=1) / total_weight
    squares = np.sum(weights * np.square(effects - mean[:, None]), axis=1)
    return _WeightedMean(mean, total_weight, squares)


def pool(effects: Array, errors: Array) -> Pooled:
    """Random-effects meta-analysis (DerSimonian and Laird 1986).

    Features by studies, with NaN where a study has no estimate. One study gives no test.
    """
    is_estimated = np.isfinite(effects) & (errors > 0)
    effects = np.where(is_estimated, effects, 0)
    variances = np.where(is_estimated, errors**2, np.inf)
    studies = is_estimated.sum(axis=1)
    df = np.where(studies > 1, studies - 1, np.nan)

    # With weights w = 1 / variance, Cochran's Q has the mean df + tau2 (sum w - sum w^2 / sum w).
    fixed = _weighted_mean(effects, 1 / variances)
    cochran_q = fixed.squares
    excess = np.maximum(cochran_q - df, 0)
    tau2 = excess / (fixed.total_weight - np.sum(variances**-2, axis=1) / fixed.total_weight)
    i2 = excess / np.maximum(cochran_q, df)

    random = _weighted_mean(effects, 1 / (variances + np.nan_to_num(tau2)[:, None]))
    se = np.where(random.total_weight > 0, random.total_weight**-0.5, np.nan)
    p = np.where(df > 0, normal_p(random.mean / se), np.nan)
    # The adjusted error is kept from falling below the plain one (Knapp and Hartung 2003).
    adjusted_se = se * np.sqrt(np.maximum(random.squares / df, 1))
    return Pooled(random.mean, se, p, student_p(random.mean / adjusted_se, df), tau2, i2)


def rubins_rules(
    effect: Array,
    *,
    within: Array,
    within_df: Array,
    between: Array,
    between_df: float,
    imputations: int,
) -> Estimates:
    """Add the uncertainty of imputed values to the mean `effect` over imputations (Rubin 1987).

    `within` is the mean W of its squared standard errors, and `between` its variance B over the m
    `imputations`. The total variance is W + (1 + 1/m) B. Its degrees of freedom are
    Satterthwaite's (1946) for a sum of two variances.
    """
    added = between * (1 + 1 / imputations)
    total = within + added
    df = total**2 / (within**2 / within_df + added**2 / between_df)
    return Estimates(effect, np.sqrt(total), df)
