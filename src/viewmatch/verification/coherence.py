"""The share of a view's patches that have matches in a picture with coherent motion.

Parallax moves near things further than far ones, so no single matrix fits a whole frame. Instead, a match is weighted
by the neighbouring matches that moved alike (as in Bian et al. 2017), and by its closeness to the dominant shift.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from viewmatch.arrays import Floats, Integers
from viewmatch.density.patch_codes import BITS, PatchCodes
from viewmatch.instructions import LANES, aligned, hamming_distances, lanes_below
from viewmatch.jit import kernel, summing_kernel

NEAREST, FURTHEST = 4, 6
"""The range of distances, in cells, at which patches support each other. Nearer ones overlap, and agree by chance."""
DISPLACEMENT = 2
"""The largest difference, in cells, between the shifts of two matches that move together."""
HALF_SUPPORT = 3
PARALLAX_ACROSS, PARALLAX_DOWN = 8.0, 4.0
"""The σ, in cells, of a match's distance from the common shift. People walk sideways more than they climb."""


class Coherence(NamedTuple):
    share: float
    """The share of the view's patches, weighted by their margins over the runner-up: 0.005 by chance, 1 at best."""
    shift: tuple[float, float]
    """From the view to the picture, in cells."""


def coherence(view: PatchCodes, seen: PatchCodes) -> Coherence:
    if not (view.codes.size and seen.codes.size):
        return Coherence(0.0, (0.0, 0.0))
    matches, margins = mutual_nearest(view.codes, seen.codes, seen.places)
    weights = np.minimum((margins + 1) * np.float32(1 / 16), np.float32(1.2)).astype(np.float32)
    total, across, down = _coherent(matches, weights, view.places, seen.places)
    return Coherence(total / view.codes.shape[1], (across, down))


@kernel
def mutual_nearest(
    first: NDArray[np.uint64], second: NDArray[np.uint64], places: NDArray[np.int16]
) -> tuple[Integers, Integers]:
    """The (matches, 2) indices of mutual nearest codes, and the margin of each match over its runner-up.

    The runner-up is the nearest code at a clearly different position in `places`, so a long edge gets no margin.
    """
    count, size = first.shape[1], second.shape[1]
    padded = -(-size // LANES) * LANES
    codes = aligned(np.zeros(2 * padded + 8, np.uint64))[: 2 * padded].reshape(2, padded)
    columns, rows = aligned(np.zeros(padded + LANES, np.int16)), aligned(np.zeros(padded + LANES, np.int16))
    for i in range(size):
        codes[0, i], codes[1, i], columns[i], rows[i] = second[0, i], second[1, i], places[0, i], places[1, i]
    distances = aligned(np.empty(padded + LANES, np.uint8))
    backward = aligned(np.full(padded + LANES, BITS, np.uint8))
    nearest = np.empty((count, 3), np.int64)
    for n in range(count):
        a, b, least, start, runner_up = first[0, n], first[1, n], np.uint8(255), 0, np.uint8(BITS)
        for block in range(0, size, LANES):
            hamming_distances(codes, block, size, a, b, distances, block)
        for i in range(padded):
            least, backward[i] = min(least, distances[i]), min(backward[i], distances[i])
        while not lanes_below(distances, start, least + 1):
            start += LANES
        column = start + np.int64(trailing_zeros(lanes_below(distances, start, least + 1)))
        left, top = np.int16(columns[column] - DISPLACEMENT), np.int16(rows[column] - DISPLACEMENT)
        for i in range(padded if backward[column] == least else 0):
            is_near = max(np.uint16(columns[i] - left), np.uint16(rows[i] - top)) <= np.uint16(2 * DISPLACEMENT)
            runner_up = min(runner_up, np.uint8(distances[i] | np.uint8(255 * is_near)))
        nearest[n, 0], nearest[n, 1], nearest[n, 2] = column, least, runner_up
    matches, margins, found = np.empty((count, 2), np.int64), np.empty(count, np.int64), 0
    for n in range(count):
        # A blank region repeats one code many times, and may match a partner only once.
        if backward[nearest[n, 0]] == nearest[n, 1]:
            matches[found, 0], matches[found, 1], margins[found] = n, nearest[n, 0], nearest[n, 2] - nearest[n, 1]
            backward[nearest[n, 0]], found = 255, found + 1
    return matches[:found], margins[:found]


@summing_kernel
def _coherent(
    matches: Integers, merits: Floats, taught: NDArray[np.int16], seen: NDArray[np.int16]
) -> tuple[float, float, float]:
    count = len(matches)
    # The spare places make a whole number of vectors. They lie too far away to support anything.
    short, padded = np.int16, -(-count // LANES) * LANES
    x, y, u, v = np.full(padded, -99, short), np.zeros(padded, short), np.zeros(padded, short), np.zeros(padded, short)
    dx, dy, weights = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for n in range(count):
        x[n], y[n] = taught[0, matches[n, 0]], taught[1, matches[n, 0]]
        dx[n] = u[n] = seen[0, matches[n, 1]] - x[n]
        dy[n] = v[n] = seen[1, matches[n, 1]] - y[n]
    for n in range(count):
        support = short(0)
        for i in range(padded):
            apart = max(abs(short(x[i] - x[n])), abs(short(y[i] - y[n])))
            differ = max(abs(short(u[i] - u[n])), abs(short(v[i] - v[n])))
            support = short(support + ((apart >= NEAREST) & (apart <= FURTHEST) & (differ <= DISPLACEMENT)))
        weights[n] = merits[n] * np.float32(support) / np.float32(support + HALF_SUPPORT)
    best, mode, one, zero = np.float32(-1), 0, np.float32(1), np.float32(0)
    for n in range(count):
        if weights[n] > 0:
            votes = zero
            for i in range(count):
                across = max(one - abs(dx[i] - dx[n]) * np.float32(1 / PARALLAX_ACROSS), zero)
                votes += weights[i] * across * max(one - abs(dy[i] - dy[n]) * np.float32(0.7 / PARALLAX_DOWN), zero)
            if votes > best:
                best, mode = votes, n
    total, shift_x, shift_y = 1e-9, 0.0, 0.0
    for n in range(count):
        if weights[n] > 0:
            away = ((dx[n] - dx[mode]) / PARALLAX_ACROSS) ** 2 + ((dy[n] - dy[mode]) / PARALLAX_DOWN) ** 2
            weight = weights[n] * np.exp(-away / 2)
            total, shift_x, shift_y = total + weight, shift_x + weight * dx[n], shift_y + weight * dy[n]
    return total, shift_x / total, shift_y / total
