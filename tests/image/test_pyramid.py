import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from viewmatch.features.colourless import is_grey
from viewmatch.geometry.transforms import similarity, stretch, transformed
from viewmatch.image.filters import blur, soften
from viewmatch.image.interpolation import enlarged
from viewmatch.image.lightness import luma
from viewmatch.image.pyramid import SHOWN, build_pyramid
from viewmatch.image.reduction import reduce

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(256, size=(60, 84, 3), dtype=np.uint8)


def test_the_first_level_is_the_picture_and_each_next_one_has_half_the_pixels():
    smooth = np.array(Image.fromarray(PIXELS[:6, :8]).resize((84, 60), Image.Resampling.BICUBIC))
    pyramid = build_pyramid(smooth)
    assert np.array_equal(pyramid.level(0), np.dstack([smooth, np.full((60, 84), 255)]))
    expected = np.asarray(Image.fromarray(smooth).resize((42, 30), Image.Resampling.BOX))
    assert abs(pyramid.level(2)[..., :3] - expected.astype(int)).max() < 8
    assert pyramid.level_of(42 * 30).shape == pyramid.level_of(42 * 30 - 1).shape == (30, 42, 4)


def test_a_warp_interpolates_under_a_homography_and_says_where_the_picture_ends():
    matrix = similarity(10, 30, 0.9, 25) @ np.array([[1, 0, 0], [0, 1, 0], [0.002, -0.001, 1]])
    planes = build_pyramid(PIXELS).warp(matrix, 70, 20)
    rows, columns = np.mgrid[:20, :70].reshape(2, -1) + 0.5
    xs, ys = transformed(matrix, np.column_stack([columns, rows])).T - 0.5
    expected = [
        ndimage.map_coordinates(plane / 255, [ys, xs], order=1, mode="nearest") for plane in PIXELS.transpose(2, 0, 1)
    ]
    assert planes[:3] == pytest.approx(np.array(expected), abs=1e-3)
    assert planes[SHOWN] == pytest.approx(np.clip(1 + ys, 0, 1), abs=1e-3)


def test_a_coarse_warp_averages_and_does_not_alias():
    stripes = np.tile(np.uint8([0, 255]), (128, 64))[..., None].repeat(3, axis=2)
    assert build_pyramid(stripes).warp(stretch(8, 8), 16, 16)[:3] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("entry", [np.nan, np.inf, -1e30, 0])
def test_a_broken_matrix_reads_nothing_outside_the_picture(entry):
    planes = build_pyramid(PIXELS).warp(np.full((3, 3), entry, float), 9, 9)
    assert 0 <= planes[:4].min() <= planes[:4].max() <= 1.001


@pytest.mark.parametrize(
    ("apply", "taps"), [(lambda x: blur(x, x, 30), [1, 2, 3, 4, 3, 2, 1]), (lambda x: soften(x, 30), [1, 2, 1])]
)
def test_the_filters_are_separable_convolutions_away_from_the_margin(apply, taps):
    plane = RANDOM.random((20, 30), np.float32)
    expected = ndimage.convolve(plane, np.outer(taps, taps) / sum(taps) ** 2)
    apply(plane.ravel())
    assert plane[3:-3, 3:-3] == pytest.approx(expected[3:-3, 3:-3], abs=1e-5)


def test_lightness_is_a_weighted_mean_and_is_enlarged_linearly():
    grey = luma(build_pyramid(PIXELS).level(0).view(np.uint32)[..., 0])
    assert grey == pytest.approx(PIXELS @ (0.3, 0.5, 0.2) / 255, abs=1e-5)
    assert enlarged(grey, 126, 90) == pytest.approx(
        ndimage.zoom(grey, 1.5, order=1, mode="nearest", grid_mode=True), abs=1e-5
    )


@pytest.mark.parametrize("seed", range(12))
def test_reducing_averages_the_area_that_each_pixel_covers(seed):
    random = np.random.default_rng(seed)
    rows, columns, channels = *random.integers(1, 30, 2), random.integers(1, 5)
    height, width = random.integers(1, rows + 1), random.integers(1, columns + 1)
    pixels = random.integers(256, size=(rows, columns, channels), dtype=np.uint8)
    spread = pixels.repeat(height, 0).repeat(width, 1).reshape(height, rows, width, columns, channels)
    assert reduce(pixels, width, height) == pytest.approx(spread.mean((1, 3)).transpose(2, 0, 1) / 255, abs=1e-5)


def test_enlarging_interpolates_linearly():
    ramp = np.uint8([[[0], [100], [200]]])
    assert 255 * reduce(ramp, 6, 1).ravel() == pytest.approx([0, 25, 75, 125, 175, 200], abs=1e-3)


def test_a_grey_picture_stays_grey_with_a_coloured_rim_but_not_with_a_coloured_thing():
    planes = reduce(PIXELS, 84, 60)[[0, 0, 0]]
    planes[0, :2] = 1
    assert is_grey(planes)
    planes[0, 20:26, 30:36] += 0.2
    assert not is_grey(planes)
