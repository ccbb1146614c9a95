"""DESeq2: negative binomial models with shrunken dispersions, and Wald tests."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..stats.linear import invert, least_squares, weighted_gram
from ..stats.negative_binomial import CountModel
from ..stats.normalisation import positive_count_factors
from ..stats.pvalues import benjamini_hochberg, normal_p
from ..stats.smoothing import lowess
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from . import deseq2_dispersion as dispersion
from . import deseq2_outliers as outliers
from .outcome import Outcome, from_p

SMALLEST_MEAN = 0.5
RIDGE = 1e-6 / np.log(2) ** 2
FILTER_ALPHA = 0.1  # `results()` tunes its filter for this level, whatever the level of the calls.


def prepare(data: Abundances) -> tuple[Array, Array]:
    return data.counts, positive_count_factors(data.counts)


def _coefficients(counts: Array, model: CountModel, dispersions: Array) -> tuple[Array, Array]:
    """The estimates, and where the scoring steps ended. The two differ where those diverged."""
    start = model.start(counts)
    scored, converged = model.fit(counts, dispersions, start, RIDGE, SMALLEST_MEAN)
    coefficients, lost = scored.copy(), ~converged
    coefficients[lost] = model.fit(counts[lost], dispersions[lost], start[lost], RIDGE)[0]
    return coefficients, scored


@dataclass(frozen=True)
class _Fit:
    model: CountModel
    coefficients: Array
    scored: Array
    dispersions: Array
    prior: dispersion.Prior

    def _weights(self, coefficients: Array) -> tuple[Array, Array, Array]:
        """Working weights, the information, and its inverse under the ridge."""
        means = np.maximum(self.model.means(coefficients), SMALLEST_MEAN)
        weights = means / (1 + self.dispersions[:, None] * means)
        information = weighted_gram(weights, self.model.x)
        return weights, information, invert(information + RIDGE * np.eye(information.shape[1]))[0]

    def leverages(self) -> Array:
        """DESeq2 takes these from the scoring steps, even where it then finds better estimates."""
        (rows, cell), (weights, _, inverse) = self.model.cells, self._weights(self.scored)
        return np.einsum("fcj,cj->fc", rows @ inverse, rows).take(cell, axis=1) * weights

    def wald(self, contrasts: Array) -> Array:
        """Log2 effects and their standard errors."""
        _, information, inverse = self._weights(self.coefficients)
        sides = contrasts @ inverse
        variances = np.einsum("fcj,fcj->cf", sides @ information, sides)
        return np.array([contrasts @ self.coefficients.T, np.sqrt(variances)]) / np.log(2)


def _fit(counts: Array, model: CountModel, prior: dispersion.Prior | None = None) -> _Fit:
    (n, p), normalised = model.x.shape, counts / model.sizes
    linear = least_squares(normalised, model.x).coefficients @ model.x.T
    rough = dispersion.moment_estimates(normalised, linear, model)
    if len(model.cells[0]) == p:
        means = linear * model.sizes
    else:
        means = model.means(_coefficients(counts, model, rough)[0])
    means = np.maximum(means, SMALLEST_MEAN)
    own = dispersion.search(counts, means, model, rough, rough, 0.0)

    prior = prior or dispersion.fit_prior(normalised.mean(axis=1), own, n - p)
    trend = prior.trend(normalised.mean(axis=1))
    start = np.where(own > trend / 10, own, trend)
    shrunken = dispersion.search(counts, means, model, start, trend, 1 / prior.variance)
    final = np.where(np.log(own / trend) > 2 * prior.spread, own, shrunken)

    return _Fit(model, *_coefficients(counts, model, final), final, prior)


def _independent_filtering(p: Array, means: Array) -> Array:
    """Adjust p above the lowest threshold on the mean that gives about the most rejections."""
    empty = np.mean(means == 0)
    quantiles = np.linspace(empty, 0.95 if empty < 0.95 else 1, 50)
    q = benjamini_hochberg(np.where(means >= np.quantile(means, quantiles)[:, None], p, np.nan))
    rejections = np.sum(q < FILTER_ALPHA, axis=1)
    if rejections.max() <= 10:
        return q[0]
    curve = np.interp(quantiles, *lowess(quantiles, rejections.astype(float), span=0.2))
    noise = np.sqrt(np.mean(np.square(rejections - curve)[rejections > 0]))
    return q[np.argmax(rejections > curve.max() - noise)]


def test(prepared: tuple[Array, Array], design: Design, options: Options) -> Outcome:
    counts, model = prepared[0], CountModel(design.blocked_matrix, prepared[1])
    contrasts, (n, p) = design.contrasts(model.x), model.x.shape
    fit = _fit(counts, model)
    wald, flagged = fit.wald(contrasts), np.zeros(len(counts), bool)

    replicates = outliers.replicates(model)
    if replicates.max() >= outliers.FEWEST_TO_FLAG:
        distances = outliers.cooks_distances(
            counts, model.means(fit.coefficients), fit.leverages(), model
        )
        outlying = distances > special.fdtri(p, n - p, 0.99)
        replaceable = replicates >= outliers.FEWEST_TO_REPLACE
        flagged = np.any(outlying & (replicates >= outliers.FEWEST_TO_FLAG) & ~replaceable, axis=1)
        if design.is_plain and p == 2:
            worst = np.take_along_axis(counts, distances.argmax(axis=1)[:, None], 1)
            flagged &= np.sum(counts > worst, axis=1) < 3
        changed = np.any(outlying & replaceable, axis=1)
        typical = outliers.trimmed_mean(counts[changed] / model.sizes, 0.2)[:, None] * model.sizes
        counts = counts.copy()
        counts[changed] = np.where(
            (outlying & replaceable)[changed], np.floor(typical), counts[changed]
        )
        refitted = changed & counts.any(axis=1)
        if refitted.any():
            wald[..., refitted] = _fit(counts[refitted], model, fit.prior).wald(contrasts)

    means = np.mean(counts / model.sizes, axis=1)
    effect, se = np.where(means > 0, wald, 0)
    z = np.where(means > 0, effect / se, 0)
    p_values = np.where(flagged & (means > 0), np.nan, normal_p(z))
    q = np.array([_independent_filtering(row, means) for row in p_values])
    return from_p(effect, z, p_values, options.alpha, q, se=se)
