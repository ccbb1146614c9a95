"""BIRDMAn's negative binomial model and priors, by nested Laplace approximation.

Paper: Rahman et al. (2023), doi:10.1101/2023.01.30.526328.
Original: BIRDMAn's Stan model of a single feature. It samples, so no release's numbers are matched.

Model, for one of m features in sample j with depth N_j:

    y_j ~ NB(mu_j, alpha),  log mu_j = log(N_j / m) + x_j beta + u_subject(j)
    beta ~ Normal(0, 5^2),  u ~ Normal(0, 1),  log alpha ~ Normal(0, 0.5^2)

Departures:
- Nothing is sampled. Given alpha, the coefficients' posterior is taken as normal, with its mean
  corrected for skew. Alpha is then integrated out by Gauss-Hermite quadrature.
- A call is a credible interval without 0, from the posterior's mean and SD.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..runtime.blocks import per_row
from ..stats.mixed import membership
from ..stats.negative_binomial import CountModel, LogLikelihood
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome

COEFFICIENT_SD = 5.0
SUBJECT_SD = 1.0
LOG_DISPERSION_SD = 0.5

# The skew correction is the first term of a series in the variance v of a linear predictor. With
# next to no reads, v nears the prior's and the series fails, so v is damped to v / (1 + v / 40).
# The 40 is empirical. For a single read, it takes the mean's error from 0.2 to under 0.1 SD.
SKEW_VARIANCE_LIMIT = 40

QUADRATURE_NODES = 3  # Exact for a normal density times a polynomial of up to the fifth degree.
# The search for the mode of the log dispersion, which only places those nodes.
DIFFERENCE_STEP = LOG_DISPERSION_SD / 10
MAX_MOVE = 3 * LOG_DISPERSION_SD
MAX_MOVES = 12


class Prepared(NamedTuple):
    data: Abundances
    likelihood: LogLikelihood


class _Conditional(NamedTuple):
    """The posterior at given dispersions."""

    log_density: Array  # Of each feature's log dispersion, up to a constant.
    mean: Array  # Contrasts by features, as is the variance.
    variance: Array


def prepare(data: Abundances) -> Prepared:
    return Prepared(data, LogLikelihood(data.counts))


class _Posterior:
    def __init__(self, data: Abundances, likelihood: LogLikelihood, design: Design) -> None:
        x = design.unscaled_matrix
        self.prior_precision = np.full(x.shape[1], COEFFICIENT_SD**-2)
        if design.blocks is not None:
            indicators = membership(design.blocks).toarray().T
            x = np.column_stack([x, indicators])
            of_subjects = np.full(indicators.shape[1], SUBJECT_SD**-2)
            self.prior_precision = np.append(self.prior_precision, of_subjects)
        # The intercept's prior mean, one over the number of features, moves into the offset.
        self.model = CountModel(x, data.depths / len(data.counts))
        self.counts = data.counts
        self.likelihood = likelihood
        self.contrasts = design.contrasts(x, scaled=False)
        self.modes = np.zeros((len(data.counts), x.shape[1]))  # Each fit starts from the last.

    def given(self, log_dispersions: Array) -> _Conditional:
        alpha = np.exp(log_dispersions)
        self.modes = self.model.fit(self.counts, alpha, self.modes, self.prior_precision)
        log_determinant, mean, variance = per_row(self._laplace, self.counts, self.modes, alpha)
        penalty = self.modes**2 @ self.prior_precision + (log_dispersions / LOG_DISPERSION_SD) ** 2
        likelihood = self.likelihood(self.model.mean_rows(self.modes), alpha)
        return _Conditional(likelihood - (penalty + log_determinant) / 2, mean.T, variance.T)

    def _laplace(self, counts: Array, modes: Array, alpha: Array) -> tuple[Array, Array, Array]:
        """The log determinant of the precision H, and features by contrasts: means and variances.

        With w a sample's curvature, w' its slope by the linear predictor and v that predictor's
        variance, the mean is about mode - H^-1 X'(w' v) / 2.
        """
        design = self.model.design
        mu = self.model.means(modes)
        odds = alpha[:, None] * mu
        curvature = mu * (1 + alpha[:, None] * counts) / np.square(1 + odds)
        precision = design.information(curvature, self.prior_precision)

        curvature_slope = curvature * (1 - odds) / (1 + odds)
        v = precision.predictor_variances()
        skew = design.cross(curvature_slope * v / (1 + v / SKEW_VARIANCE_LIMIT))
        mean = modes - precision.solve(skew) / 2

        variance = np.column_stack([precision.solve(row[None]) @ row for row in self.contrasts])
        return precision.log_determinant, mean @ self.contrasts.T, variance


def _dispersion_mode(posterior: _Posterior) -> tuple[Array, Array]:
    """The mode and SD of each log dispersion, by Newton steps on differences."""
    mode = np.zeros(len(posterior.counts))
    for _ in range(MAX_MOVES):
        below = posterior.given(mode - DIFFERENCE_STEP).log_density
        middle = posterior.given(mode).log_density
        above = posterior.given(mode + DIFFERENCE_STEP).log_density
        curvature = (2 * middle - below - above) / DIFFERENCE_STEP**2
        curvature = np.maximum(curvature, LOG_DISPERSION_SD**-2)  # No wider than the prior.
        move = (above - below) / (2 * DIFFERENCE_STEP * curvature)
        mode += np.clip(move, -MAX_MOVE, MAX_MOVE)
        move_in_sds = np.abs(move) * np.sqrt(curvature)
        if move_in_sds.max() < 1:
            break
    return mode, curvature**-0.5


def _mean_and_sd(posterior: _Posterior) -> tuple[Array, Array]:
    """Of the contrasts, with the dispersion integrated out."""
    mode, sd = _dispersion_mode(posterior)
    nodes, node_weights = special.roots_hermitenorm(QUADRATURE_NODES)
    at_nodes = [posterior.given(mode + node * sd) for node in nodes]
    log_densities = np.array([point.log_density for point in at_nodes])
    means = np.array([point.mean for point in at_nodes])
    variances = np.array([point.variance for point in at_nodes])

    # The rule's weights hold a normal density, which is divided out.
    log_weights = log_densities + (np.log(node_weights) + nodes**2 / 2)[:, None]
    weights = special.softmax(log_weights, axis=0)[:, None]
    mean = np.sum(weights * means, axis=0)
    variance = np.sum(weights * (variances + (means - mean) ** 2), axis=0)
    return mean, np.sqrt(variance)


def test(prepared: Prepared, design: Design, options: Options) -> Outcome:
    mean, sd = _mean_and_sd(_Posterior(prepared.data, prepared.likelihood, design))
    margin = special.ndtri(1 - options.alpha / 2) * sd
    missing = np.full(mean.shape, np.nan)
    return Outcome(
        effect=mean,
        statistic=mean / sd,
        p=missing,
        q=missing,
        significant=np.abs(mean) > margin,
        tested=np.isfinite(sd),
        extras={"se": sd, "lower": mean - margin, "upper": mean + margin},
        note="Nested Laplace approximation. A call is a credible interval without 0, not adjusted.",
    )
