"""limma-voom: weighted linear models of log counts per million, with moderated variances.

Paper: Law, Chen, Shi and Smyth (2014), doi:10.1186/gb-2014-15-2-r29.
Original: `voom`, `lmFit` and `eBayes` of limma 3.54.1, after edgeR's `calcNormFactors`.

Model, for feature i in sample j with effective library size N_j:

    log2((y_ij + 0.5) / (N_j + 1)) ~ Normal(x_j beta_i, sigma_i^2 / w_ij)

The weight w is trend(fitted log count)^-4, from a lowess of the root residual SD on the mean log
count. The factor of a million only shifts the intercept, and is left out.

Departures: with subjects, `voom` and `duplicateCorrelation` alternate twice. Contrasts have their
exact variance under the weights, which `contrasts.fit` only approximates.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ..runtime.arrays import Array
from ..runtime.blocks import Derived, Rows, cache_if_small, derive, per_row
from ..stats.linear import Estimates, LinearFit, least_squares
from ..stats.logs import log_with_zeros
from ..stats.mixed import stratify
from ..stats.moderation import moderate
from ..stats.normalisation import tmm_factors, tmmwsp_factors
from ..stats.smoothing import interpolate, lowess
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_estimates

PSEUDOCOUNT = 0.5
TREND_SPAN = 0.5  # The default of `voom`.
# As in `duplicateCorrelation`.
CORRELATION_MARGIN = 0.01  # How far a feature's correlation stays from its limits.
CORRELATION_TRIM = 0.15


class LogRates(NamedTuple):
    centred: Rows
    means: Array
    log_libraries: Array


def _log_rates(data: Abundances, factors: Array) -> LogRates:
    log_libraries = np.log2(data.depths * factors + 2 * PSEUDOCOUNT)

    def log_rates(counts: Array) -> Array:
        return log_with_zeros(counts, PSEUDOCOUNT, np.log2) - log_libraries

    rates = cache_if_small(derive(log_rates, data.counts))
    means = per_row(lambda rows: rows.mean(axis=1), rates)
    centred = cache_if_small(derive(np.subtract, rates, means[:, None]))
    return LogRates(centred, means, log_libraries)


def prepare_tmm(data: Abundances) -> LogRates:
    return _log_rates(data, tmm_factors(data.counts))


def prepare_tmmwsp(data: Abundances) -> LogRates:
    return _log_rates(data, tmmwsp_factors(data.counts))


def _precision_weights(rates: LogRates, x: Array, fit: LinearFit) -> Rows:
    mean_log_counts = rates.means + rates.log_libraries.mean()
    knots, root_sds = lowess(mean_log_counts, fit.variance**0.25, TREND_SPAN)

    def weights(rows: slice) -> Array:
        log_counts = fit.coefficients[rows] @ x.T + rates.means[rows, None] + rates.log_libraries
        return 1 / np.square(np.square(interpolate(log_counts, knots, root_sds)))

    return Derived(weights, rates.centred.shape)


def _fit_with_duplicate_correlation(rates: LogRates, x: Array, subjects: Array) -> LinearFit:
    """voom and the consensus correlation, twice over, as limma's guide advises."""
    unweighted = stratify(rates.centred, x, subjects)
    ratio = np.zeros(len(rates.means))  # Of the variance between subjects to that within.
    # Among k samples, an equal correlation cannot be below -1 / (k - 1).
    lowest = 1 / (1 - np.bincount(subjects).max()) + CORRELATION_MARGIN
    for _ in range(2):
        weights = _precision_weights(rates, x, unweighted.fit(ratio))
        weighted = stratify(rates.centred, x, subjects, weights)
        ratios = weighted.best_ratio(lowest, 1 - CORRELATION_MARGIN)
        fisher_z = np.arctanh(ratios / (1 + ratios))
        correlation = np.tanh(stats.trim_mean(fisher_z, CORRELATION_TRIM))
        ratio[:] = correlation / (1 - correlation)
    return weighted.fit(ratio)


def test(rates: LogRates, design: Design, options: Options) -> Outcome:
    x = design.matrix
    if design.blocks is None:
        weights = _precision_weights(rates, x, least_squares(rates.centred, x))
        fit = least_squares(rates.centred, x, weights)
    else:
        fit = _fit_with_duplicate_correlation(rates, x, design.blocks)
    variance, prior_df = moderate(fit.variance, fit.df)
    contrasts = design.contrasts(x)
    se = np.sqrt(fit.unscaled_variance(contrasts) * variance)
    df = np.minimum(fit.df + prior_df, fit.df.sum())  # No more than all features hold together.
    return from_estimates(Estimates(contrasts @ fit.coefficients.T, se, df), options.alpha)
