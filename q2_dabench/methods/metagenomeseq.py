"""metagenomeSeq's zero-inflated log-normal model, with its limma fallback for sparse features.

Paper: Paulson, Stine, Bravo and Pop (2013), doi:10.1038/nmeth.2658.
Original: `cumNormStat`, `cumNorm` and `fitFeatureModel`, of metagenomeSeq 1.40.0.

Model, for a feature in sample j with group g_j (0 or 1) and cumulative-sum factor s_j:

    logit P(y_j > 0) = c0 + c1 g_j + c2 log s_j
    log(y_j / s_j) ~ Normal(b0 + b1 g_j, sigma^2), where y_j > 0
    effect = b1 + log(mean P(y > 0) if all g were 1 / mean P(y > 0) if all g were 0)

A feature without that estimate gets a moderated linear model of log(y_j / s_j + 1) instead.

Departures: the smallest p-values are not rounded to 0.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, cache_if_small, chosen_rows, derive, per_row
from ..stats.linear import invert, least_squares, weighted_gram
from ..stats.logistic import logistic_regression
from ..stats.logs import log_of_positives, log_with_zeros
from ..stats.moderation import moderate
from ..stats.normalisation import cumulative_sum_factors
from ..stats.pvalues import normal_p
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p

MIN_POSITIVES = 2  # In each group. A feature with fewer goes to the fallback.
NEARLY_ALWAYS_PRESENT = 3  # With this many zeros or fewer, a feature has no presence model.
SINGULAR_TOLERANCE = 1e-7  # The default of R's `qr.solve`.
GROUP = 1  # Its column, between those of the intercept and the log factor.


class Scaled(NamedTuple):
    present: Array
    positive_logs: Rows  # 0 where the count is 0.
    shifted_logs: Rows
    log_factors: Array


def prepare(data: Abundances) -> Scaled:
    factors = cumulative_sum_factors(data.counts)
    factors = factors / np.median(factors)
    scaled = derive(lambda rows: rows / factors, data.counts)
    shifted = derive(lambda rows: log_with_zeros(rows, 1), scaled)
    positive_logs = cache_if_small(derive(log_of_positives, scaled))
    return Scaled(data.present, positive_logs, shifted, np.log(factors))


def _positive_part(logs: Rows, present: Array, x: Array) -> tuple[Array, Array]:
    """The ridge-shrunk difference of mean log positives, and the moderated variance."""
    fit = least_squares(logs, x, present)
    differences = fit.coefficients[:, GROUP]
    variance = np.full(len(logs), np.nan)
    varying = fit.rss > 0
    variance[varying], _ = moderate(fit.variance[varying], fit.df[varying])
    across_features = np.var(differences[varying], ddof=1) if varying.sum() > 1 else np.nan
    penalty = variance / (present.sum(axis=1) * across_features)
    # glmnet standardises the response, which rescales the penalty.
    response_sd = per_row(lambda rows, seen: rows.std(axis=1, where=seen), logs, present)
    return differences / (1 + penalty / response_sd), variance


def _is_singular(matrices: Array) -> Array:
    """Whether next to nothing is left of some column, once the earlier ones are taken out."""
    finite = np.nan_to_num(matrices)
    remaining = np.abs(np.diagonal(np.linalg.qr(finite, mode="r"), axis1=1, axis2=2))
    return np.any(remaining <= SINGULAR_TOLERANCE * np.linalg.norm(finite, axis=1), axis=1)


def _log_mean_presence(coefficients: Array, x: Array, group: int) -> tuple[Array, Array]:
    """With every sample put in one group: the log mean chance of presence, and its gradient."""
    in_group = x.copy()
    in_group[:, GROUP] = group
    # Under complete separation the odds overflow, which sends the feature to the fallback.
    odds = np.exp(coefficients @ in_group.T)
    chance = odds / (1 + odds)
    gradient = chance * (1 - chance) @ in_group / chance.sum(axis=1, keepdims=True)
    return np.log(chance.mean(axis=1)), gradient


def _presence_part(present: Array, x: Array, residual_variance: Array) -> tuple[Array, Array]:
    """The log ratio of mean presence, and the delta-method variance of the whole effect."""
    coefficients, _ = logistic_regression(present, x)
    first, first_gradient = _log_mean_presence(coefficients, x, group=0)
    second, second_gradient = _log_mean_presence(coefficients, x, group=1)
    gradient = second_gradient - first_gradient

    chance = special.expit(coefficients @ x.T)
    information = weighted_gram(chance * (1 - chance), x)
    covariance, _, _ = invert(information)
    from_presence = np.einsum("fi,fij,fj->f", gradient, covariance, gradient)
    unscaled, _, _ = invert(weighted_gram(chance, x[:, : GROUP + 1]))
    from_positives = residual_variance * unscaled[:, GROUP, GROUP]
    variance = np.where(_is_singular(information), np.nan, from_presence + from_positives)
    return second - first, variance


def _fallback(shifted_logs: Rows, x: Array) -> tuple[Array, Array]:
    """The effect and its variance, moderated among these features only."""
    fit = least_squares(shifted_logs, x)
    residual_variance, _ = moderate(fit.variance, fit.df)
    return fit.coefficients[:, GROUP], residual_variance * fit.unscaled[:, GROUP, GROUP]


def test(scaled: Scaled, design: Design, options: Options) -> Outcome:
    present = scaled.present
    x = np.column_stack([design.matrix, scaled.log_factors])
    effect = np.full(len(present), np.nan)
    variance = np.full(len(present), np.nan)

    positives = present.sum(axis=1)
    in_second = present.compress(design.in_second_group, axis=1).sum(axis=1)
    modelled = np.minimum(positives - in_second, in_second) >= MIN_POSITIVES
    if modelled.any():
        effect[modelled], variance[modelled] = _positive_part(
            chosen_rows(scaled.positive_logs, modelled), present[modelled], design.matrix
        )

    # The other features keep the residual variance itself, undivided, as the original has it.
    with_zeros = np.isfinite(effect) & (len(x) - positives > NEARLY_ALWAYS_PRESENT)
    log_presence_ratio, variance[with_zeros] = per_row(
        lambda rows, residual_variance: _presence_part(rows, x, residual_variance),
        present[with_zeros],
        variance[with_zeros],
    )
    effect[with_zeros] += log_presence_ratio

    rest = ~np.isfinite(effect)
    effect[rest], variance[rest] = _fallback(chosen_rows(scaled.shifted_logs, rest), x)
    se = np.sqrt(variance)
    z = effect / se
    return from_p(effect, z, normal_p(z), options.alpha, se=se)
