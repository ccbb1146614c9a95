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
    coefficients = least_squares(log_sizes[None], x).coefficients[0]
    first_covariate = design.terms[-len(design.covariates) - 1].columns.stop
    if not all(factor.levels for factor in design.factors):
        factors = slice(1, first_covariate)
        return _level_trend(x[:, factors] @ coefficients[factors])
    covariates = slice(first_covariate, None)
    return _match_quantiles(log_sizes - x[:, covariates] @ coefficients[covariates], design.cells)
