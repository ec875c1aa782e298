import numpy as np
import pytest
from scipy import ndimage

from viewmatch.features.colourless import is_grey
from viewmatch.features.pyramid import DARK, EDGE_CONTRAST, pyramid_of_planes, square_grid
from viewmatch.features.reduction import reduce


def smooth_planes(seed, height=60, width=84):
    planes = ndimage.gaussian_filter(np.random.default_rng(seed).random((3, height, width)), (0, 2, 2))
    return np.float32((planes - planes.min()) / np.ptp(planes))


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


def test_a_dim_picture_gives_the_pyramid_of_a_bright_one():
    planes = smooth_planes(0)
    bright, dim = pyramid_of_planes(planes), pyramid_of_planes(planes / 4)
    assert np.array_equal(bright.words, dim.words)
    assert dim.gain == pytest.approx(4 * bright.gain)


def test_each_level_interpolates_the_one_before():
    pyramid = pyramid_of_planes(smooth_planes(1))
    for level in range(1, len(pyramid.levels)):
        larger, smaller = pyramid.level(level - 1)[..., :3], pyramid.level(level)[..., :3]
        zoom = np.divide(smaller.shape, larger.shape)
        expected = ndimage.zoom(np.float64(larger), zoom, order=1, mode="nearest", grid_mode=True)
        assert abs(smaller - expected).max() < 1.6


def test_the_fourth_byte_is_the_relative_edge_strength():
    level = np.float64(pyramid_of_planes(smooth_planes(2)).level(0))
    left, right, up, down = level[1:-1, :-2, :3], level[1:-1, 2:, :3], level[:-2, 1:-1, :3], level[2:, 1:-1, :3]
    energy = ((right - left) ** 2 + (down - up) ** 2).sum(2)
    unit = ((left + right + up + down).sum(2) / 12 + DARK) * EDGE_CONTRAST
    assert level[1:-1, 1:-1, 3] == pytest.approx(255 * energy / (energy + 12 * unit**2), abs=1.01)


@pytest.mark.parametrize("seed", range(6))
def test_samples_are_bilinear_and_repeat_the_border(seed):
    random, pyramid = np.random.default_rng(seed), pyramid_of_planes(smooth_planes(seed))
    level, angle = seed % 3, random.uniform(0, 7)
    turn = 2 ** (level / 2) * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    placing, points = np.column_stack([turn, random.uniform(0, 70, 2)]), square_grid(21, 1.0)
    pixels = np.float64(pyramid.level(level))
    x, y = (placing[:, :2] @ points + placing[:, 2:]) * np.divide(pixels.shape[1::-1], (84, 60))[:, None] - 0.5
    expected = [ndimage.map_coordinates(plane, [y, x], order=1, mode="nearest") for plane in pixels.transpose(2, 0, 1)]
    assert abs(pyramid.sample(np.float32([placing]), points, 1.0)[0].T - expected).max() < 2.5


def test_a_grey_picture_stays_grey_with_a_coloured_rim_but_not_with_a_coloured_thing():
    planes = smooth_planes(3)[[0, 0, 0]]
    planes[0, :2] = 1
    assert is_grey(planes)
    planes[0, 20:26, 30:36] += 0.2
    assert not is_grey(planes)
