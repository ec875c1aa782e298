"""Painted places, and a camera to look at them."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from viewmatch.media.picture import Picture

WIDTH, HEIGHT = 320, 240
CENTRE = 400, 250


@cache
def place(seed):
    """A wall of shapes, 800 by 500. Copy it before drawing on it."""
    random = np.random.default_rng(seed)
    wall = Image.new("RGB", (800, 500), (130, 120, 110))
    draw = ImageDraw.Draw(wall)
    for size in np.geomspace(160, 10, 500):
        corner = random.uniform(-40, (800, 500))
        shape = draw.rectangle if random.random() < 0.5 else draw.ellipse
        colour = random.integers(30, 170) + random.integers(0, 50, 3)
        shape([*corner, *(corner + size * random.uniform(0.4, 1, 2))], tuple(colour.tolist()))
    return wall


def with_patch(wall, box, colour):
    wall = wall.copy()
    ImageDraw.Draw(wall).rectangle(box, colour)
    return wall


def shot(wall, x=0.0, y=0.0, *, angle=0, zoom=1, exposure=1.0, size=(WIDTH, HEIGHT)):
    """The middle of the wall, from a camera moved by (x, y); the wall appears turned anticlockwise by `angle`."""
    across, down = CENTRE[0] + x, CENTRE[1] + y
    half_width, half_height = WIDTH / 2 / zoom, HEIGHT / 2 / zoom
    turned = wall.rotate(angle, Image.Resampling.BILINEAR, center=(across, down))
    view = turned.resize(size, box=(across - half_width, down - half_height, across + half_width, down + half_height))
    light = np.asarray(view) * exposure + np.random.default_rng(int(abs(7 * x + y))).normal(0, 2, (*size[::-1], 1))
    return Picture(light.clip(0, 255).astype(np.uint8))


def through_fisheye(picture):
    y, x = np.indices(picture.pixels.shape[:2])
    return Picture(picture.pixels * (np.hypot(x - WIDTH / 2, y - HEIGHT / 2) < 0.55 * HEIGHT)[..., None])


def in_grey(picture):
    return Picture(np.array(Image.fromarray(picture.pixels).convert("L").convert("RGB")))
