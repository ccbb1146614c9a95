"""DESeq2's dispersions: Cox-Reid estimates, their trend, and shrinkage towards it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...stats.linear import least_squares
from ...stats.moderation import trigamma
from ...stats.negative_binomial import CountModel
from ...stats.small_systems import cross_products, factorise
from ...stats.smoothing import local_quadratic
from ...stats.special import add_log, log_gamma_and_derivatives

SMALLEST = 1e-8
MAX_STEPS = 100


@kernel
def _log_posterior(
    at: float,
    y: Array,
    mu: Array,
    design: tuple[Array, Array, Array],
    prior: tuple[float, float],
    work: Array,
    information: Array,
) -> tuple[float, float]:
    """The Cox-Reid adjusted log posterior of a log dispersion, and its slope."""
    alpha, size = math.exp(at), math.exp(-at)
    rows, block, cell = design
    cells, weights, nudged, no_ridge = len(rows), work[0], work[1], work[2]
    for c in range(cells):
        weights[c] = nudged[c] = 0.0
    log_gamma, digamma, _ = log_gamma_and_derivatives(size)
    value = slope = logs = 0.0
    product = 1.0
    for i in range(len(y)):
        inflation = 1 + alpha * mu[i]
        weight = mu[i] / inflation
        weights[cell[i]] += weight
        nudged[cell[i]] += weight - 1e-6 * alpha * weight * weight
        slope -= weight
        logs, product = add_log(logs, product, inflation)
        if y[i] > 0:
            raised, raised_digamma, _ = log_gamma_and_derivatives(y[i] + size)
            value += raised - log_gamma - y[i] * math.log(mu[i] + size)
            slope += y[i] / inflation - size * (raised_digamma - digamma)
    logs = size * (logs + math.log(product))
    cross_products(rows, block, weights, no_ridge, information)
    adjustment = factorise(information)
    cross_products(rows, block, nudged, no_ridge, information)
    adjustment_slope = (factorise(information) - adjustment) / 1e-6
    pull = (at - prior[0]) * prior[1]
    value -= logs + adjustment / 2 + pull * (at - prior[0]) / 2
    return value, slope + logs - adjustment_slope / 2 - pull


@kernel
def _search_rows(
    counts: Array,
    means: Array,
    design: tuple[Array, Array, Array],
    centres: Array,
    precision: float,
    estimates: Array,
    information: Array,
) -> None:
    """Gradient ascent with backtracking, and a grid where that fails.

    Where DESeq2's search stops on a flat likelihood decides which features shape the trend,
    so its step sizes and stopping rules are kept.
    """
    bottom, top = math.log(SMALLEST), math.log(max(10, counts.shape[1]))
    work = np.zeros((3, len(design[0])))
    for feature in range(len(counts)):
        y, mu, prior = counts[feature], means[feature], (centres[feature], precision)
        at, rate, steps, accepted = estimates[feature], 1.0, 0, 0
        value, slope = _log_posterior(at, y, mu, design, prior, work, information)
        first_value = value
        while steps < MAX_STEPS:
            steps += 1
            trial = at + rate * slope
            if not -30 <= trial <= 10:
                trial = min(max(trial, -30.0), 10.0)
                rate = (trial - at) / slope
            new_value, new_slope = _log_posterior(trial, y, mu, design, prior, work, information)
            gain = new_value - value
            if not gain >= 1e-4 * rate * slope * slope:
                rate /= 2
                continue
            at, value, slope, accepted = trial, new_value, new_slope, accepted + 1
            if gain < 1e-6 or at < math.log(SMALLEST / 10):
                break
            rate = min(1.1 * rate, 1.0) / (2 if accepted % 5 == 0 else 1)
        failed = steps == MAX_STEPS
        if precision == 0:
            if value < first_value + 1e-6 * abs(first_value):
                at = estimates[feature]
            failed = (failed or steps == 1) and at > math.log(10 * SMALLEST)
        if failed:
            low, high = bottom, top
            for _ in range(2):
                spacing, best = (high - low) / 19, -math.inf
                for point in range(20):
                    trial = low + point * spacing
                    value, _ = _log_posterior(trial, y, mu, design, prior, work, information)
                    if value > best:
                        at, best = trial, value
                low, high = at - spacing, at + spacing
        estimates[feature] = min(max(at, bottom), top)


def search(
    counts: Array, means: Array, model: CountModel, start: Array, centres: Array, precision: float
) -> Array:
    """The posterior mode under a log-normal prior, or with `precision` 0 the Cox-Reid estimate."""
    estimates, log_centres = np.log(start), np.log(centres)
    counts, means = np.ascontiguousarray(counts), np.ascontiguousarray(means)
    cells = model.cells
    design, space = (cells.rows, cells.block, cells.cell), cells.information_space()
    _search_rows(counts, means, design, log_centres, precision, estimates, space)
    return np.exp(estimates)


def moment_estimates(normalised: Array, linear_means: Array, model: CountModel) -> Array:
    n, p = model.x.shape
    fitted, mean = np.maximum(linear_means, 1), normalised.mean(axis=1)
    within = np.sum((np.square(normalised - fitted) - fitted) / np.square(fitted), axis=1) / (n - p)
    overall = (normalised.var(axis=1, ddof=1) - np.mean(1 / model.sizes) * mean) / mean**2
    return np.clip(np.minimum(within, overall), SMALLEST, max(10, n))


def _gamma_regression(x: Array, y: Array, coefficients: Array) -> tuple[Array, bool]:
    """With the identity link. Also says whether it converged."""

    def deviance(candidate: Array) -> float:
        ratio = y / (x @ candidate)
        return 2 * np.sum(ratio - 1 - np.log(ratio))

    last = deviance(coefficients)
    for _ in range(25):
        update = least_squares(y[None], x, (x @ coefficients)[None] ** -2).coefficients[0]
        for _ in range(25):
            if np.isfinite(now := deviance(update)):
                break
            update = (update + coefficients) / 2
        if abs(now - last) < 1e-8 * (abs(now) + 0.1):
            return update, True
        coefficients, last = update, now
    return coefficients, False


def _trend(means: Array, dispersions: Array) -> Callable[[Array], Array]:
    """a + b / mean or, where that cannot be fitted, a local regression."""
    x, coefficients = np.column_stack([np.ones(len(means)), 1 / means]), np.array([0.1, 1])
    for _ in range(11):
        ratios = dispersions / (x @ coefficients)
        typical, previous = (ratios > 1e-4) & (ratios < 15), coefficients
        coefficients, converged = _gamma_regression(x[typical], dispersions[typical], coefficients)
        if not np.all(coefficients > 0):
            break
        if converged and np.sum(np.log(coefficients / previous) ** 2) < 1e-6:
            return lambda mean: coefficients[0] + coefficients[1] / mean
    curve = local_quadratic(np.log(means), np.log(dispersions), means)
    return lambda mean: np.exp(curve(np.log(mean)))


def _prior_variance_at_low_df(residuals: Array, df: int) -> float:
    """The variance whose expected histogram of residuals fits best.

    DESeq2 simulates those histograms; here they are integrated.
    """
    edges, variances = np.linspace(-10, 10, 41), np.linspace(0.008, 8, 200)
    observed = np.histogram(residuals, edges, density=True)[0]
    noise = np.log(stats.chi2.ppf((np.arange(400) + 0.5) / 400, df) / df)
    scores = (edges[:, None, None] - noise) / np.sqrt(variances)[:, None]
    expected = np.diff(stats.norm.cdf(scores).mean(axis=2), axis=0)
    expected = 2 * expected / expected.sum(axis=0)
    return variances[np.argmax(observed @ np.log(expected + 2e-4))]


@dataclass(frozen=True)
class Prior:
    trend: Callable[[Array], Array]
    spread: float  # The robust SD of log dispersions around the trend.
    variance: float


def fit_prior(means: Array, dispersions: Array, df: int) -> Prior:
    usable = dispersions > 100 * SMALLEST
    if usable.sum() < 3:
        raise ValueError(
            "Too few features vary more than Poisson counts to fit a dispersion trend."
        )
    trend = _trend(means[usable], dispersions[usable])
    residuals = np.log(dispersions / trend(means))[usable]
    spread = 1.4826 * float(np.median(np.abs(residuals - np.median(residuals))))
    variance = _prior_variance_at_low_df(residuals, df) if df <= 3 else spread**2 - trigamma(df / 2)
    return Prior(trend, spread, max(float(variance), 0.25))
