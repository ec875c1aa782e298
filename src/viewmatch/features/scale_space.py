"""A Gaussian scale space, and the blobs in it: extrema of the determinant of the Hessian (Lindeberg 1998)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Bytes, Floats, Integers
from viewmatch.instructions import LANES, aligned, places_below
from viewmatch.jit import Real, inline, summing_kernel

STEPS = 3
"""The levels in an octave. One more at each end allows the test for a maximum in scale."""
SIGMA = 1.0
"""The blur of an octave's first level, in its pixels."""
REACH = 4
SMALLEST_OCTAVE = 10
FAINTEST = np.float32(0.004**2)
"""The response of a blob that hardly stands out from the rounding to bytes."""

_VECTOR = 16
_RING = 16
"""The rows that are held of a plane that is not kept: a power of two, and enough for a blur."""

X, Y, SIZE, STRENGTH, KIND, LEVEL = range(6)
"""The columns of a blob. SIZE is its σ."""
DARK, BRIGHT, SADDLE = range(3)


class ScaleSpace(NamedTuple):
    values: Floats
    """Every level, row by row. Rows are padded to a whole number of vectors."""
    levels: Integers
    """(levels, 5): where each starts in `values`, its width, its height, its pixels' size, and its rows' length."""


def _gaussians() -> Floats:
    """Half of the filter that leads to each level of an octave. The first assumes a camera blur of half a pixel."""
    sigmas = np.sqrt(np.diff((SIGMA * 2 ** (np.arange(STEPS + 2) / STEPS)) ** 2, prepend=0.25))
    taps = np.exp(-(np.arange(REACH + 1) ** 2) / (2 * sigmas[:, None] ** 2))
    return (taps / (2 * taps.sum(axis=1, keepdims=True) - 1)).astype(np.float32)


_GAUSSIANS = _gaussians()


def find_blobs(grey: Floats) -> tuple[Floats, ScaleSpace]:
    """(blobs, 6) of a (height, width) plane from 0 to 1, placed to a fraction of a pixel; and their scale space."""
    levels = _levels(*grey.shape)
    end, length = levels[-1, 0] + (levels[-1, 2] + 1) * levels[-1, 4], levels[0, 4]
    # NumPy asks the system for huge pages, and Numba does not. They halve the time for a large picture.
    values = np.empty(end + (3 * _RING + 4 * (STEPS + 2) + 2) * length + _VECTOR, np.float32)
    blobs, values = _find(grey, _GAUSSIANS, values, levels)
    return blobs, ScaleSpace(values, levels)


@lru_cache(256)
def _levels(height: int, width: int) -> Integers:
    octaves = np.arange(1 + max(int(np.log2(min(width, height) / SMALLEST_OCTAVE)), 0)).repeat(STEPS)
    columns, rows = ((width - 1) >> octaves) + 1, ((height - 1) >> octaves) + 1
    lengths = -(-columns // _VECTOR) * _VECTOR
    return np.column_stack([(rows * lengths).cumsum() - rows * lengths, columns, rows, 1 << octaves, lengths])


@summing_kernel
def _find(grey: Floats, gaussians: Floats, values: Floats, levels: Integers) -> tuple[Floats, Floats]:
    """All levels of an octave advance together, row by row, so that the work stays in the processor's cache.

    The planes that are not kept (the source, the two coarsest levels and the responses) are rings of rows behind the
    last level.
    """
    values, end = aligned(values), levels[-1, 0] + levels[-1, 2] * levels[-1, 4]
    for i in range(np.uint64(end), np.uint64(len(values))):
        values[i] = 0
    blobs, count = np.empty((grey.size // 8 + 64, 6), np.float32), 0
    line = aligned(np.zeros(levels[0, 4] + 3 * _VECTOR, np.float32))
    flags, columns = np.zeros(levels[0, 4] + LANES, np.uint8), np.empty(levels[0, 4], np.int64)
    gains, planes = (
        (SIGMA * 2 ** (np.arange(STEPS + 2) / STEPS)).astype(np.float32) ** 4,
        np.empty((STEPS + 3, 2), np.int64),
    )
    for level in range(0, len(levels), STEPS):
        start, width, height, _, length = levels[level]
        for plane in range(STEPS + 3):
            is_kept = 1 <= plane <= STEPS
            ring = end + length * (1 + _RING * max(plane - STEPS, 0))
            planes[plane, 0] = start + (plane - 1) * height * length if is_kept else ring
            planes[plane, 1] = -1 if is_kept else _RING - 1
        responses = end + length * (1 + 3 * _RING)
        for front in range(height + REACH * (STEPS + 2)):
            if level == 0 and front < height:
                target = _row(planes, 0, front, height, length)
                for x in range(np.uint64(width)):
                    values[target + x] = grey[front, x]
            for step in range(1 if level else 0, STEPS + 2):
                y = front - REACH * (step + 1)
                if y >= 0 and y < height:
                    _blur(values, planes, step, y, width, height, length, gaussians, line)
                    if step == STEPS and y % 2 == 0 and level + STEPS < len(levels):
                        _halve(values, _row(planes, step + 1, y, height, length), levels, level + STEPS, y // 2)
            y = front - REACH * (STEPS + 2) - 1
            for step in range(STEPS + 2 if y >= 1 else 0):
                _hessian(values, planes, step, y, height, length, gains[step], responses + (4 * step + y % 4) * length)
            for step in range(STEPS if y >= 3 else 0):
                count = _extrema(values, responses, levels, level + step, y - 1, flags, columns, blobs, count)
    return blobs[:count].copy(), values


@inline
def _row(planes: Integers, plane: int, y: int, height: int, length: int) -> np.uint64:
    """Where a row starts. A plane is its own start and a mask for the row's number. The border is repeated."""
    return np.uint64(planes[plane, 0] + (min(max(y, 0), height - 1) & planes[plane, 1]) * length)


@summing_kernel
def _blur(
    values: Floats,
    planes: Integers,
    step: int,
    y: int,
    width: int,
    height: int,
    length: int,
    taps: Floats,
    line: Floats,
) -> None:
    """One row of the plane after `step`."""
    t0, t1, t2, t3, t4 = taps[step, 0], taps[step, 1], taps[step, 2], taps[step, 3], taps[step, 4]
    a, b = _row(planes, step, y - 4, height, length), _row(planes, step, y - 3, height, length)
    c, d = _row(planes, step, y - 2, height, length), _row(planes, step, y - 1, height, length)
    e, out = _row(planes, step, y, height, length), _row(planes, step + 1, y, height, length)
    f, g = _row(planes, step, y + 1, height, length), _row(planes, step, y + 2, height, length)
    h, i = _row(planes, step, y + 3, height, length), _row(planes, step, y + 4, height, length)
    for x in range(np.uint64(length)):
        near = t0 * values[e + x] + t1 * (values[d + x] + values[f + x]) + t2 * (values[c + x] + values[g + x])
        far = t3 * (values[b + x] + values[h + x]) + t4 * (values[a + x] + values[i + x])
        line[x + np.uint64(_VECTOR)] = near + far
    for k in range(REACH):
        line[_VECTOR - 1 - k], line[_VECTOR + width + k] = line[_VECTOR], line[_VECTOR + width - 1]
    for k in range(length):
        m = k + _VECTOR
        near = t0 * line[m] + t1 * (line[m - 1] + line[m + 1]) + t2 * (line[m - 2] + line[m + 2])
        values[out + np.uint64(k)] = near + t3 * (line[m - 3] + line[m + 3]) + t4 * (line[m - 4] + line[m + 4])


@summing_kernel
def _halve(values: Floats, source: np.uint64, levels: Integers, level: int, y: int) -> None:
    """Every other pixel of a row becomes row y of a level."""
    target = np.uint64(levels[level, 0] + y * levels[level, 4])
    for x in range(np.uint64(levels[level, 4])):
        values[target + x] = values[source + x + x]


@summing_kernel
def _hessian(
    values: Floats, planes: Integers, step: int, y: int, height: int, length: int, gain: np.float32, target: int
) -> None:
    """One row of σ⁴ times the determinant. The outermost pixels get no meaningful value."""
    up, row = _row(planes, step + 1, y - 1, height, length), _row(planes, step + 1, y, height, length)
    down, out, one = _row(planes, step + 1, y + 1, height, length), np.uint64(target), np.uint64(1)
    for x in range(np.uint64(length)):
        a, b, c, twice = up + x, row + x, down + x, np.float32(2) * values[row + x]
        xy = np.float32(0.25) * (values[a - one] + values[c + one] - values[a + one] - values[c - one])
        values[out + x] = gain * (
            (values[b - one] + values[b + one] - twice) * (values[a] + values[c] - twice) - xy * xy
        )


@inline
def _strongest_of_three(values: Floats, i: np.uint64) -> np.float32:
    return max(abs(values[i - np.uint64(1)]), abs(values[i]), abs(values[i + np.uint64(1)]))


@inline
def _vertex(before: np.float32, here: np.float32, after: np.float32) -> Real:
    return 0.5 * (after - before) / (2 * here - before - after)


@summing_kernel
def _extrema(
    values: Floats,
    responses: int,
    levels: Integers,
    level: int,
    y: int,
    flags: Bytes,
    columns: Integers,
    blobs: Floats,
    count: int,
) -> int:
    """Append the blobs of one row of a level, and return the new count."""
    start, width, pixel, length, u = levels[level, 0], levels[level, 1], levels[level, 3], levels[level, 4], np.uint64
    ring, scale, one = responses + 4 * (level % STEPS + 1) * length, u(4 * length), u(1)
    up, row, down = u(ring + (y - 1) % 4 * length), u(ring + y % 4 * length), u(ring + (y + 1) % 4 * length)
    for k in range(u(length)):
        x = u(k)
        around = max(_strongest_of_three(values, up + x), _strongest_of_three(values, down + x), FAINTEST)
        beside = max(abs(values[row + x - one]), abs(values[row + x + one]))
        in_scale = max(abs(values[row + x - scale]), abs(values[row + x + scale]))
        flags[x] = abs(values[row + x]) <= max(around, beside, in_scale)
    flags[0] = flags[1] = 1
    for n in range(places_below(flags, width - 2, 1, columns)):
        x = u(columns[n])
        i, value, rival = row + x, values[row + x], np.float32(0)
        for other in (up + x, i, down + x):
            rival = max(rival, _strongest_of_three(values, other - scale), _strongest_of_three(values, other + scale))
        if abs(value) < rival or count == len(blobs):
            continue
        place = start + y * length + columns[n]
        around = values[place - 1] + values[place + 1] + values[place - length] + values[place + length]
        step = level % STEPS + 1 + _vertex(values[i - scale], value, values[i + scale])
        blobs[count, X] = (x + _vertex(values[i - one], value, values[i + one])) * pixel + 0.5
        blobs[count, Y] = (y + _vertex(values[up + x], value, values[down + x])) * pixel + 0.5
        blobs[count, SIZE] = SIGMA * 2 ** (step / STEPS) * pixel
        blobs[count, STRENGTH] = np.sqrt(abs(value))
        blobs[count, KIND] = SADDLE if value < 0 else DARK if around > 4 * values[place] else BRIGHT
        blobs[count, LEVEL] = level
        count += 1
    return count
