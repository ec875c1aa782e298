"""Where taught views may lie in a picture, by the votes of matching anchors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from viewmatch.features.anchors import WORDS, Anchors
from viewmatch.features.pyramid import Floats
from viewmatch.jit import inline, summing_kernel

Bits = NDArray[np.uint64]

BLOCK = 256
"""A taught anchor votes once in each run of this many of the picture's anchors, so it can find several copies."""
SURPRISE = 2.6
"""How many standard deviations closer than usual a match has to be to vote."""
SAMPLE = 64
"""So many of the picture's anchors tell what distance is usual."""
MOST_VOTES = 96
LEVER = 0.02


class Placements(NamedTuple):
    views: NDArray[np.int64]
    """Positions in the list of views that was searched."""
    maps: Floats
    """(placements, 2, 3), from a view's own coordinates into the picture."""
    support: Floats


@intrinsic
def _count_ones(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def spans_of(counts: Sequence[int]) -> NDArray[np.int64]:
    """(views, 2): where each view's anchors start and stop, once all are joined."""
    stops = np.cumsum(counts)
    return np.column_stack([stops - counts, stops])


def vote(frames: Floats, bits: Bits, spans: NDArray[np.int64], seen: Anchors, grey: bool, most: int) -> Placements:
    """Up to `most` placements for each view, with the summed surprise of the matches that agree on each.

    View v owns the rows from `spans[v, 0]` up to `spans[v, 1]` of `frames`, and of `bits`, which is (anchors, 2, WORDS): the
    bits, and the mask of those that are known. For a `grey` picture only the bits about lightness count.
    """
    return Placements(*_vote(frames, bits, spans, seen.frames, seen.bits, grey, most))


@summing_kernel
def _vote(
    frames: Floats, bits: Bits, spans: NDArray[np.int64], seen: Floats, seen_bits: Bits, grey: bool, most: int
) -> tuple[NDArray[np.int64], Floats, Floats]:
    size = len(spans) * most
    views, maps, support = np.empty(size, np.int64), np.empty((size, 2, 3), np.float32), np.empty(size, np.float32)
    blocks, count = _blocks(seen_bits), 0
    closest, matches = np.empty(len(blocks), np.int64), np.empty((7, MOST_VOTES), np.float32)
    sample = np.empty((WORDS, SAMPLE), np.uint64)
    for i in range(SAMPLE if len(seen) else 0):
        for word in range(WORDS):
            sample[word, i] = seen_bits[word, i * len(seen) // SAMPLE]
    for view in range(len(spans) if len(seen) else 0):
        found = 0
        for anchor in range(spans[view, 0], spans[view, 1]):
            usual, spread = _compare(bits, anchor, blocks, sample, grey, closest)
            for key in closest:
                surprise = (usual - (key >> 32)) / spread - SURPRISE
                if surprise > 0:
                    found = _keep(frames, anchor, seen, min(key & 0xFFFFFFFF, len(seen) - 1), surprise, matches, found)
        placed = _gather(matches, found, maps[count : count + most], support[count : count + most])
        views[count : count + placed] = view
        count += placed
    return views[:count], maps[:count], support[:count]


@inline
def _blocks(bits: Bits) -> Bits:
    """(blocks, WORDS, BLOCK), filled up with the last anchor: loops of a known length need no scalar tail."""
    blocks = np.empty(((bits.shape[1] + BLOCK - 1) // BLOCK, WORDS, BLOCK), np.uint64)
    for i in range(len(blocks) * BLOCK):
        for word in range(WORDS):
            blocks[i // BLOCK, word, i % BLOCK] = bits[word, min(i, bits.shape[1] - 1)]
    return blocks


@inline
def _compare(
    bits: Bits, anchor: int, blocks: Bits, sample: Bits, grey: bool, closest: NDArray[np.int64]
) -> tuple[float, float]:
    """Fill `closest` with each block's least distance and its anchor; return the distances' mean and deviation."""
    colour = np.uint64(0) if grey else ~np.uint64(0)
    t0, t1, t2, t3 = bits[anchor, 0, 0], bits[anchor, 0, 1], bits[anchor, 0, 2], bits[anchor, 0, 3]
    m0, m1, m2, m3 = bits[anchor, 1, 0], bits[anchor, 1, 1], bits[anchor, 1, 2] & colour, bits[anchor, 1, 3] & colour
    total = squares = np.uint64(0)
    for i in range(SAMPLE):
        distance = _count_ones((sample[0, i] ^ t0) & m0) + _count_ones((sample[1, i] ^ t1) & m1)
        distance += _count_ones((sample[2, i] ^ t2) & m2) + _count_ones((sample[3, i] ^ t3) & m3)
        total, squares = total + distance, squares + distance * distance
    for n in range(len(blocks)):
        least = np.uint64(1 << 62)
        for i in range(BLOCK):
            distance = _count_ones((blocks[n, 0, i] ^ t0) & m0) + _count_ones((blocks[n, 1, i] ^ t1) & m1)
            distance += _count_ones((blocks[n, 2, i] ^ t2) & m2) + _count_ones((blocks[n, 3, i] ^ t3) & m3)
            least = min(least, distance << np.uint64(32) | np.uint64(i))
        closest[n] = np.int64(least) + n * BLOCK
    mean = total / SAMPLE
    return mean, np.sqrt(max(squares / SAMPLE - mean * mean, 0.0) + 4)


@inline
def _keep(taught: Floats, first: int, seen: Floats, second: int, surprise: float, matches: Floats, count: int) -> int:
    """Add a column to `matches`, over the weakest if it is full: from (u, v) to (x, y), turn with size, and weight."""
    weight, column = min(surprise, 2.0) + 0.3, count
    if count == MOST_VOTES:
        column = np.argmin(matches[6])
        if matches[6, column] >= weight:
            return count
    length = taught[first, 2] * taught[first, 2] + taught[first, 3] * taught[first, 3]
    matches[0, column], matches[1, column] = taught[first, 0], taught[first, 1]
    matches[2, column], matches[3, column] = seen[second, 0], seen[second, 1]
    matches[4, column] = (seen[second, 2] * taught[first, 2] + seen[second, 3] * taught[first, 3]) / length
    matches[5, column] = (seen[second, 3] * taught[first, 2] - seen[second, 2] * taught[first, 3]) / length
    matches[6, column] = weight
    return max(count, column + 1)


@summing_kernel
def _gather(matches: Floats, count: int, maps: Floats, support: Floats) -> int:
    """Group matches that agree on a similarity, strongest group first, and fit a map to each group."""
    agree, weights = _agreement(matches, count), matches[6]
    for placed in range(len(maps)):
        seed, most = -1, np.float32(0)
        for i in range(count):
            if weights[i] > 0:
                total, row = np.float32(0), agree[i]
                for j in range(count):
                    total += row[j] * weights[j]
                if total > most:
                    seed, most = i, total
        if seed < 0:
            return placed
        source = target = turn = product = 0j
        spread = 0.0
        for j in range(count):
            if agree[seed, j] > 0:
                share, weights[j] = agree[seed, j] * weights[j] / most, 0
                taught, found = complex(matches[0, j], matches[1, j]), complex(matches[2, j], matches[3, j])
                source, target = source + share * taught, target + share * found
                turn += share * complex(matches[4, j], matches[5, j])
                product += share * found * taught.conjugate()
                spread += share * (taught.real**2 + taught.imag**2)
        # Each anchor's own turn and size act as a short lever, so that one match alone is enough.
        turn = (product - target * source.conjugate() + LEVER * turn) * (1 / (spread - abs(source) ** 2 + LEVER))
        shift, out = target - turn * source, maps[placed]
        out[0, 0], out[0, 1], out[0, 2] = turn.real, -turn.imag, shift.real
        out[1, 0], out[1, 1], out[1, 2] = turn.imag, turn.real, shift.imag
        support[placed] = most
    return len(maps)


@inline
def _agreement(matches: Floats, count: int) -> Floats:
    """From 1 to 0: how well two matches tell the same story."""
    u, v, x, y, cos, sin = matches[0], matches[1], matches[2], matches[3], matches[4], matches[5]
    agree = np.empty((count, count), np.float32)
    half, one = np.float32(0.5), np.float32(1)
    for i in range(count):
        row, ui, vi, xi, yi, ci, si = agree[i], u[i], v[i], x[i], y[i], cos[i], sin[i]
        for j in range(count):
            c, s, du, dv = half * (ci + cos[j]), half * (si + sin[j]), u[j] - ui, v[j] - vi
            miss_x, miss_y = x[j] - xi - c * du + s * dv, y[j] - yi - s * du - c * dv
            place = (miss_x * miss_x + miss_y * miss_y) / (np.float32(0.004) + np.float32(0.12) * (du * du + dv * dv))
            turn = ((ci - cos[j]) * (ci - cos[j]) + (si - sin[j]) * (si - sin[j])) * np.float32(2)
            row[j] = max(one - (place + turn) / (c * c + s * s + np.float32(1e-6)), np.float32(0))
    return agree
