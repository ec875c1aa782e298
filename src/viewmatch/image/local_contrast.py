"""Local contrast normalisation, which is invariant to exposure, shadows and street lamps."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.jit import summing_kernel

CELL = 4
"""Pixels from one cell to the next. A cell pools twice that width, under a tent."""


def log_brightness(grey: Floats, mean: float) -> Floats:
    """The logarithm, with an offset that follows the mean. It is invariant to exposure, and limits noise in shadows."""
    return np.log(grey + np.float32(0.2 * mean + 0.004))


@summing_kernel
def smoothed(plane: Floats) -> Floats:
    """Apply the filter [1, 2, 1] / 4 along both axes, with the border repeated."""
    height, width = plane.shape
    result, line = np.empty_like(plane), np.empty(width + 2, np.float32)
    for y in range(height):
        up, row, down, out = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)], result[y]
        for x in range(width):
            line[x + 1] = up[x] + row[x] + row[x] + down[x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            out[x] = (line[x] + line[x + 1] + line[x + 1] + line[x + 2]) * np.float32(1 / 16)
    return result


@summing_kernel
def pooled(plane: Floats) -> Floats:
    """The mean under each cell's tent, with zeros beyond the plane. Its sides are multiples of `CELL`."""
    height, width = plane.shape
    cells, line = np.empty((height // CELL, width // CELL), np.float32), np.empty(width + CELL, np.float32)
    for row in range(height // CELL):
        line[:] = 0
        inner, out = line[CELL // 2 :], cells[row]
        for y in range(max(CELL * row - 2, 0), min(CELL * row + 6, height)):
            weight, source = np.float32((CELL - abs(y - CELL * row - 1.5)) / CELL**4), plane[y]
            for x in range(width):
                inner[x] += weight * source[x]
        for column in range(width // CELL):
            total = np.float32(0)
            for i in range(2 * CELL):
                total += np.float32(CELL - abs(i - 3.5)) * line[CELL * column + i]
            out[column] = total
    return cells


@summing_kernel
def spread(cells: Floats) -> Floats:
    """Upsample cells to the size of their pixels, by linear interpolation."""
    rows, columns = cells.shape
    wide, plane = np.empty((rows, CELL * columns), np.float32), np.empty((CELL * rows, CELL * columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            left, here, right = (
                cells[row, max(column - 1, 0)],
                cells[row, column],
                cells[row, min(column + 1, columns - 1)],
            )
            for i in range(CELL):
                wide[row, CELL * column + i] = here + np.float32(abs(i - 1.5) / CELL) * (
                    (left if i < 2 else right) - here
                )
    for y in range(CELL * rows):
        near, far = wide[y // CELL], wide[min(max(y // CELL + (1 if y % CELL > 1 else -1), 0), rows - 1)]
        share, out = np.float32(abs(y % CELL - 1.5) / CELL), plane[y]
        for x in range(CELL * columns):
            out[x] = near[x] + share * (far[x] - near[x])
    return plane


@summing_kernel
def local_mean(plane: Floats, shown: Floats, passes: int) -> Floats:
    """The local mean of the shown pixels, under a near-Gaussian window with σ ≈ √(8 × `passes` + 5) pixels."""
    sums, areas = pooled(plane * shown), pooled(shown)
    for _ in range(passes):
        sums, areas = smoothed(sums), smoothed(areas)
    return spread(sums / (areas + np.float32(1e-6)))


def even_contrast(light: Floats, shown: Floats) -> Floats:
    """Subtract the local mean and divide by the local deviation, so that shade gets as many keypoints as sunlight."""
    detail = (light - local_mean(light, shown, 7)) * shown
    detail *= 0.15 / (np.sqrt(local_mean(detail * detail, shown, 17)) + 0.1)
    return detail
