"""Ranks, products and quantiles of a table that is never made dense."""

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array

CROWDED = 25  # For a row with more than one cell in this many filled, BLAS beats a sparse product.
ROWS_AT_ONCE = 2048  # Of those, made dense together: 16 kB a sample.


def row_numbers(values: sparse.csr_matrix) -> Array:
    return np.repeat(np.arange(values.shape[0]), np.diff(values.indptr))


def nonzero_ranks(values: sparse.csr_matrix) -> tuple[Array, Array]:
    """For each stored cell, the lowest and highest rank of its ties in its row, zeros counted."""
    distinct, codes = np.unique(values.data, return_inverse=True)
    rows = row_numbers(values)
    by_row_then_value = rows * len(distinct) + codes
    _, run, lengths = np.unique(by_row_then_value, return_inverse=True, return_counts=True)
    # The run ends this many stored cells before its row does, whose last rank is its length.
    larger_in_row = values.indptr[1:][rows] - np.cumsum(lengths)[run]
    highest = values.shape[1] - larger_in_row
    return highest - lengths[run] + 1, highest


def centred_products(values: sparse.csr_matrix) -> Array:
    """Samples by samples: sums of products over features, after centring each sample."""
    m, n = values.shape
    crowded = values.getnnz(axis=1) > n / CROWDED
    rare = values[~crowded]
    products = (rare.T @ rare).toarray()
    rows = np.flatnonzero(crowded)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        block = values[rows[start : start + ROWS_AT_ONCE]].toarray()
        products += block.T @ block
    sums = np.asarray(values.sum(axis=0)).ravel()
    return products - np.outer(sums, sums) / m


def cell_quantiles(values: sparse.csr_matrix, shares: list[float]) -> Array:
    """Of all cells, as NumPy's default."""
    cells = values.shape[0] * values.shape[1]
    ordered = np.append(0, np.sort(values.data))  # The last of the zeros stands for them all.
    places = np.arange(len(ordered)) + (cells - len(ordered))
    return np.interp(np.array(shares) * (cells - 1), places, ordered)
