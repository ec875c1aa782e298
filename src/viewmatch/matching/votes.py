"""Where taught views may lie in a picture, by the votes of matching anchors."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from viewmatch.features.anchors import TONES, WORDS, Anchors
from viewmatch.features.pyramid import Floats
from viewmatch.jit import inline, summing_kernel

Bits = NDArray[np.uint64]
Word4 = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

BLOCK = 512
"""A taught anchor votes once in each run of this many of the picture's anchors, so it can find several copies."""
SURPRISE = 2.4
"""How many standard deviations closer than usual a match has to be to vote."""
SAMPLE = 32
"""So many of the picture's anchors tell what distance is usual."""
ANY_TONE = TONES
MOST_VOTES = 96
LEVER = 0.02
LEAST_FOR_A_COPY, SHARE_FOR_A_COPY = 1.5, 0.1
"""The support of a further copy: that of a very surprising match, and this share of the first one's."""


class Placements(NamedTuple):
    views: NDArray[np.int64]
    """Positions in the list of views that was searched."""
    maps: Floats
    """(placements, 2, 3), from a view's own coordinates into the picture."""
    support: Floats


@intrinsic
def _count_ones(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def vote(
    frames: Floats, bits: Bits, spans: NDArray[np.int64], seen: Anchors, grey: bool, most: int, copies: int = 0
) -> Placements:
    """Up to `most` placements for each view, with the summed surprise of the matches that agree.

    Up to `copies` more follow while they are well supported.
    View v owns the rows from `spans[v, 0]` up to `spans[v, 1]` of `frames` and of `bits`, which is (anchors, 2, WORDS):
    the bits, and the mask of those that are known. For a `grey` picture only the bits about lightness count.
    """
    return Placements(*_vote(frames, bits, spans, seen.frames, seen.bits, grey, most, copies))


@summing_kernel
def _vote(
    frames: Floats,
    bits: Bits,
    spans: NDArray[np.int64],
    seen: Floats,
    seen_bits: Bits,
    grey: bool,
    most: int,
    copies: int,
) -> tuple[NDArray[np.int64], Floats, Floats]:
    size = len(spans) * (most + copies)
    views, maps, support = np.empty(size, np.int64), np.empty((size, 2, 3), np.float32), np.empty(size, np.float32)
    (runs, starts), count = _buckets(seen_bits), 0
    matches, sample = np.zeros((7, MOST_VOTES), np.float32), np.empty((WORDS, SAMPLE), np.uint64)
    for i in range(SAMPLE if len(seen) else 0):
        for word in range(WORDS):
            sample[word, i] = seen_bits[word, i * len(seen) // SAMPLE]
    for view in range(len(spans) if len(seen) else 0):
        found = _match(frames, bits, spans[view], seen, runs, starts, sample, grey, matches)
        stop = count + most + copies
        placed = _gather(matches, found, most, maps[count:stop], support[count:stop])
        views[count : count + placed] = view
        count += placed
    return views[:count], maps[:count], support[:count]


@summing_kernel
def _buckets(bits: Bits) -> tuple[Bits, NDArray[np.int64]]:
    """The anchors that are worth comparing with a taught one of each tag, and where each such run starts.

    There are WORDS rows of bits and one of anchor numbers. A run's last anchor is repeated to fill whole vectors.
    """
    runs, starts = (
        np.empty((WORDS + 1, (TONES + 1) * (bits.shape[1] + 64)), np.uint64),
        np.zeros(2 * TONES + 3, np.int64),
    )
    for bucket in range(2 * TONES + 2):
        end, needed = starts[bucket], np.uint64(0 if bucket // 2 == ANY_TONE else 16 << bucket // 2)
        for anchor in range(bits.shape[1]):
            runs[WORDS, end] = anchor
            end += (bits[0, anchor] & np.uint64(1) == bucket % 2) & (bits[0, anchor] & needed == needed)
        starts[bucket + 1] = (end + 31) // 32 * 32
        for i in range(starts[bucket], starts[bucket + 1]):
            runs[WORDS, i] = member = runs[WORDS, min(i, end - 1)]
            for word in range(WORDS):
                runs[word, i] = bits[word, member]
    return runs, starts


@inline
def _distance(seen: Bits, i: int, taught: Word4, known: Word4) -> np.uint64:
    first = _count_ones((seen[0, i] ^ taught[0]) & known[0]) + _count_ones((seen[1, i] ^ taught[1]) & known[1])
    return first + _count_ones((seen[2, i] ^ taught[2]) & known[2]) + _count_ones((seen[3, i] ^ taught[3]) & known[3])


@summing_kernel
def _match(
    frames: Floats,
    bits: Bits,
    span: NDArray[np.int64],
    seen: Floats,
    runs: Bits,
    starts: NDArray[np.int64],
    sample: Bits,
    grey: bool,
    matches: Floats,
) -> int:
    """Put the surprising matches of one view's anchors in `matches`, and return their number."""
    colour, found = np.uint64(0) if grey else ~np.uint64(0), 0
    for n in range(span[0], span[1]):
        taught = bits[n, 0, 0], bits[n, 0, 1], bits[n, 0, 2], bits[n, 0, 3]
        known = bits[n, 1, 0], bits[n, 1, 1], bits[n, 1, 2] & colour, bits[n, 1, 3] & colour
        bucket = np.int64(taught[0] & np.uint64(15)) if known[3] else 2 * ANY_TONE + np.int64(taught[0] & np.uint64(1))
        stop = starts[bucket + 1]
        total = squares = np.uint64(0)
        for i in range(SAMPLE):
            distance = _distance(sample, i, taught, known)
            total, squares = total + distance, squares + distance * distance
        usual = total / SAMPLE
        spread = np.sqrt(max(squares / SAMPLE - usual * usual, 0.0) + 4)
        for start in range(starts[bucket], stop, BLOCK):
            least = np.uint64(1 << 62)
            for i in range(np.uint64(start), np.uint64(min(start + BLOCK, stop))):
                least = min(least, _distance(runs, i, taught, known) << np.uint64(32) | i)
            surprise = usual - np.int64(least >> np.uint64(32)) - SURPRISE * spread
            if surprise > 0:
                partner = int(runs[WORDS, least & np.uint64(0xFFFFFFFF)])
                found = _keep(frames, n, seen, partner, surprise / spread, matches, found)
    return found


@inline
def _keep(taught: Floats, first: int, seen: Floats, second: int, surprise: float, matches: Floats, count: int) -> int:
    """Add a column to `matches`, over the weakest if it is full: from (u, v) to (x, y), turn with size, and weight."""
    weight, column = min(surprise, 2.0) + 0.3, count
    if count == MOST_VOTES:
        column = int(np.argmin(matches[6]))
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
def _gather(matches: Floats, count: int, surely: int, maps: Floats, support: Floats) -> int:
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
        if seed < 0 or (placed >= surely and most < max(LEAST_FOR_A_COPY, SHARE_FOR_A_COPY * support[0])):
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
    padded = min((count + 31) // 32 * 32, MOST_VOTES)  # So that no row ends in a scalar loop.
    agree = np.empty((count, padded), np.float32)
    half, one = np.float32(0.5), np.float32(1)
    for i in range(count):
        row, ui, vi, xi, yi, ci, si = agree[i], u[i], v[i], x[i], y[i], cos[i], sin[i]
        for j in range(padded):
            c, s, du, dv = half * (ci + cos[j]), half * (si + sin[j]), u[j] - ui, v[j] - vi
            miss_x, miss_y = x[j] - xi - c * du + s * dv, y[j] - yi - s * du - c * dv
            leeway = np.float32(0.004) + np.float32(0.12) * (du * du + dv * dv)
            turn = ((ci - cos[j]) * (ci - cos[j]) + (si - sin[j]) * (si - sin[j])) * np.float32(2)
            miss, size = miss_x * miss_x + miss_y * miss_y + turn * leeway, c * c + s * s + np.float32(1e-6)
            row[j] = max(one - miss / (size * leeway), np.float32(0))
    return agree
