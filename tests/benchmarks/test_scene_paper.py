import numpy as np
import pytest

from benchmarks.scene_paper import Fisheye, longest_run


@pytest.mark.parametrize(("yaw", "pitch"), [(40, 0), (200, 15), (300, -10)])
def test_the_lens_looks_where_it_is_told_and_sees_half_a_turn_across(yaw, pitch):
    latitude, longitude = np.mgrid[90:-90:-0.5, 0:360:0.5]
    view = Fisheye(np.float32(np.dstack([longitude, latitude, latitude])), (181, 145)).look(yaw, pitch)
    assert view[72, 90, :2] == pytest.approx((yaw, pitch), abs=0.7)
    assert view[72, 180, :2] == pytest.approx(((yaw + 90) % 360, 0), abs=1)


def test_longest_run():
    assert longest_run(np.array([1, 0, 1, 1, 1, 0, 1], bool)) == 3
    assert longest_run(np.zeros(4, bool)) == 0
