"""A frame at a small fixed size, and which of its pixels show the scene."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats
from viewmatch.image.reduction import reduce
from viewmatch.jit import kernel
from viewmatch.media.picture import Picture

_RINGS = 64
"""The number of rings along the length of the frame's shorter side, in the search for a fisheye's rim."""
_BLACK = 0.03


def small_frame(picture: Picture, width: int, height: int) -> tuple[Floats, NDArray[np.bool_]]:
    """(3, height, width) colours, and the pixels that are not transparent, a black bar or a fisheye's border."""
    planes = reduce(picture.pixels, width, height)
    aspect = picture.pixels.shape[1] / picture.pixels.shape[0]
    shown = _inside_border(planes, _ring_numbers(width, height, round(min(max(aspect, 0.25), 4), 2)))
    if picture.mask is not None:
        shown &= reduce(picture.mask.view(np.uint8)[..., None], width, height)[0] > 0.99 / 255
    return planes, shown


@lru_cache(16)
def _ring_numbers(width: int, height: int, aspect: float) -> NDArray[np.uint8]:
    x, y = (np.arange(width) + 0.5) / width - 0.5, (np.arange(height) + 0.5) / height - 0.5
    return (np.hypot(x * aspect, y[:, None]) * _RINGS / min(aspect, 1)).astype(np.uint8)


@kernel
def _inside_border(planes: Floats, rings: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The mask without black bars or a fisheye's border, which would make all pictures of a camera look alike."""
    height, width = rings.shape
    last = int(rings[0, 0])
    # Light and area from each ring outwards.
    light, area = np.zeros(last + 2), np.zeros(last + 2)
    lit_rows, lit_columns = np.zeros(height, np.bool_), np.zeros(width, np.bool_)
    for y in range(height):
        for x in range(width):
            grey = (planes[0, y, x] + planes[1, y, x] + planes[2, y, x]) / 3
            light[rings[y, x]] += grey
            area[rings[y, x]] += 1
            if grey > _BLACK:
                lit_rows[y] = lit_columns[x] = True
    for ring in range(last, -1, -1):
        light[ring] += light[ring + 1]
        area[ring] += area[ring + 1]

    rim, deepest = last + 1, 0.0
    if light[last - 3] / area[last - 3] < 0.25 * light[0] / area[0]:
        for ring in range(_RINGS // 3, last - 3):
            inside = (light[ring - 3] - light[ring - 1]) / (area[ring - 3] - area[ring - 1])
            outside = (light[ring + 1] - light[ring + 3]) / (area[ring + 1] - area[ring + 3])
            outside = max(outside, light[ring + 1] / area[ring + 1])
            # A rim is a sudden fall into the dark; a dark room with a bright door fades slowly.
            if outside < 0.6 * inside and inside - outside > max(deepest, 0.2 * light[0] / area[0]):
                rim, deepest = ring - 2, inside - outside

    shown = rings < rim
    top, left = _bar(lit_rows), _bar(lit_columns)
    shown[:top] = shown[height - top :] = False
    shown[:, :left] = shown[:, width - left :] = False
    return shown


@kernel
def _bar(lit: NDArray[np.bool_]) -> int:
    """The width of the black bars at both ends, with the line that they partly cover."""
    width = min(np.argmax(lit), np.argmax(lit[::-1]))
    return int(width) + 1 if width else 0
