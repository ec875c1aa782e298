"""Pictures at another size, as planes of floats."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.jit import kernel


def reduce(pixels: NDArray[np.uint8], width: int, height: int, channels: int | None = None) -> NDArray[np.float32]:
    """(rows, columns, channels) bytes as (channels, height, width) planes from 0 to 1; or their first `channels`.

    Each new pixel is the mean of the area that it covers. Enlarging interpolates linearly.
    """
    rows, columns, depth = pixels.shape
    lines = np.ascontiguousarray(pixels).reshape(rows, columns * depth).view()
    lines.flags.writeable = False  # Numba would compile writable and read-only arrays separately.
    return _reduce(lines, depth, channels or depth, width, height)


def working_size(columns: int, rows: int, area: float) -> tuple[int, int]:
    """The same shape with about `area` pixels. A sliver is widened until filters have room."""
    factor = (area / (columns * rows)) ** 0.5
    width, height = (min(max(round(side * factor), 24), round(area / 24)) for side in (columns, rows))
    return width, height


@kernel
def _taps(old: int, new: int) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """For each new pixel, the first old one that it covers, and the weights of that and the next ones."""
    half = max(old / new, 1.0) / 2
    count = min(int(np.ceil(2 * half)) + 1, old)
    firsts, weights = np.empty(new, np.uint32), np.empty((new, count), np.float32)
    for i in range(new):
        centre = (i + 0.5) * old / new
        start, stop = max(centre - half, 0.0), min(centre + half, old)
        firsts[i] = first = min(int(start), old - count)
        for tap in range(count):
            weights[i, tap] = max(min(stop, first + tap + 1) - max(start, first + tap), 0.0) / (stop - start)
    return firsts, weights


@kernel
def _reduce(lines: NDArray[np.uint8], depth: int, channels: int, width: int, height: int) -> NDArray[np.float32]:
    tops, down = _taps(lines.shape[0], height)
    lefts, across = _taps(lines.shape[1] // depth, width)
    planes, total = np.empty((channels, height, width), np.float32), np.zeros(lines.shape[1] + 3, np.float32)
    step, one, two = np.uint64(depth), np.uint64(1), np.uint64(2)
    for y in range(height):
        total[:] = 0
        for tap in range(down.shape[1]):
            weight, line = down[y, tap] * np.float32(1 / 255), lines[tops[y] + tap]
            for i in range(len(line) if weight else 0):
                total[i] += weight * np.float32(line[i])
        for x in range(width):
            # Three channels at a time keep the adders busy. Sums past the last channel are dropped.
            for channel in range(0, channels, 3):
                place, first, second, third = (
                    lefts[x] * step + np.uint64(channel),
                    np.float32(0),
                    np.float32(0),
                    np.float32(0),
                )
                for tap in range(across.shape[1]):
                    weight = across[x, tap]
                    first, second, third = (
                        first + weight * total[place],
                        second + weight * total[place + one],
                        third + weight * total[place + two],
                    )
                    place += step
                planes[channel, y, x] = first
                if channel + 1 < channels:
                    planes[channel + 1, y, x] = second
                if channel + 2 < channels:
                    planes[channel + 2, y, x] = third
    return planes
