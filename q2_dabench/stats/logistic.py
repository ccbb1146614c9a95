"""Logistic regression for all features at once, with or without a random intercept."""

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, derive
from ..runtime.threads import over_rows
from .linear import LinearFit, invert, least_squares
from .mixed import membership


def _log_likelihood(y: Array, eta: Array) -> tuple[Array, Array]:
    """Each feature's log likelihood, and the probabilities."""
    odds = np.exp(np.clip(eta, -36, 36))
    total = 1 + odds
    return np.einsum("fs,fs->f", y, eta) - np.log(total).sum(axis=1), odds / total


def logistic_regression(y: Rows, x: Array) -> tuple[Array, Array]:
    """Coefficients (NaN where aliased) and their covariance.

    It starts and stops as R's `glm` does, which decides the estimates under separation.
    """
    features, p = len(y), x.shape[1]
    coefficients, covariance = np.empty((features, p)), np.empty((features, p, p))

    def fit_rows(rows: slice) -> None:
        active, response = np.arange(rows.start, rows.stop), np.asarray(y[rows], dtype=float)
        eta = special.logit((response + 0.5) / 2)
        saturated = -(special.entr(response) + special.entr(1 - response)).sum(axis=1)
        likelihood, chance = _log_likelihood(response, eta)
        for _ in range(25):
            weights = np.maximum(chance * (1 - chance), np.finfo(float).eps)
            fit: LinearFit = least_squares(eta + (response - chance) / weights, x, weights)
            coefficients[active] = np.where(fit.aliased, np.nan, fit.coefficients)
            covariance[active] = fit.unscaled
            eta, previous = fit.coefficients @ x.T, likelihood
            likelihood, chance = _log_likelihood(response, np.clip(eta, -36, 36))
            moving = np.abs(likelihood - previous) >= 1e-8 * (saturated - likelihood + 0.05)
            if not moving.any():
                break
            active, response, eta, chance, likelihood, saturated = (
                a[moving] for a in (active, response, eta, chance, likelihood, saturated)
            )

    over_rows(fit_rows, *y.shape)
    return coefficients, covariance


class _Laplace:
    """The Laplace approximation that lme4 maximises. The last parameter is the subjects' SD."""

    def __init__(self, y: Array, x: Array, subjects: Array, added: float, counted: Array) -> None:
        self.y, self.x, self.subjects, self.added = y, x, subjects, added
        self.counted, self.member = added * counted[:, None], membership(subjects)
        self.modes = np.zeros((len(y), self.member.shape[0]))

    def _totals(self, values: Array) -> Array:
        return (self.member @ values.T).T

    def __call__(self, parameters: Array, rows: Array) -> tuple[Array, Array]:
        """Log likelihood and gradient."""
        y, u, sd, weight = self.y[rows], self.modes[rows], parameters[:, -1:], 1 + 2 * self.added
        fixed, observed = parameters[:, :-1] @ self.x.T, self._totals(y + self.added)
        for _ in range(60):
            eta = fixed + (sd * u)[:, self.subjects]
            chance = 1 / (1 + np.exp(-eta))
            variance = weight * chance * (1 - chance)
            information, pull = self._totals(variance), observed - weight * self._totals(chance)
            precision = 1 + sd**2 * information
            step = (sd * pull - u) / precision
            reach = np.abs(sd * step) + 1e-300
            if not np.nanmax(np.abs(step), initial=0) > 1e-8:
                break
            u = u + step * np.log1p(reach) / reach
        self.modes[rows] = np.nan_to_num(u)

        hits, trials = y + self.counted[rows], 1 + 2 * self.counted[rows]
        value = trials[:, 0] * _log_likelihood(hits / trials, eta)[0]
        value -= np.sum(u**2 + np.log(precision), axis=1) / 2
        # The gradient at fixed modes, plus what the modes' own movement adds.
        by_eta = hits - trials * chance
        by_eta -= (sd**2 / precision / 2)[:, self.subjects] * variance * (1 - 2 * chance)
        by_intercept = self._totals(by_eta)
        by_mode = (sd * by_intercept - u) / precision
        by_fixed = (by_eta - (sd * by_mode)[:, self.subjects] * variance) @ self.x
        by_sd = by_intercept * u - sd * information / precision
        by_sd += by_mode * (pull - sd * information * u)
        return value, np.column_stack([by_fixed, by_sd.sum(axis=1)])

    def information(self, parameters: Array, rows: Array, gradient: Array) -> Array:
        steps = 1e-4 * np.eye(parameters.shape[1])
        slopes = np.stack([gradient - self(parameters + step, rows)[1] for step in steps], 1) / 1e-4
        return (slopes + slopes.swapaxes(1, 2)) / 2


def logistic_mixed(
    y: Rows, x: Array, subjects: Array, added: float, counted: Array
) -> tuple[Array, Array]:
    """As `logistic_regression`, with a normal intercept per subject.

    Each sample also holds `added` of a success and of a failure. lme4 uses those for the subjects'
    intercepts, but rounds them out of its likelihood. The features in `counted` keep them.
    """
    fixed = logistic_regression(derive(lambda hits: (hits + added) / (1 + 2 * added), y), x)[0]
    start = np.column_stack([fixed, np.ones(len(y))])

    def fit_rows(block: slice) -> tuple[Array, Array]:
        model, parameters = _Laplace(y[block], x, subjects, added, counted[block]), start[block]
        active = np.arange(len(parameters))
        value, gradient = model(parameters, active)
        information = np.empty((*parameters.shape, parameters.shape[1]))
        for _ in range(50):
            information[active] = model.information(parameters[active], active, gradient[active])
            # Absolute curvatures keep the step uphill where the surface is not concave.
            curvatures, axes = np.linalg.eigh(np.nan_to_num(information[active]))
            along = np.einsum("fij,fi->fj", axes, gradient[active]) / (np.abs(curvatures) + 1e-8)
            step = np.einsum("fij,fj->fi", axes, along)
            moving = np.abs(step).max(axis=1) > 1e-4
            active, step = active[moving], step[moving]
            if not len(active):
                break
            step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / 2, 1)
            pending = active
            for _ in range(12):
                trial, slope = model(parameters[pending] + step, pending)
                better = trial >= value[pending] - 1e-7
                taken = pending[better]
                parameters[taken] += step[better]
                value[taken], gradient[taken] = trial[better], slope[better]
                pending, step = pending[~better], step[~better] / 2
                if not len(pending):
                    break
        parameters[active] = np.nan
        return parameters[:, :-1], invert(information)[0][:, :-1, :-1]

    coefficients, covariance = zip(*over_rows(fit_rows, *y.shape), strict=True)
    return np.concatenate(coefficients), np.concatenate(covariance)
