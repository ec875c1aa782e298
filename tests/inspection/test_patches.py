import numpy as np
import pytest

from viewmatch.recognition.inspection.limits import Allowance, limits
from viewmatch.recognition.inspection.patches import padded, patch_distances


@pytest.mark.parametrize(("reach", "stride"), [(1, 1), (3, 2), (2, 0)])
def test_patch_distances_are_those_of_plain_numpy(reach, stride):
    first, second = np.random.default_rng(reach).random((2, 5, 9, 7), np.float32)
    wide = [np.pad(cells, ((0, 0), (20, 20), (20, 20))) for cells in (first, second)]

    def patch(cells, y, x):
        return cells[:, 20 + y + stride * np.arange(-1, 2)[:, None], 20 + x + stride * np.arange(-1, 2)]

    shifts = [
        (v, u) for v in range(-reach, reach + 1) for u in range(-reach, reach + 1) if v**2 + u**2 <= reach**2 + reach
    ]
    found = patch_distances(padded(first, reach, stride), padded(second, reach, stride), reach, stride)
    for plane, (own, other), border in ((0, wide, 0), (1, wide[::-1], reach)):
        for y in range(border, 9 - border):
            for x in range(border, 7 - border):
                nearest = min(((patch(own, y, x) - patch(other, y + v, x + u)) ** 2).sum() for v, u in shifts)
                assert found[plane, y, x] == pytest.approx(nearest / 9, rel=1e-4)


def noise(views, seed=0):
    return list(np.random.default_rng(seed).uniform(0.1, 0.3, (views, 30, 30)).astype(np.float32))


def test_few_views_get_a_wider_limit_and_none_is_below_the_floor():
    few, many = (limits(noise(views), Allowance(0.1, 0.06)).mean() for views in (2, 20))
    assert 0.3 < many < few / 1.1
    assert limits([], Allowance(0.1, 0.06)) == pytest.approx(0.1)
    assert limits([np.zeros((9, 9), np.float32)] * 3, Allowance(0.1, 0.06)) == pytest.approx(0.1)


def test_the_limit_is_wider_where_good_views_vary():
    maps = noise(8)
    for one in maps:
        one[:6, :6] = 0.8
    found = limits(maps, Allowance(0.1, 0.06))
    assert found[2, 2] > 0.8 > found[20, 20]


def test_one_odd_view_hardly_blunts_the_limit():
    odd = noise(8)
    odd[0][3:6, 3:6] = 5
    assert limits(odd, Allowance(0.1, 0.06))[20, 20] < 1.15 * limits(noise(8), Allowance(0.1, 0.06))[20, 20]
