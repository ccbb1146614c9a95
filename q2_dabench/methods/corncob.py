"""corncob: beta-binomial regression with a Wald test of the mean.

Paper: Martin, Witten and Willis (2020), doi:10.1214/19-AOAS1283.
Original: `differentialTest(test = "Wald", boot = FALSE)`, of corncob 0.1.0.

Model, for a feature in sample j with depth N_j:

    y_j ~ Binomial(N_j, Z_j),  Z_j ~ Beta(a_j, b_j)
    logit mu_j = x_j theta,   mu = a / (a + b)
    logit phi_j = z_j theta,  phi = 1 / (a + b + 1)

Departures:
- The mean mu depends on the whole design, and the overdispersion phi on the tested column only or,
  in an interaction, on both columns and their product.
- A group at the binomial limit always gets a p. The original's rounding sometimes gives none.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import chosen_rows, per_row
from ..runtime.compiled import kernel
from ..stats.linear import contrast_variance, invert, least_squares
from ..stats.pvalues import normal_p
from ..stats.small_systems import dot, factorise, solve
from ..stats.special import log_gamma_and_derivatives
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p

LOGIT_LIMIT = 18.02  # corncob keeps the overdispersion 1.5e-8 away from 0 and 1.
MAX_STEPS = 100  # As corncob.
MIN_GAIN = 1e-8  # Of step times gradient: the squared distance left, in standard errors.
# These steer the search, and do not define its end. A radius is in logits.
FIRST_RADIUS = 2.0
MAX_RADIUS = 4.0
MIN_DAMPING = 1e-6
MAX_DAMPING = 1e30  # Reached only if the information is not finite.


class _Runs(NamedTuple):
    """Row r of `x` and `z` holds for a run of samples, which stops before `ends[r]`."""

    x: Array
    z: Array
    ends: Array


@kernel
def _add_rising(
    sums: tuple[float, float, float], at_base: tuple[float, float, float], top: float
) -> tuple[float, float, float]:
    """Adds lgamma(top) - lgamma(base), and the same of digamma and trigamma."""
    log_gamma, digamma, trigamma = log_gamma_and_derivatives(top)
    return (
        sums[0] + (log_gamma - at_base[0]),
        sums[1] + (digamma - at_base[1]),
        sums[2] + (trigamma - at_base[2]),
    )


@kernel
def _likelihood(
    counts: Array, depths: Array, runs: _Runs, theta: Array, gradient: Array, information: Array
) -> float:
    """The log likelihood. Fills its gradient, and the lower triangle of minus its Hessian.

    With s = a + b and R(c, n) = lgamma(c + n) - lgamma(c), a sample adds
    R(a, y) + R(b, N - y) - R(s, N). Below, `a1` and `a2` are the first and second derivatives of a
    run's R(a, y), and likewise for b and s.
    """
    x, z, ends = runs
    for j in range(len(theta)):
        gradient[j] = 0.0
        for k in range(len(theta)):
            information[j, k] = 0.0
    total = 0.0
    start = 0
    for run in range(len(ends)):
        logit_phi = dot(z[run], theta)
        if not abs(logit_phi) < LOGIT_LIMIT:
            return -math.inf
        mu = 1 / (1 + math.exp(-dot(x[run], theta)))
        s = math.exp(-logit_phi)
        a = mu * s
        b = (1 - mu) * s

        at_a = log_gamma_and_derivatives(a)
        at_b = log_gamma_and_derivatives(b)
        at_s = log_gamma_and_derivatives(s)
        a1 = a2 = b1 = b2 = s1 = s2 = 0.0
        for i in range(start, ends[run]):
            hits = misses = trials = 0.0
            if counts[i] > 0:
                hits, a1, a2 = _add_rising((hits, a1, a2), at_a, a + counts[i])
            misses, b1, b2 = _add_rising((misses, b1, b2), at_b, b + depths[i] - counts[i])
            trials, s1, s2 = _add_rising((trials, s1, s2), at_s, s + depths[i])
            total += hits + misses - trials
        start = ends[run]

        # The chain rule. By logit mu, a rises and b falls at the rate a (1 - mu).
        # By logit phi, each of a, b and s falls at the rate of its own value.
        rate = a * (1 - mu)
        by_mu = rate * (a1 - b1)
        by_phi = s * s1 - a * a1 - b * b1
        mu_mu = -(1 - 2 * mu) * by_mu - rate * rate * (a2 + b2)
        mu_phi = by_mu + rate * (a * a2 - b * b2)
        phi_phi = by_phi + s * s * s2 - a * a * a2 - b * b * b2
        for j in range(len(theta)):
            gradient[j] += by_mu * x[run, j] + by_phi * z[run, j]
            with_x = mu_mu * x[run, j] + mu_phi * z[run, j]
            with_z = mu_phi * x[run, j] + phi_phi * z[run, j]
            for k in range(j + 1):
                information[j, k] += with_x * x[run, k] + with_z * z[run, k]
    return total


@kernel
def _step_within(
    radius: float, gradient: Array, information: Array, factor: Array, step: Array
) -> None:
    """Fills `step` with Newton's, damped until it points uphill and is no longer than `radius`."""
    damping = 0.0
    while damping < MAX_DAMPING:
        for j in range(len(step)):
            step[j] = gradient[j]
            for k in range(j + 1):
                factor[j, k] = information[j, k]
            factor[j, j] += damping
        if not math.isnan(factorise(factor)):
            solve(factor, step)
            if dot(step, step) <= radius * radius:
                return
        damping = max(2 * damping, MIN_DAMPING)


@kernel
def _fit_rows(counts: Array, depths: Array, runs: _Runs, thetas: Array) -> Array:
    """Improves `thetas` in place, in a trust region. Returns the information's lower triangles."""
    terms = thetas.shape[1]
    informations = np.empty((len(counts), terms, terms))
    gradient = np.empty(terms)
    step = np.empty(terms)
    factor = np.empty((terms, terms))
    trial = np.empty(terms)
    trial_gradient = np.empty(terms)
    trial_information = np.empty((terms, terms))
    for feature in range(len(counts)):
        y = counts[feature]
        theta = thetas[feature]
        information = informations[feature]
        value = _likelihood(y, depths, runs, theta, gradient, information)
        radius = FIRST_RADIUS
        for _ in range(MAX_STEPS):
            _step_within(radius, gradient, information, factor, step)
            if not dot(step, gradient) > MIN_GAIN:
                break
            for j in range(terms):
                trial[j] = theta[j] + step[j]
            trial_value = _likelihood(y, depths, runs, trial, trial_gradient, trial_information)
            if not trial_value > value:
                radius = math.sqrt(dot(step, step)) / 4
                continue
            radius = min(2 * radius, MAX_RADIUS)
            value = trial_value
            for j in range(terms):
                theta[j] = trial[j]
                gradient[j] = trial_gradient[j]
                for k in range(j + 1):
                    information[j, k] = trial_information[j, k]
    return informations


def _runs(of_mean: Array, of_overdispersion: Array) -> _Runs:
    """Both model matrices, padded with zeros to take the same vector of coefficients."""
    changes = np.diff(of_mean, axis=0).any(axis=1)
    ends = np.append(np.flatnonzero(changes) + 1, len(of_mean))
    x = np.hstack([of_mean, np.zeros_like(of_overdispersion)])
    z = np.hstack([np.zeros_like(of_mean), of_overdispersion])
    return _Runs(np.ascontiguousarray(x[ends - 1]), np.ascontiguousarray(z[ends - 1]), ends)


def _start(shares: Array, groups: Array, terms: int) -> Array:
    """Each group's mean share, no effect of the other terms, and an overdispersion of a half."""
    group_shares = least_squares(shares, groups).coefficients @ groups.T
    logits = np.log(group_shares / (1 - group_shares))
    thetas = np.zeros((len(shares), terms))
    thetas[:, : groups.shape[1]] = least_squares(logits, groups).coefficients
    return thetas


def prepare(data: Abundances) -> Abundances:
    return data


def test(data: Abundances, design: Design, options: Options) -> Outcome:
    # A feature that a whole level lacks has no finite estimate.
    estimable = ~design.misses_a_level(data.present) & (data.present.sum(axis=1) > 1)
    # Samples with equal rows are put together, to share their special functions.
    order = np.lexsort(design.matrix.T)
    depths = data.depths[order]
    of_mean = design.matrix[order]
    covariate_columns = sum(covariate.df for covariate in design.covariates)
    of_overdispersion = of_mean[:, : of_mean.shape[1] - covariate_columns]
    runs = _runs(of_mean, of_overdispersion)
    has_only_groups = all(factor.levels for factor in design.factors)
    groups = of_overdispersion if has_only_groups else np.ones((len(order), 1))

    def fit(counts: Array) -> tuple[Array, Array]:
        counts = counts.take(order, axis=1)
        thetas = _start(counts / depths, groups, runs.x.shape[1])
        triangles = _fit_rows(counts, depths, runs, thetas)
        return thetas, triangles + np.tril(triangles, -1).swapaxes(1, 2)

    thetas, information = per_row(fit, chosen_rows(data.counts, estimable))

    # An overdispersion at the binomial limit has no information left. It drops out as aliased.
    covariance, aliased, _ = invert(information)
    mean_is_aliased = aliased[:, : of_mean.shape[1]].any(axis=1)
    contrasts = design.contrasts(runs.x)
    effect = np.where(mean_is_aliased, np.nan, contrasts @ thetas.T)
    se = np.sqrt(contrast_variance(covariance, contrasts))
    z = effect / se
    return from_p(effect, z, normal_p(z), options.alpha, se=se).to_all_features(estimable)
