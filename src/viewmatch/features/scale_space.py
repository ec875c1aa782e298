"""A Gaussian scale space, and the blobs in it: extrema of the determinant of the Hessian (Lindeberg 1998)."""

from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Bytes, Floats, Integers
from viewmatch.instructions import LANES, places_below
from viewmatch.jit import Real, inline, summing_kernel

STEPS = 3
"""The levels in an octave. One more at each end allows the test for a maximum in scale."""
SIGMA = 1.0
"""The blur of an octave's first level, in its pixels."""
REACH = 4
SMALLEST_OCTAVE = 10
FAINTEST = np.float32(0.004**2)
"""The response of a blob that hardly stands out from the rounding to bytes."""

X, Y, SIZE, STRENGTH, KIND, LEVEL = range(6)
"""The columns of a blob. SIZE is its σ."""
DARK, BRIGHT, SADDLE = range(3)


class ScaleSpace(NamedTuple):
    values: Floats
    """Every level, row by row."""
    levels: Integers
    """(levels, 4): where each starts in `values`, its width, its height, and the size of its pixels."""


def _gaussians() -> Floats:
    """Half of the filter that leads to each level of an octave. The first assumes a camera blur of half a pixel."""
    sigmas = np.sqrt(np.diff((SIGMA * 2 ** (np.arange(STEPS + 2) / STEPS)) ** 2, prepend=0.25))
    taps = np.exp(-(np.arange(REACH + 1) ** 2) / (2 * sigmas[:, None] ** 2))
    return (taps / (2 * taps.sum(axis=1, keepdims=True) - 1)).astype(np.float32)


_GAUSSIANS = _gaussians()


def find_blobs(grey: Floats) -> tuple[Floats, ScaleSpace]:
    """(blobs, 6) of a (height, width) plane from 0 to 1, placed to a fraction of a pixel; and their scale space."""
    blobs, values, levels = _find(grey, _GAUSSIANS)
    return blobs, ScaleSpace(values, levels)


@summing_kernel
def _find(grey: Floats, gaussians: Floats) -> tuple[Floats, Floats, Integers]:
    height, width = grey.shape
    octaves = 1 + max(int(np.log2(min(width, height) / SMALLEST_OCTAVE)), 0)
    levels, total = np.empty((octaves * STEPS, 4), np.int64), 0
    for level in range(len(levels)):
        octave = level // STEPS
        levels[level, 0], levels[level, 3] = total, 1 << octave
        levels[level, 1], levels[level, 2] = ((width - 1) >> octave) + 1, ((height - 1) >> octave) + 1
        total += levels[level, 1] * levels[level, 2]
    area = width * height
    values, scratch = np.empty(total + width + 2, np.float32), np.empty((5, area), np.float32)
    for i in range(total, len(values)):
        values[i] = 0
    blobs, count = np.empty((area // 8 + 64, 6), np.float32), 0
    for level in range(0, len(levels), STEPS):
        start, columns, rows, pixel = levels[level]
        size, latest = columns * rows, values[start:]
        if level == 0:
            _blur(grey.ravel(), latest, columns, rows, gaussians[0])
        else:
            _halve(scratch[3], levels[level - 1, 1], latest, columns, rows)
        for step in range(STEPS + 2):
            if step:
                target = values[start + step * size :] if step < STEPS else scratch[3 + step - STEPS]
                _blur(latest, target, columns, rows, gaussians[step])
                latest = target
            _hessian(latest, scratch[step % 3], columns, size, np.float32(SIGMA * 2 ** (step / STEPS)))
            if step >= 2:
                below, here, above = scratch[(step - 2) % 3], scratch[(step - 1) % 3], scratch[step % 3]
                smooth = values[start + (step - 2) * size :]
                count = _extrema(below, here, above, smooth, columns, rows, pixel, level + step - 2, blobs, count)
    return blobs[:count].copy(), values, levels


@summing_kernel
def _blur(source: Floats, target: Floats, width: int, height: int, taps: Floats) -> None:
    line = np.empty(width + 2 * REACH, np.float32)
    t0, t1, t2, t3, t4 = taps[0], taps[1], taps[2], taps[3], taps[4]
    for y in range(height):
        a, b = source[max(y - 4, 0) * width :], source[max(y - 3, 0) * width :]
        c, d, e = source[max(y - 2, 0) * width :], source[max(y - 1, 0) * width :], source[y * width :]
        f, g = source[min(y + 1, height - 1) * width :], source[min(y + 2, height - 1) * width :]
        h, i = source[min(y + 3, height - 1) * width :], source[min(y + 4, height - 1) * width :]
        inner, out = line[REACH:], target[y * width :]
        for x in range(width):
            inner[x] = t0 * e[x] + t1 * (d[x] + f[x]) + t2 * (c[x] + g[x]) + t3 * (b[x] + h[x]) + t4 * (a[x] + i[x])
        for x in range(REACH):
            line[x], inner[width + x] = inner[0], inner[width - 1]
        for x in range(width):
            near = t0 * line[x + 4] + t1 * (line[x + 3] + line[x + 5]) + t2 * (line[x + 2] + line[x + 6])
            out[x] = near + t3 * (line[x + 1] + line[x + 7]) + t4 * (line[x] + line[x + 8])


@inline
def _halve(source: Floats, source_width: int, target: Floats, width: int, height: int) -> None:
    for y in range(height):
        row, out = source[2 * y * source_width :], target[y * width :]
        for x in range(width):
            out[x] = row[2 * x]


@summing_kernel
def _hessian(smooth: Floats, response: Floats, width: int, size: int, sigma: np.float32) -> None:
    """σ⁴ times the determinant. The outermost pixels get no meaningful value."""
    up, row, down, out = smooth, smooth[width:], smooth[2 * width :], response[width + 1 :]
    gain = sigma * sigma * sigma * sigma
    for i in range(size - 2 * width - 2):
        twice = np.float32(2) * row[i + 1]
        xy = np.float32(0.25) * (up[i] + down[i + 2] - up[i + 2] - down[i])
        out[i] = gain * ((row[i] + row[i + 2] - twice) * (up[i + 1] + down[i + 1] - twice) - xy * xy)


@summing_kernel
def _flag_peaks(up: Floats, row: Floats, down: Floats, finer: Floats, coarser: Floats, flags: Bytes) -> None:
    """Put 0 at i where column i + 1 is stronger than the eight around it, and than the two beside it in scale."""
    for i in range(len(flags)):
        value = abs(row[i + 1])
        upper = (value > abs(up[i])) & (value > abs(up[i + 1])) & (value > abs(up[i + 2]))
        lower = (value > abs(down[i])) & (value > abs(down[i + 1])) & (value > abs(down[i + 2]))
        beside = (value > abs(row[i])) & (value > abs(row[i + 2])) & (value > FAINTEST)
        flags[i] = not upper & lower & beside & (value > abs(finer[i + 1])) & (value > abs(coarser[i + 1]))


@inline
def _vertex(before: np.float32, here: np.float32, after: np.float32) -> Real:
    return 0.5 * (after - before) / (2 * here - before - after)


@summing_kernel
def _extrema(
    below: Floats,
    here: Floats,
    above: Floats,
    smooth: Floats,
    width: int,
    height: int,
    pixel: int,
    level: int,
    blobs: Floats,
    count: int,
) -> int:
    """Append this level's blobs, and return the new count."""
    flags, columns = np.zeros(width + LANES, np.uint8), np.empty(width, np.int64)
    for y in range(2, height - 2):
        at = y * width + 1
        up, row, down, finer, coarser = here[at - width :], here[at:], here[at + width :], below[at:], above[at:]
        _flag_peaks(up, row, down, finer, coarser, flags[: max(width - 4, 0)])
        for i in columns[: places_below(flags, width - 4, 1, columns)]:
            if count < len(blobs):
                value, place = row[i + 1], at + i + 1
                rival = np.float32(0)
                for other in (place - width, place, place + width):
                    rival = max(rival, abs(below[other - 1]), abs(below[other]), abs(below[other + 1]))
                    rival = max(rival, abs(above[other - 1]), abs(above[other]), abs(above[other + 1]))
                if abs(value) < rival:
                    continue
                around = smooth[place - 1] + smooth[place + 1] + smooth[place - width] + smooth[place + width]
                step = level % STEPS + 1 + _vertex(finer[i + 1], value, coarser[i + 1])
                blobs[count, X] = (i + 2 + _vertex(row[i], value, row[i + 2])) * pixel + 0.5
                blobs[count, Y] = (y + _vertex(up[i + 1], value, down[i + 1])) * pixel + 0.5
                blobs[count, SIZE] = SIGMA * 2 ** (step / STEPS) * pixel
                blobs[count, STRENGTH] = np.sqrt(abs(value))
                blobs[count, KIND] = SADDLE if value < 0 else DARK if around > 4 * smooth[place] else BRIGHT
                blobs[count, LEVEL] = level
                count += 1
    return count
