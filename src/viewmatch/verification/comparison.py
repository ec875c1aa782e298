"""Comparing a view with the picture under it, cell by cell, in fine structure and in colour.

Structure is the band-passed lightness and two opponent colours. Each cell may have a small local displacement, since
the parts of a 3-D or bent object do not follow any single homography.
"""

from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats, Integers, Words
from viewmatch.geometry.homography import product
from viewmatch.image.filters import soften
from viewmatch.image.pyramid import ALPHA, SHOWN, Pyramid, warp
from viewmatch.jit import Real, summing_kernel
from viewmatch.verification.overlay import (
    CELL,
    COUNTS,
    PRIOR,
    Template,
    drop_colour,
    fit_gains,
    overlay,
    remove_shading,
)

WEIGHT, SOLID, RIM, TAUGHT_ENERGY, SEEN_ENERGY, PRODUCT, DISPLACED, TAUGHT, SEEN = 0, 1, 2, 3, 4, 5, 6, 7, 10
"""The planes of a comparison.

WEIGHT is the cell's weight, SOLID the part of it inside the object, and RIM the amount of outline nearby. The energies
are the local mean squares of the two structures. PRODUCT is their mean product in place, and DISPLACED that at the best
displacement. TAUGHT and SEEN each start three planes of mean colour.
"""
PLANES = 13
CHROMA = np.float32(0.9)


class Comparison(NamedTuple):
    cells: Floats
    """(PLANES, rows, columns). The picture's colours are corrected to the view's lighting."""
    gains: Floats
    """The ratio of the picture's colours to the view's, for each channel."""
    in_frame: Real
    """The share of the view that lies within the picture."""
    surroundings: Floats
    """The picture's mean red, green and blue just outside a cut-out, and their standard deviation."""


def compare(picture: Pyramid, template: Template, matrix: Doubles, displacement: int, grey: bool) -> Comparison:
    """`displacement` is in points of the template's grid, and at most its margin."""
    return Comparison(*_compare(picture.words, picture.levels, *template, matrix, displacement, grey))


@summing_kernel
def _compare(
    words: Words,
    levels: Integers,
    taught: Floats,
    columns: int,
    grid: Doubles,
    masked: bool,
    matrix: Doubles,
    displacement: int,
    grey: bool,
) -> tuple[Floats, Floats, Real, Floats]:
    count = taught.shape[1]
    seen, expected = np.empty((5, count), np.float32), np.empty((3, count), np.float32)
    warp(words, levels, product(matrix, grid), columns, seen)
    if grey:
        taught = taught.copy()
        drop_colour(taught)
        drop_colour(seen)
    gains, surroundings = fit_gains(taught, seen), _surroundings(taught, seen)
    overlay(taught, seen, gains, columns, masked, expected)

    # The margin's cells are left out.
    cells = np.empty((PLANES, count // columns // CELL - 2, columns // CELL - 2), np.float32)
    weights, solid = np.empty((1, count), np.float32), np.empty((1, count), np.float32)
    whole = inside = np.float32(1e-6)
    for i in range(count):
        alpha = taught[ALPHA, i] * taught[ALPHA, i]
        weights[0, i] = taught[COUNTS, i] * seen[SHOWN, i]
        solid[0, i] = weights[0, i] * alpha * alpha * taught[PRIOR, i]
        whole, inside = whole + taught[COUNTS, i] * taught[PRIOR, i], inside + weights[0, i] * taught[PRIOR, i]
    _pool(weights, taught[PRIOR : PRIOR + 1], 0, columns, cells[WEIGHT])
    _pool(solid, np.ones((1, count), np.float32), 0, columns, cells[SOLID])
    _correlate(weights, np.float32(1) - taught[ALPHA : ALPHA + 1], 0, columns, cells[RIM])
    for channel in range(3):
        _pool(solid, expected[channel : channel + 1], 0, columns, cells[TAUGHT + channel])
        _pool(solid, seen[channel : channel + 1], 0, columns, cells[SEEN + channel])
    flat = cells.reshape(PLANES, -1)
    for plane in range(TAUGHT, PLANES):
        for i in range(flat.shape[1]):
            flat[plane, i] /= flat[SOLID, i] + np.float32(1e-6)

    known, shown = _structure(expected, weights[0], columns), _structure(seen[:3], weights[0], columns)
    _correlate(known, known, 0, columns, cells[TAUGHT_ENERGY])
    _correlate(shown, shown, 0, columns, cells[SEEN_ENERGY])
    _correlate(known, shown, 0, columns, cells[PRODUCT])
    _best_displacements(known, shown, displacement, columns, cells)
    return cells, gains, inside / whole, surroundings


@summing_kernel
def _surroundings(taught: Floats, seen: Floats) -> Floats:
    red = green = blue = squares = np.float32(0)
    total = np.float32(1e-6)
    for i in range(taught.shape[1]):
        weight, r, g, b = np.float32(taught[COUNTS, i] == 0) * seen[SHOWN, i], seen[0, i], seen[1, i], seen[2, i]
        red, green, blue, total = red + weight * r, green + weight * g, blue + weight * b, total + weight
        squares += weight * (r * r + g * g + b * b)
    found = np.empty(4, np.float32)
    found[0], found[1], found[2] = red / total, green / total, blue / total
    found[3] = np.sqrt(max(squares / total - found[0] ** 2 - found[1] ** 2 - found[2] ** 2, 0) / 3)
    return found


@summing_kernel
def _structure(colours: Floats, weights: Floats, columns: int) -> Floats:
    for i in range(len(weights)):
        red, green, blue = colours[0, i], colours[1, i], colours[2, i]
        colours[0, i] = np.float32(0.3) * red + np.float32(0.5) * green + np.float32(0.2) * blue
        colours[1, i], colours[2, i] = CHROMA * (red - green), CHROMA * (np.float32(0.5) * (red + green) - blue)
    # Cameras and JPEG keep colour at half resolution, and the finest detail of lightness depends on sampling.
    sharp = colours[0].copy()
    for channel in range(3):
        soften(colours[channel], columns)
    for i in range(len(weights)):
        colours[0, i] += np.float32(0.3) * (sharp[i] - colours[0, i])
    remove_shading(colours, weights, columns, 1.0)
    for channel in range(3):
        for i in range(len(weights)):
            colours[channel, i] *= weights[i]
    return colours


@summing_kernel
def _best_displacements(known: Floats, shown: Floats, displacement: int, columns: int, cells: Floats) -> None:
    shifted = np.empty(cells.shape[1:], np.float32)
    best, products, tried = cells[DISPLACED].ravel(), cells[PRODUCT].ravel(), shifted.ravel()
    for i in range(len(best)):
        best[i] = products[i]
    for down in range(-displacement, displacement + 1):
        for across in range(-displacement, displacement + 1):
            if 0 < across**2 + down**2 <= displacement**2 + 1:
                _correlate(known, shown, down * columns + across, columns, shifted)
                for i in range(len(best)):
                    best[i] = max(best[i], tried[i])


@summing_kernel
def _correlate(first: Floats, second: Floats, shift: int, columns: int, out: Floats) -> None:
    """The mean product in a window of about three cells each way."""
    _pool(first, second, shift, columns, out)
    rows, width = out.shape
    padded, flat = np.zeros((rows + 2) * (width + 1) + 2, np.float32), out.ravel()
    for y in range(rows):
        line, source = padded[(y + 1) * (width + 1) + 1 :], flat[y * width :]
        for x in range(width):
            line[x] = source[x]
    soften(padded, width + 1)
    for y in range(rows):
        line, target = padded[(y + 1) * (width + 1) + 1 :], flat[y * width :]
        for x in range(width):
            target[x] = line[x]


@summing_kernel
def _pool(first: Floats, second: Floats, shift: int, columns: int, out: Floats) -> None:
    """Each cell's mean product of two stacks of planes, summed over the stack. The second is offset by `shift`."""
    rows, width = out.shape
    # A whole number of vectors, so that no scalar loop follows. What lies past a row's cells is not used.
    length, step = np.uint64((CELL * width + 7) // 8 * 8), np.uint64(columns)
    line, a, b = np.empty(length, np.float32), first.ravel(), second.ravel()
    for y in range(rows):
        for x in range(length):
            line[x] = 0
        for plane in range(len(first)):
            start = plane * first.shape[1] + CELL * (y + 1) * columns + CELL
            i, j = np.uint64(start), np.uint64(start + shift)
            k, m = i + step + step, j + step + step
            for x in range(length):
                upper = a[i + x] * b[j + x] + a[i + step + x] * b[j + step + x]
                line[x] += upper + a[k + x] * b[m + x] + a[k + step + x] * b[m + step + x]
        for x in range(width):
            out[y, x] = (line[4 * x] + line[4 * x + 1] + line[4 * x + 2] + line[4 * x + 3]) * np.float32(1 / CELL**2)
