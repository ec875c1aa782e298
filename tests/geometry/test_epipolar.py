import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from viewmatch.geometry.epipolar import epipolar_inliers, find_fundamental, sampson_distances


def two_views(random, count, step=(0.4, 0.05, 0.2)):
    points = random.uniform((-2, -1.5, 3), (2, 1.5, 6), (count, 3))
    moved = Rotation.from_rotvec(random.normal(0, 0.05, 3)).apply(points) + step
    return points[:, :2] / points[:, 2:], moved[:, :2] / moved[:, 2:]


def test_sampson_distances_follow_their_formula():
    random = np.random.default_rng(0)
    matrix, (first, second) = random.normal(size=(3, 3)), random.normal(size=(2, 20, 2))
    one, other = (np.c_[points, np.ones(20)] for points in (first, second))
    lines, back = one @ matrix.T, other @ matrix
    expected = abs((lines * other).sum(axis=1)) / np.linalg.norm(np.c_[lines[:, :2], back[:, :2]], axis=1)
    assert sampson_distances(matrix, first, second) == pytest.approx(expected)


@pytest.mark.parametrize("step", [(0.8, 0.1, 0.2), (0, 0, 0)], ids=["a step aside", "a mere turn"])
@pytest.mark.parametrize("seed", range(3))
def test_the_fundamental_matrix_fits_a_rigid_scene_among_outliers(seed, step):
    random = np.random.default_rng(seed)
    first, second = two_views(random, 100, step)
    second[:20] = random.uniform(-0.5, 0.5, (20, 2))
    matrix = find_fundamental(first, second)
    fits = sampson_distances(matrix, first, second) < 0.012
    assert np.linalg.matrix_rank(matrix) == 2
    assert fits[20:].mean() > 0.95
    assert fits[:20].mean() < 0.3


def test_chance_correspondences_are_no_inliers():
    random = np.random.default_rng(0)
    first, second = (
        np.c_[points, np.tile([0.01, 0], (200, 1))].astype(np.float32) for points in two_views(random, 200)
    )
    assert epipolar_inliers(first, second).mean() > 0.9
    assert epipolar_inliers(first, random.permutation(second)).mean() < 0.15
    assert len(epipolar_inliers(first[:0], second[:0])) == 0
