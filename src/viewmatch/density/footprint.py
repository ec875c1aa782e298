"""Which colours an object puts where in its frame. Before a fixed camera, that finds one that is mostly hidden."""

import numpy as np

from viewmatch.features.pyramid import Floats
from viewmatch.features.regions import Mask
from viewmatch.jit import summing_kernel

SIDE, HUES = 8, 6
GREY, COVER = HUES, HUES + 1
LENGTH = SIDE * SIDE * (HUES + 2)
NO_FOOTPRINT = np.zeros((SIDE * SIDE, HUES + 2), np.float32)

GREY_WORTH, BARE_COST = 0.45, 3.0
"""Against a match of hue: a match of grey, which most things that hide others are too; and lying on the backdrop."""

_HUES = np.array([wave(2 * np.pi * np.arange(HUES) / HUES) for wave in (np.cos, np.sin)], np.float32)


def taught_footprint(cells: Floats) -> Floats:
    """Scaled so that a large object does not win by its size alone."""
    return cells.ravel() / np.sqrt(cells[:, COVER].sum() + 1)


def seen_footprint(cells: Floats) -> Floats:
    """Its product with a taught one counts the colours that are there, and nothing for what covers the rest."""
    seen = np.sqrt(cells)
    seen[:, GREY] *= GREY_WORTH
    seen[:, COVER] = -BARE_COST * (1 - seen[:, COVER]) ** 2
    return seen.ravel()


@summing_kernel
def footprint_cells(planes: Floats, mask: Mask) -> Floats:
    """(cells, channels): the share of each cell that is object of each hue, grey object, and object at all."""
    _, height, width = planes.shape
    cells, share = np.zeros((SIDE * SIDE, HUES + 2), np.float32), np.float32(4 * SIDE * SIDE / (width * height))
    for y in range(0, height, 2):
        for x in range(0, width, 2):
            if mask[y, x]:
                cell, red, green, blue = (
                    y * SIDE // height * SIDE + x * SIDE // width,
                    planes[0, y, x],
                    planes[1, y, x],
                    planes[2, y, x],
                )
                a, b = np.float32(0.87) * (red - green), np.float32(0.5) * (red + green) - blue
                doubt = np.float32(0.09) * (red + green + blue) + np.float32(0.02)
                unit = np.float32(1) / np.sqrt(a * a + b * b + doubt * doubt)
                for hue in range(HUES):
                    cells[cell, hue] += share * max(2 * (a * _HUES[0, hue] + b * _HUES[1, hue]) * unit - 1, 0)
                cells[cell, GREY] += share * (doubt * unit) ** 4
                cells[cell, COVER] += share
    return cells
