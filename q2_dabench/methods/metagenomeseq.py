"""metagenomeSeq's zero-inflated log-normal model, with its limma fallback for sparse features."""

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

NEARLY_ALWAYS_PRESENT = 3  # With this many zeros or fewer, a feature has no presence model.


class Scaled(NamedTuple):
    present: Array
    positive_logs: Rows  # 0 where the count is.
    shifted_logs: Rows
    log_factors: Array


def prepare(data: Abundances) -> Scaled:
    factors = cumulative_sum_factors(data.counts)
    factors = factors / np.median(factors)
    scaled = derive(lambda rows: rows / factors, data.counts)
    shifted = derive(lambda rows: log_with_zeros(rows, 1), scaled)
    return Scaled(
        data.present, cache_if_small(derive(log_of_positives, scaled)), shifted, np.log(factors)
    )


def _positive_part(logs: Rows, present: Array, x: Array) -> tuple[Array, Array]:
    """The ridge-shrunk difference of mean log positives, and the moderated variance."""
    fit = least_squares(logs, x, present)
    differences, positives = fit.coefficients[:, 1], present.sum(axis=1)
    variance = np.full(len(logs), np.nan)
    varying = fit.rss > 0
    variance[varying], _ = moderate(fit.variance[varying], fit.df[varying])
    between = np.var(differences[varying], ddof=1) if varying.sum() > 1 else np.nan
    penalty = variance / (positives * between)
    # glmnet standardises the response, which rescales the penalty.
    spread = per_row(lambda rows, seen: rows.std(axis=1, where=seen), logs, present)
    return differences / (1 + penalty / spread), variance


def _is_singular(matrices: Array) -> Array:
    """By the rule of R's `qr.solve`."""
    finite = np.nan_to_num(matrices)
    left = np.abs(np.diagonal(np.linalg.qr(finite, mode="r"), axis1=1, axis2=2))
    return np.any(left <= 1e-7 * np.linalg.norm(finite, axis=1), axis=1)


def _presence_part(present: Array, x: Array, variance: Array) -> tuple[Array, Array]:
    """The log ratio of mean presence, and the delta-method variance of the whole effect."""
    coefficients, _ = logistic_regression(present, x)
    log_means, gradients = [], []
    for group in (0, 1):
        everyone = np.column_stack([x[:, 0], np.full(len(x), group), x[:, 2]])
        # Under complete separation the odds overflow, which sends the feature to the fallback.
        odds = np.exp(coefficients @ everyone.T)
        chance = odds / (1 + odds)
        log_means.append(np.log(chance.mean(axis=1)))
        gradients.append(chance * (1 - chance) @ everyone / chance.sum(axis=1, keepdims=True))
    chance, gradient = special.expit(coefficients @ x.T), gradients[1] - gradients[0]
    information = weighted_gram(chance * (1 - chance), x)
    from_presence = np.einsum("fi,fij,fj->f", gradient, invert(information)[0], gradient)
    from_positives = variance * invert(weighted_gram(chance, x[:, :2]))[0][:, 1, 1]
    total = np.where(_is_singular(information), np.nan, from_presence + from_positives)
    return log_means[1] - log_means[0], total


def test(scaled: Scaled, design: Design, options: Options) -> Outcome:
    present, x = scaled.present, np.column_stack([design.matrix, scaled.log_factors])
    effect, variance = np.full((2, len(present)), np.nan)
    sides = design.in_second_group, ~design.in_second_group
    modelled = np.minimum(*(present.compress(side, axis=1).sum(axis=1) for side in sides)) > 1
    if modelled.any():
        effect[modelled], variance[modelled] = _positive_part(
            chosen_rows(scaled.positive_logs, modelled), present[modelled], design.matrix
        )
    # The other features keep the residual variance itself, undivided, as the original has it.
    with_zeros = np.isfinite(effect) & (len(x) - present.sum(axis=1) > NEARLY_ALWAYS_PRESENT)
    shift, variance[with_zeros] = per_row(
        lambda seen, own: _presence_part(seen, x, own), present[with_zeros], variance[with_zeros]
    )
    effect[with_zeros] += shift

    fallback = ~np.isfinite(effect)
    fit = least_squares(chosen_rows(scaled.shifted_logs, fallback), x)
    effect[fallback] = fit.coefficients[:, 1]
    variance[fallback] = moderate(fit.variance, fit.df)[0] * fit.unscaled[:, 1, 1]
    se = np.sqrt(variance)
    return from_p(effect, effect / se, normal_p(effect / se), options.alpha, se=se)
