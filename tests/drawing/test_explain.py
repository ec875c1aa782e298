import numpy as np
import pytest
from PIL import Image

from viewmatch.drawing.explain import SIDE, agreement, explain
from viewmatch.drawing.sheet import GAP
from viewmatch.media.picture import Picture
from viewmatch.recognition.results import Candidate, Match

BLOCKS = np.random.default_rng(0).integers(20, 236, (8, 8, 3), np.uint8)
TAUGHT = BLOCKS.repeat(10, axis=0).repeat(10, axis=1)
EVERYWHERE = np.ones((80, 80), bool)


def panels(query, corners, taught=TAUGHT):
    match = Match("mug", 0.9, None, (Candidate("mug", 0.9, None, 1),), 90, 1, corners)
    sheet = np.asarray(explain(query, Picture(taught), match)).astype(int)
    return [sheet[GAP : GAP + SIDE, GAP + place * (SIDE + GAP) :][:, :SIDE] for place in range(3)]


def teal_share(panel):
    return np.mean(panel[..., 1] > panel[..., 0])


def test_light_does_not_count_as_a_difference_but_a_hidden_part_does():
    query = (TAUGHT * [0.6, 0.5, 0.45]).astype(np.uint8)
    query[:40, :40] = (0, 255, 255)
    agreeing = agreement(query, TAUGHT, EVERYWHERE, 1)
    assert agreeing[:36, :36].max() < 0.3
    assert agreeing[44:].min() > 0.9


def test_a_grey_camera_agrees_with_a_colour_view():
    grey = np.asarray(Image.fromarray(TAUGHT).convert("L").convert("RGB"))
    assert agreement(grey, TAUGHT, EVERYWHERE, 1).min() > 0.9


def test_a_gain_does_not_turn_red_into_blue():
    red, blue = (np.full((80, 80, 3), colour, np.uint8) for colour in ((200, 40, 40), (40, 40, 200)))
    assert agreement(red, blue, EVERYWHERE, 1).max() < 0.2


def test_the_taught_view_is_laid_along_the_corners_in_a_cropped_and_reduced_query():
    query = Picture(np.ascontiguousarray(np.rot90(TAUGHT)), None, 2, (100, 50))
    shown, warped, tinted = panels(query, ((100, 210), (100, 50), (260, 50), (260, 210)))
    assert np.abs(shown - warped)[8:-8, 8:-8].mean() < 4
    assert teal_share(tinted) > 0.97
    assert teal_share(panels(query, ((100, 50), (260, 50), (260, 210), (100, 210)))[2]) < 0.3


@pytest.mark.parametrize("corners", [None, ((5, 5),) * 4])
def test_without_usable_corners_the_view_is_stretched_over_the_query(corners):
    assert teal_share(panels(Picture(TAUGHT), corners)[2]) > 0.97


def test_a_plain_backdrop_of_the_taught_view_is_not_compared():
    taught, query = (np.pad(TAUGHT, ((20, 20), (20, 20), (0, 0)), constant_values=level) for level in (255, 0))
    tinted = panels(Picture(query), ((0, 0), (120, 0), (120, 120), (0, 120)), taught)[2]
    assert teal_share(tinted[70:250, 70:250]) > 0.9
    assert np.ptp(tinted[:40], axis=2).max() == 0


def test_corners_outside_the_query_agree_nowhere():
    assert teal_share(panels(Picture(TAUGHT), ((200, 0), (280, 0), (280, 80), (200, 80)))[2]) == 0
