"""edgeR on counts plus one with RLE library sizes: the exact test, or likelihood ratios."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from ...runtime.arrays import Array
from ...runtime.blocks import Derived, Rows, cache_if_small, derive, per_row
from ...stats.negative_binomial import CountModel, LogLikelihood
from ...stats.normalisation import rle_library_sizes
from ...stats.pvalues import normal_p
from ...stats.tagwise import GRID, moving_average, tagwise
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.options import Options
from ..outcome import Outcome, from_p
from .exact import ConditionalLikelihood, exact_test, pseudo_counts

PRIOR_COUNT = 0.125


def prepare(data: Abundances) -> tuple[Rows, Array]:
    return cache_if_small(derive(lambda rows: rows + 1, data.counts)), rle_library_sizes(
        data.counts, 1
    )


def _of_samples(counts: Rows, chosen: Array) -> Rows:
    if chosen.all():
        return counts
    shape = len(counts), int(chosen.sum())
    return cache_if_small(Derived(lambda rows: counts[rows].compress(chosen, axis=1), shape))


def _rates(counts: Rows, sizes: Array, dispersions: Array | float) -> Array:
    """Each feature's rate, where all samples share one."""
    model = CountModel(np.ones((len(sizes), 1)), sizes)

    def fit(rows: Array, alphas: Array) -> Array:
        return model.fit(rows, alphas, np.log(rows @ (1 / sizes) / len(sizes))[:, None])[0][:, 0]

    return np.exp(per_row(fit, counts, np.full(len(counts), dispersions)))


def _with_prior_count(counts: Rows, sizes: Array, prior: float) -> tuple[Rows, Array]:
    added = prior * sizes / sizes.mean()
    return derive(lambda rows: rows + added, counts), sizes + 2 * added


def _maximise(function: Callable[[float], float], low: float, high: float, within: float) -> float:
    settings = {"bounds": (low, high), "method": "bounded", "options": {"xatol": within}}
    return optimize.minimize_scalar(lambda x: -function(x), **settings).x


def _classic_dispersions(counts: Rows, sizes: Array, labels: Array) -> Array:
    common_size = np.exp(np.log(sizes).mean())
    groups = [(_of_samples(counts, labels == g), sizes[labels == g]) for g in np.unique(labels)]

    def likelihood_at(dispersion: float) -> ConditionalLikelihood:
        adjusted = (
            pseudo_counts(y, _rates(y, own, dispersion), own, common_size, dispersion)
            for y, own in groups
        )
        return ConditionalLikelihood(list(adjusted))

    def best(likelihood: ConditionalLikelihood) -> float:
        delta = _maximise(lambda d: likelihood.pooled(d / (1 - d)), 1e-4, 100 / 101, 1e-6)
        return delta / (1 - delta)

    common = best(likelihood_at(best(likelihood_at(0.01))))
    own = likelihood_at(common).per_feature(common * 2**GRID)
    abundance = _rates(*_with_prior_count(counts, sizes, 2), common)
    shared = moving_average(own, abundance, max(int(0.3 * len(counts)), 1))
    return tagwise(common, own, shared, len(sizes) - len(groups))


def _classic(counts: Rows, sizes: Array, design: Design) -> tuple[Array, None, Array]:
    dispersions = _classic_dispersions(counts, sizes, design.tested.values)
    effects, p_values = [], []
    for pair in design.pairs:
        samples, two_groups = design.of_pair(pair)
        y, own, sides = _of_samples(counts, samples), sizes[samples], two_groups.in_second_group
        padded, padded_sizes = _with_prior_count(y, own, PRIOR_COUNT)
        first, second = (
            _rates(_of_samples(padded, side), padded_sizes[side], dispersions)
            for side in (~sides, sides)
        )
        effects.append(np.log2(second / first))
        common_size = np.exp(np.log(own).mean())
        pseudo = pseudo_counts(y, _rates(y, own, dispersions), own, common_size, dispersions)
        p_values.append(exact_test(pseudo, sides, dispersions))
    return np.array(effects), None, np.array(p_values)


def _glm(counts: Rows, sizes: Array, design: Design) -> tuple[Array, Array, Array]:
    x = design.blocked_matrix
    model, likelihood = CountModel(x, sizes), LogLikelihood(counts)
    coefficients = model.start(counts)

    def adjusted_profile(dispersion: float) -> Array:
        coefficients[:] = model.fit(counts, dispersion, coefficients)[0]
        means, dispersions = (
            cache_if_small(model.mean_rows(coefficients)),
            np.full(len(counts), dispersion),
        )
        return (
            likelihood(means, dispersions) - per_row(model.log_information, means, dispersions) / 2
        )

    common = _maximise(lambda root: adjusted_profile(root**4).sum(), 0, 4**0.25, 1e-4) ** 4
    own = np.column_stack([adjusted_profile(common * 2**point) for point in GRID])
    dispersions = tagwise(common, own, own.mean(axis=0), len(x) - x.shape[1])

    coefficients = model.fit(counts, dispersions, coefficients)[0]
    full, contrasts, roots = (
        likelihood(model.mean_rows(coefficients), dispersions),
        design.contrasts(x),
        [],
    )
    for contrast in contrasts:
        null = CountModel(_constrained(x, contrast), sizes)
        means = null.mean_rows(null.fit(counts, dispersions, null.start(counts))[0])
        ratio = np.maximum(2 * (full - likelihood(means, dispersions)), 0)
        roots.append(np.sign(coefficients @ contrast) * np.sqrt(ratio))
    padded, padded_sizes = _with_prior_count(counts, sizes, PRIOR_COUNT)
    shrunken = CountModel(x, padded_sizes).fit(padded, dispersions, coefficients)[0]
    return contrasts @ shrunken.T / np.log(2), np.array(roots), normal_p(np.array(roots))


def _constrained(x: Array, contrast: Array) -> Array:
    """The design in which a contrast is zero."""
    last = np.flatnonzero(contrast)[-1]
    return np.delete(x - np.outer(x[:, last], contrast / contrast[last]), last, axis=1)


def test(prepared: tuple[Rows, Array], design: Design, options: Options) -> Outcome:
    effect, statistic, p = (_classic if design.is_plain else _glm)(*prepared, design)
    return from_p(effect, statistic, p, options.alpha)
