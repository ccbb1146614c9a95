"""Principal coordinates analysis (Gower 1966)."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..runtime.arrays import Array
from .permanova import gower_matrix

ROUNDING = 1e-12  # Of the largest eigenvalue.


class Ordination(NamedTuple):
    points: Array  # Samples by axes, the longest axis first.
    eigenvalues: Array  # Each axis's sum of squares.


def principal_coordinates(distances: Array, axes: int) -> Ordination:
    """The longest `axes` of a square matrix of distances.

    Distances that are not Euclidean give negative eigenvalues. Those axes get no length, nor do
    those that are only rounding.
    """
    samples = len(distances)
    largest = [samples - axes, samples - 1]
    eigenvalues, vectors = linalg.eigh(gower_matrix(distances), subset_by_index=largest)
    eigenvalues[eigenvalues < ROUNDING * abs(eigenvalues[-1])] = 0
    points = vectors * np.sqrt(eigenvalues)
    return Ordination(points[:, ::-1], eigenvalues[::-1])
