"""The count-model solver: negative binomial regression with a log link and known dispersions.

    y ~ NB(mu, alpha),  Var y = mu (1 + alpha mu),  log mu = log size + eta,  eta = x beta

By eta, the log likelihood has slope (y - mu) / (1 + alpha mu) and curvature
-mu (1 + alpha y) / (1 + alpha mu)^2. Fisher's weight is mu / (1 + alpha mu).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..runtime.blocks import Derived, Rows, per_row
from ..runtime.compiled import kernel
from .compact_design import CompactDesign
from .small_systems import newton_step, predictor

MAX_STEPS = 100
# A step's reach is the most that it changes any eta.
FULL_STEP_REACH = 0.1  # Below this, shortening would take off under 5%, and slow convergence.
CONVERGED_REACH = 1e-4  # Convergence is quadratic, so about 1e-8 is left after such a step.
START_PSEUDOCOUNT = 0.1  # As DESeq2, whose estimates for an empty group depend on the start.


@kernel
def _newton_rows(
    counts: Array,
    rows: Array,
    block: Array,
    row_of_sample: Array,
    sizes: Array,
    dispersions: Array,
    ridge: Array,
    coefficients: Array,
    information: Array,
) -> None:
    """Improves `coefficients` in place.

    The third derivative by eta is never larger than the second, so a step of reach r climbs for
    certain once it is shortened by log(1 + r) / r (Bach 2010). No likelihood need be computed.
    """
    rates = np.empty(len(rows))
    weights = np.empty(len(rows))
    scores = np.empty(len(rows))
    step = np.empty(len(information))
    for feature in range(len(counts)):
        y = counts[feature]
        alpha = dispersions[feature]
        beta = coefficients[feature]
        for _ in range(MAX_STEPS):
            for row in range(len(rows)):
                rates[row] = math.exp(predictor(rows, block, row, beta))
                weights[row] = scores[row] = 0.0
            for i in range(len(y)):
                sample_row = row_of_sample[i]
                mu = sizes[i] * rates[sample_row]
                damping = 1 / (1 + alpha * mu)
                scores[sample_row] += (y[i] - mu) * damping
                weights[sample_row] += mu * (1 + alpha * y[i]) * damping * damping

            if not newton_step(rows, block, scores, weights, ridge, beta, information, step):
                break

            reach = 0.0
            for row in range(len(rows)):
                reach = max(reach, abs(predictor(rows, block, row, step)))
            length = 1.0 if reach < FULL_STEP_REACH else math.log1p(reach) / reach
            for j in range(len(beta)):
                beta[j] += length * step[j]
            if reach < CONVERGED_REACH:
                break


def fisher_weights(means: Array, dispersions: Array) -> Array:
    return means / (1 + dispersions[:, None] * means)


@dataclass(frozen=True)
class CountModel:
    """Means are `sizes * exp(x @ coefficients)`."""

    x: Array
    sizes: Array

    @cached_property
    def design(self) -> CompactDesign:
        return CompactDesign(self.x)

    @property
    def residual_df(self) -> int:
        return self.x.shape[0] - self.x.shape[1]

    def start(self, counts: Rows) -> Array:
        """Rough coefficients, by least squares on the log scale."""
        design = self.design
        return per_row(lambda y: design.regress(np.log(y / self.sizes + START_PSEUDOCOUNT)), counts)

    def fit(
        self, counts: Rows, dispersions: Array | float, start: Array, ridge: Array | float = 0.0
    ) -> Array:
        """The coefficients that maximise the log likelihood less sum(ridge * beta^2) / 2."""
        design = self.design
        ridges = np.full(design.width, ridge)

        def fit_rows(y: Array, alphas: Array, start: Array) -> Array:
            coefficients = np.array(start, order="C")
            _newton_rows(
                np.ascontiguousarray(y, dtype=float),
                design.rows,
                design.block,
                design.row_of_sample,
                self.sizes,
                alphas,
                ridges,
                coefficients,
                design.empty_information(),
            )
            return coefficients

        return per_row(fit_rows, counts, np.full(len(counts), dispersions), start)

    def means(self, coefficients: Array) -> Array:
        rates = np.exp(self.design.predict(coefficients))
        return self.design.rows_to_samples(rates) * self.sizes

    def mean_rows(self, coefficients: Array) -> Derived:
        shape = len(coefficients), len(self.sizes)
        return Derived(lambda rows: self.means(coefficients[rows]), shape)

    def log_information(self, means: Array, dispersions: Array) -> Array:
        """The log determinant of Fisher's information."""
        return self.design.information(fisher_weights(means, dispersions)).log_determinant


def _distinct_values(counts: Array, features: Array) -> tuple[Array, Array, Array]:
    """Each row's distinct values, with the row's feature and how often they occur."""
    ordered = np.sort(counts, axis=1)
    starts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-1))
    repeats = np.diff(starts, append=counts.size)
    return ordered.ravel()[starts], features[starts // counts.shape[1]], repeats


def _terms_with_means(y: Array, mu: Array, alpha: Array) -> Array:
    odds = mu * alpha[:, None]
    log_inflation = np.log1p(odds)
    of_counts = np.einsum("fs,fs->f", y, np.log(odds) - log_inflation)
    return of_counts - log_inflation.sum(axis=1) / alpha


class LogLikelihood:
    """Each feature's log likelihood, less the terms that hold only counts.

    With shape k = 1 / alpha, it is the sum over samples of
    lgamma(y + k) - lgamma(k) + y log(alpha mu) - (y + k) log(1 + alpha mu).
    """

    def __init__(self, counts: Rows) -> None:
        self.counts = counts
        # Counts repeat, so the gamma terms are taken once per distinct value in a feature.
        self.values, self.features, self.repeats = per_row(
            _distinct_values, counts, np.arange(len(counts))
        )

    def __call__(self, means: Rows, dispersions: Array) -> Array:
        shape = 1 / dispersions
        terms = self.repeats * special.gammaln(self.values + shape[self.features])
        gammas = np.bincount(self.features, terms) - means.shape[1] * special.gammaln(shape)
        return gammas + per_row(_terms_with_means, self.counts, means, dispersions)
