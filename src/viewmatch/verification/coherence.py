"""How many patches of a view are found in a picture, and move together.

A step aside moves near things further than far ones, so no one matrix fits a whole frame. Instead, a match counts as
far as the matches around it moved alike (as in Bian et al. 2017), and as it stays near the shift that most agree on.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats, Integers
from viewmatch.density.patch_codes import BITS, PatchCodes
from viewmatch.instructions import popcount
from viewmatch.jit import kernel, summing_kernel

NEAREST, FURTHEST = 4, 6
"""Cells from a patch to those that can support it. Nearer ones overlap it, and would agree by chance."""
SLIP = 2
HALF_SUPPORT = 3
PARALLAX_ACROSS, PARALLAX_DOWN = 8.0, 4.0
"""The σ, in cells, of a match's distance from the common shift. People walk sideways more than they climb."""


class Coherence(NamedTuple):
    share: float
    """Of the view's patches, each weighted by its lead over the runner-up: 0.005 by chance, about 1 at best."""
    shift: tuple[float, float]
    """From the view to the picture, in cells."""


def coherence(view: PatchCodes, seen: PatchCodes) -> Coherence:
    if not (view.codes.size and seen.codes.size):
        return Coherence(0.0, (0.0, 0.0))
    matches, distances = mutual_nearest(view.codes, seen.codes)
    leads = runners_up(view.codes, seen.codes, seen.places, matches) - distances
    weights = np.minimum((leads + 1) * np.float32(1 / 16), np.float32(1.2)).astype(np.float32)
    total, across, down = _coherent(matches, weights, view.places, seen.places)
    return Coherence(total / view.codes.shape[1], (across, down))


@kernel
def mutual_nearest(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> tuple[Integers, Integers]:
    """(matches, 2) columns of codes that are each other's nearest, and their Hamming distances."""
    low, high, count = second[0], second[1], first.shape[1]
    forward, backward = np.empty(count, np.uint32), np.full(len(low), BITS << 16, np.uint32)
    for n in range(count):
        a, b, best = first[0, n], first[1, n], np.uint32(BITS << 17)
        for i in range(len(low)):
            # Each distance carries its column in its low bits, so that a minimum also says where it is.
            distance = np.uint32(np.uint32(popcount(low[i] ^ a) + popcount(high[i] ^ b)) << np.uint32(16))
            backward[i] = min(backward[i], distance)
            best = min(best, np.uint32(distance | np.uint32(i)))
        forward[n] = best
    matches, distances, found = np.empty((count, 2), np.int64), np.empty(count, np.int64), 0
    for n in range(count):
        column, distance = forward[n] & 0xFFFF, forward[n] >> 16
        # A blank part of a picture has one code many times over, and may claim a partner only once.
        if backward[column] >> 16 == distance:
            matches[found, 0], matches[found, 1], distances[found] = n, column, distance
            backward[column], found = 2 * BITS << 16, found + 1
    return matches[:found], distances[:found]


@kernel
def runners_up(
    first: NDArray[np.uint64], second: NDArray[np.uint64], places: NDArray[np.int16], matches: Integers
) -> Integers:
    """For each match, the least distance to a patch elsewhere. A long edge has one all along it, and proves little."""
    low, high, columns, rows, least = second[0], second[1], places[0], places[1], np.empty(len(matches), np.int64)
    for n in range(len(matches)):
        a, b, best = first[0, matches[n, 0]], first[1, matches[n, 0]], np.int32(BITS)
        left, top = np.int16(columns[matches[n, 1]] - SLIP), np.int16(rows[matches[n, 1]] - SLIP)
        for i in range(len(low)):
            distance = np.int32(popcount(low[i] ^ a) + popcount(high[i] ^ b))
            is_near = max(np.uint16(columns[i] - left), np.uint16(rows[i] - top)) <= np.uint16(2 * SLIP)
            best = min(best, np.int32(BITS) if is_near else distance)
        least[n] = best
    return least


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
            apart, slip = max(abs(x[i] - x[n]), abs(y[i] - y[n])), max(abs(dx[i] - dx[n]), abs(dy[i] - dy[n]))
            support += np.float32((apart >= NEAREST) & (apart <= FURTHEST) & (slip <= SLIP))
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
