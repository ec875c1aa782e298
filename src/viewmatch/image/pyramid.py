"""An image pyramid, and sampling it on a grid under a homography.

A pixel is four bytes in one 32-bit word, so that one load fetches them all: red, green, blue and opacity. Colours are
premultiplied by the opacity. Coordinates are those of the largest level, and run along pixel edges.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Bytes, Doubles, Floats, Integers, Words
from viewmatch.instructions import copy_pair
from viewmatch.jit import inline, summing_kernel

SMALLEST_LEVEL = 4
RED, GREEN, BLUE, ALPHA, SHOWN = range(5)
"""The planes of a warp. SHOWN falls from 1 to 0 at the picture's border, beyond which the others repeat its edge."""


class Pyramid(NamedTuple):
    words: Words
    """Every level, row by row."""
    levels: Integers
    """(levels, 3): where each starts in `words`, its width and its height. Each is √2 smaller than the last."""

    @property
    def width(self) -> int:
        return int(self.levels[0, 1])

    @property
    def height(self) -> int:
        return int(self.levels[0, 2])

    def level(self, index: int) -> Bytes:
        """(height, width, 4), not copied."""
        start, width, height = self.levels[index].tolist()
        return self.words[start : start + width * height].view(np.uint8).reshape(height, width, 4)

    def level_of(self, area: float) -> Bytes:
        """The smallest level with at least this many pixels, or else the largest."""
        return self.level(max(int(np.count_nonzero(self.levels[:, 1] * self.levels[:, 2] >= area)) - 1, 0))

    def warp(self, matrix: Doubles, columns: int, rows: int) -> Floats:
        """(5, rows × columns) planes from 0 to 1. `matrix` takes a grid of unit squares into the picture."""
        planes = np.empty((5, rows * columns), np.float32)
        warp(self.words, self.levels, matrix, columns, planes)
        return planes

    def windows(self, matrices: Doubles, side: int) -> Floats:
        """(matrices, 5, side²) warps of the square from -1 to 1."""
        grid = np.array([[2 / side, 0, -1], [0, 2 / side, -1], [0, 0, 1]])
        return np.array([self.warp(matrix, side, side) for matrix in matrices @ grid]).reshape(-1, 5, side * side)


def build_pyramid(pixels: Bytes) -> Pyramid:
    """Build the pyramid of (height, width, 3) colours, or of four channels with premultiplied colours."""
    height, width, channels = pixels.shape
    flat = np.ascontiguousarray(pixels).reshape(-1).view()
    flat.flags.writeable = False  # Numba would compile writable and read-only arrays separately.
    levels = _levels(width, height)
    # NumPy asks the system for huge pages, and Numba does not. They halve the time for a large picture.
    words = np.empty(levels[-1, 0] + levels[-1, 1] * levels[-1, 2] + width + 2, np.uint32)
    _build(flat, channels, words, levels)
    return Pyramid(words, levels)


@lru_cache(256)
def _levels(width: int, height: int) -> Integers:
    count = 1 + max(int(2 * np.log2(min(width, height) / SMALLEST_LEVEL)), 0)
    sides = np.outer(0.5 ** (np.arange(count) / 2), (width, height)).round().astype(np.int64)
    areas = sides.prod(axis=1)
    return np.column_stack([areas.cumsum() - areas, sides])


@summing_kernel
def _build(flat: Bytes, channels: int, words: Words, levels: Integers) -> None:
    width, height = levels[0, 1], levels[0, 2]
    for i in range(len(words) - width - 2, len(words)):
        words[i] = 0  # Interpolation reads one row past the last, with no weight.
    for i in range(width * height if channels == 3 else 0):
        words[i] = flat[3 * i] | np.uint32(flat[3 * i + 1]) << 8 | np.uint32(flat[3 * i + 2]) << 16 | 0xFF000000
    as_bytes = words.view(np.uint8)
    for i in range(len(flat) if channels == 4 else 0):
        as_bytes[i] = flat[i]
    for level in range(1, len(levels)):
        _shrink(words[levels[level - 1, 0] :], levels[level - 1], words[levels[level, 0] :], levels[level])


@inline
def _blend(first: np.uint32, second: np.uint32, share: np.uint32) -> np.uint32:
    """All four bytes, `share` / 256 of the way from one pixel to the other."""
    lanes, half, rest = np.uint32(0x00FF00FF), np.uint32(0x00800080), np.uint32(np.uint32(256) - share)
    even = np.uint32((first & lanes) * rest + (second & lanes) * share + half)
    odd = np.uint32((first >> np.uint32(8) & lanes) * rest + (second >> np.uint32(8) & lanes) * share + half)
    return np.uint32(even >> np.uint32(8) & lanes | odd & np.uint32(0xFF00FF00))


@summing_kernel
def _shrink(source: Words, old: Integers, target: Words, new: Integers) -> None:
    lefts, shares = np.empty(new[1], np.uint32), np.empty(new[1], np.uint32)
    for x in range(new[1]):
        column = int(((x + 0.5) * old[1] / new[1] - 0.5) * 256)
        lefts[x], shares[x] = column >> 8, column & 255
    line, pairs = np.zeros(old[1] + 1, np.uint32), np.empty(2 * new[1], np.uint32)
    for y in range(new[2]):
        row = (y + 0.5) * old[2] / new[2] - 0.5
        upper, lower, share = source[int(row) * old[1] :], source[(int(row) + 1) * old[1] :], np.uint32(row % 1 * 256)
        for x in range(old[1]):
            line[x] = _blend(upper[x], lower[x], share)
        out = target[y * new[1] :]
        for x in range(new[1]):
            copy_pair(line, lefts[x], pairs, 2 * x)
        for x in range(new[1]):
            out[x] = _blend(pairs[2 * x], pairs[2 * x + 1], shares[x])


@inline
def _byte(word: np.uint32, shift: np.uint32) -> np.float32:
    return np.float32(np.int32(word >> shift & np.uint32(255)))


@summing_kernel
def warp(words: Words, levels: Integers, matrix: Doubles, columns: int, planes: Floats) -> None:
    """Fill the five planes, from the level whose pixels are about as large as the grid's middle square."""
    count, m = planes.shape[1], matrix
    depth = m[2, 0] * columns / 2 + m[2, 1] * (count // columns) / 2 + m[2, 2]
    volume = m[0, 0] * (m[1, 1] * m[2, 2] - m[1, 2] * m[2, 1]) - m[0, 1] * (m[1, 0] * m[2, 2] - m[1, 2] * m[2, 0])
    area = abs((volume + m[0, 2] * (m[1, 0] * m[2, 1] - m[1, 1] * m[2, 0])) / depth**3)
    start, width, height = levels[min(int(np.log2(area) + 0.4), len(levels) - 1) if 1 < area < 1e30 else 0]
    across, down = width / levels[0, 1] / depth, height / levels[0, 2] / depth
    xu, xv, x0 = np.float32(m[0, 0] * across), np.float32(m[0, 1] * across), np.float32(m[0, 2] * across)
    yu, yv, y0 = np.float32(m[1, 0] * down), np.float32(m[1, 1] * down), np.float32(m[1, 2] * down)
    zu, zv, z0 = np.float32(m[2, 0] / depth), np.float32(m[2, 1] / depth), np.float32(m[2, 2] / depth)
    right, bottom, wide = np.float32(width - 1), np.float32(height - 1), np.float32(columns)
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    places, fractions, shown = np.empty(count, np.uint32), np.empty((2, count), np.float32), planes[SHOWN]
    for i in range(count):
        line = np.float32(np.int32((np.float32(np.int32(i)) + half) / wide))
        u, v = np.float32(np.int32(i)) - line * wide + half, line + half
        inverse = one / max(zu * u + zv * v + z0, np.float32(1e-3))
        x, y = (xu * u + xv * v + x0) * inverse - half, (yu * u + yv * v + y0) * inverse - half
        # Written so that NaN, which fails every comparison, lands inside the picture too.
        inner_x, inner_y = min(x, right) if x > zero else zero, min(y, bottom) if y > zero else zero
        column, row = np.int32(inner_x), np.int32(inner_y)
        places[i], shown[i] = row * np.int32(width) + column, max(one - abs(x - inner_x) - abs(y - inner_y), zero)
        fractions[0, i], fractions[1, i] = inner_x - np.float32(column), inner_y - np.float32(row)
    upper, lower = np.empty(2 * count, np.uint32), np.empty(2 * count, np.uint32)
    for i in range(count):
        copy_pair(words, start + places[i], upper, 2 * i)
        copy_pair(words, start + width + places[i], lower, 2 * i)
    for channel in range(4):
        out, shift = planes[channel], np.uint32(8 * channel)
        for i in range(count):
            top, low = _byte(upper[2 * i], shift), _byte(lower[2 * i], shift)
            top += fractions[0, i] * (_byte(upper[2 * i + 1], shift) - top)
            low += fractions[0, i] * (_byte(lower[2 * i + 1], shift) - low)
            out[i] = (top + fractions[1, i] * (low - top)) * np.float32(1 / 255)
