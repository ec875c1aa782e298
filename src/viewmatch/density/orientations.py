"""Channels of gradient orientation that are normalised by the local contrast, and so depend little on the light."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.image.filters import smoothed
from viewmatch.image.local_contrast import CELL, pooled, spread
from viewmatch.jit import summing_kernel

DIRECTIONS = 8


@summing_kernel
def orientation_cells(light: Floats, shown: Floats, faint: float) -> Floats:
    """(DIRECTIONS + 1, rows, columns) from a plane of log brightness, and one that is 1 where it counts.

    A gradient of magnitude m has the weight m / (m + the mean of m around it + `faint`), so a lamp's rim counts no
    more than a kerb in the dark. It is shared between the two nearest directions, and cells hold square roots. The last
    plane is the cell's mean of m.
    """
    height, width = light.shape
    smooth, across, down = smoothed(light), np.zeros_like(light), np.zeros_like(light)
    inside, magnitude = smoothed(smoothed(shown)), np.zeros_like(light)
    for y in range(1, height - 1):
        above, row, below, counts = smooth[y - 1], smooth[y], smooth[y + 1], inside[y]
        dxs, dys, slopes = across[y], down[y], magnitude[y]
        for x in range(width - 2):
            half = np.float32(0.5) * np.float32(counts[x + 1] > np.float32(0.999))
            dx, dy = half * (row[x + 2] - row[x]), half * (below[x + 1] - above[x + 1])
            dxs[x + 1], dys[x + 1], slopes[x + 1] = dx, dy, np.sqrt(dx * dx + dy * dy)
    cells = np.empty((DIRECTIONS + 1, height // CELL, width // CELL), np.float32)
    cells[DIRECTIONS] = pooled(magnitude)
    gains = spread(smoothed(smoothed(smoothed(smoothed(cells[DIRECTIONS]))))).ravel()
    dxs, dys, slopes, channel = across.ravel(), down.ravel(), magnitude.ravel(), smooth.ravel()
    edge = np.float32(np.cos(2 * np.pi / DIRECTIONS))
    for i in range(len(gains)):
        gains[i] = np.float32(1) / ((slopes[i] + gains[i] + np.float32(faint)) * (np.float32(1) - edge))
    for k in range(DIRECTIONS):
        cos, sin = np.float32(np.cos(2 * np.pi * k / DIRECTIONS)), np.float32(np.sin(2 * np.pi * k / DIRECTIONS))
        for i in range(len(gains)):
            channel[i] = max(cos * dxs[i] + sin * dys[i] - edge * slopes[i], np.float32(0)) * gains[i]
        cells[k] = np.sqrt(pooled(smooth))
    return cells
