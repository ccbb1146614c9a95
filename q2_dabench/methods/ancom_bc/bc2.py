"""ANCOM-BC2: as ANCOM-BC with zeros as missing values, and a check on what that does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...runtime.arrays import Array
from ...runtime.blocks import derive, from_sparse
from ...stats.linear import contrast_variance, invert, least_squares, weighted_gram
from ...stats.pvalues import student_p
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.options import Options
from ..outcome import Outcome, from_p
from .bias import corrected, sandwich

PSEUDOCOUNTS = np.linspace(0.01, 0.5, 50)


class Logs(NamedTuple):
    """All hold values in the same cells, those with a count."""

    present: sparse.csr_matrix
    logs: sparse.csr_matrix
    centred: sparse.csr_matrix  # Per feature.


def prepare(data: Abundances) -> Logs:
    counts = data.nonzero

    def like_counts(values: Array) -> sparse.csr_matrix:
        return sparse.csr_matrix((values, counts.indices, counts.indptr), counts.shape)

    logs, seen = like_counts(np.log(counts.data)), counts.getnnz(axis=1)
    centred = like_counts(logs.data - np.repeat(logs.sum(axis=1).A1 / seen, seen))
    return Logs(like_counts(np.ones(counts.nnz)), logs, centred)


def _covariance(residuals: sparse.csr_matrix, x: Array) -> Array:
    """The original adds 0.1 to every cell of the middle matrix for each missing sample."""
    missing = len(x) - residuals.getnnz(axis=1)
    return sandwich(residuals.power(2), x, 0.1 * missing[:, None, None])


class _Regression:
    """Each feature on the samples where it is present, given the samples' offsets."""

    def __init__(self, y: sparse.csr_matrix, present: sparse.csr_matrix, x: Array) -> None:
        self.y, self.present, self.x = y, present, x
        self.inverse, self.aliased, _ = invert(weighted_gram(present, x))
        self.cross, self.sums, self.seen = y @ x, y.sum(axis=0).A1, present.getnnz(axis=0)

    def coefficients(self, offsets: Array) -> Array:
        cross = self.cross - self.present @ (self.x * offsets[:, None])
        return np.einsum("fij,fj->fi", self.inverse, cross)

    def fitted_sums(self, coefficients: Array) -> Array:
        return np.sum(self.present.T @ coefficients * self.x, axis=1)

    def alternate(self) -> tuple[Array, Array]:
        offsets = np.zeros(len(self.x))
        coefficients = self.coefficients(offsets)
        for _ in range(20):
            update = self.coefficients(offsets)
            new_offsets = np.nan_to_num((self.sums - self.fitted_sums(update)) / self.seen)
            change = np.sum((update - coefficients) ** 2) + np.sum((new_offsets - offsets) ** 2)
            coefficients, offsets = update, new_offsets
            if change <= 0.01**2:
                break
        return coefficients, offsets

    def covariance(self, coefficients: Array, offsets: Array) -> Array:
        residuals = self.y.copy()
        residuals.data -= offsets[residuals.indices]
        for own, column in zip(coefficients.T, self.x.T, strict=True):
            residuals.data -= np.repeat(own, residuals.getnnz(axis=1)) * column[residuals.indices]
        return _covariance(residuals, self.x)


def _levels_seen(present: sparse.csr_matrix, codes: Array) -> Array:
    return present @ np.eye(codes.max() + 1)[codes] > 0


def _is_stable(
    prepared: Logs, offsets: Array, design: Design, outcome: Outcome, alpha: float
) -> Array:
    """Whether every pseudocount leaves the raw p-value on the same side of alpha."""
    x, contrasts = design.matrix, design.contrasts(design.matrix)
    # The response is linear in the log pseudocount, so two fits give all fifty.
    base = derive(lambda logs: logs - offsets, from_sparse(prepared.logs))
    zeros = derive(lambda present: 1 - present, from_sparse(prepared.present))
    fixed, varying = least_squares(base, x), least_squares(zeros, x)
    at_zeros = np.column_stack([offsets, x])
    at_zeros = at_zeros.sum(axis=0) - prepared.present @ at_zeros
    mixed = -at_zeros[:, 0] - np.sum(fixed.coefficients * at_zeros[:, 1:], axis=1)
    t = np.log(PSEUDOCOUNTS)[:, None, None]
    effect = contrasts @ fixed.coefficients.T + t * (contrasts @ varying.coefficients.T)
    variance = (fixed.rss + 2 * t * mixed + t**2 * varying.rss) / fixed.df
    size = np.abs(effect) / np.sqrt(variance * fixed.unscaled_variance(contrasts))
    small = outcome.p <= alpha
    closest = np.where(small, size.min(axis=0), size.max(axis=0))
    return (student_p(closest, fixed.df) <= alpha) == small


def test(prepared: Logs, design: Design, options: Options) -> Outcome:
    present, _, y = prepared
    x = design.unscaled_matrix
    contrasts = design.contrasts(x, scaled=False)
    fitted = np.ones(y.shape[0], bool)
    for factor in (design.tested, *design.covariates):
        if factor.levels:
            fitted &= _levels_seen(present, factor.values).sum(axis=1) > 1
    regression = _Regression(y[fitted], present[fitted], x)

    coefficients, offsets = regression.alternate()
    covariance = regression.covariance(coefficients, offsets)
    unbiased, _, bias_variance = corrected(coefficients, covariance, np.eye(x.shape[1]))
    # Features without a fit still count towards the offsets, with a fitted value of 0.
    offsets = (y.sum(axis=0).A1 - regression.fitted_sums(unbiased.T)) / present.getnnz(axis=0)
    coefficients = regression.coefficients(offsets)
    covariance = regression.covariance(coefficients, offsets)

    nothing = sparse.csr_matrix((np.sum(~fitted), len(x)))  # These count in the percentile.
    covariance = np.concatenate([covariance, _covariance(nothing, x)])
    own = contrast_variance(covariance, contrasts)
    variance = np.square(np.sqrt(own) + np.sqrt(contrasts**2 @ bias_variance))
    variance = variance[:, : fitted.sum()] + np.quantile(variance, 0.05, axis=1, keepdims=True)
    unknown = (contrasts != 0) @ regression.aliased.T
    if not design.is_numeric:
        seen = _levels_seen(regression.present, design.tested.values)
        unknown = ~seen[:, np.array(design.pairs)].all(axis=2).T
    effect, se = np.where(unknown, np.nan, contrasts @ coefficients.T), np.sqrt(variance)
    df = regression.present.getnnz(axis=1) - np.sum(~regression.aliased, axis=1)
    p = student_p(effect / se, np.where(df > 0, df, np.nan))
    raw = from_p(effect, effect / se, p, options.alpha, se=se).to_all_features(fitted)

    # Untestable features stay in the family with p = 1, but cast no vote.
    outcome = from_p(raw.effect, raw.statistic, np.nan_to_num(raw.p, nan=1), options.alpha)
    stable = _is_stable(prepared, offsets, design, outcome, options.alpha)
    return replace(outcome, tested=raw.tested, extras=raw.extras | {"passed_sensitivity": stable})
