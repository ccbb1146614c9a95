"""How much of each sample to keep, so that depth says nothing about the tested term.

Rare features are found more often in deep samples, and no normalisation undoes that.
"""

import numpy as np

from ...runtime.arrays import Array
from ...stats.linear import least_squares
from ...study.design import Design

# A trend is levelled to this quantile of it. The very lowest sample would cost all others reads.
TARGET_QUANTILE = 0.02


def _level_trend(trend: Array) -> Array:
    return np.minimum(np.exp(np.quantile(trend, TARGET_QUANTILE) - trend), 1)


def _match_quantiles(log_sizes: Array, cells: Array) -> Array:
    """Takes each sample down to the lowest size that any cell has at its quantile."""
    by_size = np.argsort(log_sizes, kind="stable")
    members = [by_size[cells[by_size] == cell] for cell in np.unique(cells)]
    quantiles = [(np.arange(len(samples)) + 0.5) / len(samples) for samples in members]
    kept = np.empty(len(log_sizes))
    for samples, wanted in zip(members, quantiles, strict=True):
        in_each_cell = [
            np.interp(wanted, known, log_sizes[others])
            for others, known in zip(members, quantiles, strict=True)
        ]
        kept[samples] = np.exp(np.min(in_each_cell, axis=0) - log_sizes[samples])
    return kept


def share_to_keep(sizes: Array, design: Design) -> Array:
    """The thinning that gives all groups one distribution of sizes, given the covariates."""
    log_sizes = np.log(sizes)
    x = design.matrix
    fit = least_squares(log_sizes[None], x)
    coefficients = fit.coefficients[0]
    first_covariate = design.terms[-len(design.covariates) - 1].columns.stop
    factors = slice(1, first_covariate)
    trend = x[:, factors] @ coefficients[factors]
    if design.modifier is not None:
        # Four cells or more differ by chance, and levelling that would cost reads for nothing.
        by_chance = (first_covariate - 1) * fit.variance[0] / len(x)
        return _level_trend(trend * max(1 - by_chance / max(trend.var(), 1e-12), 0))
    if design.is_numeric:
        return _level_trend(trend)
    covariates = slice(first_covariate, None)
    return _match_quantiles(log_sizes - x[:, covariates] @ coefficients[covariates], design.cells)
