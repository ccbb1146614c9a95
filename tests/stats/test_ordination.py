import numpy as np
from scipy.spatial.distance import pdist, squareform

from q2_dabench.stats.ordination import principal_coordinates


def test_euclidean_distances_give_the_principal_components():
    points = np.random.default_rng(0).normal(size=(12, 4))
    vectors, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    ordination = principal_coordinates(squareform(pdist(points)), axes=2)
    np.testing.assert_allclose(np.abs(ordination.points), np.abs(vectors * lengths)[:, :2])
    np.testing.assert_allclose(ordination.eigenvalues, lengths[:2] ** 2)
