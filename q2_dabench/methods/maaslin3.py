"""MaAsLin 3: a model of log abundance where present, a model of presence, and their joint test."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, cache_if_small, derive
from ..stats.linear import Estimates, contrast_variance
from ..stats.logistic import logistic_mixed, logistic_regression
from ..stats.logs import log_of_positives
from ..stats.pvalues import benjamini_hochberg, normal_p
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p


def prepare(data: Abundances) -> tuple[Array, Rows]:
    return data.present, cache_if_small(
        derive(lambda rows: log_of_positives(rows, np.log2), data.shares)
    )


def _against_median(estimates: Estimates) -> Estimates:
    """Compare each coefficient with the median one, allowing for the median's own error."""
    effects, errors = estimates.effect.copy(), estimates.se.copy()
    for effect, se, used in zip(effects, errors, estimates.p < 0.95, strict=True):
        if used.sum() < 2:
            effect[:] = np.nan
            continue
        median = np.median(effect[used])
        median_variance = np.pi / 2 * effect[used].var(ddof=1) / used.sum()
        # The original simulates each coefficient's covariance with the median. By Stein's lemma
        # it is the coefficient's variance times its chance of being the median.
        width = se**2 + median_variance
        chance = np.where(used, np.exp(-0.5 * (effect - median) ** 2 / width) / np.sqrt(width), 0)
        se[:] = np.sqrt(se**2 * (1 - 2 * chance / chance.sum()) + median_variance)
        effect -= median
    return Estimates(effects, errors, estimates.df)


def _prevalence(present: Array, design: Design, contrasts: Array) -> tuple[Array, Array]:
    """Log odds ratios and their z. A little of both outcomes in each sample prevents separation."""
    x, varies = design.matrix, ~present.all(axis=1)
    added = (x.shape[1] - 1) / (2 * len(x))
    weight, y = 1 + 2 * added, present[varies]
    effect, z = np.full((2, len(contrasts), len(present)), np.nan)
    if varies.any():
        if design.subjects is None:
            coefficients, covariance = logistic_regression(
                derive(lambda hits: (hits + added) / weight, y), x
            )
            covariance /= weight
        else:
            # In the original's mixed model, separated features diverge after all.
            separated = design.misses_a_level(y) | design.misses_a_level(~y)
            coefficients, covariance = logistic_mixed(y, x, design.subjects, added, separated)
        effect[:, varies] = contrasts @ coefficients.T
        variance = contrast_variance(covariance, contrasts)
        z[:, varies] = effect[:, varies] / np.sqrt(np.where(variance > 0, variance, np.nan))
    return effect, z


def test(prepared: tuple[Array, Rows], design: Design, options: Options) -> Outcome:
    present, logs = prepared
    x, pairs = design.matrix, slice(len(design.pairs))
    terms = np.vstack([design.contrasts(x), np.eye(x.shape[1])[design.tested_columns.stop :]])
    every_term, (odds, z) = (
        design.estimate(logs, present, terms),
        _prevalence(present, design, terms),
    )
    family = np.vstack([every_term.p, normal_p(z)])
    relative, odds, z = Estimates(*(part[pairs] for part in every_term)), odds[pairs], z[pairs]
    abundance = _against_median(relative)

    # A stronger change in abundance explains a change in detection, which is then not counted.
    # The original judges that with one family of both models and all terms.
    induced = benjamini_hochberg(family.ravel()).reshape(family.shape)[pairs] < options.alpha
    induced &= (relative.effect * odds > 0) & (np.abs(relative.effect) > np.abs(odds))
    abundance_p, prevalence_p = abundance.p, normal_p(z)
    counted_p = np.where(induced, np.nan, prevalence_p)
    smaller = np.fmin(abundance_p, counted_p)
    joint = np.where(np.isnan(abundance_p + counted_p), smaller, smaller * (2 - smaller))
    by_prevalence = counted_p == smaller
    return from_p(
        np.where(by_prevalence, odds, abundance.effect),
        np.where(by_prevalence, z, abundance.t),
        joint,
        options.alpha,
        abundance_p=abundance_p,
        prevalence_p=prevalence_p,
    )
