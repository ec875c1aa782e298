"""The share of a view's patches that have matches in a picture with coherent motion.

Parallax moves near things further than far ones, so no single matrix fits a whole frame. Instead, a match is weighted
by the neighbouring matches that moved alike (as in Bian et al. 2017), and by its closeness to the dominant shift.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats, Integers
from viewmatch.density.patch_codes import BITS, PatchCodes
from viewmatch.instructions import popcount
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
    low, high, columns, rows, count = second[0], second[1], places[0], places[1], first.shape[1]
    distances, backward = np.empty(len(low), np.uint8), np.full(len(low), BITS, np.uint8)
    nearest = np.empty((count, 3), np.int64)
    for n in range(count):
        a, b, least, column, runner_up = first[0, n], first[1, n], np.uint8(255), np.uint16(65535), np.uint8(BITS)
        for i in range(len(low)):
            distances[i] = popcount(low[i] ^ a) + popcount(high[i] ^ b)
        for i in range(len(low)):
            least, backward[i] = min(least, distances[i]), min(backward[i], distances[i])
        for i in range(len(low)):
            column = min(column, np.uint16(i) if distances[i] == least else np.uint16(65535))
        left, top = np.int16(columns[column] - DISPLACEMENT), np.int16(rows[column] - DISPLACEMENT)
        for i in range(len(low) if backward[column] == least else 0):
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
    x, y, dx, dy = np.empty((4, count), np.float32)
    for n in range(count):
        x[n], y[n] = taught[0, matches[n, 0]], taught[1, matches[n, 0]]
        dx[n], dy[n] = seen[0, matches[n, 1]] - x[n], seen[1, matches[n, 1]] - y[n]
    weights = np.empty(count, np.float32)
    for n in range(count):
        support = np.float32(0)
        for i in range(count):
            apart, differ = max(abs(x[i] - x[n]), abs(y[i] - y[n])), max(abs(dx[i] - dx[n]), abs(dy[i] - dy[n]))
            support += np.float32((apart >= NEAREST) & (apart <= FURTHEST) & (differ <= DISPLACEMENT))
        weights[n] = merits[n] * support / (support + HALF_SUPPORT)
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
