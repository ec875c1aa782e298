"""The energy-normalised DxDy histogram in one pass down the picture, with no plane of responses in memory."""

import math
from typing import Any

import numpy as np

from viewmatch.arrays import Bytes, Words
from viewmatch.density.histogram import BinAxis, Histogram
from viewmatch.jit import inline, summing_kernel

_MASK_NORM = math.sqrt(6)
_TALLIES = 4
"""Neighbouring pixels often share a cell. With a tally each, one's increment need not wait for the other's."""


def dxdy_histogram(grey: Bytes, x_axis: BinAxis, y_axis: BinAxis) -> Histogram:
    """The joint histogram of the 3×3 Dx and Dy responses of every pixel of a (height, width) grey picture."""
    (x_gain, x_offset), (y_gain, y_offset) = x_axis.placing(), y_axis.placing()
    tallies = np.zeros((x_axis.bins, y_axis.bins, _TALLIES), np.uint32)
    _tally(
        grey,
        (x_gain / _MASK_NORM, x_offset, np.float32(x_axis.bins - 1)),
        (y_gain / _MASK_NORM, y_offset, np.float32(y_axis.bins - 1)),
        tallies.reshape(-1),
    )
    return Histogram.from_counts(tallies.sum(axis=2))


@inline
def _bin(value: Any, axis: Any) -> Any:
    gain, offset, last = axis
    return np.int32(min(max(value * gain + offset, np.float32(0)), last))


@summing_kernel
def _tally(grey: Bytes, x_axis: Any, y_axis: Any, tallies: Words) -> None:
    height, width = grey.shape
    # Over the three rows of the masks, for each column and one more at either end. Float32 holds them exactly.
    sums, rises, squares = (
        np.empty(width + 2, np.float32),
        np.empty(width + 2, np.float32),
        np.empty(width + 2, np.float32),
    )
    slots = np.empty(width, np.uint32)
    y_bins = np.int32(y_axis[2] + 1)
    for y in range(height):
        above, level, below = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, height - 1)]
        for x in range(width):
            a, b, c = np.float32(above[x]), np.float32(level[x]), np.float32(below[x])
            sums[x + 1], rises[x + 1], squares[x + 1] = a + b + c, c - a, a * a + b * b + c * c
        for column in (sums, rises, squares):
            column[0], column[width + 1] = column[1], column[width]
        for x in range(width):
            # Only a black neighbourhood has an energy below 1, and its responses are 0 whatever divides them.
            gain = np.float32(1) / np.sqrt(max(squares[x] + squares[x + 1] + squares[x + 2], np.float32(1)))
            dx, dy = sums[x + 2] - sums[x], rises[x] + rises[x + 1] + rises[x + 2]
            slots[x] = (_bin(dx * gain, x_axis) * y_bins + _bin(dy * gain, y_axis)) * _TALLIES + (x & (_TALLIES - 1))
        for x in range(width):
            tallies[slots[x]] += 1
