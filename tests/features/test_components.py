import numpy as np
import pytest
from scipy import ndimage

from viewmatch.features.components import connected_components, enclosing_circle


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 1])
def test_connected_components_are_those_of_scipy(share):
    mask = np.uint8(np.random.default_rng(1).random((31, 45)) < share)
    (parts, sizes), (expected, count) = connected_components(mask), ndimage.label(mask)
    assert np.array_equal(np.unique(parts, return_inverse=True)[1], np.unique(expected, return_inverse=True)[1])
    assert sizes[sizes > 0].tolist() == np.bincount(expected.ravel(), minlength=count + 1)[1:].tolist()


def test_the_circle_around_a_rectangle_goes_through_its_corners():
    mask = np.zeros((100, 100), np.uint8)
    mask[10:70, 20:60] = 1
    assert enclosing_circle(mask, 2, 1) == pytest.approx((80, 40, 50), abs=1)
