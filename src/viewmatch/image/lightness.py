"""The grey plane in which keypoints are found."""

import numpy as np

from viewmatch.arrays import Floats, Words
from viewmatch.jit import summing_kernel


def luma(words: Words) -> Floats:
    """The luma from 0 to 1 of (height, width) pixels, packed as in a pyramid."""
    return _luma(np.ascontiguousarray(words).ravel()).reshape(words.shape)


@summing_kernel
def _luma(words: Words) -> Floats:
    grey = np.empty(len(words), np.float32)
    for i in range(len(words)):
        word = words[i]
        total = np.int32(3 * (word & 255) + 5 * (word >> 8 & 255) + 2 * (word >> 16 & 255))
        grey[i] = np.float32(total) * np.float32(1 / 2550)
    return grey


def enlarged(grey: Floats, zoom: float) -> Floats:
    """Enlarge by linear interpolation."""
    return grey if zoom == 1 else _enlarged(grey, round(zoom * grey.shape[1]), round(zoom * grey.shape[0]))


@summing_kernel
def _enlarged(grey: Floats, width: int, height: int) -> Floats:
    rows, columns = grey.shape
    lefts, shares, wide = np.empty(width, np.uint32), np.empty(width, np.float32), np.empty((rows, width), np.float32)
    for x in range(width):
        place = min(max((x + 0.5) * columns / width - 0.5, 0), columns - 1)
        lefts[x], shares[x] = int(place), place - int(place)
    last, one = np.uint32(columns - 1), np.uint32(1)
    for y in range(rows):
        for x in range(width):
            left = grey[y, lefts[x]]
            wide[y, x] = left + shares[x] * (grey[y, min(lefts[x] + one, last)] - left)
    large = np.empty((height, width), np.float32)
    for y in range(height):
        place = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        upper, lower, share = wide[int(place)], wide[min(int(place) + 1, rows - 1)], np.float32(place - int(place))
        for x in range(width):
            large[y, x] = upper[x] + share * (lower[x] - upper[x])
    return large
