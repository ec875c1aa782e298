"""A zone of a frame as a small grid of cells: which way its edges run, how strong they are, and its colour."""

import numpy as np

from viewmatch.arrays import Floats, Integers
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.image.local_contrast import CELL, pooled
from viewmatch.jit import summing_kernel

SIDE = 32
CELLS = SIDE // CELL
LEVELS = 4
MAGNITUDE = DIRECTIONS
CHROMA = MAGNITUDE + LEVELS
BRIGHTNESS = CHROMA + 2
COLOUR = BRIGHTNESS + 1
CHANNELS = COLOUR + 2
"""Each name above is the first channel of its kind. Those before `BRIGHTNESS` hold square roots of densities."""
FAINT = 0.04
"""A gradient of log brightness that is a stain or noise, and no edge."""
WEAKEST, STRONGEST = 0.005, 0.3
"""The mean gradients on which the first and the last channel of magnitude are centred."""
PLAIN = 0.01
"""Two cells with less structure than this agree."""


@summing_kernel
def zone_cells(logs: Floats) -> Floats:
    """(zones, CHANNELS, CELLS²) from the logarithms of (zones, 3, SIDE, SIDE) colours.

    The channels are those of orientation, those of log gradient magnitude, the deviations of two opponent colours from
    the zone's mean, which no shadow changes, and the cell's own brightness and opponent colours.
    """
    cells, whole = np.empty((len(logs), CHANNELS, CELLS, CELLS), np.float32), np.ones((SIDE, SIDE), np.float32)
    areas, step = pooled(whole), np.log(STRONGEST / WEAKEST) / (LEVELS - 1)
    for zone in range(len(logs)):
        red, green, blue, out = logs[zone, 0], logs[zone, 1], logs[zone, 2], cells[zone]
        light = np.float32(0.3) * red + np.float32(0.59) * green + np.float32(0.11) * blue
        edges, brightness = orientation_cells(light, whole, FAINT), pooled(light)
        for y in range(CELLS):
            for x in range(CELLS):
                for k in range(DIRECTIONS):
                    out[k, y, x] = edges[k, y, x]
                level = min(np.log(max(edges[DIRECTIONS, y, x] / areas[y, x] / WEAKEST, 1)) / step, LEVELS - 1)
                for k in range(LEVELS):
                    out[MAGNITUDE + k, y, x] = np.sqrt(max(1 - abs(level - k), 0))
                out[BRIGHTNESS, y, x] = brightness[y, x] / areas[y, x]
        for k, opponent in enumerate((red - green, np.float32(0.5) * (red + green) - blue)):
            colour = pooled(opponent)
            deviation = pooled(np.abs(opponent - colour.sum() / areas.sum()))
            for y in range(CELLS):
                for x in range(CELLS):
                    out[CHROMA + k, y, x] = np.sqrt(deviation[y, x] / areas[y, x])
                    out[COLOUR + k, y, x] = colour[y, x] / areas[y, x]
    return cells.reshape(len(logs), CHANNELS, CELLS**2)


@summing_kernel
def compare_cells(seen: Floats, taught: Floats, pairs: Integers, weights: Floats) -> Floats:
    """(pairs, 2): how well the directions of the edges correlate, and the squared distance over all channels.

    `pairs` has a row of `seen` and one of `taught` in each line. The figures are means over cells with these weights.
    """
    figures, sums = np.empty((len(pairs), 2), np.float32), np.empty((4, len(weights)), np.float32)
    for pair in range(len(pairs)):
        first, second = seen[pairs[pair, 0]], taught[pairs[pair, 1]]
        sums[:], distance = 0, np.float32(0)
        totals, other_totals, products, squares = sums[0], sums[1], sums[2], sums[3]
        for k in range(CHANNELS):
            a, b = first[k], second[k]
            for i in range(len(weights)):
                distance += weights[i] * (a[i] - b[i]) * (a[i] - b[i])
            for i in range(len(weights) if k < DIRECTIONS else 0):
                totals[i] += a[i]
                other_totals[i] += b[i]
                products[i] += a[i] * b[i]
                squares[i] += a[i] * a[i] + b[i] * b[i]
        correlation, share = np.float32(0), np.float32(1 / DIRECTIONS)
        for i in range(len(weights)):
            product = products[i] - share * totals[i] * other_totals[i]
            energy = squares[i] - share * (totals[i] * totals[i] + other_totals[i] * other_totals[i])
            correlation += weights[i] * (product + product + np.float32(PLAIN)) / (energy + np.float32(PLAIN))
        figures[pair, 0], figures[pair, 1] = correlation, distance
    return figures
