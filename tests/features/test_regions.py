import cv2
import numpy as np
import pytest
from scipy import ndimage

from viewmatch.features.pyramid import build_pyramid
from viewmatch.features.regions import connected_parts, find_regions


def circles_in(pixels):
    return find_regions(build_pyramid(pixels, *pixels.shape[1::-1]), 16)


def has_circle(circles, expected):
    return any(circle == pytest.approx(expected, abs=3) for circle in circles.tolist())


def noise(height, width):
    return (
        np.random.default_rng(0)
        .integers(256, size=(height // 4, width // 4, 3), dtype=np.uint8)
        .repeat(4, 0)
        .repeat(4, 1)
    )


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 1])
def test_connected_parts_are_those_of_scipy(share):
    mask = np.uint8(np.random.default_rng(1).random((31, 45)) < share)
    (parts, sizes), (expected, count) = connected_parts(mask), ndimage.label(mask)
    assert np.array_equal(np.unique(parts, return_inverse=True)[1], np.unique(expected, return_inverse=True)[1])
    assert sizes[sizes > 0].tolist() == np.bincount(expected.ravel(), minlength=count + 1)[1:].tolist()


def test_a_patch_of_one_colour_is_circled_in_clutter_unless_the_border_cuts_it():
    pixels = noise(240, 320)
    cv2.circle(pixels, (100, 90), 40, (150, 150, 150), -1)
    cv2.circle(pixels, (310, 150), 40, (150, 150, 150), -1)
    assert has_circle(circles := circles_in(pixels), [100.5, 90.5, 40])
    assert circles[:, 0].max() < 250


def test_a_patterned_thing_on_a_plain_surface_is_circled_whole():
    pixels = np.full((240, 320, 3), 220, np.uint8)
    pixels[60:120, 100:180] = noise(60, 80) // 2
    assert has_circle(circles_in(pixels), [140, 90, 50])


def test_a_flat_picture_has_no_regions():
    assert circles_in(np.zeros((24, 24, 3), np.uint8)).shape == (0, 3)
