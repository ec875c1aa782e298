"""Small filters for kernels, over planes that are flattened row by row.

Each row wraps into the next, so a plane needs a margin whose values are not used.
"""

import numpy as np

from viewmatch.arrays import Bytes, Floats
from viewmatch.jit import kernel, summing_kernel

REACH = 3


@summing_kernel
def blur(source: Floats, target: Floats, width: int) -> None:
    """A triangle of seven taps each way, whose σ is 1.6. Beyond the plane lie zeros. `target` may be `source`."""
    count = len(source)
    padded = np.empty(count + 2 * REACH * width, np.float32)
    for i in range(REACH * width):
        padded[i] = padded[len(padded) - 1 - i] = 0
    middle = padded[REACH * width :]
    for i in range(count):
        middle[i] = source[i]
    _triangle(padded, target, width)
    for i in range(count):
        middle[i] = target[i]
    _triangle(padded[REACH * width - REACH :], target, 1)


@summing_kernel
def _triangle(source: Floats, target: Floats, step: int) -> None:
    a, b, c, d = source, source[step:], source[2 * step :], source[3 * step :]
    e, f, g = source[4 * step :], source[5 * step :], source[6 * step :]
    for i in range(len(target)):
        sides = np.float32(1 / 16) * (a[i] + g[i]) + np.float32(2 / 16) * (b[i] + f[i])
        target[i] = sides + np.float32(3 / 16) * (c[i] + e[i]) + np.float32(4 / 16) * d[i]


@summing_kernel
def soften(plane: Floats, width: int) -> None:
    """The binomial filter of three taps each way, in place. The first and the last row stay as they are."""
    count, copy = len(plane) - 2 * width, plane.copy()
    row, down, inner, middle = plane[width:], plane[2 * width :], copy[width:], copy[width - 1 :]
    for i in range(count):
        inner[i] = np.float32(0.5) * row[i] + np.float32(0.25) * (plane[i] + down[i])
    for i in range(count):
        row[i] = np.float32(0.5) * middle[i + 1] + np.float32(0.25) * (middle[i] + middle[i + 2])


@summing_kernel
def smoothed(plane: Floats) -> Floats:
    """`soften` for a (height, width) plane that has no margin. Its border is repeated."""
    height, width = plane.shape
    padded, result = np.empty((height + 2, width + 2), np.float32), np.empty((height, width), np.float32)
    for y in range(height + 2):
        row = min(max(y - 1, 0), height - 1)
        for x in range(width):
            padded[y, x + 1] = plane[row, x]
        padded[y, 0], padded[y, width + 1] = plane[row, 0], plane[row, width - 1]
    soften(padded.ravel(), width + 2)
    for y in range(height):
        for x in range(width):
            result[y, x] = padded[y + 1, x + 1]
    return result


@kernel
def dilated(mask: Bytes) -> Bytes:
    """One step of dilation of a (height, width) mask, towards the four neighbours."""
    width, source, grown = mask.shape[1], mask.ravel(), mask.copy()
    left, right, down, out = source[width - 1 :], source[width + 1 :], source[2 * width :], grown.ravel()[width:]
    for i in range(len(down)):
        out[i] |= source[i] | left[i] | right[i] | down[i]
    return grown
