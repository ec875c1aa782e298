"""A picture at a ladder of sizes, and samples from it along affine maps.

A pixel is four bytes in one 32-bit word, so that one load fetches them all: red, green, blue and edge strength.
A map is a 2×3 matrix into the largest level's coordinates, which run along pixel edges.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.reduction import reduce
from viewmatch.jit import inline, summing_kernel

Floats = NDArray[np.float32]
Words = NDArray[np.uint32]

SMALLEST_LEVEL = 6
EDGE_CONTRAST = np.float32(0.16)
"""The relative change over two pixels that counts as half an edge."""
DARK = np.float32(24)
"""Added to a brightness before dividing by it, so that noise in the shadows does not become contrast."""


class Pyramid(NamedTuple):
    words: Words
    """Every level, row by row."""
    levels: NDArray[np.int64]
    """(levels, 3): where each starts in `words`, its width and its height. Each is √2 smaller than the last."""
    gain: float = 1.0
    """By how much the picture was brightened."""

    @property
    def width(self) -> int:
        return int(self.levels[0, 1])

    @property
    def height(self) -> int:
        return int(self.levels[0, 2])

    def level(self, index: int) -> NDArray[np.uint8]:
        """(height, width, 4) bytes, not copied."""
        start, width, height = self.levels[index].tolist()
        return self.words[start : start + width * height].view(np.uint8).reshape(height, width, 4)

    def sample(self, maps: Floats, points: Floats, spacing: float) -> NDArray[np.uint8]:
        """(maps, points, 4) bytes from the level that suits the points' spacing under each map.

        `points` is (2, points), or (maps, 2, points) if each map has its own.
        """
        words = _sample(self.words, self.levels, maps, points.reshape(-1, *points.shape[-2:]), spacing)
        return words.view(np.uint8).reshape(len(maps), points.shape[-1], 4)


def build_pyramid(pixels: NDArray[np.uint8], width: int, height: int) -> Pyramid:
    """RGB pixels from the given size down, brightened to fill the range of a byte."""
    return pyramid_of_planes(reduce(pixels, width, height))


def pyramid_of_planes(planes: Floats) -> Pyramid:
    gain = 1 / max(float(planes.max()), 0.1)
    return Pyramid(*_build(planes, np.float32(255 * gain)), gain)


@summing_kernel
def _build(planes: Floats, gain: np.float32) -> tuple[Words, NDArray[np.int64]]:
    _, height, width = planes.shape
    count = 1 + max(int(2 * np.log2(min(width, height) / SMALLEST_LEVEL)), 0)
    levels, total = np.empty((count, 3), np.int64), 0
    for level in range(count):
        factor = 0.5 ** (level / 2)
        levels[level, 0], levels[level, 1], levels[level, 2] = total, round(width * factor), round(height * factor)
        total += levels[level, 1] * levels[level, 2]
    words = np.zeros(total + width + 2, np.uint32)  # Interpolation reads one row past the last, with no weight.

    red, green, blue, half = planes[0].ravel(), planes[1].ravel(), planes[2].ravel(), np.float32(0.5)
    for i in range(width * height):
        words[i] = (
            np.int32(red[i] * gain + half)
            | np.int32(green[i] * gain + half) << 8
            | np.int32(blue[i] * gain + half) << 16
        )
    for level in range(1, count):
        _shrink(words[levels[level - 1, 0] :], levels[level - 1], words[levels[level, 0] :], levels[level])
    for start, columns, rows in levels:
        add_edges(words[start : start + columns * rows], columns)
    return words, levels


@inline
def _blend(first: np.uint32, second: np.uint32, share: np.uint32) -> np.uint32:
    """All four bytes, `share` / 256 of the way from one pixel to the other."""
    lanes, half, rest = np.uint32(0x00FF00FF), np.uint32(0x00800080), np.uint32(np.uint32(256) - share)
    even = np.uint32((first & lanes) * rest + (second & lanes) * share + half)
    odd = np.uint32((first >> np.uint32(8) & lanes) * rest + (second >> np.uint32(8) & lanes) * share + half)
    return np.uint32(even >> np.uint32(8) & lanes | odd & np.uint32(0xFF00FF00))


@summing_kernel
def _shrink(source: Words, old: NDArray[np.int64], target: Words, new: NDArray[np.int64]) -> None:
    lefts, shares = np.empty(new[1], np.uint32), np.empty(new[1], np.uint32)
    for x in range(new[1]):
        column = int(((x + 0.5) * old[1] / new[1] - 0.5) * 256)
        lefts[x], shares[x] = column >> 8, column & 255
    line = np.zeros(old[1] + 1, np.uint32)
    for y in range(new[2]):
        row = (y + 0.5) * old[2] / new[2] - 0.5
        upper, lower, share = source[int(row) * old[1] :], source[(int(row) + 1) * old[1] :], np.uint32(row % 1 * 256)
        for x in range(old[1]):
            line[x] = _blend(upper[x], lower[x], share)
        out = target[y * new[1] :]
        for x in range(new[1]):
            out[x] = _blend(line[lefts[x]], line[lefts[x] + np.uint32(1)], shares[x])


@inline
def _byte(word: np.uint32, shift: int) -> np.float32:
    return np.float32(np.int32(word >> shift & 255))


@summing_kernel
def add_edges(words: Words, width: int) -> None:
    """Put each pixel's edge strength, m² / (m² + k²) of its relative colour gradient m, in its fourth byte."""
    inner = len(words) - 2 * width
    if inner <= 0:
        return
    up, left, right, down = words, words[width - 1 :], words[width + 1 :], words[2 * width :]
    edges = np.empty(inner, np.uint32)
    for i in range(inner):
        energy = brightness = np.float32(0)
        for shift in (0, 8, 16):
            a, b, c, d = _byte(left[i], shift), _byte(right[i], shift), _byte(up[i], shift), _byte(down[i], shift)
            energy += (b - a) * (b - a) + (d - c) * (d - c)
            brightness += a + b + c + d
        unit = (brightness * np.float32(1 / 12) + DARK) * EDGE_CONTRAST
        edges[i] = np.int32(np.float32(255) * energy / (energy + np.float32(12) * unit * unit)) << 24
    for row in range(0, inner, width):
        edges[row], edges[row + width - 1] = 0, 0
    centre = words[width:]
    for i in range(inner):
        centre[i] = centre[i] & np.uint32(0xFFFFFF) | edges[i]


@summing_kernel
def _sample(words: Words, levels: NDArray[np.int64], maps: Floats, points: Floats, spacing: float) -> Words:
    count = points.shape[2]
    samples = np.empty((len(maps), count), np.uint32)
    places, shares, corners = np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty((4, count), np.uint32)
    top_left, top_right, bottom_left, bottom_right = corners[0], corners[1], corners[2], corners[3]
    for n in range(len(maps)):
        m, us, vs = maps[n], points[n % len(points), 0], points[n % len(points), 1]
        area = abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]) * spacing**2
        start, width, height = levels[min(int(np.log2(max(area, 1.0)) + 0.5), len(levels) - 1)]
        # In 256ths of a pixel of that level, from the centre of its first pixel.
        across, down = np.float32(256 * width / levels[0, 1]), np.float32(256 * height / levels[0, 2])
        xu, xv, x0 = m[0, 0] * across, m[0, 1] * across, m[0, 2] * across - np.float32(128)
        yu, yv, y0 = m[1, 0] * down, m[1, 1] * down, m[1, 2] * down - np.float32(128)
        right, bottom, zero = np.float32(256 * (width - 1)), np.float32(256 * (height - 1)), np.float32(0)
        for i in range(count):
            x = np.int32(min(max(xu * us[i] + xv * vs[i] + x0, zero), right))
            y = np.int32(min(max(yu * us[i] + yv * vs[i] + y0, zero), bottom))
            places[i] = (y >> 8) * np.int32(width) + (x >> 8)
            shares[i] = x & 255 | (y & 255) << 8
        upper, lower = words[start:], words[start + width :]
        for i in range(count):
            place, beside = places[i], places[i] + np.uint32(1)
            top_left[i], top_right[i] = upper[place], upper[beside]
            bottom_left[i], bottom_right[i] = lower[place], lower[beside]
        out = samples[n]
        for i in range(count):
            share = np.uint32(shares[i] & np.uint32(255))
            above, below = _blend(top_left[i], top_right[i], share), _blend(bottom_left[i], bottom_right[i], share)
            out[i] = _blend(above, below, np.uint32(shares[i] >> np.uint32(8)))
    return samples


def square_grid(side: int, spacing: float) -> Floats:
    """(2, side²) points around the origin, row by row."""
    steps = (np.arange(side) - (side - 1) / 2) * spacing
    return np.array([np.tile(steps, side), np.repeat(steps, side)], np.float32)
