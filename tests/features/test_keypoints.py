import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from viewmatch.demo.rendering import clutter
from viewmatch.features.keypoints import describe_blobs, strongest
from viewmatch.features.scale_space import BRIGHT, DARK, KIND, SIGMA, SIZE, STEPS, X, Y, find_blobs
from viewmatch.matching.correspondences import mutual_matches


def keypoints(image, count=400):
    blobs, space = find_blobs(np.asarray(image.convert("L"), np.float32) / 255)
    return describe_blobs(strongest(blobs, count), space)


def test_each_level_is_the_picture_under_a_gaussian():
    grey = clutter(97, 64, 0)[..., 1] / np.float32(255)
    values, levels = find_blobs(grey)[1]
    for level, (start, width, height, pixel, length) in enumerate(levels):
        sigma = SIGMA * 2 ** (level / STEPS)
        expected = ndimage.gaussian_filter(grey, (sigma**2 - 0.25) ** 0.5, mode="nearest")[::pixel, ::pixel]
        found = values[start : start + length * height].reshape(height, length)[:, :width]
        assert abs(found - expected)[3:-3, 3:-3].max() < 0.01


@pytest.mark.parametrize(("sigma", "sign", "kind"), [(2, 1, BRIGHT), (3.3, -1, DARK), (7, 1, BRIGHT)])
def test_a_blob_is_found_at_its_place_and_size(sigma, sign, kind):
    y, x = np.mgrid[:100, :120] + 0.5
    grey = 0.5 + sign * 0.4 * np.exp(-((x - 61.3) ** 2 + (y - 48.8) ** 2) / (2 * sigma**2))
    (blob,) = strongest(find_blobs(grey.astype(np.float32))[0], 1)
    assert (blob[X], blob[Y]) == pytest.approx((61.3, 48.8), abs=0.15)
    assert (blob[SIZE], blob[KIND]) == (pytest.approx(sigma, rel=0.12), kind)


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (200, 4), (40, 40)])
def test_a_blank_picture_of_any_shape_has_none(shape):
    assert len(keypoints(Image.new("L", shape, 90)).frames) == 0


def test_keypoints_follow_a_turn_a_zoom_and_a_change_of_light():
    image = Image.fromarray(clutter(300, 300, 3))
    changed = image.rotate(50, Image.Resampling.BICUBIC).resize((225, 225)).point(lambda value: 0.5 * value + 20)
    first, second = keypoints(image), keypoints(changed)
    rows, others = mutual_matches(first, second).T
    places, axes = first.frames[rows].view(np.complex64).T
    turn = 0.75 * np.exp(-1j * np.radians(50))
    found_places, found_axes = second.frames[others].view(np.complex64).T
    right = abs((places - 150 - 150j) * turn + 112.5 + 112.5j - found_places) < 2
    assert right.sum() > 60
    assert right.mean() > 0.6
    assert np.median(abs(found_axes / axes / turn - 1)[right]) < 0.12
