"""Spots that differ from their surroundings in brightness or colour, at every level of a pyramid."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid, Words
from viewmatch.jit import inline, summing_kernel

MARGIN = 8
"""Repeated pixels around a level: enough that the blurs can run over it as one long line."""
FAINTEST = np.float32(1.2**2)
CHROMA_WEIGHT = np.float32(0.6)


def find_blobs(pyramid: Pyramid, first_level: int = 0) -> tuple[Floats, Pyramid]:
    """Peaks of the difference of two Gaussians, and the smoothed pyramid that they were found in.

    Each row is x, y, the size of a pixel of its level, and strength. The smoothed pyramid's bytes are lightness,
    red against green and yellow against blue, with grey at 128.
    """
    blobs, smooth = _find(pyramid.words, pyramid.levels, first_level)
    return blobs, Pyramid(smooth, pyramid.levels)


@summing_kernel
def _find(words: Words, levels: NDArray[np.int64], first_level: int) -> tuple[Floats, Words]:
    smooth = np.zeros_like(words)
    blobs, count = np.empty((len(words) // 4 + 64, 4), np.float32), 0
    longest = (levels[0, 1] + 2 * MARGIN) * (levels[0, 2] + 2 * MARGIN)
    padded, scratch = np.empty(longest, np.uint32), np.zeros((6, longest), np.float32)
    for start, width, height in levels[first_level:]:
        stride, length = width + 2 * MARGIN, (width + 2 * MARGIN) * (height + 2 * MARGIN)
        _pad(words[start:], width, height, padded)
        lightness, red, yellow, strength = scratch[0, :length], scratch[1, :length], scratch[2, :length], scratch[3]
        _opponents(padded, lightness, red, yellow)
        strength[:length] = 0
        for channel in range(3):
            narrow, wide, between = scratch[channel, :length], scratch[4, :length], scratch[5, :length]
            _blur(narrow, narrow, between, 1, stride)
            _blur_wide(narrow, wide, between, stride)
            weight = CHROMA_WEIGHT if channel else np.float32(1)
            for i in range(length):
                strength[i] += weight * (narrow[i] - wide[i]) * (narrow[i] - wide[i])
        for y in range(height):
            row, out = (y + MARGIN) * stride + MARGIN, smooth[start + y * width :]
            first, second, third = lightness[row:], red[row:], yellow[row:]
            for x in range(width):
                out[x] = np.int32(first[x]) | np.int32(second[x]) << 8 | np.int32(third[x]) << 16
        count = _peaks(strength, width, height, levels[0, 1] / width, levels[0, 2] / height, blobs, count)
    return blobs[:count].copy(), smooth


@summing_kernel
def _pad(words: Words, width: int, height: int, padded: Words) -> None:
    for y in range(height + 2 * MARGIN):
        row, out = words[min(max(y - MARGIN, 0), height - 1) * width :], padded[y * (width + 2 * MARGIN) :]
        inside, after = out[MARGIN:], out[MARGIN + width :]
        for x in range(width):
            inside[x] = row[x]
        for x in range(MARGIN):
            out[x], after[x] = row[0], row[width - 1]


@summing_kernel
def _opponents(words: Words, lightness: Floats, red: Floats, yellow: Floats) -> None:
    for i in range(len(lightness)):
        r, g = np.float32(np.int32(words[i] & 255)), np.float32(np.int32(words[i] >> 8 & 255))
        b = np.float32(np.int32(words[i] >> 16 & 255))
        unit = np.float32(127) / (r + g + b + np.float32(45))
        lightness[i] = np.sqrt(np.float32(76) * r + np.float32(150) * g + np.float32(29) * b)
        red[i] = np.float32(128.5) + (r - g) * unit
        yellow[i] = np.float32(128.5) + (np.float32(0.5) * (r + g) - b) * unit


@inline
def _binomial(source: Floats, target: Floats, step: int) -> None:
    a, b, c, d, e, out = (
        source,
        source[step:],
        source[2 * step :],
        source[3 * step :],
        source[4 * step :],
        target[2 * step :],
    )
    for i in range(len(e)):
        out[i] = np.float32(1 / 16) * (a[i] + e[i]) + np.float32(1 / 4) * (b[i] + d[i]) + np.float32(3 / 8) * c[i]


@summing_kernel
def _blur(source: Floats, target: Floats, between: Floats, across: int, down: int) -> None:
    _binomial(source, between, across)
    _binomial(between, target, down)


@summing_kernel
def _blur_wide(source: Floats, target: Floats, between: Floats, stride: int) -> None:
    """The source is smooth already, so a kernel with holes does."""
    _blur(source, target, between, 2, 2 * stride)


@summing_kernel
def _peaks(strength: Floats, width: int, height: int, across: float, down: float, blobs: Floats, count: int) -> int:
    stride = width + 2 * MARGIN
    flags = np.zeros((width + 7) // 8 * 8, np.uint8)
    groups = flags.view(np.uint64)
    for y in range(1, height - 1):
        row = (y + MARGIN) * stride + MARGIN
        above, beside, below = strength[row - stride :], strength[row:], strength[row + stride :]
        for x in range(width - 2):
            before = max(max(above[x], above[x + 1]), max(above[x + 2], beside[x]))
            after = max(max(below[x], below[x + 1]), max(below[x + 2], beside[x + 2]))
            flags[x] = beside[x + 1] > max(max(before, after), FAINTEST)
        for group in range(len(groups)):
            if not groups[group]:
                continue
            for x in range(8 * group, 8 * group + 8):
                if flags[x] and count < len(blobs):
                    peak = beside[x + 1]
                    blobs[count, 0] = (x + 1.5 + _vertex(beside[x], peak, beside[x + 2])) * across
                    blobs[count, 1] = (y + 0.5 + _vertex(above[x + 1], peak, below[x + 1])) * down
                    blobs[count, 2], blobs[count, 3] = np.sqrt(across * down), np.sqrt(peak)
                    count += 1
    return count


@inline
def _vertex(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * peak - before - after)
