"""DESeq2: negative binomial models with shrunken dispersions, and Wald tests.

Paper: Love, Huber and Anders (2014), doi:10.1186/s13059-014-0550-8.
Original: `DESeq(sfType = "poscounts")` and `results`, of DESeq2 1.38.3.

Model, for feature i in sample j with size factor s_j:

    y_ij ~ NB(mu_ij, alpha_i),  log mu_ij = log s_j + x_j beta_i
    log alpha_i ~ Normal(log(a + b / mean_i), sigma^2)

Departures:
- Dispersions come from a different search for the same maximum (see `dispersion`).
- Where the scoring steps diverge, Newton steps take over, not L-BFGS-B.
- With three residual degrees of freedom or fewer, sigma^2 is integrated, not simulated.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import per_row
from ...stats.negative_binomial import CountModel
from ...stats.normalisation import positive_count_factors
from ...stats.pvalues import benjamini_hochberg, normal_p
from ...stats.smoothing import lowess
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.options import Options
from ..outcome import Outcome, from_p
from . import dispersion, outliers
from .glm import MIN_MEAN, Fit, fit_glm
from .prior import Prior, fit_prior

# The independent filtering of `results`.
FILTER_ALPHA = 0.1  # It is tuned for this level, whatever the level of the calls.
FILTER_THRESHOLDS = 50
MAX_FILTERED_SHARE = 0.95
FILTER_SPAN = 0.2
FEW_REJECTIONS = 10  # With no more than this at any threshold, the lowest is taken.


class Prepared(NamedTuple):
    counts: Array
    size_factors: Array


class GeneWise(NamedTuple):
    """What each feature says by itself, before the prior."""

    base_means: Array  # Of the normalised counts.
    dispersions: Array
    coefficients: Array  # As `_fixed_means` reads them.


class Wald(NamedTuple):
    """The effects and their errors are in log2, features by contrasts."""

    effect: Array
    se: Array
    has_outlier: Array
    base_means: Array  # After outliers were replaced.


def prepare(data: Abundances) -> Prepared:
    return Prepared(data.counts, positive_count_factors(data.counts))


def _fixed_means(coefficients: Array, model: CountModel) -> Array:
    """The means that stay fixed while the dispersions are estimated.

    For plain groups, the coefficients are those of the normalised counts, not of their logs.
    """
    design = model.design
    if design.is_saturated:
        means = design.rows_to_samples(design.predict(coefficients)) * model.sizes
    else:
        means = model.means(coefficients)
    return np.maximum(means, MIN_MEAN)


def _gene_wise(counts: Array, model: CountModel) -> GeneWise:
    design = model.design
    normalised = counts / model.sizes
    coefficients = design.regress(normalised)
    linear_means = design.rows_to_samples(design.predict(coefficients))
    rough = dispersion.moment_estimates(normalised, linear_means, model)
    if not design.is_saturated:
        coefficients = fit_glm(counts, model, rough).coefficients
    means = _fixed_means(coefficients, model)
    dispersions = dispersion.cox_reid_estimates(counts, means, model, rough)
    return GeneWise(normalised.mean(axis=1), dispersions, coefficients)


def _fit_with_prior(counts: Array, gene_wise: GeneWise, model: CountModel, prior: Prior) -> Fit:
    trend = prior.trend(gene_wise.base_means)
    means = _fixed_means(gene_wise.coefficients, model)
    start = np.maximum(gene_wise.dispersions, trend)
    shrunken = dispersion.posterior_modes(counts, means, model, start, trend, prior.variance)
    unshrunken = prior.is_far_above(gene_wise.dispersions, trend)
    return fit_glm(counts, model, np.where(unshrunken, gene_wise.dispersions, shrunken))


def _wald(
    counts: Array, gene_wise: GeneWise, model: CountModel, prior: Prior, design: Design
) -> Wald:
    """Fit, replace the outliers that can be replaced, and fit their features again."""
    contrasts = design.contrasts(model.x)
    fit = _fit_with_prior(counts, gene_wise, model, prior)
    effect, se = fit.log2_estimates(contrasts)

    two_groups = design.is_plain and len(design.tested.levels) == 2
    has_outlier, to_replace = outliers.find(counts, fit, two_groups)
    counts = outliers.replace(counts, to_replace, model.sizes)
    again = to_replace.any(axis=1) & counts.any(axis=1)
    if again.any():
        refit = _fit_with_prior(counts[again], _gene_wise(counts[again], model), model, prior)
        effect[again], se[again] = refit.log2_estimates(contrasts)
    return Wald(effect, se, has_outlier, np.mean(counts / model.sizes, axis=1))


def _independent_filtering(p: Array, means: Array) -> Array:
    """Adjust p above the lowest threshold on the mean that gives about the most rejections."""
    empty_share = np.mean(means == 0)
    last_share = MAX_FILTERED_SHARE if empty_share < MAX_FILTERED_SHARE else 1
    shares = np.linspace(empty_share, last_share, FILTER_THRESHOLDS)
    passes = means >= np.quantile(means, shares)[:, None]
    q = benjamini_hochberg(np.where(passes, p, np.nan))
    rejections = np.sum(q < FILTER_ALPHA, axis=1)
    if rejections.max() <= FEW_REJECTIONS:
        return q[0]
    curve = np.interp(shares, *lowess(shares, rejections.astype(float), FILTER_SPAN))
    noise = np.sqrt(np.mean(np.square(rejections - curve)[rejections > 0]))
    return q[np.argmax(rejections > curve.max() - noise)]


def test(prepared: Prepared, design: Design, options: Options) -> Outcome:
    counts = prepared.counts
    model = CountModel(design.blocked_matrix, prepared.size_factors)
    gene_wise = GeneWise(*per_row(lambda rows: _gene_wise(rows, model), counts))
    prior = fit_prior(gene_wise.base_means, gene_wise.dispersions, model.residual_df)

    def wald_of_rows(rows: Array, *estimates: Array) -> Wald:
        return _wald(rows, GeneWise(*estimates), model, prior, design)

    wald = Wald(*per_row(wald_of_rows, counts, *gene_wise))
    # A feature whose only reads were replaced has an effect of 0 and a p of 1.
    has_reads = wald.base_means > 0
    effect = np.where(has_reads, wald.effect.T, 0)
    se = np.where(has_reads, wald.se.T, 0)
    z = np.where(has_reads, effect / se, 0)
    p = np.where(wald.has_outlier & has_reads, np.nan, normal_p(z))
    q = np.array([_independent_filtering(row, wald.base_means) for row in p])
    return from_p(effect, z, p, options.alpha, q, se=se)
