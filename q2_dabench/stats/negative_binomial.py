"""The count-model solver: negative binomial regression with a log link and known dispersions."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..runtime.blocks import Derived, Rows, per_row
from ..runtime.compiled import kernel
from .compact_design import Cells
from .small_systems import cross_products, factorise, predictor, solve
from .special import add_log, log_gamma_and_derivatives


@kernel
def _fit_rows(
    counts: Array,
    rows: Array,
    block: Array,
    cell: Array,
    sizes: Array,
    dispersions: Array,
    ridge: Array,
    floor: float,
    coefficients: Array,
    converged: Array,
    information: Array,
) -> None:
    (cells, shared), p = rows.shape, len(information)
    eta, rate, weights, scores = np.empty(cells), np.empty(cells), np.empty(cells), np.empty(cells)
    step, to_floor = np.empty(p), np.log(floor / sizes)
    for feature in range(len(counts)):
        y, alpha, beta = counts[feature], dispersions[feature], coefficients[feature]
        converged[feature] = False
        constant = last_deviance = 0.0
        if floor > 0:
            at_zero = log_gamma_and_derivatives(1 / alpha)[0]
            for count in y:
                if count > 0:
                    constant += log_gamma_and_derivatives(count + 1 / alpha)[0] - at_zero
                    constant -= log_gamma_and_derivatives(count + 1)[0]
        for iteration in range(100):
            for c in range(cells):
                eta[c] = predictor(rows, block, c, beta)
                rate[c], weights[c], scores[c] = math.exp(eta[c]), 0.0, 0.0
            likelihood, logs, product = constant, 0.0, 1.0
            for i in range(len(y)):
                c = cell[i]
                mu = max(sizes[i] * rate[c], floor)
                damping = 1 / (1 + alpha * mu)
                if floor > 0:
                    scores[c] += (y[i] - mu + mu * max(to_floor[i] - eta[c], 0.0)) * damping
                    weights[c] += mu * damping
                    logs, product = add_log(logs, product, damping)
                    if y[i] > 0:
                        likelihood += y[i] * math.log(alpha * mu * damping)
                else:
                    scores[c] += (y[i] - mu) * damping
                    weights[c] += mu * (1 + alpha * y[i]) * damping * damping
            likelihood += (logs + math.log(product)) / alpha
            deviance = -2 * likelihood
            settled = abs(deviance - last_deviance) < 1e-8 * (abs(deviance) + 0.1)
            if floor > 0 and iteration > 1 and settled:
                converged[feature] = True
                break
            last_deviance = deviance
            cross_products(rows, block, weights, ridge, information)
            if math.isnan(factorise(information)):
                break
            for j in range(p):
                step[j] = -ridge[j] * beta[j]
            for c in range(cells):
                for j in range(shared):
                    step[j] += rows[c, j] * scores[c]
                if block[c] >= 0:
                    step[shared + block[c]] += scores[c]
            solve(information, step)
            reach, largest = 1e-300, 0.0
            for c in range(cells):
                reach = max(reach, abs(predictor(rows, block, c, step)))
            # The likelihood is self-concordant, so a step shortened by this much always climbs.
            length = 1.0 if floor > 0 or reach < 0.1 else math.log1p(reach) / reach
            for j in range(p):
                largest = max(largest, abs(beta[j] + step[j]))
            if floor > 0 and not largest <= 30:
                break
            for j in range(p):
                beta[j] += length * step[j]
            if floor == 0 and reach < 1e-4:
                converged[feature] = True
                break


@dataclass(frozen=True)
class CountModel:
    """Means are `sizes * exp(x @ coefficients)`."""

    x: Array
    sizes: Array

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.x)

    def start(self, counts: Rows) -> Array:
        return per_row(lambda y: self.cells.regress(np.log(y / self.sizes + 0.1)), counts)

    def fit(
        self,
        counts: Rows,
        dispersions: Array | float,
        start: Array,
        ridge: Array | float = 0.0,
        floor: float = 0.0,
    ) -> tuple[Array, Array]:
        """Penalised maximum likelihood by damped Newton steps: coefficients, and which converged.

        With a `floor` under the means, it takes DESeq2's undamped scoring steps instead. Those
        stop short of infinite estimates, but may diverge.
        """
        cells, penalty = self.cells, np.full(self.x.shape[1], ridge)
        shared = cells.rows, cells.block, cells.cell, self.sizes

        def fit_rows(y: Array, alphas: Array, start: Array) -> tuple[Array, Array]:
            fit = np.array(start, order="C"), np.empty(len(y), bool)
            y = np.ascontiguousarray(y, dtype=float)
            _fit_rows(y, *shared, alphas, penalty, floor, *fit, cells.information_space())
            return fit

        return per_row(fit_rows, counts, np.full(len(counts), dispersions), start)

    def means(self, coefficients: Array) -> Array:
        return np.exp(self.cells.predict(coefficients)).take(self.cells.cell, axis=1) * self.sizes

    def mean_rows(self, coefficients: Array) -> Derived:
        shape = len(coefficients), len(self.sizes)
        return Derived(lambda rows: self.means(coefficients[rows]), shape)

    def log_information(self, means: Array, dispersions: Array) -> Array:
        """The log determinant of Fisher's information."""
        return self.cells.information(means / (1 + dispersions[:, None] * means)).log_determinant


def _distinct_values(counts: Array, numbers: Array) -> tuple[Array, Array, Array]:
    """Each row's distinct values, with the row's number and how often they occur."""
    ordered = np.sort(counts, axis=1)
    starts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-1))
    repeats = np.diff(starts, append=counts.size)
    return ordered.ravel()[starts], numbers[starts // counts.shape[1]], repeats


class LogLikelihood:
    """Each feature's log likelihood, less the terms that hold only counts."""

    def __init__(self, counts: Rows) -> None:
        self.counts = counts
        # Counts repeat, so the gamma terms are taken once per distinct value in a feature.
        self.values, self.features, self.repeats = per_row(
            _distinct_values, counts, np.arange(len(counts))
        )

    def __call__(self, means: Rows, dispersions: Array) -> Array:
        def of_means(y: Array, mu: Array, alpha: Array) -> Array:
            odds = mu * alpha[:, None]
            inflation = np.log1p(odds)
            return np.einsum("fs,fs->f", y, np.log(odds) - inflation) - inflation.sum(1) / alpha

        size = 1 / dispersions
        terms = self.repeats * special.gammaln(self.values + size[self.features])
        gammas = np.bincount(self.features, terms) - means.shape[1] * special.gammaln(size)
        return gammas + per_row(of_means, self.counts, means, dispersions)
