"""Cutting an object out of a plain backdrop."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Floats
from viewmatch.features.components import connected_components
from viewmatch.image.filters import blur, dilated
from viewmatch.jit import Real, inline, kernel, summing_kernel

PLAIN_BORDER = 0.5
"""The share of the border that must be backdrop. An object may touch the rest."""
MAIN_PART = 0.6
"""The share of the foreground that must be connected. Less suggests print on a plain face, not a separate object."""
SHARP_OUTLINE = 7.0
"""The least `_sharpness` of an outline. A painting's sky or dark ground is nearly plain too, but fades gradually."""
NOISE = np.float32(0.02)
KEYED, SAME_HUE = np.float32(0.3), np.float32(0.98)
"""The saturation from which a backdrop is keyed, and the cosine of the hues that count as its own."""


def find_foreground(planes: Floats) -> tuple[Bytes, Floats] | None:
    """The object's mask and the backdrop's colour, from (3, height, width) planes. None without a plain backdrop."""
    _, height, width = planes.shape
    border = np.concatenate([planes[:, 0, ::4], planes[:, -1, ::4], planes[:, ::4, 0], planes[:, ::4, -1]], axis=1)
    mask, plain, main, colour = _cut_out(planes, np.ascontiguousarray(border), np.float32(max(planes.max(), 0.1)))
    area = np.count_nonzero(mask)
    if plain < PLAIN_BORDER or main < MAIN_PART or not 16 < area < 0.92 * width * height:
        return None
    if mask[0].sum() + mask[-1].sum() + mask[:, 0].sum() + mask[:, -1].sum() > 2 * (1 - PLAIN_BORDER) * (
        width + height
    ):
        return None  # Closing the gaps made the object absorb what had looked like backdrop.
    return (mask, colour) if _sharpness(planes, mask) >= SHARP_OUTLINE else None


@summing_kernel
def _sharpness(planes: Floats, mask: Bytes) -> Real:
    """The ratio of the mean gradient along the mask's outline to that on the backdrop."""
    _, height, width = planes.shape
    slopes = np.zeros(width * (height - 2), np.float32)
    for channel in range(3):
        up = planes[channel].ravel()
        left, right, down = up[width - 1 :], up[width + 1 :], up[2 * width :]
        for i in range(len(slopes)):
            slopes[i] += abs(right[i] - left[i]) + abs(down[i] - up[i])
    near, outside = dilated(dilated(mask)).ravel()[width:], dilated(_equal(mask, 0)).ravel()[width:]
    inside, rim, rim_count, backdrop, count = mask.ravel()[width:], np.float32(0), 1, np.float32(0), 1
    for i in range(len(slopes)):
        on_rim, clear = inside[i] & outside[i], 1 - near[i]
        rim, rim_count = rim + slopes[i] * np.float32(on_rim), rim_count + on_rim
        backdrop, count = backdrop + slopes[i] * np.float32(clear), count + clear
    return rim / rim_count / (backdrop / count + 0.004)


@summing_kernel
def matte(colours: Floats, rough: Bytes, backdrop: Floats, uncertainty: int) -> Floats:
    """(4, height, width) premultiplied colours and opacity, from a mask whose outline may be `uncertainty` pixels off.

    An outline pixel's opacity is its difference from the backdrop, over the largest such difference next to it.
    """
    _, height, width = colours.shape
    margin = max(uncertainty, 1) + 3
    wide, count = width + 2 * margin, (height + 2 * margin) * (width + 2 * margin)
    planes, mask = np.empty((3, count), np.float32), np.empty((height + 2 * margin, wide), np.uint8)
    for y in range(len(mask)):
        row = min(max(y - margin, 0), height - 1)
        for x in range(wide):
            column, i = min(max(x - margin, 0), width - 1), y * wide + x
            planes[0, i], planes[1, i], planes[2, i] = (
                colours[0, row, column],
                colours[1, row, column],
                colours[2, row, column],
            )
            mask[y, x] = rough[row, column]
    rim = _equal(mask, 0)
    for _ in range(max(uncertainty, 1)):
        mask, rim = dilated(mask), dilated(rim)
    near, unsure = mask.ravel(), dilated(rim).ravel()
    clear, total = np.empty(count, np.float32), np.empty(count, np.float32)
    around, gaps = np.empty((3, count), np.float32), np.zeros(count, np.float32)
    for i in range(count):
        clear[i] = 1 - near[i]
    blur(clear, total, wide)
    for channel in range(3):
        mean = around[channel]
        for i in range(count):
            mean[i] = clear[i] * planes[channel, i]
        blur(mean, mean, wide)
        for i in range(count):
            mean[i] = (mean[i] + np.float32(0.01) * backdrop[channel]) / (total[i] + np.float32(0.01))
            gaps[i] += abs(planes[channel, i] - mean[i])
    rgba = np.zeros((4, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            i, alpha = (y + margin) * wide + x + margin, np.float32(1)
            if near[i]:
                if unsure[i]:
                    most = max(
                        gaps[i - wide - 1], gaps[i - wide], gaps[i - wide + 1], gaps[i - 1], gaps[i], gaps[i + 1]
                    )
                    most = max(most, gaps[i + wide - 1], gaps[i + wide], gaps[i + wide + 1])
                    alpha = max(gaps[i] - NOISE, np.float32(0)) / max(most - NOISE, NOISE)
                    alpha = max(alpha, np.float32(not rim.ravel()[i]))
                for channel in range(3):
                    rgba[channel, y, x] = min(max(planes[channel, i] - (1 - alpha) * around[channel, i], 0), alpha)
                rgba[3, y, x] = alpha
    return rgba


@summing_kernel
def _cut_out(planes: Floats, border: Floats, white: np.float32) -> tuple[Bytes, float, float, Floats]:
    """The mask, the backdrop's share of the border, the largest part's share of the rest, and the backdrop's colour."""
    _, height, width = planes.shape
    colour, unevenness = _usual_colour(border, white)
    like = _like_backdrop(planes, colour, white, unevenness)
    plain = (like[0].sum() + like[-1].sum() + like[:, 0].sum() + like[:, -1].sum()) / (2 * (width + height))
    # What runs along the border but reaches no corner is the thing itself, tightly cropped.
    if plain < PLAIN_BORDER or not (like[0, 0] or like[0, -1] or like[-1, 0] or like[-1, -1]):
        return like, plain, 0.0, colour
    # A wall may meet a table. What fills both lower corners, or both upper ones, is hardly the object.
    for row in (1, height - 2):
        first, second = planes[:, row, 1], planes[:, row, width - 2]
        if not like[row, 1] and not like[row, width - 2] and np.abs(first - second).sum() < 0.2 * white:
            like |= _like_backdrop(planes, np.float32(0.5) * (first + second), white, np.float32(1))

    # Padding connects all backdrop that touches the border. Closing gaps first keeps it out of dark print and cracks.
    framed = np.zeros((height + 8, width + 8), np.uint8)
    for y in range(height):
        for x in range(width):
            framed[y + 4, x + 4] = 1 - like[y, x]
    outside = _equal(connected_components(_equal(dilated(dilated(framed)), 0))[0], 1)
    parts, sizes = connected_components(_equal(dilated(dilated(outside)), 0))
    largest = sizes.max()
    for y in range(height):
        for x in range(width):
            like[y, x] = sizes[parts[y + 4, x + 4]] > 0.1 * largest
    return like, plain, largest / max(sizes.sum(), 1), colour


@inline
def _usual_colour(border: Floats, white: np.float32) -> tuple[Floats, np.float32]:
    """The modal colour of the border, and from 0 to 1 how uneven the colours near that mode are."""
    colour, most = np.zeros(3, np.float32), 0
    for i in range(0, border.shape[1], 3):
        count, red, green, blue = 0, np.float32(0), np.float32(0), np.float32(0)
        for j in range(border.shape[1]):
            gap = abs(border[0, i] - border[0, j]) + abs(border[1, i] - border[1, j]) + abs(border[2, i] - border[2, j])
            if gap < 0.12 * white:
                count, red, green, blue = count + 1, red + border[0, j], green + border[1, j], blue + border[2, j]
        if count > most:
            most, colour[0], colour[1], colour[2] = count, red / count, green / count, blue / count
    uneven = 0
    for j in range(border.shape[1]):
        gap = abs(border[0, j] - colour[0]) + abs(border[1, j] - colour[1]) + abs(border[2, j] - colour[2])
        uneven += 0.012 * white < gap < 0.12 * white
    return colour, np.float32(min(4 * uneven / most, 1))


@summing_kernel
def _like_backdrop(planes: Floats, colour: Floats, white: np.float32, unevenness: np.float32) -> Bytes:
    """The mask of pixels near the backdrop's colour, or a smooth shade of it, as from vignetting or shadows.

    A perfectly even backdrop is synthetic, as in a catalogue, and gets a tolerance that even a white carton exceeds. A
    saturated backdrop is recognised by its hue alone, as in chroma keying.
    """
    _, height, width = planes.shape
    red, green, blue = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    r, g, b = colour[0], colour[1], colour[2]
    level = (r + g + b) / np.float32(3)
    near = np.float32(0.05) * white + np.float32(0.02) * level * unevenness
    near -= np.float32(0.035) * level * (1 - unevenness)
    shade = np.float32(0.35) * level * unevenness
    dark, flat = np.float32(0.02) * white, np.float32(0.025) * white
    chroma = (r - level) ** 2 + (g - level) ** 2 + (b - level) ** 2
    is_keyed = unevenness > 0 and chroma > (KEYED * (level + np.float32(0.1))) ** 2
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
        # Anything darker than a dark backdrop is a shadow on it, or a black bar around a video.
        shaded = (change < shade) & (slope[i] < flat) | (light < level) & (level < np.float32(0.2) * white)
        own = (red[i] - light) ** 2 + (green[i] - light) ** 2 + (blue[i] - light) ** 2
        along = (red[i] - light) * (r - level) + (green[i] - light) * (g - level) + (blue[i] - light) * (b - level)
        keyed = is_keyed & (along > SAME_HUE * np.sqrt(own * chroma)) & (along > np.float32(0.35) * ratio * chroma)
        keyed &= slope[i] < np.float32(5) * flat
        like[i] = (tint < np.float32(0.5) * near) & ((change < near) | shaded) | keyed
    return like.reshape(height, width)


@kernel
def _equal(values: NDArray[np.integer], wanted: int) -> Bytes:
    return (values == wanted).view(np.uint8)
