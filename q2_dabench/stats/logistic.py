"""Logistic regression for all features at once, with or without a random intercept."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, derive
from ..runtime.threads import over_rows
from .linear import invert, least_squares
from .mixed import membership

MAX_LOG_ODDS = 36  # Beyond -ln(machine epsilon), a probability rounds to 1.
# R's `glm` stops when the deviance D changes by less than GLM_TOLERANCE (D + GLM_OFFSET).
GLM_ROUNDS = 25
GLM_TOLERANCE = 1e-8
GLM_OFFSET = 0.1

# The mixed model's searches. The modes are found far more closely than the difference step, so that
# differences of gradients are not noise.
MODE_ROUNDS = 60
MODE_TOLERANCE = 1e-8
DIFFERENCE_STEP = 1e-4
NEWTON_ROUNDS = 50
NEWTON_TOLERANCE = 1e-4
MAX_STEP = 2  # In log odds.
MAX_HALVINGS = 12
MIN_CURVATURE = 1e-8
LIKELIHOOD_NOISE = 1e-7  # What the modes' tolerance may cost a step that is in fact uphill.
TINY = 1e-300


def _log_likelihood(y: Array, eta: Array) -> tuple[Array, Array]:
    """Each feature's log likelihood, and the probabilities."""
    odds = np.exp(np.clip(eta, -MAX_LOG_ODDS, MAX_LOG_ODDS))
    total = 1 + odds
    return np.einsum("fs,fs->f", y, eta) - np.log(total).sum(axis=1), odds / total


def logistic_regression(y: Rows, x: Array) -> tuple[Array, Array]:
    """Coefficients (NaN where aliased) and their covariance, by reweighted least squares.

    It starts and stops as R's `glm` does, which decides the estimates under separation.
    """
    p = x.shape[1]
    coefficients = np.empty((len(y), p))
    covariance = np.empty((len(y), p, p))

    def fit_rows(rows: slice) -> None:
        active = np.arange(rows.start, rows.stop)
        response = np.asarray(y[rows], dtype=float)
        saturated = -(special.entr(response) + special.entr(1 - response)).sum(axis=1)
        eta = special.logit((response + 0.5) / 2)
        likelihood, chance = _log_likelihood(response, eta)
        for _ in range(GLM_ROUNDS):
            weights = np.maximum(chance * (1 - chance), np.finfo(float).eps)
            fit = least_squares(eta + (response - chance) / weights, x, weights)
            coefficients[active] = np.where(fit.aliased, np.nan, fit.coefficients)
            covariance[active] = fit.unscaled
            eta = fit.coefficients @ x.T
            previous = likelihood
            likelihood, chance = _log_likelihood(
                response, np.clip(eta, -MAX_LOG_ODDS, MAX_LOG_ODDS)
            )
            deviance = 2 * (saturated - likelihood)
            moving = 2 * np.abs(likelihood - previous) >= GLM_TOLERANCE * (deviance + GLM_OFFSET)
            if not moving.any():
                break
            active, response, eta, chance, likelihood, saturated = (
                state[moving] for state in (active, response, eta, chance, likelihood, saturated)
            )

    over_rows(fit_rows, *y.shape)
    return coefficients, covariance


class _Modes(NamedTuple):
    """The subjects' most likely intercepts, and the fit there."""

    u: Array  # By subject, in units of their SD.
    score: Array  # By subject: successes observed less expected.
    information: Array  # By subject: the sum of `variance`.
    precision: Array  # Of u.
    eta: Array  # By sample, as are the next two.
    chance: Array
    variance: Array


class _Laplace:
    """The Laplace approximation that lme4 maximises, over the parameters [beta, sd].

    With logit(chance) = x beta + sd u, standard normal u, and each u at its mode, it is

        ln L(y | u) - sum over subjects of (u^2 + ln(1 + sd^2 information)) / 2.
    """

    def __init__(self, y: Array, x: Array, subjects: Array, added: float, counted: Array) -> None:
        self.y = y
        self.x = x
        self.subjects = subjects
        self.member = membership(subjects)
        self.added = added
        self.added_to_likelihood = np.where(counted, added, 0.0)[:, None]
        self.last_modes = np.zeros((len(y), self.member.shape[0]))

    def _totals(self, values: Array) -> Array:
        return (self.member @ values.T).T

    def _find_modes(self, beta: Array, sd: Array, rows: Array) -> _Modes:
        """By Newton steps from the last ones. A long step shrinks to its logarithm."""
        u = self.last_modes[rows]
        trials = 1 + 2 * self.added
        fixed = beta @ self.x.T
        observed = self._totals(self.y[rows] + self.added)
        for _ in range(MODE_ROUNDS):
            eta = fixed + (sd * u)[:, self.subjects]
            chance = 1 / (1 + np.exp(-eta))
            variance = trials * chance * (1 - chance)
            information = self._totals(variance)
            score = observed - trials * self._totals(chance)
            precision = 1 + sd**2 * information
            step = (sd * score - u) / precision
            if not np.nanmax(np.abs(step), initial=0) > MODE_TOLERANCE:
                break
            length = np.abs(sd * step) + TINY
            u = u + step * np.log1p(length) / length
        self.last_modes[rows] = np.nan_to_num(u)
        return _Modes(u, score, information, precision, eta, chance, variance)

    def _gradient(self, residuals: Array, sd: Array, at: _Modes) -> Array:
        """The derivatives at fixed modes, plus what the modes' own movement adds."""
        penalty_by_information = (sd**2 / at.precision / 2)[:, self.subjects]
        by_eta = residuals - penalty_by_information * at.variance * (1 - 2 * at.chance)
        by_intercept = self._totals(by_eta)
        by_mode = (sd * by_intercept - at.u) / at.precision
        by_beta = (by_eta - (sd * by_mode)[:, self.subjects] * at.variance) @ self.x
        by_sd = by_intercept * at.u - sd * at.information / at.precision
        by_sd += by_mode * (at.score - sd * at.information * at.u)
        return np.column_stack([by_beta, by_sd.sum(axis=1)])

    def __call__(self, parameters: Array, rows: Array) -> tuple[Array, Array]:
        """Log likelihood and gradient."""
        sd = parameters[:, -1:]
        modes = self._find_modes(parameters[:, :-1], sd, rows)
        hits = self.y[rows] + self.added_to_likelihood[rows]
        trials = 1 + 2 * self.added_to_likelihood[rows]
        per_trial, _ = _log_likelihood(hits / trials, modes.eta)
        penalty = np.sum(modes.u**2 + np.log(modes.precision), axis=1) / 2
        gradient = self._gradient(hits - trials * modes.chance, sd, modes)
        return trials[:, 0] * per_trial - penalty, gradient

    def information(self, parameters: Array, rows: Array, gradient: Array) -> Array:
        """Minus the Hessian, by forward differences of the gradient."""
        falls = []
        for step in DIFFERENCE_STEP * np.eye(parameters.shape[1]):
            _, moved = self(parameters + step, rows)
            falls.append(gradient - moved)
        slopes = np.stack(falls, axis=1) / DIFFERENCE_STEP
        return (slopes + slopes.swapaxes(1, 2)) / 2


def _uphill_step(information: Array, gradient: Array) -> Array:
    """Newton's step. Absolute curvatures keep it uphill where the surface is not concave."""
    curvatures, axes = np.linalg.eigh(np.nan_to_num(information))
    along = np.einsum("fij,fi->fj", axes, gradient) / (np.abs(curvatures) + MIN_CURVATURE)
    return np.einsum("fij,fj->fi", axes, along)


def _maximise(model: _Laplace, parameters: Array) -> Array:
    """Move `parameters` to the maximum, or to NaN if none is found. Returns the information."""
    active = np.arange(len(parameters))
    value, gradient = model(parameters, active)
    information = np.empty((*parameters.shape, parameters.shape[1]))

    def take_or_halve(pending: Array, step: Array) -> None:
        for _ in range(MAX_HALVINGS):
            new_value, new_gradient = model(parameters[pending] + step, pending)
            better = new_value >= value[pending] - LIKELIHOOD_NOISE
            taken = pending[better]
            parameters[taken] += step[better]
            value[taken] = new_value[better]
            gradient[taken] = new_gradient[better]
            if better.all():
                break
            pending = pending[~better]
            step = step[~better] / 2

    for _ in range(NEWTON_ROUNDS):
        information[active] = model.information(parameters[active], active, gradient[active])
        step = _uphill_step(information[active], gradient[active])
        length = np.abs(step).max(axis=1)
        moving = length > NEWTON_TOLERANCE
        active = active[moving]
        if not len(active):
            break
        take_or_halve(active, step[moving] / np.maximum(length[moving, None] / MAX_STEP, 1))
    parameters[active] = np.nan
    return information


def logistic_mixed(
    y: Rows, x: Array, subjects: Array, added: float, counted: Array
) -> tuple[Array, Array]:
    """As `logistic_regression`, with a normal intercept per subject.

    Each sample also holds `added` of a success and of a failure. lme4 uses those for the subjects'
    intercepts, but rounds them out of its likelihood. The features in `counted` keep them.
    """
    beta, _ = logistic_regression(derive(lambda hits: (hits + added) / (1 + 2 * added), y), x)
    start = np.column_stack([beta, np.ones(len(y))])

    def fit_rows(rows: slice) -> tuple[Array, Array]:
        parameters = start[rows]
        information = _maximise(_Laplace(y[rows], x, subjects, added, counted[rows]), parameters)
        return parameters[:, :-1], invert(information).matrix[:, :-1, :-1]

    coefficients, covariance = zip(*over_rows(fit_rows, *y.shape), strict=True)
    return np.concatenate(coefficients), np.concatenate(covariance)
