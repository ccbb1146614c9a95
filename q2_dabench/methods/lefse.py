"""LEfSe: an unadjusted Kruskal-Wallis screen, then a bootstrapped linear discriminant."""

import numpy as np
from scipy import linalg

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, per_row
from ..runtime.randomness import stream
from ..stats.pvalues import normal_p
from ..stats.rank_tests import rank_sum
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome

RESAMPLES, RESAMPLED_SHARE, LEAST_SCORE = 30, 0.67, 2


def prepare(data: Abundances) -> tuple[Rows, Rows]:
    return data.rarefied.shares, data.rarefied.ranks


def _distinct(values: Array) -> Array:
    """Per column, the number of distinct values."""
    return 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)


def _jitter(values: Array, second: Array, random: np.random.Generator) -> Array:
    """Add noise, in place, where a class has few distinct values. Returns who may still tie."""
    untouched = np.zeros(values.shape[1], bool)
    for members in (~second, second):
        own = values[members]
        few = _distinct(own) <= max(len(own) / 2, 4)
        noise = random.standard_normal(own.shape) * np.maximum(0.05 * own, 0.01)
        values[members] = np.abs(own + few * noise)
        untouched |= ~few
    return untouched


def _resample(may_tie: Array, repeats: Array, second: Array, random: np.random.Generator) -> Array:
    """How often each sample is drawn. Each class must keep enough distinct values.

    `repeats` counts, by class and column, the values that equal an earlier one.
    """
    n = len(second)
    least = max(int(min(second.sum(), n - second.sum()) * RESAMPLED_SHARE**2 / 2), 1)
    for _ in range(1000):
        times = np.bincount(random.integers(n, size=max(int(n * RESAMPLED_SHARE), 4)), minlength=n)
        classes = [(times > 0) & members for members in (~second, second)]
        if all(
            c.sum() > least and np.all(_distinct(may_tie[c][:, c.sum() - own <= least]) > least)
            for c, own in zip(classes, repeats, strict=True)
        ):
            break
    return times


def _discriminant(residuals: Array, difference: Array) -> Array:
    """The unit discriminant, within the span of the residuals: features often outnumber samples."""
    scale = np.sqrt(np.einsum("sf,sf->f", residuals, residuals)) + 1e-300
    x, target = residuals / scale, difference / scale
    wide = x.shape[1] > len(x) - 2
    gram = x @ x.T if wide else x.T @ x
    gram[np.diag_indices(len(gram))] += 1e-14 * np.trace(gram)
    factor = linalg.cho_factor(gram, check_finite=False)

    def solve(vector: Array) -> Array:
        return linalg.cho_solve(factor, vector, check_finite=False)

    direction = (x.T @ solve(solve(x @ target)) if wide else solve(target)) / scale
    return direction / np.linalg.norm(direction)


def _lda_scores(values: Array, second: Array, random: np.random.Generator) -> Array:
    """`values` is samples by features, and is overwritten."""
    may_tie = values[:, _jitter(values, second, random)]
    repeats = np.array([c.sum() - _distinct(may_tie[c]) for c in (~second, second)])
    total = np.zeros(values.shape[1])
    for _ in range(RESAMPLES):
        times = _resample(may_tie, repeats, second, random)
        drawn = np.flatnonzero(times)
        means = np.array([(times * c) @ values / (times @ c) for c in (~second, second)])
        residuals = (values[drawn] - means[second[drawn].astype(int)]) * np.sqrt(times[drawn, None])
        difference = means[1] - means[0]
        direction = _discriminant(residuals, difference)
        total += np.abs(difference) + np.nan_to_num(np.abs(direction * (direction @ difference)))
    return np.log10(1 + total / (2 * RESAMPLES))


def test(prepared: tuple[Rows, Rows], design: Design, options: Options) -> Outcome:
    (shares, ranks), second = prepared, design.in_second_group
    excess, sd, _ = per_row(lambda rows: rank_sum(rows, second), ranks)
    p = normal_p(excess / sd)
    passed, score = p < options.alpha, np.full(len(p), np.nan)
    if passed.any():
        values = np.ascontiguousarray(shares[passed].T * 1e6)
        score[passed] = _lda_scores(values, second, stream(options.random_seed, "lefse"))
    difference = second / second.sum() - ~second / (~second).sum()
    direction = np.sign(per_row(lambda rows: rows @ difference, shares))
    score, p, no_q = score[None], p[None], np.full((1, len(p)), np.nan)
    # The paper's scripts call every feature that passes the screen. Its text and LEfSe do not.
    return Outcome(direction * score, score, p, no_q, score > LEAST_SCORE, ~np.isnan(p))
