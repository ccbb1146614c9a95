"""What ANCOM-BC and ANCOM-BC2 share: the sandwich variance and the bias of a coefficient.

Lin and Peddada (2020) take the features' coefficients, each with its own variance v, as a mixture:

    unchanged  N(delta, v)
    lowered    N(delta + l1, v + kappa1),  l1 <= 0
    raised     N(delta + l2, v + kappa2),  l2 >= 0

delta is the bias. EM finds it, from the original's starting values and with its stopping rule. The
kappas are found by Newton steps, where the original uses Nelder and Mead's search.
"""

import math
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...stats.linear import contrast_variance, invert, weighted_gram

ROUNDING = 1e-24  # A smaller variance is that of a perfect fit.
COMPONENTS = 3
UNCHANGED, LOWERED, RAISED = range(COMPONENTS)
START_TAIL = 0.125  # The share of lowered features at the start, and of raised ones.
EM_ROUNDS = 100
EM_TOLERANCE = 1e-5  # On the length of the change in all parameters.
KAPPA_ROUNDS = 50
KAPPA_TOLERANCE = 1e-4  # Relative. Newton's next step would be about its square.


class _Mixture(NamedTuple):
    """By component. The shift and kappa of the unchanged stay 0."""

    shares: Array
    shifts: Array
    kappas: Array


def sandwich(squares: Array, x: Array, added: Array | float = 0) -> Array:
    """(X'X)^-1 (X' diag(squares) X + added) (X'X)^-1, from squared residuals, dense or sparse."""
    bread = invert((x.T @ x)[None]).matrix
    return bread @ (weighted_gram(squares, x) + added) @ bread


@kernel
def _extra_variance(squares: Array, variances: Array, weights: Array, kappa: float) -> float:
    """Maximise a component's weighted likelihood over the variance that it adds.

    The curvature is held above half its expectation, so that each step goes uphill.
    """
    for _ in range(KAPPA_ROUNDS):
        slope = observed = expected = 0.0
        for i in range(len(squares)):
            precision = 1 / (variances[i] + kappa)
            weight = weights[i] * precision
            ratio = squares[i] * precision
            slope += weight * (ratio - 1)
            observed += weight * precision * (2 * ratio - 1)
            expected += weight * precision
        if not expected > 0:
            break
        previous = kappa
        kappa = max(kappa + slope / max(observed, expected / 2), 0.0)
        if abs(kappa - previous) <= KAPPA_TOLERANCE * kappa:
            break
    return kappa


@kernel
def _fill_membership(
    beta: Array, variances: Array, delta: float, mixture: _Mixture, membership: Array
) -> None:
    """The E step: each feature's chance of belonging to each component."""
    shares, shifts, kappas = mixture
    for i in range(len(beta)):
        total = 0.0
        for c in range(COMPONENTS):
            precision = 1 / (variances[i] + kappas[c])
            distance = beta[i] - delta - shifts[c]
            density = math.exp(-0.5 * distance * distance * precision) * math.sqrt(precision)
            membership[c, i] = shares[c] * density
            total += membership[c, i]
        for c in range(COMPONENTS):
            membership[c, i] = membership[c, i] / total if total > 0 else 0.0


@kernel
def _update_mixture(
    beta: Array, variances: Array, delta: float, mixture: _Mixture, membership: Array
) -> tuple[float, float]:
    """The M step, in place. Returns the new delta, and the squared change in the mixture."""
    shares, shifts, kappas = mixture
    m = len(beta)
    squares = np.empty(m)
    change = all_distances = all_weights = 0.0
    for c in range(COMPONENTS):
        members = distances = weights = 0.0
        for i in range(m):
            distance = beta[i] - delta - shifts[c]
            weight = membership[c, i] * (1 / (variances[i] + kappas[c]))
            squares[i] = distance * distance
            members += membership[c, i]
            distances += weight * distance
            weights += weight
        all_distances += distances
        all_weights += weights
        change += (members / m - shares[c]) ** 2
        shares[c] = members / m
        if c != UNCHANGED:
            shift = shifts[c] + distances / weights if weights > 0 else 0.0
            shift = min(shift, 0.0) if c == LOWERED else max(shift, 0.0)
            kappa = _extra_variance(squares, variances, membership[c], kappas[c])
            change += (shift - shifts[c]) ** 2 + (kappa - kappas[c]) ** 2
            shifts[c] = shift
            kappas[c] = kappa
    return delta + all_distances / all_weights, change


@kernel
def _fit_mixture(beta: Array, variances: Array, delta: float, mixture: _Mixture) -> float:
    """Returns delta, and leaves the other estimates in `mixture`."""
    membership = np.empty((COMPONENTS, len(beta)))
    for _ in range(EM_ROUNDS):
        previous = delta
        _fill_membership(beta, variances, delta, mixture, membership)
        delta, change = _update_mixture(beta, variances, delta, mixture, membership)
        if change + (delta - previous) ** 2 <= EM_TOLERANCE**2:
            break
    return delta


def _mean_or(values: Array, otherwise: float) -> float:
    return values.mean() if len(values) else otherwise


def _variance_or_one(values: Array) -> float:
    variance = values.var(ddof=1) if len(values) > 1 else 0.0
    return variance if variance > 0 else 1.0


def _starting_values(beta: Array) -> tuple[float, _Mixture]:
    """delta from the middle half of the coefficients, and the rest from their tails."""
    low, first_quartile, third_quartile, high = np.quantile(
        beta, [START_TAIL, 0.25, 0.75, 1 - START_TAIL]
    )
    middle = beta[(beta >= first_quartile) & (beta <= third_quartile)]
    lowered = beta[beta < low]
    raised = beta[beta > high]
    mixture = _Mixture(
        shares=np.array([1 - 2 * START_TAIL, START_TAIL, START_TAIL]),
        shifts=np.array([0.0, _mean_or(lowered, beta.min()), _mean_or(raised, beta.max())]),
        kappas=np.array([0.0, _variance_or_one(lowered), _variance_or_one(raised)]),
    )
    return _mean_or(middle, beta.mean()), mixture


def estimate_bias(beta: Array, variances: Array) -> tuple[float, float]:
    """The shift that all features' coefficients share, and its variance as a weighted mean."""
    usable = np.isfinite(beta) & (variances > ROUNDING)
    beta = beta[usable]
    variances = variances[usable]
    if not len(beta):
        raise ValueError("No feature has an estimate from which to learn the bias.")
    start, mixture = _starting_values(beta)
    delta = _fit_mixture(beta, variances, start, mixture)
    low, high = np.quantile(beta, [mixture.shares[LOWERED], 1 - mixture.shares[RAISED]])
    variances += np.where(beta < low, mixture.kappas[LOWERED], 0)
    variances += np.where(beta >= high, mixture.kappas[RAISED], 0)
    return delta, 1 / np.sum(1 / variances)


def corrected(
    coefficients: Array, covariance: Array, contrasts: Array
) -> tuple[Array, Array, Array]:
    """Per contrast: estimates less their bias, their variances, and the variance of the bias."""
    effects = contrasts @ coefficients.T
    variances = contrast_variance(covariance, contrasts)
    bias, bias_variance = np.array(list(map(estimate_bias, effects, variances))).T
    return effects - bias[:, None], variances, bias_variance[:, None]
