"""A model matrix in compact form, so that a term per subject costs no more than the samples do.

The matrix is [X Z]: a few shared columns X, then indicators Z of disjoint blocks (subjects).
Z'WZ is diagonal, so the blocks are eliminated by centring X on its weighted mean in each block,
and only the Schur complement, of the size of X'WX, is ever inverted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.arrays import Array
from .linear import invert, weighted_gram
from .mixed import membership

MIN_BLOCKS = 8  # Fewer indicators stay among the shared columns. This only affects speed.


def _shared_columns(x: Array) -> int:
    """How many columns come before the indicators of disjoint blocks that end `x`, if any do."""
    from_end = x[:, :0:-1]
    first_one = (from_end == 1) & (from_end.cumsum(axis=1) == 1)
    disjoint = np.all((from_end == 0) | first_one, axis=0)
    blocks = int(np.logical_and.accumulate(disjoint).sum())
    return x.shape[1] - blocks if blocks >= MIN_BLOCKS else x.shape[1]


class CompactDesign:
    """The distinct rows of a model matrix.

    Distinct row r has `rows[r]` in the shared columns, and a 1 for `block[r]` (-1: no block).
    Sample i has distinct row `row_of_sample[i]`.
    """

    def __init__(self, x: Array) -> None:
        self.width = x.shape[1]
        self.shared = _shared_columns(x)
        self.blocks = self.width - self.shared
        block_of_sample = x[:, self.shared :] @ np.arange(1, self.blocks + 1) - 1
        compact = np.column_stack([x[:, : self.shared], block_of_sample])
        distinct, row_of_sample = np.unique(compact, axis=0, return_inverse=True)
        self.rows = np.ascontiguousarray(distinct[:, :-1], dtype=float)
        self.block = distinct[:, -1].astype(np.int64)
        self.row_of_sample = row_of_sample.ravel().astype(np.uint32)
        self.shared_x = self.rows[self.row_of_sample]
        self._members = membership(block_of_sample.astype(int) + 1)[1:] if self.blocks else None

    @property
    def is_saturated(self) -> bool:
        """Whether there is a coefficient for each distinct row, as with plain groups."""
        return len(self.rows) <= self.width

    def empty_information(self) -> Array:
        """Room for one matrix, in the layout of `small_systems`."""
        return np.empty((self.width, min(self.shared + 1, self.width)))

    def block_sums(self, values: Array) -> Array:
        """From features by samples to features by blocks."""
        return values[:, :0] if self._members is None else (self._members @ values.T).T

    def blocks_to_rows(self, values: Array) -> Array:
        """From features by blocks to features by distinct rows, with 0 outside all blocks."""
        outside = np.zeros((len(values), 1, *values.shape[2:]))
        return np.concatenate([values, outside], axis=1).take(self.block, axis=1)

    def rows_to_samples(self, values: Array) -> Array:
        """From features by distinct rows to features by samples."""
        return values.take(self.row_of_sample, axis=1)

    def predict(self, coefficients: Array) -> Array:
        """The linear predictor, features by distinct rows."""
        predictor = coefficients[:, : self.shared] @ self.rows.T
        if self.blocks:
            predictor += self.blocks_to_rows(coefficients[:, self.shared :])
        return predictor

    def cross(self, values: Array) -> Array:
        """`values @ x`."""
        return np.hstack([values @ self.shared_x, self.block_sums(values)])

    def information(self, weights: Array, ridge: Array | float = 0.0) -> "Information":
        """Per feature, x' diag(weights) x + diag(ridge)."""
        shared_ridge, block_ridge = np.split(np.full(self.width, ridge), [self.shared])
        gram = weighted_gram(weights, self.shared_x)
        block_weights = self.block_sums(weights) + block_ridge
        block_means = np.zeros((*block_weights.shape, self.shared))
        if self.blocks:
            sums = [self.block_sums(weights * column) for column in self.shared_x.T]
            border = np.stack(sums, axis=2)
            block_means = border / block_weights[..., None]
            gram -= border.swapaxes(1, 2) @ block_means
        inverse, _, log_determinant = invert(gram + np.diag(shared_ridge))
        log_determinant = log_determinant + np.log(block_weights).sum(axis=1)
        return Information(self, inverse, block_means, block_weights, log_determinant)

    @cached_property
    def _unweighted(self) -> "Information":
        return self.information(np.ones((1, len(self.row_of_sample))))

    def regress(self, y: Array) -> Array:
        """The least-squares coefficients of each row."""
        return self._unweighted.solve(self.cross(y))


@dataclass(frozen=True)
class Information:
    """One matrix per feature, with the blocks eliminated."""

    design: CompactDesign
    inverse: Array  # The shared columns' part of the inverse.
    block_means: Array  # Of the shared columns.
    block_weights: Array
    log_determinant: Array

    def solve(self, vectors: Array) -> Array:
        """For one vector per feature, or a single row for all."""
        of_shared, of_blocks = np.split(vectors, [self.design.shared], axis=1)
        reduced = of_shared - np.einsum("fbj,fb->fj", self.block_means, of_blocks)
        shared = np.einsum("fij,fj->fi", self.inverse, reduced)
        blocks = of_blocks / self.block_weights - np.einsum("fbj,fj->fb", self.block_means, shared)
        return np.hstack([shared, blocks])

    def predictor_variances(self) -> Array:
        """Features by samples: each row of x, times the inverse, times that row."""
        design = self.design
        centred = design.rows - design.blocks_to_rows(self.block_means)
        of_shared = np.einsum("frj,frj->fr", centred @ self.inverse, centred)
        of_blocks = design.blocks_to_rows(1 / self.block_weights)
        return design.rows_to_samples(of_shared + of_blocks)
