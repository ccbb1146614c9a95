"""A model matrix in compact form, so that a term per subject costs no more than the samples do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.arrays import Array
from .linear import invert, weighted_gram
from .mixed import membership

MIN_BLOCKS = 8


def _shared_columns(x: Array) -> int:
    """How many columns come before the indicators of disjoint blocks that end `x`, if any do."""
    from_end = x[:, :0:-1]
    disjoint = np.all((from_end == 0) | (from_end == 1) & (from_end.cumsum(axis=1) == 1), axis=0)
    blocks = np.logical_and.accumulate(disjoint).sum()
    return int(x.shape[1] - (blocks if blocks >= MIN_BLOCKS else 0))


class Cells:
    """Samples with equal rows form a cell. It has `rows` of shared columns, and a `block` or -1."""

    def __init__(self, x: Array) -> None:
        self.shared, self.width = _shared_columns(x), x.shape[1]
        self.blocks = self.width - self.shared
        block = x[:, self.shared :] @ np.arange(1, self.blocks + 1) - 1
        compact = np.column_stack([x[:, : self.shared], block])
        distinct, cell = np.unique(compact, axis=0, return_inverse=True)
        self.rows = np.ascontiguousarray(distinct[:, :-1], dtype=float)
        self.block, self.cell = distinct[:, -1].astype(np.int64), cell.ravel().astype(np.uint32)
        self.x = self.rows[self.cell]
        self._member = membership(block.astype(int) + 1)[1:] if self.blocks else None

    def information_space(self) -> Array:
        """For the kernels of `small_systems`."""
        return np.empty((self.width, min(self.shared + 1, self.width)))

    def block_sums(self, values: Array) -> Array:
        return values[:, :0] if self._member is None else (self._member @ values.T).T

    def of_blocks(self, values: Array) -> Array:
        """From features by blocks to features by cells, with 0 for a cell outside all blocks."""
        padding = np.zeros((len(values), 1, *values.shape[2:]))
        return np.concatenate([values, padding], axis=1).take(self.block, axis=1)

    def predict(self, coefficients: Array) -> Array:
        """The linear predictor, features by cells."""
        shared = coefficients[:, : self.shared] @ self.rows.T
        return shared + self.of_blocks(coefficients[:, self.shared :]) if self.blocks else shared

    def cross(self, values: Array) -> Array:
        """`values @ x`."""
        return np.hstack([values @ self.x, self.block_sums(values)])

    def information(self, weights: Array, ridge: Array | float = 0.0) -> "Information":
        """Per feature, x' diag(weights) x + diag(ridge)."""
        shared, own = np.split(np.full(self.width, ridge), [self.shared])
        gram, totals = weighted_gram(weights, self.x), self.block_sums(weights) + own
        means = np.zeros((*totals.shape, self.shared))
        if self.blocks:
            border = np.stack([self.block_sums(weights * column) for column in self.x.T], axis=2)
            means = border / totals[..., None]
            gram -= border.swapaxes(1, 2) @ means
        inverse, _, log_determinant = invert(gram + np.diag(shared))
        return Information(self, inverse, means, totals, log_determinant + np.log(totals).sum(1))

    @cached_property
    def _unweighted(self) -> "Information":
        return self.information(np.ones((1, len(self.cell))))

    def regress(self, y: Array) -> Array:
        """The least-squares coefficients of each row."""
        return self._unweighted.solve(self.cross(y))


@dataclass(frozen=True)
class Information:
    """One matrix per feature, with the blocks eliminated."""

    cells: Cells
    inverse: Array  # The shared columns' part of the inverse.
    means: Array  # Of the shared columns within each block.
    totals: Array  # Each block's weight.
    log_determinant: Array

    def solve(self, vectors: Array) -> Array:
        """For one vector per feature, or a single row for all."""
        shared, own = np.split(vectors, [self.cells.shared], axis=1)
        shared = shared - np.einsum("fbj,fb->fj", self.means, own)
        shared = np.einsum("fij,fj->fi", self.inverse, shared)
        return np.hstack([shared, own / self.totals - np.einsum("fbj,fj->fb", self.means, shared)])

    def predictor_variances(self) -> Array:
        """Features by samples: each row of x, times the inverse, times that row."""
        cells = self.cells
        centred = cells.rows - cells.of_blocks(self.means)
        variances = np.einsum("fcj,fcj->fc", centred @ self.inverse, centred)
        return (variances + cells.of_blocks(1 / self.totals)).take(cells.cell, axis=1)
