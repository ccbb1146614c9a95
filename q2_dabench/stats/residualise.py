"""Removing group means and covariates from many rows, at a cost that is linear in the groups."""

import numpy as np

from ..runtime.arrays import Array
from .linear import ALIASED, orthonormal_basis
from .mixed import membership

MAX_DENSE_GROUPS = 16  # Up to here, indicator columns are quicker than sparse sums.


def within_groups(x: Array, groups: Array) -> Array:
    """Columns less their group means. One that the groups explain becomes exactly 0."""
    within = x - (membership(groups) @ x / np.bincount(groups)[:, None])[groups]
    return within * (np.square(within).sum(axis=0) > ALIASED * np.square(x).sum(axis=0))


class Adjustment:
    def __init__(self, groups: Array, x: Array) -> None:
        self.groups, self.member, self.sizes = groups, membership(groups), np.bincount(groups)
        self.dense = len(self.sizes) <= MAX_DENSE_GROUPS
        self.basis = orthonormal_basis(
            np.hstack([self.member.toarray().T, x]) if self.dense else within_groups(x, groups)
        )
        self.df = len(x) - self.basis.shape[1] - (0 if self.dense else len(self.sizes))

    def residuals(self, rows: Array) -> Array:
        if not self.dense:
            rows = rows - ((self.member @ rows.T).T / self.sizes).take(self.groups, axis=1)
        # `dot` has a quick path for a single column, which `@` lacks.
        return rows - np.dot(rows @ self.basis, self.basis.T)
