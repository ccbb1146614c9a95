"""Ranks, products and quantiles of a table that is never made dense."""

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array


def row_numbers(values: sparse.csr_matrix) -> Array:
    return np.repeat(np.arange(values.shape[0]), np.diff(values.indptr))


def nonzero_ranks(values: sparse.csr_matrix) -> tuple[Array, Array]:
    """For each stored cell, the lowest and highest rank of its ties in its row, zeros counted."""
    distinct, codes = np.unique(values.data, return_inverse=True)
    rows = row_numbers(values)
    _, run, lengths = np.unique(
        rows * len(distinct) + codes, return_inverse=True, return_counts=True
    )
    highest = np.cumsum(lengths)[run] - values.indptr[1:][rows] + values.shape[1]
    return highest - lengths[run] + 1, highest


def centred_products(values: sparse.csr_matrix) -> Array:
    """Samples by samples: sums of products over features, after centring each sample."""
    m, n = values.shape
    crowded = values.getnnz(axis=1) > n / 25  # From here on BLAS is faster.
    rare, rows = values[~crowded], np.flatnonzero(crowded)
    products = (rare.T @ rare).toarray()
    for start in range(0, len(rows), 2048):
        block = values[rows[start : start + 2048]].toarray()
        products += block.T @ block
    sums = np.asarray(values.sum(axis=0)).ravel()
    return products - np.outer(sums, sums) / m


def cell_quantiles(values: sparse.csr_matrix, shares: list[float]) -> Array:
    """Of all cells, as NumPy's default."""
    cells = values.shape[0] * values.shape[1]
    ordered = np.append(0, np.sort(values.data))
    places = np.arange(len(ordered)) + (cells - len(ordered))
    return np.interp(np.array(shares) * (cells - 1), places, ordered)
