"""DESeq2's dispersions: the maximum of the Cox-Reid adjusted likelihood, with or without a prior.

With t = log alpha, the means mu fixed and W = diag(mu / (1 + alpha mu)), the objective is

    f(t) = sum log NB(y; mu, alpha) - log det(X'WX) / 2 - (t - log trend)^2 / (2 sigma^2).

The search is not DESeq2's. It walks uphill until f' changes sign, and then solves f' = 0 in that
bracket, so f itself is never computed.

Of DESeq2's stopping rules, agreement needs one: a start where f is flat, and no maximum is near,
is kept. As alpha goes to 0 so does f', so a feature whose moments show little overdispersion stays
there, even if f is higher far away. Such features decide the prior of a small or sparse table.
"""

import math
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...stats.negative_binomial import CountModel
from ...stats.small_systems import cross_products, factorise
from ...stats.special import add_log, log_gamma_and_derivatives

MIN_DISPERSION = 1e-8  # DESeq2's `minDisp`.
# DESeq2 stops when a step gains under 1e-6. A step gains its rate times f'^2, and the rate falls to
# about 0.01 before the steps run out, so the search is abandoned on slopes below about this.
FLAT_SLOPE = 0.01
FIRST_STRIDE = 0.5  # In t. It doubles, so six strides cross the whole range.
TOLERANCE = 1e-6  # The width in t of the last bracket.
MAX_REFINEMENTS = 50  # A guard: a few are needed.
NUDGE = 1e-6  # In t, for the slope of the determinant by a difference.


class _Workspace(NamedTuple):
    """A `CompactDesign` for the kernels, and arrays that they reuse."""

    rows: Array
    block: Array
    row_of_sample: Array
    weights: Array
    nudged_weights: Array
    no_ridge: Array
    information: Array


@kernel
def _log_determinant(weights: Array, space: _Workspace) -> float:
    cross_products(space.rows, space.block, weights, space.no_ridge, space.information)
    return factorise(space.information)


@kernel
def _slope(
    t: float, y: Array, mu: Array, centre: float, precision: float, space: _Workspace
) -> float:
    """f'(t). With shape k = 1 / alpha, the slope of a sample's log likelihood is

    (y - mu) / (1 + alpha mu) + k log(1 + alpha mu) - k (digamma(y + k) - digamma(k)).
    """
    alpha = math.exp(t)
    shape = math.exp(-t)
    _, digamma, _ = log_gamma_and_derivatives(shape)
    weights = space.weights
    nudged_weights = space.nudged_weights
    weights[:] = 0.0
    nudged_weights[:] = 0.0
    of_likelihood = 0.0
    logs, product = 0.0, 1.0
    for i in range(len(y)):
        inflation = 1 + alpha * mu[i]
        weight = mu[i] / inflation
        row = space.row_of_sample[i]
        weights[row] += weight
        nudged_weights[row] += weight - NUDGE * alpha * weight * weight  # dw/dt = -alpha w^2.
        of_likelihood -= weight
        logs, product = add_log(logs, product, inflation)
        if y[i] > 0:
            _, digamma_with_y, _ = log_gamma_and_derivatives(y[i] + shape)
            of_likelihood += y[i] / inflation - shape * (digamma_with_y - digamma)
    of_likelihood += shape * (logs + math.log(product))

    change = _log_determinant(nudged_weights, space) - _log_determinant(weights, space)
    return of_likelihood - change / NUDGE / 2 - precision * (t - centre)


@kernel
def _maximise(
    t: float,
    bounds: tuple[float, float],
    y: Array,
    mu: Array,
    centre: float,
    precision: float,
    space: _Workspace,
) -> float:
    """The nearest maximum uphill from t, or the bound that comes before it."""
    lowest, highest = bounds
    slope = _slope(t, y, mu, centre, precision, space)

    # Stride uphill, until the maximum lies between `t` and `other`.
    other, other_slope = t, slope
    stride = math.copysign(FIRST_STRIDE, slope)
    if abs(slope) < FLAT_SLOPE:
        slope_ahead = _slope(t + stride, y, mu, centre, precision, space)
        if slope_ahead * stride > 0:  # Flat, and not for being at a peak.
            return t
    while slope * stride > 0:
        other, other_slope = t, slope
        t = min(max(t + stride, lowest), highest)
        if t == other:
            return t
        slope = _slope(t, y, mu, centre, precision, space)
        stride *= 2

    # False position on the slope. Halving the slope of an end that stays put (the Illinois rule)
    # makes both ends close in.
    for _ in range(MAX_REFINEMENTS):
        if not slope * other_slope < 0 or abs(other - t) < TOLERANCE:
            break
        between = t + (other - t) * slope / (slope - other_slope)
        new_slope = _slope(between, y, mu, centre, precision, space)
        if new_slope * slope < 0:
            other, other_slope = t, slope
        else:
            other_slope /= 2
        t, slope = between, new_slope
    return t


@kernel
def _maximise_rows(
    starts: Array,
    bounds: tuple[float, float],
    counts: Array,
    means: Array,
    centres: Array,
    precision: float,
    space: _Workspace,
) -> Array:
    modes = np.empty(len(counts))
    for i in range(len(counts)):
        modes[i] = _maximise(starts[i], bounds, counts[i], means[i], centres[i], precision, space)
    return modes


def _max_dispersion(model: CountModel) -> float:
    """DESeq2's cap: the number of samples, and at least 10."""
    return max(10, len(model.sizes))


def posterior_modes(
    counts: Array, means: Array, model: CountModel, start: Array, trend: Array, variance: float
) -> Array:
    """The dispersions under a normal prior of their logs, around the log of `trend`."""
    design = model.design
    space = _Workspace(
        design.rows,
        design.block,
        design.row_of_sample,
        weights=np.empty(len(design.rows)),
        nudged_weights=np.empty(len(design.rows)),
        no_ridge=np.zeros(design.width),
        information=design.empty_information(),
    )
    bounds = math.log(MIN_DISPERSION), math.log(_max_dispersion(model))
    modes = _maximise_rows(
        np.clip(np.log(start), *bounds),
        bounds,
        np.ascontiguousarray(counts),
        np.ascontiguousarray(means),
        np.log(trend),
        1 / variance,
        space,
    )
    return np.exp(modes)


def cox_reid_estimates(counts: Array, means: Array, model: CountModel, start: Array) -> Array:
    """The dispersions under a flat prior."""
    return posterior_modes(counts, means, model, start, trend=start, variance=np.inf)


def moment_estimates(normalised: Array, linear_means: Array, model: CountModel) -> Array:
    """Solves Var y = mu + alpha mu^2 around the fitted and the overall mean. Takes the smaller."""
    fitted = np.maximum(linear_means, 1)
    excess = (np.square(normalised - fitted) - fitted) / np.square(fitted)
    around_fitted = np.sum(excess, axis=1) / model.residual_df
    mean = normalised.mean(axis=1)
    poisson_variance = np.mean(1 / model.sizes) * mean
    around_mean = (normalised.var(axis=1, ddof=1) - poisson_variance) / mean**2
    return np.clip(np.minimum(around_fitted, around_mean), MIN_DISPERSION, _max_dispersion(model))
