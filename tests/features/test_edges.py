import numpy as np
import pytest
from drawn_parts import BRACKET, RED, cut_out, placing, scene, stack_templates
from scipy import ndimage

from viewmatch.features.colour_classes import classify_colours, taught_class
from viewmatch.features.edges import EdgePyramid, find_edges
from viewmatch.features.outlines import UNIT, outline_template


def test_gradients_follow_their_formula():
    planes = np.random.default_rng(0).integers(0, 256, (3, 21, 37), np.uint8)
    edges = find_edges(planes)

    def filtered(down, across):
        return ndimage.correlate(planes.astype(float), np.outer(down, across)[None], mode="nearest")

    smooth, slope = [1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]
    gradient = (filtered(smooth, slope) + 1j * filtered(slope, smooth)) / 48
    lightness = gradient.mean(axis=0)
    double = lightness**2 + 3 * ((gradient - lightness) ** 2).mean(axis=0)
    energy = abs(lightness) ** 2 + 3 * (abs(gradient - lightness) ** 2).mean(axis=0)
    colours = filtered([1, 2, 1], [1, 2, 1]) / 16
    assert np.abs(edges.colours - colours).max() <= 0.5
    assert np.abs(edges.strength - 128 * (energy**0.5 / (colours.mean(axis=0) + 60)) ** 0.5).max() < 1
    assert np.abs((edges.orientation - np.angle(double) * 128 / np.pi + 128) % 256 - 128).max() < 1


def test_an_octave_averages_blocks_of_four():
    small = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    large = small.repeat(2, 0).repeat(2, 1)
    assert np.array_equal(EdgePyramid(large).edges(1).colours, EdgePyramid(small).edges(0).colours)


@pytest.mark.parametrize("step", [8, 100])
def test_a_faint_edge_is_found_like_a_strong_one_and_noise_is_not(step):
    frame = scene([(BRACKET, (120 + step,) * 3, placing(100, 80))], 200, 160, (120,) * 3, noise=step / 16)
    assert 230 < np.count_nonzero(EdgePyramid(frame).edges(0).edgels) < 600  # 270 of outline, among 32,000.


def test_a_colour_keeps_its_class_in_dimmer_light():
    colours = np.random.default_rng(0).integers(0, 256, (2000, 3), np.uint8)
    bits = classify_colours((0.7 * colours.T[:, None]).astype(np.uint8, order="C"), np.full(3, 255, np.float32))[0]
    assert np.mean(bits >> taught_class(colours)[:, 0] & 1) > 0.98


def test_outline_points_lie_on_the_outline_and_face_inward():
    pixels, mask = cut_out(BRACKET, RED)
    (template,) = stack_templates([outline_template(pixels, mask)])
    points = template["edge"] * template["size"] / UNIT + template["centre"][:, None]
    angles = template["direction"] * np.pi / 128
    for step, inside in ((1.5, True), (-1.5, False)):
        x, y = (points + step * np.array([np.cos(angles), np.sin(angles)])).astype(int)
        assert np.mean(mask[y, x] == inside) > 0.97
