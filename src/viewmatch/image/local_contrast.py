"""Local contrast normalisation, which is invariant to exposure, shadows and street lamps."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.image.filters import smoothed
from viewmatch.image.interpolation import enlarged
from viewmatch.jit import summing_kernel

CELL = 4
"""Pixels from one cell to the next. A cell pools twice that width, under a tent."""


def log_brightness(grey: Floats, mean: float) -> Floats:
    """The logarithm, with an offset that follows the mean. It is invariant to exposure, and limits noise in shadows."""
    return np.log(grey + np.float32(0.2 * mean + 0.004))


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
    """Upsample cells to the size of their pixels."""
    return enlarged(cells, CELL * cells.shape[1], CELL * cells.shape[0])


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
