"""The linear-model solver: one design, all features at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, per_row
from .pvalues import student_p

ALIASED = 1e-11  # A column with less than this share of its sum of squares left adds nothing.
# A fit that leaves less than this share of y'y is perfect: a few hundred roundings of 2e-16.
PERFECT_FIT = 1e-13


def contrast_variance(covariance: Array, contrasts: Array) -> Array:
    """c'Vc for each contrast c and each feature's covariance matrix V: contrasts by features."""
    return np.einsum("ci,fij,cj->cf", contrasts, covariance, contrasts)


class Estimates(NamedTuple):
    """Contrasts by features."""

    effect: Array
    se: Array
    df: Array

    @property
    def t(self) -> Array:
        return self.effect / self.se

    @property
    def p(self) -> Array:
        return student_p(self.t, self.df)


@dataclass(frozen=True)
class LinearFit:
    """One row per feature. An aliased coefficient is 0. Shared arrays have one row."""

    coefficients: Array
    unscaled: Array  # The coefficients' covariance over the residual variance.
    aliased: Array
    log_determinant: Array
    rss: Array
    df: Array

    @property
    def variance(self) -> Array:
        return np.where(self.df > 0, self.rss / self.df, np.nan)

    def unscaled_variance(self, contrasts: Array) -> Array:
        return contrast_variance(self.unscaled, contrasts)

    def estimates(self, contrasts: Array) -> Estimates:
        unknown = (contrasts != 0) @ self.aliased.T
        effect = np.where(unknown, np.nan, contrasts @ self.coefficients.T)
        se = np.sqrt(self.unscaled_variance(contrasts) * self.variance)
        return Estimates(effect, np.where(se > 0, se, np.nan), np.broadcast_to(self.df, se.shape))


class Inverse(NamedTuple):
    """Of a stack of matrices. The row and column of an aliased term are 0."""

    matrix: Array
    aliased: Array
    log_determinant: Array


def invert(gram: Array) -> Inverse:
    """Invert a stack of cross-product matrices by the sweep operator.

    As in R, a column that depends on earlier ones is left out.
    """
    swept = np.array(np.moveaxis(gram, 0, -1), dtype=float, order="C")
    p = len(swept)
    aliased = np.empty((len(gram), p), bool)
    log_determinant = np.zeros(len(gram))
    for k in range(p):
        usable = swept[k, k] > ALIASED * gram[:, k, k]
        aliased[:, k] = ~usable
        pivot = np.where(usable, swept[k, k], 1)
        log_determinant += np.log(pivot)
        reciprocal = np.where(usable, 1 / pivot, 0)
        row = swept[k] * reciprocal
        swept -= swept[:, k, None] * row
        swept[k] = swept[:, k] = row
        swept[k, k] = -reciprocal
    return Inverse(-np.moveaxis(swept, -1, 0), aliased, log_determinant)


def solve_moments(gram: Array, cross: Array, total: Array, n: Array | int) -> LinearFit:
    """Least squares from X'X, X'y and y'y."""
    inverse, aliased, log_determinant = invert(gram)
    coefficients = np.einsum("fij,fj->fi", inverse, cross)
    rss = total - np.einsum("fi,fi->f", coefficients, cross)
    rss[rss < PERFECT_FIT * total] = 0
    df = n - np.sum(~aliased, axis=1)
    return LinearFit(coefficients, inverse, aliased, log_determinant, rss, df)


def weighted_gram(weights: Array, x: Array) -> Array:
    """X'WX for each row of `weights`, which may be sparse."""
    n, p = x.shape
    outer_products = (x[:, :, None] * x[:, None, :]).reshape(n, p * p)
    return (weights @ outer_products).reshape(-1, p, p)


def least_squares(y: Rows, x: Array, weights: Rows | None = None) -> LinearFit:
    """Fit each row of `y` on the columns of `x`. A weight of zero leaves a value out."""

    def moments(y: Array) -> tuple[Array, Array]:
        return y @ x, np.einsum("fs,fs->f", y, y)

    def weighted_moments(y: Array, weights: Array) -> tuple[Array, ...]:
        weights = np.asarray(weights, dtype=float)
        weighted = weights * y
        n = np.count_nonzero(weights, axis=1)
        return weighted_gram(weights, x), weighted @ x, np.einsum("fs,fs->f", weighted, y), n

    if weights is None:
        cross, total = per_row(moments, y)
        return solve_moments((x.T @ x)[None], cross, total, len(x))
    return solve_moments(*per_row(weighted_moments, y, weights))


def independent_columns(x: Array) -> Array:
    """Which columns add something to those before them."""
    return ~invert((x.T @ x)[None]).aliased[0]


def orthonormal_basis(x: Array) -> Array:
    basis, _ = np.linalg.qr(x[:, independent_columns(x)])
    return basis
