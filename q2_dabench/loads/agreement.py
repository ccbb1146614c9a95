"""How close the table made from predicted loads is to the one made from measured ones."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import procrustes
from scipy.spatial.distance import squareform

from ..runtime.arrays import Array
from ..stats.distances import bray_curtis_matrix
from ..stats.ordination import principal_coordinates
from .scores import rank_correlation


class Agreement(NamedTuple):
    mantel: float  # The rank correlation of the two tables' distances.
    procrustes_m2: float
    true_points: Array  # Samples by two axes, after Procrustes rotation.
    estimated_points: Array


def bray_curtis(shares: Array, loads: Array) -> Array:
    """Condensed, between the rows of `shares * loads`."""
    distances = bray_curtis_matrix(shares.T, loads / loads.max())
    return np.nan_to_num(squareform(distances, checks=False))


def table_agreement(true: Array, estimated: Array) -> Agreement:
    """From the condensed distances of the two tables."""
    mantel = rank_correlation(true, estimated)
    true_points = principal_coordinates(squareform(true), axes=2).points
    estimated_points = principal_coordinates(squareform(estimated), axes=2).points
    if not (true_points.any() and estimated_points.any()):  # All samples are the same.
        return Agreement(mantel, np.nan, true_points, estimated_points)
    true_points, estimated_points, m2 = procrustes(true_points, estimated_points)
    return Agreement(mantel, float(m2), true_points, estimated_points)
