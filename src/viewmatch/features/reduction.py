"""Pictures at another size, as planes of floats."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.jit import inline, summing_kernel


def reduce(pixels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.float32]:
    """(rows, columns, channels) bytes as (channels, height, width) planes from 0 to 1.

    Each new pixel is the mean of the area that it covers. Enlarging interpolates linearly.
    """
    rows, columns, channels = pixels.shape
    lines = np.ascontiguousarray(pixels).reshape(rows, columns * channels).view()
    lines.flags.writeable = False  # Numba would compile writable and read-only arrays separately.
    return _reduce(lines, channels, width, height)


@inline
def _span(index: int, old: int, new: int) -> tuple[float, float]:
    centre, half = (index + 0.5) * old / new, max(old / new, 1.0) / 2
    return max(centre - half, 0.0), min(centre + half, old)


@summing_kernel
def _reduce(lines: NDArray[np.uint8], channels: int, width: int, height: int) -> NDArray[np.float32]:
    rows, columns = lines.shape[0], lines.shape[1] // channels
    # Both passes add whole lines, which vectorises; so the first one leaves its result transposed.
    turned = np.empty((columns * channels, height), np.float32)
    block = np.empty((16, columns * channels), np.float32)
    for first in range(0, height, 16):
        count = min(16, height - first)
        for y in range(count):
            start, stop = _span(first + y, rows, height)
            total = block[y]
            total[:] = 0
            for row in range(int(start), min(int(np.ceil(stop)), rows)):
                weight, line = np.float32((min(stop, row + 1) - max(start, row)) / (stop - start) / 255), lines[row]
                for i in range(len(total)):
                    total[i] += weight * np.float32(line[i])
        for i in range(columns * channels):
            target = turned[i, first:]
            for y in range(count):
                target[y] = block[y, i]

    planes = np.empty((channels, height, width), np.float32)
    total = np.empty(height, np.float32)
    for x in range(width):
        start, stop = _span(x, columns, width)
        for channel in range(channels):
            total[:] = 0
            for column in range(int(start), min(int(np.ceil(stop)), columns)):
                weight = np.float32((min(stop, column + 1) - max(start, column)) / (stop - start))
                source = turned[column * channels + channel]
                for y in range(height):
                    total[y] += weight * source[y]
            for y in range(height):
                planes[channel, y, x] = total[y]
    return planes
