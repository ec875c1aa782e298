import numpy as np
import pytest
from PIL import Image, ImageDraw

from viewmatch.demo.rendering import clutter, on_backdrop, render
from viewmatch.features.cutout import pack_cutout, unpack_cutout
from viewmatch.geometry.transforms import transformed
from viewmatch.media.reading import read_picture
from viewmatch.recognition.extraction import Features


def extent(pixels):
    features = Features(read_picture(pixels))
    points = transformed(features.from_cutout, features.cutout.hull)
    return (*points.min(axis=0), *points.max(axis=0))


def drawn(size, paper, draw):
    image = Image.new("RGB", size, paper)
    draw(ImageDraw.Draw(image))
    return np.array(image)


def test_a_thing_is_cut_from_its_backdrop_to_the_pixel():
    assert extent(drawn((90, 70), (240,) * 3, lambda d: d.rectangle((11, 9, 70, 50), "navy"))) == pytest.approx(
        (11, 9, 71, 51)
    )


def test_a_white_carton_stays_whole_on_a_catalogue_s_white():
    def carton(draw):
        draw.rectangle((60, 10, 139, 189), (243, 243, 240))
        draw.rectangle((70, 60, 110, 100), "red")

    assert extent(drawn((200, 200), "white", carton)) == pytest.approx((60, 10, 140, 190), abs=2)


def test_a_tightly_cropped_icon_is_not_taken_for_its_own_backdrop():
    def icon(draw):
        draw.rounded_rectangle((0, 0, 63, 63), 12, "blue")
        draw.ellipse((22, 22, 42, 42), "white")

    assert extent(drawn((64, 64), (240,) * 3, icon)) == pytest.approx((0, 0, 64, 64))


def test_a_painting_that_fades_into_a_dark_ground_is_not_cut():
    ys, xs = np.mgrid[-1:1:160j, -1:1:200j]
    glow = np.exp(-3 * (xs**2 + ys**2))[..., None] * (200, 150, 90)
    painting = np.clip(glow + 20 + np.random.default_rng(0).normal(0, 4, (160, 200, 1)), 0, 255).astype(np.uint8)
    assert not Features(read_picture(painting)).cutout.masked


@pytest.mark.parametrize("pixels", [render("mug", 0), on_backdrop(render("mug", 0, size=300)), clutter(300, 90, 1)])
def test_a_cutout_comes_back_from_its_bytes(pixels):
    cutout = Features(read_picture(pixels)).cutout
    back = unpack_cutout(pack_cutout(cutout))
    assert np.array_equal(back.pyramid.words, cutout.pyramid.words)
    assert (*back.bounds, *back.frame, back.radius) == pytest.approx((*cutout.bounds, *cutout.frame, cutout.radius))
    assert (back.masked, back.grey, back.backdrop) == (cutout.masked, cutout.grey, cutout.backdrop)
