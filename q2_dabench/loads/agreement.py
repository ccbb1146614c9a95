"""How close the table made from predicted loads is to the one made from measured ones."""

import numpy as np
from scipy import linalg, spatial, stats

from ..runtime.arrays import Array
from ..stats.distances import bray_curtis_matrix
from .scores import correlation


def bray_curtis(shares: Array, loads: Array) -> Array:
    """Condensed, between the rows of `shares * loads`."""
    distances = bray_curtis_matrix(shares.T, loads / loads.max())
    return np.nan_to_num(spatial.distance.squareform(distances, checks=False))


def _first_two_axes(distances: Array) -> Array:
    gower = spatial.distance.squareform(distances) ** 2 / -2
    gower -= gower.mean(axis=0)
    gower -= gower.mean(axis=1, keepdims=True)
    values, vectors = linalg.eigh(gower, subset_by_index=[len(gower) - 2, len(gower) - 1])
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]


def table_agreement(true: Array, estimated: Array) -> tuple[dict[str, float], Array]:
    """From two sets of distances: the scores, and both ordinations after Procrustes rotation."""
    axes = [_first_two_axes(distances) for distances in (true, estimated)]
    scores = {"mantel": correlation(stats.rankdata(true), stats.rankdata(estimated))}
    if not (axes[0].any() and axes[1].any()):  # All samples are the same.
        return scores | {"procrustes_m2": np.nan}, np.hstack(axes)
    *rotated, disparity = spatial.procrustes(*axes)
    return scores | {"procrustes_m2": float(disparity)}, np.hstack(rotated)
