import numpy as np
import pytest
from drawn_parts import ARROW, BLUE, BRACKET, RED, cover, cut_out, mapped, placing, scene, stack_templates

from viewmatch.features.edges import EdgePyramid
from viewmatch.features.outlines import outline_template
from viewmatch.verification.contour import COVER_STEP, MEASUREMENTS, measure_outlines

HERE = placing(200, 150, 30, 1.5)
PART = (BRACKET, RED, HERE)


def measured(frame, matrix=HERE, view=None, covered=None):
    templates = stack_templates([outline_template(*(view or cut_out(BRACKET, RED)))])
    (values,) = measure_outlines(EdgePyramid(frame), templates, np.array([0]), matrix[None], covered)
    found = dict(zip(MEASUREMENTS, values, strict=True))
    return found | {"edges": 1.02 - np.exp(-found["edges"])}  # As a share.


def test_the_thing_itself_agrees_in_dimmer_light_too():
    for light in (1, 0.5):
        found = measured((light * scene([PART])).astype(np.uint8))
        assert min(found["edges"], found["contrast"], found["visible"]) > 0.85


def test_another_shape_and_another_colour_each_fail_their_measurement():
    assert measured(scene([(ARROW, RED, HERE)]))["edges"] < 0.3
    blue = measured(scene([(BRACKET, BLUE, HERE)]))
    assert blue["surface"] < 0.1 < 0.6 < measured(scene([PART]))["surface"]
    assert blue["edgels"] > 0.85


def test_a_turned_hue_lowers_the_tint():
    assert measured(scene([(BRACKET, (200, 110, 30), HERE)]))["tint"] < measured(scene([PART]))["tint"] - 0.5


def test_two_parallel_edges_enclose_nothing():
    square = np.array([(10, 10), (60, 10), (60, 60), (10, 60)])
    stripe, here = np.array([(-400, 10), (400, 10), (400, 60), (-400, 60)]), placing(200, 150, 0)
    whole, band = (measured(scene([(shown, RED, here)]), here, cut_out(square, RED)) for shown in (square, stripe))
    assert band["edges"] > 0.3
    assert band["enclosure"] < 0.15 < 0.7 < whole["enclosure"]


def test_print_that_is_missing_counts_and_print_that_is_there_does_too():
    _, mask = cut_out(BRACKET, RED)
    mark = placing(18, 20, 0, 0.35)
    view = (scene([(BRACKET, RED, np.eye(3)), (ARROW, (250, 250, 250), mark)], 70, 70, (0, 0, 0), 0), mask)
    plain, printed = (measured(scene([PART, *marks]), view=view) for marks in ([], [(ARROW, (250,) * 3, HERE @ mark)]))
    assert plain["kept_pattern"] < -0.2 < -0.05 < printed["kept_pattern"]
    assert printed["pattern"] > plain["pattern"] + 1


def test_what_is_covered_or_outside_is_not_held_against_it():
    front = placing(190, 115, 0, 1.3)
    frame = scene([PART, (ARROW, BLUE, front)])
    covered = cover(mapped(front, ARROW) / COVER_STEP, 101, 76) > 0
    explained = measured(frame, covered=covered.astype(np.uint8))
    assert measured(frame)["edges"] + 0.05 < explained["edges"]
    assert 0.4 < explained["visible"] < 0.8
    cut = measured(scene([PART])[:, :175].copy())
    assert cut["edges"] > 0.8 > 0.7 > cut["visible"]


def test_a_hypothesis_far_outside_measures_nothing():
    found = measured(scene([PART]), placing(-5000, 9000))
    assert (found["visible"], found["edges"]) == pytest.approx((0, 0))
