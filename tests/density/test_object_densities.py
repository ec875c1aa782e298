import numpy as np
import pytest

from viewmatch.demo.rendering import OBJECTS, on_backdrop, render
from viewmatch.density import footprint, layout, shape, texture
from viewmatch.features.blobs import find_blobs
from viewmatch.features.pyramid import pyramid_of_planes
from viewmatch.features.reduction import reduce

WINDOW = np.float32([[[60, 0, 64], [0, 60, 64]]])


def planes_of(name, yaw=30, turns=0):
    return reduce(np.rot90(on_backdrop(render(name, yaw)), turns), 128, 128)


def layout_of(name, turns=0):
    return layout.layouts(pyramid_of_planes(planes_of(name, turns=turns)), WINDOW, False)


def histogram_of(name, turns=0):
    smooth = find_blobs(pyramid_of_planes(planes_of(name, turns=turns)))[1]
    return texture.texture_histogram(smooth, np.ones((128, 128), np.float32))


def test_turning_the_picture_rolls_the_layout():
    assert layout_of("mug", turns=1) == pytest.approx(np.roll(layout_of("mug"), -layout.SECTORS // 4, axis=2), abs=0.12)


def test_every_turn_of_a_layout_is_listed_and_compared():
    cells, taught = np.concatenate([layout_of("mug"), layout_of("jar")]), np.concatenate(list(map(layout_of, OBJECTS)))
    rolled = np.stack([np.roll(cells, -turn, axis=2).reshape(2, -1) for turn in range(layout.SECTORS)], axis=1)
    assert np.array_equal(layout.turned(cells), rolled.reshape(-1, layout.LENGTH))
    rows = np.array([[0, 3], [5, 1]])
    products, peaks = layout.compare_turns(cells, taught, rows)
    assert products == pytest.approx(np.einsum("wtl,wkl->wkt", rolled, taught.reshape(len(taught), -1)[rows]), rel=1e-4)
    assert np.array_equal(peaks, products.max(2))


@pytest.mark.parametrize("name", OBJECTS)
def test_a_taught_layout_scores_one_on_its_own_picture_and_less_on_others(name):
    taught = layout.taught_layout(
        pyramid_of_planes(planes_of(name)), WINDOW[0], np.ones(layout.SIDE**2, np.float32), False
    )
    scores = {other: taught @ layout_of(other).ravel() for other in OBJECTS}
    assert scores.pop(name) == pytest.approx(1, abs=1e-3)
    assert max(scores.values()) < 0.95


def test_the_texture_histogram_has_unit_length_and_is_blind_to_rotation():
    mug = histogram_of("mug")
    assert mug @ mug == pytest.approx(1, abs=1e-4)
    assert mug @ histogram_of("mug", turns=1) > 0.995 > 0.95 > mug @ histogram_of("jar")


def test_the_texture_histogram_counts_only_weighted_pixels():
    planes, weights = planes_of("mug"), np.zeros((128, 128), np.float32)
    changed = planes.copy()
    changed[:, :, 100:], weights[:, :64] = planes.min(), 1
    first, second = (texture.texture_histogram(find_blobs(pyramid_of_planes(p))[1], weights) for p in (planes, changed))
    assert np.array_equal(first, second)


def test_a_footprint_counts_hue_grey_and_cover_in_each_cell():
    planes, mask = np.full((3, 32, 32), 0.5, np.float32), np.zeros((32, 32), np.uint8)
    planes[1:, :4, :4], mask[:4, :6] = 0, 1
    cells = footprint.footprint_cells(planes, mask)
    assert cells[:, footprint.COVER] == pytest.approx([1, 0.5] + [0] * 62)
    assert cells[:2, footprint.GREY] == pytest.approx([0, 0.5], abs=0.01)
    assert cells[0, : footprint.HUES].sum() > 1 > 0 == cells[1, : footprint.HUES].sum()


def test_the_shape_of_a_side_between_two_views_is_nearer_their_mixture_than_either():
    def channels(yaw):
        pyramid = pyramid_of_planes(planes_of("teapot", yaw))
        samples = pyramid.sample(WINDOW, shape.GRID, shape.SPACING)
        samples[..., 3] = 255
        return shape.shape_channels(samples)

    before, between, after = map(channels, (30, 45, 60))
    misses = [np.linalg.norm(between - guess) for guess in ((before + after) / 2, before, after)]
    assert misses[0] < 0.75 * min(misses[1:])
