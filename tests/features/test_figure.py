import numpy as np
import pytest
from drawn_parts import BLUE, RED, cover, scene

from viewmatch.demo.rendering import clutter
from viewmatch.features.figure import figure_of
from viewmatch.geometry.transforms import transformed
from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features

TURNS = np.linspace(0, 2 * np.pi, 40, endpoint=False)
SHAPES = {
    "disc": 40 + 39 * np.column_stack([np.cos(TURNS), np.sin(TURNS)]),
    "turned bar": np.array([(0, 60), (20, 80), (80, 20), (60, 0)], float),
}


def boxed(shape, colour, seed):
    """On a backdrop that is too uneven to be keyed out cleanly."""
    opacity = cover(shape, 80, 80)[..., None]
    backdrop = 0.6 * clutter(320, 320, seed)[::4, ::4].mean(axis=2, keepdims=True) + (90, 100, 80)
    return Features(Picture((backdrop + opacity * (colour - backdrop)).astype(np.uint8))).cutout


def opaque(cutout):
    pixels = np.indices((80, 80))[::-1].reshape(2, -1).T + 0.5
    return cutout.opacity(transformed(np.linalg.inv(cutout.into_frame(80, 80)), pixels)).reshape(80, 80) > 0.5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_a_thing_in_a_tight_box_is_cut_along_its_outline(shape, seed):
    view = boxed(SHAPES[shape], (RED, BLUE)[seed % 2], seed)
    figure = figure_of(view)
    assert (figure.masked, figure.bounds, figure.frame) == (True, view.bounds, view.frame)
    found, true = opaque(figure), cover(SHAPES[shape], 80, 80) > 0.5
    assert (found & true).sum() / (found | true).sum() > 0.88


def test_a_picture_that_fills_its_box_stays_whole():
    horizon = np.array([(0, 30), (80, 45), (80, 80), (0, 80)], float)
    for pixels in (
        scene([(horizon, BLUE, np.eye(3))], 80, 80, noise=8),
        *(clutter(120, 160, seed) for seed in range(6)),
    ):
        view = Features(Picture(pixels)).cutout
        assert figure_of(view) is view


def test_a_small_mark_is_not_taken_for_the_thing():
    view = boxed(20 + SHAPES["disc"] / 2, RED, 0)
    assert figure_of(view) is view
