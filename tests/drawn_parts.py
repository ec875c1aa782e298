"""Plain flat parts, drawn at known places."""

import numpy as np
from PIL import Image, ImageDraw

from viewmatch.features.outlines import TEMPLATE

BRACKET = np.array([(4, 4), (64, 4), (64, 24), (28, 24), (28, 44), (44, 64), (4, 64)], float)
ARROW = np.array([(4, 24), (36, 24), (36, 4), (66, 34), (36, 64), (36, 44), (4, 44)], float)
RED, BLUE, WHITE = (200, 40, 30), (40, 60, 190), (225, 225, 222)


def cover(polygon, width, height):
    fine = Image.new("L", (4 * width, 4 * height))
    ImageDraw.Draw(fine).polygon([tuple(point) for point in 4 * polygon - 0.5], fill=255)
    return np.asarray(fine.reduce(4)) / 255


def cut_out(polygon, colour):
    mask = cover(polygon, 70, 70) > 0.5
    return (mask[..., None] * colour).astype(np.uint8), mask


def placing(x, y, degrees=0.0, scale=1.0):
    """The matrix that puts a view's middle there, turned anticlockwise."""
    cosine, sine = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    return np.array([[cosine, sine, x], [-sine, cosine, y], [0, 0, 1]]) @ [[1, 0, -35], [0, 1, -35], [0, 0, 1]]


def mapped(matrix, points):
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def scene(parts, width=400, height=300, backdrop=(120, 135, 115), noise=2.0, seed=0):
    """`parts` are polygons with a colour and a matrix, the nearest last."""
    pixels = np.zeros((height, width, 3)) + backdrop
    for polygon, colour, matrix in parts:
        pixels += cover(mapped(matrix, polygon), width, height)[..., None] * (colour - pixels)
    pixels += np.random.default_rng(seed).normal(0, noise, (height, width, 1))
    return pixels.round().clip(0, 255).astype(np.uint8)


def stack_templates(templates):
    return np.frombuffer(bytearray().join(templates), TEMPLATE)
