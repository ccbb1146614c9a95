"""DESeq2's log-normal prior of the dispersions: its trend with the mean, and its variance.

The constants are those of its `estimateDispersionsFit` and `estimateDispersionsPriorVar`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ...runtime.arrays import Array
from ...stats.linear import least_squares
from ...stats.moderation import trigamma
from ...stats.smoothing import local_quadratic
from .dispersion import MIN_DISPERSION
from .glm import has_settled

MIN_INFORMATIVE = 100 * MIN_DISPERSION  # Smaller dispersions do not shape the prior.
TREND_START = (0.1, 1.0)
MIN_RATIO_TO_TREND = 1e-4  # Features beyond these two sit out a round of the trend's fit.
MAX_RATIO_TO_TREND = 15
MAX_TREND_ROUNDS = 11
TREND_TOLERANCE = 1e-6  # On the sum of squared changes in the log coefficients.
MAX_GLM_STEPS = 25  # As R's `glm`.
MAD_TO_SD = 1.4826  # 1 over the upper quartile of the normal, rounded as in R's `mad`.
MIN_VARIANCE = 0.25
LOW_DF = 3
OUTLIER_SDS = 2


@dataclass(frozen=True)
class Prior:
    trend: Callable[[Array], Array]
    residual_sd: float  # Of the estimated log dispersions around the trend.
    variance: float  # Of the true ones.

    def is_far_above(self, dispersions: Array, trend: Array) -> Array:
        """Which dispersions are too large to come from this prior, and so are not shrunk."""
        return np.log(dispersions / trend) > OUTLIER_SDS * self.residual_sd


def _gamma_regression(x: Array, y: Array, coefficients: Array) -> tuple[Array, bool]:
    """With the identity link. Also says whether it converged."""

    def deviance_at(candidate: Array) -> float:
        ratio = y / (x @ candidate)
        return 2 * np.sum(ratio - 1 - np.log(ratio))

    last_deviance = deviance_at(coefficients)
    for _ in range(MAX_GLM_STEPS):
        weights = (x @ coefficients) ** -2
        update = least_squares(y[None], x, weights[None]).coefficients[0]
        for _ in range(MAX_GLM_STEPS):  # Halve the step until all means are positive.
            deviance = deviance_at(update)
            if np.isfinite(deviance):
                break
            update = (update + coefficients) / 2
        if has_settled(deviance, last_deviance):
            return update, True
        coefficients = update
        last_deviance = deviance
    return coefficients, False


def _trend(means: Array, dispersions: Array) -> Callable[[Array], Array]:
    """a + b / mean or, where that cannot be fitted, a local regression."""
    x = np.column_stack([np.ones(len(means)), 1 / means])
    coefficients = np.array(TREND_START)
    for _ in range(MAX_TREND_ROUNDS):
        previous = coefficients
        ratios = dispersions / (x @ previous)
        typical = (ratios > MIN_RATIO_TO_TREND) & (ratios < MAX_RATIO_TO_TREND)
        coefficients, converged = _gamma_regression(x[typical], dispersions[typical], previous)
        if not np.all(coefficients > 0):
            break
        if converged and np.sum(np.log(coefficients / previous) ** 2) < TREND_TOLERANCE:
            return lambda mean: coefficients[0] + coefficients[1] / mean
    curve = local_quadratic(np.log(means), np.log(dispersions), weights=means)
    return lambda mean: np.exp(curve(np.log(mean)))


def _variance_at_low_df(residuals: Array, df: int) -> float:
    """The variance whose expected histogram of residuals fits best.

    A residual is log(chi-square / df) plus a normal deviate. DESeq2 simulates the histograms, on
    these bins and this range of variances. Here they are integrated over the chi-square.
    """
    edges, bin_width = np.linspace(-10, 10, 41, retstep=True)
    variances = np.linspace(0.008, 8, 200)
    quantiles = 400
    empty_bin_density = 2e-4  # One of DESeq2's 10,000 draws in a bin. It keeps the log finite.

    observed = np.histogram(residuals, edges, density=True)[0]
    noise = np.log(stats.chi2.ppf((np.arange(quantiles) + 0.5) / quantiles, df) / df)
    scores = (edges[:, None, None] - noise) / np.sqrt(variances)[:, None]
    chances = np.diff(stats.norm.cdf(scores).mean(axis=2), axis=0)
    expected = chances / bin_width / chances.sum(axis=0)
    return float(variances[np.argmax(observed @ np.log(expected + empty_bin_density))])


def fit_prior(means: Array, dispersions: Array, df: int) -> Prior:
    informative = dispersions > MIN_INFORMATIVE
    if informative.sum() < 3:  # The local regression is quadratic.
        raise ValueError(
            "Too few features vary more than Poisson counts to fit a dispersion trend."
        )
    trend = _trend(means[informative], dispersions[informative])
    residuals = np.log(dispersions / trend(means))[informative]
    residual_sd = MAD_TO_SD * float(np.median(np.abs(residuals - np.median(residuals))))
    if df <= LOW_DF:
        variance = _variance_at_low_df(residuals, df)
    else:
        sampling_variance = float(trigamma(df / 2))  # That of the log of a chi-square.
        variance = residual_sd**2 - sampling_variance
    return Prior(trend, residual_sd, max(variance, MIN_VARIANCE))
