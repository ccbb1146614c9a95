"""Removing group means and covariates from many rows, at a cost that is linear in the groups."""

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from .linear import ALIASED, orthonormal_basis
from .mixed import membership

MAX_DENSE_GROUPS = 16  # Up to here, indicator columns are quicker than sparse sums.


def within_groups(x: Array, groups: Array, weights: Array | None = None) -> Array:
    """Columns less their group means. One that the groups explain becomes exactly 0."""
    weights = np.ones(len(x)) if weights is None else weights
    sums = membership(groups) @ (x * weights[:, None])
    means = sums / np.bincount(groups, weights)[:, None]
    within = x - means[groups]
    is_left = np.square(within).sum(axis=0) > ALIASED * np.square(x).sum(axis=0)
    return np.where(is_left, within, 0)


def unit_length(rows: Array) -> Array:
    """Along the last axis. A row that is zero but for rounding becomes zero."""
    lengths = np.sqrt(np.einsum("...u,...u->...", rows, rows))[..., None]
    return rows * np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-9)


class Residualiser:
    """Weighted least squares on the indicators of `groups` and the columns of `x`.

    It works on whitened rows: values times `roots`, the square roots of the weights.
    """

    def __init__(self, groups: Array, x: Array, weights: Array | None = None) -> None:
        weights = np.ones(len(x)) if weights is None else weights
        self.groups = groups
        self.roots = np.sqrt(weights)
        # Each group's whitened indicator, at unit length.
        self.indicator = self.roots / np.sqrt(np.bincount(groups, weights))[groups]
        self.indicators = membership(groups).multiply(self.indicator).tocsr()
        self.basis = orthonormal_basis(within_groups(x, groups, weights) * self.roots[:, None])
        self.df = len(x) - self.basis.shape[1] - self.indicators.shape[0]
        self.is_dense = self.indicators.shape[0] <= MAX_DENSE_GROUPS
        if self.is_dense:
            self.basis = np.hstack([self.indicators.toarray().T, self.basis])

    def residuals(self, rows: Array) -> Array:
        if not self.is_dense:
            along_groups = (self.indicators @ rows.T).T
            rows = rows - along_groups.take(self.groups, axis=1) * self.indicator
        # `dot` has a quick path for a single column, which `@` lacks.
        return rows - np.dot(rows @ self.basis, self.basis.T)

    def explained_squares(self, rows: sparse.csr_matrix) -> Array:
        """Per row, the sum of squares that `residuals` would remove."""
        explained = np.square(rows @ self.basis).sum(axis=1)
        if not self.is_dense:
            explained += (rows @ self.indicators.T).power(2).sum(axis=1).A1
        return explained
