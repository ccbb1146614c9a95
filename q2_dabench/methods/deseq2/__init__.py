"""DESeq2: negative binomial models with shrunken dispersions, and Wald tests."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...runtime.arrays import Array
from ...runtime.blocks import per_row
from ...stats.compact_design import Information
from ...stats.negative_binomial import CountModel
from ...stats.normalisation import positive_count_factors
from ...stats.pvalues import benjamini_hochberg, normal_p
from ...stats.smoothing import lowess
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.options import Options
from ..outcome import Outcome, from_p
from . import dispersion, outliers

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

    def _weights(self, coefficients: Array) -> tuple[Array, Information]:
        """Working weights, and the information under the ridge."""
        means = np.maximum(self.model.means(coefficients), SMALLEST_MEAN)
        weights = means / (1 + self.dispersions[:, None] * means)
        return weights, self.model.cells.information(weights, RIDGE)

    def leverages(self) -> Array:
        """DESeq2 takes these from the scoring steps, even where it then finds better estimates."""
        weights, information = self._weights(self.scored)
        return information.predictor_variances() * weights

    def wald(self, contrasts: Array) -> Array:
        """Log2 effects and their standard errors, each by contrasts and features."""
        (weights, information), cells = self._weights(self.coefficients), self.model.cells
        sides = (cells.predict(information.solve(row[None])) for row in contrasts)
        variances = [np.sum(weights * np.square(side).take(cells.cell, 1), 1) for side in sides]
        return np.array([contrasts @ self.coefficients.T, np.sqrt(variances)]) / np.log(2)


def _first_pass(counts: Array, model: CountModel) -> tuple[Array, Array, Array]:
    """Mean normalised counts, their own dispersions, and the coefficients behind those."""
    normalised, cells = counts / model.sizes, model.cells
    coefficients = cells.regress(normalised)
    linear = cells.predict(coefficients).take(cells.cell, axis=1)
    rough = dispersion.moment_estimates(normalised, linear, model)
    if len(cells.rows) > cells.width:
        coefficients = _coefficients(counts, model, rough)[0]
    own = dispersion.search(counts, _first_means(coefficients, model), model, rough, rough, 0.0)
    return normalised.mean(axis=1), own, coefficients


def _first_means(coefficients: Array, model: CountModel) -> Array:
    """Where each cell has a coefficient of its own, DESeq2 takes its plain mean."""
    cells = model.cells
    if len(cells.rows) > cells.width:
        return np.maximum(model.means(coefficients), SMALLEST_MEAN)
    linear = cells.predict(coefficients).take(cells.cell, axis=1)
    return np.maximum(linear * model.sizes, SMALLEST_MEAN)


def _fit(counts: Array, first: tuple, model: CountModel, prior: dispersion.Prior) -> _Fit:
    mean, own, coefficients = first
    trend, means = prior.trend(mean), _first_means(coefficients, model)
    start = np.where(own > trend / 10, own, trend)
    shrunken = dispersion.search(counts, means, model, start, trend, 1 / prior.variance)
    final = np.where(np.log(own / trend) > 2 * prior.spread, own, shrunken)
    return _Fit(model, *_coefficients(counts, model, final), final)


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


def _second_pass(
    counts: Array, first: tuple, model: CountModel, prior: dispersion.Prior, design: Design
) -> tuple[Array, Array, Array]:
    """Per feature: the Wald estimates, whether an outlier remains, and the mean once replaced."""
    contrasts, (n, p) = design.contrasts(model.x), model.x.shape
    fit = _fit(counts, first, model, prior)
    wald, flagged = fit.wald(contrasts), np.zeros(len(counts), bool)

    replicates = outliers.replicates(model)
    if replicates.max() >= outliers.MIN_TO_FLAG:
        distances = outliers.cooks_distances(
            counts, model.means(fit.coefficients), fit.leverages(), model
        )
        outlying = distances > special.fdtri(p, n - p, 0.99)
        replaceable = replicates >= outliers.MIN_TO_REPLACE
        flagged = np.any(outlying & (replicates >= outliers.MIN_TO_FLAG) & ~replaceable, axis=1)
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
            again = counts[refitted]
            wald[..., refitted] = _fit(again, _first_pass(again, model), model, prior).wald(
                contrasts
            )
    return wald.T, flagged, np.mean(counts / model.sizes, axis=1)


def test(prepared: tuple[Array, Array], design: Design, options: Options) -> Outcome:
    counts, model = prepared[0], CountModel(design.blocked_matrix, prepared[1])
    first = per_row(lambda rows: _first_pass(rows, model), counts)
    prior = dispersion.fit_prior(first[0], first[1], len(model.x) - model.x.shape[1])
    wald, flagged, means = per_row(
        lambda rows, *own: _second_pass(rows, own, model, prior, design), counts, *first
    )
    effect, se = np.where(means > 0, wald.T, 0)
    z = np.where(means > 0, effect / se, 0)
    p_values = np.where(flagged & (means > 0), np.nan, normal_p(z))
    q = np.array([_independent_filtering(row, means) for row in p_values])
    return from_p(effect, z, p_values, options.alpha, q, se=se)
