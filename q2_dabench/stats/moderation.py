"""Empirical Bayes moderation of variances (Smyth 2004)."""

import numpy as np
from scipy import optimize, special

from ..runtime.arrays import Array

MIN_SHARE_OF_MEDIAN = 1e-5  # limma's floor under the variances, which keeps their logs finite.


def trigamma(x: Array | float) -> Array:
    return special.zeta(2, x)


def moderate(variances: Array, df: Array) -> tuple[Array, float]:
    """Posterior variances and the prior's degrees of freedom, by moments of the log variances."""
    df = np.broadcast_to(df, variances.shape)
    usable = np.isfinite(variances) & (df > 0)
    if usable.sum() < 2:
        return variances, 0.0
    median = np.median(variances[usable]) or 1
    floored = np.maximum(variances[usable], MIN_SHARE_OF_MEDIAN * median)
    half = df[usable] / 2
    unbiased = np.log(floored) - special.digamma(half) + np.log(half)
    excess = unbiased.var(ddof=1) - trigamma(half).mean()
    if excess <= 0:
        return np.full(variances.shape, floored.mean()), np.inf
    # The bracket follows from 1/x < trigamma(x) < 1/x + 1/x^2.
    prior_half = optimize.brentq(lambda x: trigamma(x) - excess, 0.5 / excess, 2 + 2 / excess)
    prior = np.exp(unbiased.mean() + special.digamma(prior_half)) / prior_half
    squares = np.where(usable, variances * df, 0)
    return (squares + 2 * prior_half * prior) / (df + 2 * prior_half), 2 * prior_half
