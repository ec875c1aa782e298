import numpy as np
import pytest

from viewmatch.geometry.farthest_points import farthest_points


@pytest.mark.parametrize("axes", [2, 5, 40])
def test_each_point_is_the_farthest_by_weight_from_those_before_it(axes):
    random = np.random.default_rng(axes)
    points, weights = random.random((300, axes)), random.uniform(0.2, 1, 300)
    expected = [weights.argmax()]
    while len(expected) < 20:
        expected.append((weights * ((points[:, None] - points[expected]) ** 2).sum(axis=2).min(axis=1)).argmax())
    assert farthest_points(points, weights, 20).tolist() == expected


def test_equal_points_are_each_taken_once_before_any_is_repeated():
    assert farthest_points(np.zeros((3, 2)), np.ones(3), 7).tolist() == [0, 1, 2, 0, 1, 2, 0]
