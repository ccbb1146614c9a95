"""limma-voom: weighted linear models of log counts per million, with moderated variances."""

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


class LogRates(NamedTuple):
    centred: Rows
    means: Array
    log_libraries: Array


def _log_rates(data: Abundances, factors: Array) -> LogRates:
    log_libraries = np.log2(data.depths * factors + 1)
    rates = cache_if_small(
        derive(lambda y: log_with_zeros(y, 0.5, np.log2) - log_libraries, data.counts)
    )
    means = per_row(lambda rows: rows.mean(axis=1), rates)
    return LogRates(
        cache_if_small(derive(np.subtract, rates, means[:, None])), means, log_libraries
    )


def prepare_tmm(data: Abundances) -> LogRates:
    return _log_rates(data, tmm_factors(data.counts))


def prepare_tmmwsp(data: Abundances) -> LogRates:
    return _log_rates(data, tmmwsp_factors(data.counts))


def _precision_weights(rates: LogRates, x: Array, fit: LinearFit) -> Rows:
    trend = lowess(rates.means + rates.log_libraries.mean(), fit.variance**0.25, span=0.5)

    def weights(rows: slice) -> Array:
        log_counts = fit.coefficients[rows] @ x.T + rates.means[rows, None] + rates.log_libraries
        return 1 / np.square(np.square(interpolate(log_counts, *trend)))

    return Derived(weights, rates.centred.shape)


def _fit_with_duplicate_correlation(rates: LogRates, x: Array, subjects: Array) -> LinearFit:
    """voom and the consensus correlation, twice over, as limma's guide advises."""
    unweighted = stratify(rates.centred, x, subjects)
    ratio = np.zeros(len(rates.means))
    lowest = 1 / (1 - np.bincount(subjects).max()) + 0.01
    for _ in range(2):
        weights = _precision_weights(rates, x, unweighted.fit(ratio))
        weighted = stratify(rates.centred, x, subjects, weights)
        own = weighted.best_ratio(lowest, highest=0.99)
        correlation = np.tanh(stats.trim_mean(np.arctanh(own / (1 + own)), 0.15))
        ratio[:] = correlation / (1 - correlation)
    return weighted.fit(ratio)


def test(rates: LogRates, design: Design, options: Options) -> Outcome:
    x, y = design.matrix, rates.centred
    if design.subjects is None:
        fit = least_squares(y, x, _precision_weights(rates, x, least_squares(y, x)))
    else:
        fit = _fit_with_duplicate_correlation(rates, x, design.subjects)
    variance, prior_df = moderate(fit.variance, fit.df)
    contrasts = design.contrasts(x)
    se = np.sqrt(fit.unscaled_variance(contrasts) * variance)
    df = np.minimum(fit.df + prior_df, fit.df.sum())
    return from_estimates(Estimates(contrasts @ fit.coefficients.T, se, df), options.alpha)
