import numpy as np
import pytest

from viewmatch.demo.rendering import OBJECTS, on_backdrop, render
from viewmatch.density import layout, shape, texture
from viewmatch.geometry.transforms import similarity
from viewmatch.image.pyramid import build_pyramid


def samples(name, side, yaw=30, turns=0):
    return build_pyramid(np.rot90(on_backdrop(render(name, yaw)), turns)).windows(similarity(80, 80, 80)[None], side)


def layout_of(name, turns=0):
    return layout.layouts(samples(name, layout.SIDE, turns=turns), False)


def histogram_of(name, turns=0):
    return texture.texture_histogram(samples(name, 128, turns=turns)[0, :3], np.ones(128**2, np.float32), 128)


def test_turning_the_picture_rolls_the_layout():
    assert layout_of("mug", turns=1) == pytest.approx(np.roll(layout_of("mug"), -layout.SECTORS // 4, axis=2), abs=0.12)


@pytest.mark.parametrize("name", OBJECTS)
def test_a_taught_layout_scores_one_on_its_own_picture_and_less_on_others(name):
    taught = layout.taught_layout(samples(name, layout.SIDE)[0], np.ones(layout.SIDE**2, np.float32), False)
    scores = {other: taught @ layout_of(other).ravel() for other in OBJECTS}
    assert scores.pop(name) == pytest.approx(1, abs=1e-3)
    assert max(scores.values()) < 0.95


def test_the_scales_of_the_texture_histogram_make_a_unit_vector_that_is_blind_to_rotation():
    mug = texture.SCALES * histogram_of("mug")
    assert mug @ histogram_of("mug") == pytest.approx(1, abs=1e-4)
    assert mug @ histogram_of("mug", turns=1) > 0.995 > 0.95 > mug @ histogram_of("jar")


def test_the_texture_histogram_counts_only_weighted_pixels():
    planes, weights = samples("mug", 128)[0, :3], np.zeros((128, 128), np.float32)
    changed = planes.copy()
    changed.reshape(3, 128, 128)[:, :, 100:120], weights[:, :64] = planes.min(), 1
    assert np.array_equal(*(texture.texture_histogram(p, weights.ravel(), 128) for p in (planes, changed)))


def test_the_shape_of_a_side_between_two_views_is_nearer_their_mixture_than_either():
    before, between, after = (
        shape.shape_channels(samples("teapot", shape.SIDE, yaw)[:, :4].copy()) for yaw in (30, 45, 60)
    )
    misses = [np.linalg.norm(between - guess) for guess in ((before + after) / 2, before, after)]
    assert misses[0] < 0.75 * min(misses[1:])
