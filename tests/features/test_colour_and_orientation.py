import colorsys

import numpy as np
import pytest

from viewmatch.features.colour import hue_saturation_value
from viewmatch.features.orientation import double_angle


def test_colours_agree_with_the_standard_library():
    rng = np.random.default_rng(0)
    colours = np.concatenate([rng.integers(0, 256, (500, 3)), rng.integers(0, 3, (200, 3)) * 127]).astype(np.uint8)
    expected = [colorsys.rgb_to_hsv(*colour / 255) for colour in colours]
    np.testing.assert_allclose(hue_saturation_value(colours).T, expected, atol=1e-12)


@pytest.mark.parametrize("degrees", [10, 45, 90, 135, 170])
@pytest.mark.parametrize("contrast", [1, -3])
def test_a_ramp_has_twice_its_angle_whatever_its_contrast(degrees, contrast):
    y, x = np.indices((5, 6))
    ramp = contrast * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))
    np.testing.assert_allclose(double_angle(ramp)[1:-1, 1:-1], degrees / 180)


def test_a_flat_plane_has_orientation_zero():
    assert not double_angle(np.full((3, 4), 7, np.uint8)).any()
