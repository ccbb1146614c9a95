"""The count-model solver: negative binomial regression with a log link and known dispersions."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..runtime.compiled import kernel
from ..runtime.threads import over_rows
from .linear import least_squares, weighted_gram
from .small_systems import cross_products, dot, factorise, solve


@kernel
def _fit_rows(
    counts: Array,
    rows: Array,
    cell: Array,
    sizes: Array,
    dispersions: Array,
    ridge: Array,
    floor: float,
    coefficients: Array,
    converged: Array,
) -> None:
    cells, p = rows.shape
    rate, weights, scores = np.empty(cells), np.empty(cells), np.empty(cells)
    information, step = np.empty((p, p)), np.empty(p)
    for feature in range(len(counts)):
        y, alpha, beta = counts[feature], dispersions[feature], coefficients[feature]
        converged[feature] = False
        constant = last_deviance = 0.0
        if floor > 0:
            at_zero = math.lgamma(1 / alpha)
            for count in y:
                if count > 0:
                    constant += math.lgamma(count + 1 / alpha) - at_zero - math.lgamma(count + 1)
        for iteration in range(100):
            for c in range(cells):
                rate[c], weights[c], scores[c] = math.exp(dot(rows[c], beta)), 0.0, 0.0
            likelihood = constant
            for i in range(len(y)):
                c = cell[i]
                mean = sizes[i] * rate[c]
                mu = max(mean, floor)
                damping = 1 / (1 + alpha * mu)
                scores[c] += (y[i] - mu) * damping
                if floor > 0:
                    weights[c] += mu * damping
                    likelihood += math.log(damping) / alpha
                    if y[i] > 0:
                        likelihood += y[i] * math.log(alpha * mu * damping)
                    if mean < floor:
                        scores[c] += mu * damping * math.log(floor / mean)
                else:
                    weights[c] += mu * (1 + alpha * y[i]) * damping * damping
            deviance = -2 * likelihood
            settled = abs(deviance - last_deviance) < 1e-8 * (abs(deviance) + 0.1)
            if floor > 0 and iteration > 1 and settled:
                converged[feature] = True
                break
            last_deviance = deviance
            cross_products(rows, weights, ridge, information)
            if math.isnan(factorise(information)):
                break
            for j in range(p):
                step[j] = -ridge[j] * beta[j]
                for c in range(cells):
                    step[j] += rows[c, j] * scores[c]
            solve(information, step)
            reach, largest = 1e-300, 0.0
            for c in range(cells):
                reach = max(reach, abs(dot(rows[c], step)))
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
    """Means are `sizes * exp(x @ coefficients)`. Samples with equal rows of `x` form a cell."""

    x: Array
    sizes: Array

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """The distinct rows, and each sample's index among them."""
        rows, cell = np.unique(self.x, axis=0, return_inverse=True)
        return np.ascontiguousarray(rows, dtype=float), cell.ravel().astype(np.uint32)

    def start(self, counts: Array) -> Array:
        return least_squares(np.log(counts / self.sizes + 0.1), self.x).coefficients

    def fit(
        self,
        counts: Array,
        dispersions: Array | float,
        start: Array,
        ridge: Array | float = 0.0,
        floor: float = 0.0,
    ) -> tuple[Array, Array]:
        """Penalised maximum likelihood by damped Newton steps: coefficients, and which converged.

        With a `floor` under the means, it takes DESeq2's undamped scoring steps instead. Those
        stop short of infinite estimates, but may diverge.
        """
        counts = np.ascontiguousarray(counts, dtype=float)
        coefficients, converged = np.array(start, order="C"), np.empty(len(counts), bool)
        alphas, penalty = np.full(len(counts), dispersions), np.full(self.x.shape[1], ridge)
        shared = (*self.cells, self.sizes)
        over_rows(
            lambda r: _fit_rows(
                counts[r], *shared, alphas[r], penalty, floor, coefficients[r], converged[r]
            ),
            *counts.shape,
        )
        return coefficients, converged

    def means(self, coefficients: Array) -> Array:
        rows, cell = self.cells
        return np.exp(coefficients @ rows.T).take(cell, axis=1) * self.sizes

    def log_information(self, means: Array, dispersions: Array) -> Array:
        """The log determinant of Fisher's information."""
        weights = means / (1 + dispersions[:, None] * means)
        return np.linalg.slogdet(weighted_gram(weights, self.x))[1]


class LogLikelihood:
    """Each feature's log likelihood, less the terms that hold only counts."""

    def __init__(self, counts: Array) -> None:
        self.counts = counts
        # Counts repeat, so the gamma terms are taken once per distinct value in a feature.
        ordered = np.sort(counts, axis=1)
        starts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-1))
        self.values, self.features = ordered.ravel()[starts], starts // counts.shape[1]
        self.repeats = np.diff(starts, append=counts.size)

    def __call__(self, means: Array, dispersions: Array) -> Array:
        size = 1 / dispersions
        terms = self.repeats * special.gammaln(self.values + size[self.features])
        gammas = np.bincount(self.features, terms) - means.shape[1] * special.gammaln(size)
        odds = means * dispersions[:, None]
        inflation = np.log1p(odds)
        observed = np.einsum("fs,fs->f", self.counts, np.log(odds) - inflation)
        return gammas + observed - size * inflation.sum(axis=1)
