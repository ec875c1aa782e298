import itertools

import numpy as np
import pytest
from scipy.optimize import nnls

from viewmatch.recognition.method import View
from viewmatch.recognition.pose import blend_poses, mixture_weights, neighbours


def interpolate_pose(query, views, poses):
    return blend_poses(poses, mixture_weights(np.float32(query), np.float32(views)))


def views_at(**axes):
    poses = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return [View(number, "hall", "scene", pose) for number, pose in enumerate(poses)]


def around(views, **pose):
    view = next(view for view in views if view.pose == pose)
    return sorted(tuple(other.pose.values()) for other in neighbours(view, views))


def test_angles_blend_the_short_way_round_and_other_axes_straight():
    poses = [{"yaw": 350, "position": 350}, {"yaw": 10, "position": 10}]
    assert blend_poses(poses, [1, 3]) == pytest.approx({"yaw": 5, "position": 95})
    assert blend_poses(poses, [2, 2])["yaw"] == 0


def test_an_axis_is_blended_among_the_poses_that_have_it():
    assert blend_poses([{"x": 0, "y": 4}, {"x": 4}], [3, 1]) == {"x": 1, "y": 4}


def test_without_any_weight_the_first_pose_stands():
    assert interpolate_pose(np.zeros((4, 3)), np.ones((2, 4, 3)), [{"x": 2}, {"x": 3}]) == {"x": 2}


def test_neighbours_surround_a_view_on_a_grid_whatever_the_units():
    views = views_at(yaw=range(0, 360, 15), z=[0, 0.01, 0.02, 0.03])
    expected = set(itertools.product([345, 0, 15], [0, 0.01, 0.02])) - {(0, 0.01)}
    assert around(views, yaw=0, z=0.01) == sorted(expected)


@pytest.mark.parametrize(
    ("axis", "taught", "at", "expected"),
    [
        ("position", [0, 1, 3, 3.5, 6], 3.5, [3, 6]),
        ("position", [0, 1, 2, 3, 20, 21], 3, [2]),
        ("position", [0, 1, 2, 3, 20], 20, []),
        ("position", [*range(20), 30, 40, 50], 40, [30, 50]),
        ("position", [5, 5, 5], 5, []),
        ("position", range(5000), 70, [69, 71]),
        ("yaw", [0, 30, 60, 90], 0, [30]),
        ("yaw", [0, 90, 180, 270], 0, [90, 270]),
        ("yaw", [0, 180], 0, []),
    ],
)
def test_uneven_steps_are_bridged_and_gaps_are_not(axis, taught, at, expected):
    assert around(views_at(**{axis: taught}), **{axis: at}) == [(value,) for value in expected]


def test_scattered_views_have_close_neighbours_on_several_sides():
    points = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    views = [View(number, "hall", "scene", {"x": x, "y": y}) for number, (x, y) in enumerate([(0, 0), *points])]
    found = np.array(around(views, x=0, y=0))
    assert np.abs(found).max() < 0.3
    assert (found.min(axis=0) < 0).all()
    assert (found.max(axis=0) > 0).all()


def test_views_without_a_pose_or_with_other_axes_are_no_neighbours():
    views = [View(0, "a", "scene", {"x": 0}), View(1, "a", "scene", None), View(2, "a", "scene", {"y": 1})]
    assert [neighbours(view, views) for view in views] == [[], [], []]


@pytest.mark.parametrize("seed", range(5))
def test_with_one_place_the_weights_are_plain_non_negative_least_squares(seed):
    random = np.random.default_rng(seed)
    views, query = random.random((6, 1, 20), np.float32), random.random((1, 20), np.float32)
    assert mixture_weights(query, views) == pytest.approx(nnls(views[:, 0].T, query[0])[0], abs=1e-3)


def test_a_passer_by_who_looks_like_another_view_does_not_pull_the_pose():
    views = np.random.default_rng(0).random((3, 25, 12))
    query = 0.7 * views[0] + 0.3 * views[1]
    query[:4] = views[2, :4]
    assert interpolate_pose(query, views, [{"yaw": 0}, {"yaw": 10}, {"yaw": 350}])["yaw"] == pytest.approx(3, abs=0.1)
