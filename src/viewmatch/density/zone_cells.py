"""A zone of a frame as a small grid of cells: which way its edges run, how strong they are, and its colour."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.image.local_contrast import CELL, pooled
from viewmatch.jit import summing_kernel

SIDE = 32
CELLS = SIDE // CELL
ENERGY, BRIGHTNESS, COLOUR = DIRECTIONS, DIRECTIONS + 1, DIRECTIONS + 2
CHANNELS = DIRECTIONS + 4


@summing_kernel
def zone_cells(logs: Floats, faint: float) -> Floats:
    """(zones, CHANNELS, CELLS, CELLS) from the logarithms of (zones, 3, SIDE, SIDE) colours."""
    cells, whole = np.empty((len(logs), CHANNELS, CELLS, CELLS), np.float32), np.ones((SIDE, SIDE), np.float32)
    areas = pooled(whole)
    for zone in range(len(logs)):
        red, green, blue = logs[zone, 0], logs[zone, 1], logs[zone, 2]
        light = np.float32(0.3) * red + np.float32(0.59) * green + np.float32(0.11) * blue
        cells[zone, :BRIGHTNESS] = orientation_cells(light, whole, faint)
        cells[zone, ENERGY] = np.sqrt(cells[zone, ENERGY])
        cells[zone, BRIGHTNESS] = pooled(light) / areas
        cells[zone, COLOUR] = pooled(red - green) / areas
        cells[zone, COLOUR + 1] = pooled(np.float32(0.5) * (red + green) - blue) / areas
    return cells
