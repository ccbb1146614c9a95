"""DESeq2's coefficients: Fisher scoring with a floor under the means, and Wald estimates.

A group without reads has no finite maximum. The floor and the rule for stopping then decide the
estimate, so the shared Newton solver cannot stand in for these steps.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...stats.negative_binomial import CountModel, fisher_weights
from ...stats.small_systems import newton_step, predictor
from ...stats.special import add_log, log_gamma_and_derivatives

# The defaults of `nbinomWaldTest` and of the fit that it calls.
MIN_MEAN = 0.5
RIDGE = 1e-6 / np.log(2) ** 2  # 1e-6 on log2 coefficients.
MAX_STEPS = 100
DIVERGED_COEFFICIENT = 30
DEVIANCE_TOLERANCE = 1e-8


@kernel
def has_settled(deviance: float, last_deviance: float) -> bool:
    """The rule of R's `glm`: a small relative change, with 0.1 to guard a deviance of 0."""
    return abs(deviance - last_deviance) < DEVIANCE_TOLERANCE * (abs(deviance) + 0.1)


@kernel
def _terms_without_means(y: Array, alpha: float) -> float:
    """The sum of lgamma(y + 1 / alpha) - lgamma(1 / alpha) - lgamma(y + 1)."""
    at_zero = log_gamma_and_derivatives(1 / alpha)[0]
    total = 0.0
    for count in y:
        if count > 0:
            total += log_gamma_and_derivatives(count + 1 / alpha)[0] - at_zero
            total -= log_gamma_and_derivatives(count + 1)[0]
    return total


@kernel
def _score_rows(
    counts: Array,
    rows: Array,
    block: Array,
    row_of_sample: Array,
    sizes: Array,
    dispersions: Array,
    coefficients: Array,
    information: Array,
) -> Array:
    """Improves `coefficients` in place. Returns which features converged."""
    converged = np.zeros(len(counts), np.bool_)
    eta = np.empty(len(rows))
    rates = np.empty(len(rows))
    weights = np.empty(len(rows))
    scores = np.empty(len(rows))
    step = np.empty(len(information))
    ridge = np.full(len(information), RIDGE)
    eta_at_floor = np.log(MIN_MEAN / sizes)
    for feature in range(len(counts)):
        y = counts[feature]
        alpha = dispersions[feature]
        beta = coefficients[feature]
        constant = _terms_without_means(y, alpha)
        last_deviance = 0.0
        for steps_taken in range(MAX_STEPS):
            for row in range(len(rows)):
                eta[row] = predictor(rows, block, row, beta)
                rates[row] = math.exp(eta[row])
                weights[row] = scores[row] = 0.0
            likelihood = constant
            logs, product = 0.0, 1.0
            for i in range(len(y)):
                sample_row = row_of_sample[i]
                mu = max(sizes[i] * rates[sample_row], MIN_MEAN)
                damping = 1 / (1 + alpha * mu)
                # The working response is log(mu / size) + (y - mu) / mu, with the floored mu.
                lift = max(eta_at_floor[i] - eta[sample_row], 0.0)
                scores[sample_row] += (y[i] - mu + mu * lift) * damping
                weights[sample_row] += mu * damping
                logs, product = add_log(logs, product, damping)
                if y[i] > 0:
                    likelihood += y[i] * math.log(alpha * mu * damping)
            likelihood += (logs + math.log(product)) / alpha

            deviance = -2 * likelihood
            if steps_taken > 1 and has_settled(deviance, last_deviance):
                converged[feature] = True
                break
            last_deviance = deviance

            if not newton_step(rows, block, scores, weights, ridge, beta, information, step):
                break
            largest = 0.0
            for j in range(len(beta)):
                largest = max(largest, abs(beta[j] + step[j]))
            if not largest <= DIVERGED_COEFFICIENT:
                break
            for j in range(len(beta)):
                beta[j] += step[j]
    return converged


@dataclass(frozen=True)
class Fit:
    model: CountModel
    dispersions: Array
    coefficients: Array
    scored: Array  # Where the scoring steps ended: `coefficients`, unless they diverged.

    def _weights(self, coefficients: Array) -> Array:
        means = np.maximum(self.model.means(coefficients), MIN_MEAN)
        return fisher_weights(means, self.dispersions)

    def leverages(self) -> Array:
        """DESeq2 takes these from the scoring steps, even where it then finds better estimates."""
        weights = self._weights(self.scored)
        return self.model.design.information(weights, RIDGE).predictor_variances() * weights

    def log2_estimates(self, contrasts: Array) -> tuple[Array, Array]:
        """Effects and their standard errors, features by contrasts.

        With A = X'WX + ridge, a contrast c has the variance c'A^-1 X'WX A^-1 c.
        """
        design = self.model.design
        weights = self._weights(self.coefficients)
        information = design.information(weights, RIDGE)
        variances = []
        for contrast in contrasts:
            influence = design.predict(information.solve(contrast[None]))
            variances.append(np.sum(weights * design.rows_to_samples(influence**2), axis=1))
        effect = contrasts @ self.coefficients.T
        return effect.T / np.log(2), np.sqrt(variances).T / np.log(2)


def fit_glm(counts: Array, model: CountModel, dispersions: Array) -> Fit:
    design = model.design
    start = model.start(counts)
    scored = np.array(start, order="C")
    converged = _score_rows(
        np.ascontiguousarray(counts, dtype=float),
        design.rows,
        design.block,
        design.row_of_sample,
        model.sizes,
        dispersions,
        scored,
        design.empty_information(),
    )
    failed = ~converged
    coefficients = scored.copy()
    coefficients[failed] = model.fit(counts[failed], dispersions[failed], start[failed], RIDGE)
    return Fit(model, dispersions, coefficients, scored)
