"""BIRDMAn's negative binomial model and priors, by nested Laplace approximation.

Given a dispersion, the coefficients' posterior is taken as normal, with its mean corrected for
skew. The dispersion is then integrated out by quadrature. Nothing is sampled.
"""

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

COEFFICIENT_SD, SUBJECT_SD, LOG_DISPERSION_SD = 5.0, 1.0, 0.5


def prepare(data: Abundances) -> tuple[Abundances, LogLikelihood]:
    return data, LogLikelihood(data.counts)


class _Posterior:
    def __init__(self, data: Abundances, likelihood: LogLikelihood, design: Design) -> None:
        x = design.unscaled_matrix
        self.precision = np.full(x.shape[1], COEFFICIENT_SD**-2)
        if design.subjects is not None:
            x = np.column_stack([x, membership(design.subjects).toarray().T])
            self.precision = np.append(
                self.precision, np.full(len(design.varies_within_subject), SUBJECT_SD**-2)
            )
        # The intercept's prior mean, one over the number of features, moves into the offset.
        self.model = CountModel(x, data.depths / len(data.counts))
        self.counts, self.likelihood = data.counts, likelihood
        self.contrasts = design.contrasts(x, scaled=False)
        self.modes = np.zeros((len(data.counts), x.shape[1]))

    def given(self, log_dispersions: Array) -> tuple[Array, Array, Array]:
        """The log marginal posterior of the dispersions; the contrasts' means and variances."""
        alpha = np.exp(log_dispersions)
        self.modes = self.model.fit(self.counts, alpha, self.modes, self.precision)[0]
        log_determinant, centre, variance = per_row(self._normal, self.counts, self.modes, alpha)
        priors = self.modes**2 @ self.precision + (log_dispersions / LOG_DISPERSION_SD) ** 2
        likelihood = self.likelihood(self.model.mean_rows(self.modes), alpha)
        return likelihood - (priors + log_determinant) / 2, centre.T, variance.T

    def _normal(self, counts: Array, modes: Array, alpha: Array) -> tuple[Array, Array, Array]:
        """The log determinant of the precision, and features by contrasts: means and variances."""
        means, cells = self.model.means(modes), self.model.cells
        odds = alpha[:, None] * means
        curvature = means * (1 + alpha[:, None] * counts) / np.square(1 + odds)
        information = cells.information(curvature, self.precision)
        spread = information.predictor_variances()
        # The correction is a series in the spread. Damping keeps it sane where a group is empty.
        skew = cells.cross(curvature * (1 - odds) / (1 + odds) * spread / (1 + spread / 40))
        centre = modes - information.solve(skew) / 2
        variance = np.column_stack([information.solve(row[None]) @ row for row in self.contrasts])
        return information.log_determinant, centre @ self.contrasts.T, variance


def _dispersion_mode(posterior: _Posterior) -> tuple[Array, Array]:
    """The mode and SD of each log dispersion, by Newton steps on differences."""
    at, step = np.zeros(len(posterior.counts)), 0.05
    for _ in range(12):
        low, middle, high = (posterior.given(at + k * step)[0] for k in (-1, 0, 1))
        curvature = np.maximum((2 * middle - low - high) / step**2, LOG_DISPERSION_SD**-2)
        move = (high - low) / (2 * step * curvature)
        at += np.clip(move, -1.5, 1.5)
        if np.max(np.abs(move) * np.sqrt(curvature)) < 1:
            break
    return at, curvature**-0.5


def test(prepared: tuple[Abundances, LogLikelihood], design: Design, options: Options) -> Outcome:
    posterior = _Posterior(*prepared, design)
    mode, sd = _dispersion_mode(posterior)
    nodes, node_weights = special.roots_hermitenorm(3)
    densities, means, variances = map(
        np.array, zip(*(posterior.given(mode + node * sd) for node in nodes), strict=True)
    )
    logs = densities + (np.log(node_weights) + nodes**2 / 2)[:, None]
    weights = special.softmax(logs, axis=0)[:, None]
    mean = np.sum(weights * means, axis=0)
    se = np.sqrt(np.sum(weights * (variances + (means - mean) ** 2), axis=0))
    margin = special.ndtri(1 - options.alpha / 2) * se
    no_p = np.full(mean.shape, np.nan)
    extras = {"se": se, "lower": mean - margin, "upper": mean + margin}
    note = "Nested Laplace approximation. A call is a credible interval without 0, not adjusted."
    return Outcome(
        mean, mean / se, no_p, no_p, np.abs(mean) > margin, np.isfinite(se), extras, note=note
    )
