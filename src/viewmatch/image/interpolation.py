"""Linear interpolation of planes, for kernels. `pyramid.warp` does the same for packed colours."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats
from viewmatch.instructions import copy_pair
from viewmatch.jit import Real, inline, summing_kernel


@inline
def bilinear(plane: NDArray, x: Real, y: Real) -> Real:
    """The value at a position that lies before the plane's last column and its last row."""
    left, top, one = np.uint32(x), np.uint32(y), np.uint32(1)
    across, down, whole = x - np.float32(left), y - np.float32(top), np.float32(1)
    upper = (whole - across) * plane[top, left] + across * plane[top, left + one]
    lower = (whole - across) * plane[top + one, left] + across * plane[top + one, left + one]
    return upper + down * (lower - upper)


@summing_kernel
def enlarged(plane: Floats, width: int, height: int) -> Floats:
    """The plane at a larger size, with its border repeated."""
    rows, columns = plane.shape
    lefts, shares, wide = np.empty(width, np.uint32), np.empty(width, np.float32), np.empty((rows, width), np.float32)
    for x in range(width):
        place = min(max((x + 0.5) * columns / width - 0.5, 0), columns - 1)
        lefts[x], shares[x] = int(place), place - int(place)
    line, pairs = np.zeros(columns + 1, np.float32), np.empty(2 * width, np.float32)
    for y in range(rows):
        for x in range(columns):
            line[x] = plane[y, x]
        for x in range(width):
            copy_pair(line, lefts[x], pairs, 2 * x)
        for x in range(width):
            wide[y, x] = pairs[2 * x] + shares[x] * (pairs[2 * x + 1] - pairs[2 * x])
    large = np.empty((height, width), np.float32)
    for y in range(height):
        place = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        upper, lower, share = wide[int(place)], wide[min(int(place) + 1, rows - 1)], np.float32(place - int(place))
        for x in range(width):
            large[y, x] = upper[x] + share * (lower[x] - upper[x])
    return large
