"""The sums of squares of PERMANOVA (Anderson 2001), in the form of McArdle and Anderson (2001).

With Gower's matrix G of the samples' distances, the total sum of squares is trace(G), and a term
explains trace(D G D'), where the rows of D are an orthonormal basis of what the term adds to the
model. For Euclidean distances between the columns of Y, G = Y'Y.
"""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, total
from .linear import orthonormal_basis

TIE = 1e-9  # Sums of squares that differ by less than this share of the total are equal.


def double_centre(products: Array) -> Array:
    """Gower's matrix, from inner products, or from minus half the squared distances."""
    centred = products - products.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def gower_matrix(distances: Array) -> Array:
    return double_centre(np.square(distances) / -2)


def added_directions(term: Array, others: Array) -> Array:
    """Rows: an orthonormal basis of what the columns of `term` add to those of `others`."""
    known = orthonormal_basis(others).shape[1]
    return orthonormal_basis(np.hstack([others, term]))[:, known:].T


def explained_squares(gower: Array, directions: Array) -> Array:
    """Along orthonormal `directions`: columns by samples, or a stack of such, one per labelling."""
    rows = directions.reshape(-1, len(gower))
    per_direction = np.sum((rows @ gower) * rows, axis=1)
    return per_direction.reshape(directions.shape[:-1]).sum(axis=-1)


def count_reaching(gower: Array, labellings: Array) -> int:
    """How many labellings after the first, which is the real one, explain as much as it does."""
    squares = explained_squares(gower, labellings)
    return int(np.sum(squares[1:] >= squares[0] - TIE * np.trace(gower)))


def euclidean_r2(values: Rows, directions: Array) -> float:
    """The share explained, from the features' values: it needs no matrix of samples by samples."""

    def squares(rows: Array) -> Array:
        centred = rows - rows.mean(axis=1, keepdims=True)
        return np.array([np.square(centred @ directions.T).sum(), np.vdot(centred, centred)])

    explained, everything = total(squares, values)
    return float(explained / everything) if everything else 0.0
