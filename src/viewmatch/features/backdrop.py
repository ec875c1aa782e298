"""Cutting an object out of a plain backdrop."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats
from viewmatch.features.regions import Mask, connected_parts
from viewmatch.jit import inline, kernel, summing_kernel

PLAIN_BORDER = 0.5
"""The share of the border that must be backdrop. An object may touch the rest."""
MAIN_PART = 0.6
"""The share of what is left that must hang together. Less means print on a plain face, not a thing on a backdrop."""


def find_foreground(planes: Floats) -> Mask | None:
    """1 on the object in (3, height, width) planes, or None where there is no plain backdrop with a thing on it."""
    _, height, width = planes.shape
    border = np.concatenate([planes[:, 0, ::4], planes[:, -1, ::4], planes[:, ::4, 0], planes[:, ::4, -1]], axis=1)
    mask, plain, main = _cut_out(planes, np.ascontiguousarray(border), np.float32(max(planes.max(), 0.1)))
    area = np.count_nonzero(mask)
    if plain < PLAIN_BORDER or main < MAIN_PART or not 16 < area < 0.92 * width * height:
        return None
    return mask


@summing_kernel
def _cut_out(planes: Floats, border: Floats, white: np.float32) -> tuple[Mask, float, float]:
    """The mask, the backdrop's share of the border, and the largest part's share of the rest."""
    _, height, width = planes.shape
    like = _like_backdrop(planes, _usual_colour(border, white), white)
    plain = (like[0].sum() + like[-1].sum() + like[:, 0].sum() + like[:, -1].sum()) / (2 * (width + height))
    if plain < PLAIN_BORDER:
        return like, plain, 0.0
    # A wall may meet a table. What fills both lower corners, or both upper ones, is hardly the object.
    for row in (1, height - 2):
        first, second = planes[:, row, 1], planes[:, row, width - 2]
        if not like[row, 1] and not like[row, width - 2] and np.abs(first - second).sum() < 0.2 * white:
            like |= _like_backdrop(planes, np.float32(0.5) * (first + second), white)

    # A frame of backdrop joins all that touches the border. Closing gaps first keeps it out of dark print and cracks.
    framed = np.zeros((height + 8, width + 8), np.uint8)
    for y in range(height):
        for x in range(width):
            framed[y + 4, x + 4] = 1 - like[y, x]
    outside = _equal(connected_parts(_equal(_spread(_spread(framed)), 0))[0], 1)
    # The third step drops the blurred rim.
    parts, sizes = connected_parts(_equal(_spread(_spread(_spread(outside))), 0))
    largest = sizes.max()
    for y in range(height):
        for x in range(width):
            like[y, x] = sizes[parts[y + 4, x + 4]] > 0.1 * largest
    return like, plain, largest / max(sizes.sum(), 1)


@inline
def _usual_colour(border: Floats, white: np.float32) -> Floats:
    """The mean around the border colour that has the most others near it."""
    colour, most = np.zeros(3, np.float32), 0
    for i in range(0, border.shape[1], 3):
        count, red, green, blue = 0, np.float32(0), np.float32(0), np.float32(0)
        for j in range(border.shape[1]):
            gap = abs(border[0, i] - border[0, j]) + abs(border[1, i] - border[1, j]) + abs(border[2, i] - border[2, j])
            if gap < 0.12 * white:
                count, red, green, blue = count + 1, red + border[0, j], green + border[1, j], blue + border[2, j]
        if count > most:
            most, colour[0], colour[1], colour[2] = count, red / count, green / count, blue / count
    return colour


@summing_kernel
def _like_backdrop(planes: Floats, colour: Floats, white: np.float32) -> Mask:
    """Close to the backdrop's colour, or a smooth shade of it: light falls off, things cast shadows."""
    _, height, width = planes.shape
    red, green, blue = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    r, g, b = colour[0], colour[1], colour[2]
    level = (r + g + b) / np.float32(3)
    near, shade = np.float32(0.05) * white + np.float32(0.02) * level, np.float32(0.35) * level
    dark, flat = np.float32(0.02) * white, np.float32(0.025) * white
    like = np.empty(height * width, np.uint8)
    slope = np.zeros(height * width, np.float32)
    left, right, down, inner = green[width - 1 :], green[width + 1 :], green[2 * width :], slope[width:]
    for i in range(len(down)):
        inner[i] = abs(right[i] - left[i]) + abs(down[i] - green[i])
    for y in range(height):
        slope[y * width], slope[y * width + width - 1] = 0, 0
    for i in range(height * width):
        light = (red[i] + green[i] + blue[i]) / np.float32(3)
        ratio = (light + dark) / (level + dark)
        tint = max(abs(red[i] - light - (r - level) * ratio), abs(blue[i] - light - (b - level) * ratio))
        change = abs(light - level)
        # Nothing is blacker than a dark backdrop but its own shadows and the bars around a video.
        shaded = (change < shade) & (slope[i] < flat) | (light < level) & (level < np.float32(0.2) * white)
        like[i] = (tint < np.float32(0.5) * near) & ((change < near) | shaded)
    return like.reshape(height, width)


@kernel
def _equal(values: NDArray[np.integer], wanted: int) -> Mask:
    return (values == wanted).view(np.uint8)


@kernel
def _spread(mask: Mask) -> Mask:
    """One step of dilation."""
    width, source, grown = mask.shape[1], mask.ravel(), mask.copy()
    left, right, down, out = source[width - 1 :], source[width + 1 :], source[2 * width :], grown.ravel()[width:]
    for i in range(len(down)):
        out[i] |= source[i] | left[i] | right[i] | down[i]
    return grown
