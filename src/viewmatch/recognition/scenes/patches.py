"""Patches of a query, each slid over a taught view.

A step aside moves near things further than far ones, so no one shift fits a whole frame. Patches share a shift, but
each may stray from it by a cell.
"""

import numpy as np

from viewmatch.jit import summing_kernel
from viewmatch.recognition.scenes.cells import CHANNELS, COLUMNS, ROWS
from viewmatch.recognition.scenes.frame import Planes

REACH_X, REACH_Y = 7, 3
"""The largest shift, in cells."""
PATCH_ROWS, PATCH_COLUMNS = ROWS // 2 - 1, COLUMNS // 2 - 1
"""Patches are four cells square, and overlap by half."""

_SHIFTS_X, _SHIFTS_Y = 2 * REACH_X + 1, 2 * REACH_Y + 1
_PATCHES = PATCH_ROWS * PATCH_COLUMNS
_STRIDE = COLUMNS + REACH_X + 1


@summing_kernel
def correlate(query: Planes, view: Planes) -> Planes:
    """(shifts down, shifts across, patches): the mean product of a patch's cells with the view's cells at a shift."""
    # Rows lie end to end with zeros between them, so that a shift is one long loop with no test for the edge.
    fixed = np.zeros((CHANNELS, ROWS * _STRIDE), np.float32)
    sliding = np.zeros((CHANNELS, (ROWS + _SHIFTS_Y) * _STRIDE), np.float32)
    for channel in range(CHANNELS):
        for y in range(ROWS):
            for x in range(COLUMNS):
                fixed[channel, y * _STRIDE + x] = query[channel, y, x]
                sliding[channel, (y + REACH_Y) * _STRIDE + REACH_X + x] = view[channel, y, x]
    volume = np.empty((_SHIFTS_Y, _SHIFTS_X, _PATCHES), np.float32)
    products, bands = np.empty(ROWS * _STRIDE, np.float32), np.empty((ROWS - 3) * _STRIDE, np.float32)
    for dy in range(_SHIFTS_Y):
        for dx in range(_SHIFTS_X):
            shift = np.uint64(dy * _STRIDE + dx)  # Unsigned, or each index would be tested for counting from the end.
            for i in range(ROWS * _STRIDE):
                total = np.float32(0)
                for channel in range(CHANNELS):
                    total += fixed[channel, i] * sliding[channel, np.uint64(i) + shift]
                products[i] = total
            for i in range(len(bands)):
                bands[i] = products[i] + products[i + _STRIDE] + products[i + 2 * _STRIDE] + products[i + 3 * _STRIDE]
            for row in range(PATCH_ROWS):
                for column in range(PATCH_COLUMNS):
                    i = 2 * (row * _STRIDE + column)
                    total = bands[i] + bands[i + 1] + bands[i + 2] + bands[i + 3]
                    volume[dy, dx, row * PATCH_COLUMNS + column] = total / np.float32(16)
    return volume


@summing_kernel
def _slack(volume: Planes) -> Planes:
    """Each patch's best value within one cell of each shift."""
    across, best = np.empty_like(volume), np.empty_like(volume)
    for dy in range(_SHIFTS_Y):
        for dx in range(_SHIFTS_X):
            left, right = max(dx - 1, 0), min(dx + 1, _SHIFTS_X - 1)
            for i in range(volume.shape[2]):
                across[dy, dx, i] = max(volume[dy, left, i], volume[dy, dx, i], volume[dy, right, i])
    for dy in range(_SHIFTS_Y):
        above, below = max(dy - 1, 0), min(dy + 1, _SHIFTS_Y - 1)
        for dx in range(_SHIFTS_X):
            for i in range(volume.shape[2]):
                best[dy, dx, i] = max(across[above, dx, i], across[dy, dx, i], across[below, dx, i])
    return best


@summing_kernel
def _best_shift(volume: Planes) -> tuple[float, int, int]:
    loose = _slack(volume)
    best, best_y, best_x = -np.inf, 0, 0
    for dy in range(_SHIFTS_Y):
        for dx in range(_SHIFTS_X):
            total = np.float32(0)
            for i in range(loose.shape[2]):
                total += loose[dy, dx, i]
            if total > best:
                best, best_y, best_x = float(total), dy, dx
    return best / loose.shape[2], best_y, best_x


@summing_kernel
def likeness(volume: Planes) -> tuple[float, float, float]:
    """The patches' mean correlation, which is about one for the same picture, and their shift as parts of the frame."""
    score, shared_y, shared_x = _best_shift(volume)
    # The slack makes a plateau of the best shifts. Without it there is a peak.
    best, best_y, best_x = -np.inf, shared_y, shared_x
    for dy in range(max(shared_y - 1, 0), min(shared_y + 2, _SHIFTS_Y)):
        for dx in range(max(shared_x - 1, 0), min(shared_x + 2, _SHIFTS_X)):
            if volume[dy, dx].sum() > best:
                best, best_y, best_x = volume[dy, dx].sum(), dy, dx
    return score, (best_x - REACH_X) / COLUMNS, (best_y - REACH_Y) / ROWS


@summing_kernel
def surprise(volume: Planes) -> float:
    """The mean squared standard score of the patches at the best shift, against all their other shifts.

    A horizon or a corridor's lines fit at many shifts, and in many places; they add little here.
    """
    shifts = volume.reshape(-1, _PATCHES)
    scores = np.empty_like(shifts)
    mean = shifts.sum(axis=0) / np.float32(len(shifts))
    variance = (shifts * shifts).sum(axis=0) / np.float32(len(shifts)) - mean * mean + np.float32(0.01)
    for shift in range(len(shifts)):
        for i in range(_PATCHES):
            scores[shift, i] = max(shifts[shift, i] - mean[i], 0) ** 2 / variance[i]
    # Groups of four patches get a cell of slack of their own, for the parallax of a whole wall.
    loose = _slack(scores.reshape(volume.shape)).reshape(_SHIFTS_Y, _SHIFTS_X, PATCH_ROWS, PATCH_COLUMNS)
    groups = loose[..., 2:, 2:] + loose[..., 2:, :-2] + loose[..., :-2, 2:] + loose[..., :-2, :-2]
    return _best_shift(groups.reshape(_SHIFTS_Y, _SHIFTS_X, -1))[0] / 4
