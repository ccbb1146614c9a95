import numpy as np
from scipy.spatial.distance import pdist, squareform

from q2_dabench.stats.ordination import principal_coordinates


def test_euclidean_distances_give_the_principal_components():
    points = np.random.default_rng(0).normal(size=(12, 4))
    vectors, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    ordination = principal_coordinates(squareform(pdist(points)), axes=2)
    np.testing.assert_allclose(np.abs(ordination.points), np.abs(vectors * lengths)[:, :2])
    np.testing.assert_allclose(ordination.eigenvalues, lengths[:2] ** 2)


def test_points_on_a_line_have_no_second_axis():
    distances = squareform(pdist([[0.0], [0.7], [0.7], [0.1]]))
    points = principal_coordinates(distances, axes=2).points
    assert points[:, 0].any() and not points[:, 1].any()
