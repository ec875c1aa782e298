"""Which keypoints of a picture correspond to which of the taught views."""

import threading
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from viewmatch.arrays import Bytes, Floats, Integers
from viewmatch.features.keypoints import BITS, HASHED_BITS, KINDS, Keypoints
from viewmatch.instructions import LANES, keep_least, places_below, popcount, prefetch, repeated
from viewmatch.jit import inline, kernel
from viewmatch.matching.keypoint_table import (
    MOST_KEYPOINTS,
    OWNER,
    RANK_BITS,
    SPARE,
    Codes,
    KeypointTable,
    hashes_of,
)

FARTHEST = 84
"""The Hamming distance at which a match is no better than the nearest neighbour by chance."""

_FLIPPED_BITS = 5
_SCANNED = 9_000
"""A search compares each keypoint with about this many others at most, however many were taught."""
_SURVIVORS, _STRIDE = 32, SPARE


class Correspondences(NamedTuple):
    seen: Integers
    """The row of the picture's keypoint."""
    views: Integers
    frames: Floats
    """(correspondences, 4): the frame of the taught keypoint."""
    distances: Integers


def mutual_matches(first: Keypoints, second: Keypoints, ratio: float = 0.9) -> Integers:
    """(matches, 2) rows of two pictures' keypoints that are each other's nearest, and pass Lowe's ratio test."""
    codes = np.ascontiguousarray(second.codes.T)
    return _mutual(np.ascontiguousarray(first.codes), first.kinds.astype(np.int64), codes, second.kinds.copy(), ratio)


class KeypointIndex:
    """Multi-probe locality-sensitive hashing (Lv et al. 2007). Nothing is trained.

    Keypoints are sorted by their kind and first bits, so that those which share any prefix lie together. The larger
    the index, the longer the prefix that a search uses; it also tries flipping the bits that are least certain.
    """

    def __init__(self, most: int = MOST_KEYPOINTS) -> None:
        self._table, self._lock = KeypointTable(most), threading.Lock()

    def add(self, views: Sequence[int], packed: Sequence[bytes]) -> None:
        self._table.append(views, packed)

    def remove(self, views: Collection[int]) -> None:
        self._filed().remove(views)

    def search(self, seen: Keypoints, most: int, slack: int, exclude: Collection[int] = ()) -> Correspondences:
        """Match each keypoint in its `most` closest views, once in each, within `slack` bits of its best match."""
        table = self._filed()
        narrowing = int(np.ceil(np.log2(max(len(table) / KINDS / _SCANNED, 1))))
        prefix = min(narrowing + _FLIPPED_BITS, HASHED_BITS) if narrowing else 0
        uncertain_bits = np.argsort(seen.margins[:, :prefix], axis=1)[:, :_FLIPPED_BITS].copy()
        codes, excluded = np.ascontiguousarray(seen.codes), np.array(sorted(exclude), np.int64)
        hashes, owners = hashes_of(codes, seen.kinds).astype(np.int64), table.columns[OWNER].view(np.int64)
        rows, columns, distances = _search(
            codes,
            np.argsort(hashes),
            hashes,
            uncertain_bits,
            prefix,
            table.columns,
            owners,
            table.starts,
            excluded,
            most,
            slack,
        )
        return Correspondences(rows, table.views_at(columns), table.frames_at(columns), distances)

    def _filed(self) -> KeypointTable:
        with self._lock:
            self._table.sort()
            return self._table


@kernel
def _search(
    seen: Codes,
    order: Integers,
    hashes: Integers,
    uncertain_bits: Integers,
    prefix: int,
    codes: Codes,
    owners: Integers,
    starts: Integers,
    excluded: Integers,
    most: int,
    slack: int,
) -> Integers:
    """(3, correspondences): the keypoint, the row in the table, and their distance.

    The first half of each code rules out all but a few dozen of the scanned keypoints. Queries run in the `order` of
    their hashes, so each finds most of its table ranges still in the cache.
    """
    found, count = np.empty((3, len(seen) * most), np.int64), 0
    runs, nearest = np.empty((1 << uncertain_bits.shape[1], 3), np.int64), np.empty((most + 1, 2), np.int64)
    halves, survivors = np.empty(2 * _SCANNED, np.uint8), np.empty(2 * _SCANNED, np.int64)
    for n in order:
        total = _probe(hashes[n], uncertain_bits[n], prefix, starts, runs)
        if total + LANES > len(halves):
            halves = np.empty((2 * total // LANES + 1) * LANES, np.uint8)
            survivors = np.empty(len(halves), np.int64)
        for run in range(len(runs)):
            # What is written past a run's end, the next run overwrites.
            for step in range(0, runs[run, 1] - runs[run, 0], _STRIDE):
                _half_distances(codes, runs[run, 0] + step, seen[n, 0], seen[n, 1], halves, runs[run, 2] + step)
        for i in range(total, total + LANES):
            halves[i] = BITS // 2
        kept = run = 0
        surviving = places_below(halves, total, _bound(halves, total), survivors)
        for k in range(surviving):
            i = survivors[k]
            while i >= runs[run, 2] + runs[run, 1] - runs[run, 0]:
                run += 1
            row = runs[run, 0] + i - runs[run, 2]
            survivors[k] = row << 8 | halves[i]
            prefetch(codes, 2 * codes.shape[1] + row)
            prefetch(codes, 3 * codes.shape[1] + row)
            prefetch(owners, row)
        for k in range(surviving):
            row = survivors[k] >> 8
            rest = popcount(codes[2, row] ^ seen[n, 2]) + popcount(codes[3, row] ^ seen[n, 3])
            distance = (survivors[k] & 255) + np.int64(rest)
            if distance >= FARTHEST or (kept and distance > nearest[0, 1] + slack):
                continue
            if (kept < most or distance < nearest[most - 1, 1]) and not (
                len(excluded) and _among(excluded, owners[row] >> RANK_BITS)
            ):
                kept = min(_insert(nearest, kept, row, distance, owners), most)
        for k in range(kept):
            if nearest[k, 1] <= nearest[0, 1] + slack:
                found[0, count], found[1, count], found[2, count] = n, nearest[k, 0], nearest[k, 1]
                count += 1
    return found[:, :count].copy()


@inline
def _probe(hashed: int, uncertain_bits: Integers, prefix: int, starts: Integers, runs: Integers) -> int:
    """Fill in the start and stop of each run of the table that is to be scanned, and the length of those before it."""
    total, rest = 0, HASHED_BITS - prefix
    for probe in range(len(runs)):
        flipped = hashed
        for k in range(len(uncertain_bits)):
            flipped ^= (probe >> k & 1) << (HASHED_BITS - 1 - uncertain_bits[k])
        first = flipped >> rest << rest
        runs[probe, 0], runs[probe, 1], runs[probe, 2] = starts[first], starts[first + (1 << rest)], total
        total += runs[probe, 1] - runs[probe, 0]
    return total


@intrinsic
def _half_distances(typing_context: Any, codes: Any, start: Any, a: Any, b: Any, out: Any, offset: Any) -> Any:
    """The Hamming distances from (a, b) to _STRIDE half codes. Runs are too short for an auto-vectorised loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, target = (context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 4))
        words, small = ir.VectorType(ir.IntType(64), _STRIDE), ir.VectorType(ir.IntType(8), _STRIDE)
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(words, [words]), f"llvm.ctpop.v{_STRIDE}i64"
        )
        total, places = words(None), (arguments[1], builder.add(arguments[1], builder.extract_value(table.shape, 1)))
        for place, word in zip(places, arguments[2:4], strict=True):
            row = builder.load(builder.bitcast(builder.gep(table.data, [place]), words.as_pointer()), align=8)
            total = builder.add(total, builder.call(count, [builder.xor(row, repeated(builder, word, _STRIDE))]))
        address = builder.bitcast(builder.gep(target.data, [arguments[5]]), small.as_pointer())
        builder.store(builder.trunc(total, small), address, align=1)

    return types.void(codes, types.int64, types.uint64, types.uint64, out, types.int64), generate


@kernel
def _bound(halves: Bytes, total: int) -> int:
    """A distance with at least `_SURVIVORS` below it, and seldom many more, from the minimum of each vector lane."""
    least, counts = np.full(LANES, BITS // 2, np.uint8), np.zeros(BITS // 2 + 1, np.uint8)
    for start in range(0, total, LANES):
        keep_least(least, halves, start)
    for value in least:
        counts[value] += 1
    below = bound = 0
    while below < _SURVIVORS and bound < FARTHEST // 2 + 4:
        below, bound = below + counts[bound], bound + 1
    return bound


@kernel
def _among(ordered: Integers, value: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low < len(ordered) and ordered[low] == value


@kernel
def _insert(nearest: Integers, kept: int, row: int, distance: np.int64, owners: Integers) -> int:
    """Keep (row, distance) pairs in order of distance, with one for each view. Returns their new number."""
    place = 0
    while place < kept and (owners[nearest[place, 0]] ^ owners[row]) >> RANK_BITS:
        place += 1
    if place < kept and nearest[place, 1] <= distance:
        return kept
    kept += place == kept
    while place and nearest[place - 1, 1] > distance:
        nearest[place, 0], nearest[place, 1] = nearest[place - 1, 0], nearest[place - 1, 1]
        place -= 1
    nearest[place, 0], nearest[place, 1] = row, distance
    return kept


@kernel
def _mutual(first: Codes, first_kinds: Integers, second: Codes, second_kinds: Bytes, ratio: float) -> Integers:
    """Each distance carries its row in its low bits, so that a minimum also says where it is."""
    count, far = second.shape[1], np.int64(BITS << 32)
    forward, backward = np.full(len(first), -1), np.full(count, far)
    keys = np.empty(count, np.int64)
    for n in range(len(first)):
        a, b, c, d, kind = first[n, 0], first[n, 1], first[n, 2], first[n, 3], first_kinds[n]
        for i in range(count):
            bits = popcount(second[0, i] ^ a) + popcount(second[1, i] ^ b)
            bits += popcount(second[2, i] ^ c) + popcount(second[3, i] ^ d)
            keys[i] = np.int64(bits) << 32 if second_kinds[i] == kind else far
        best = runner_up = far
        for i in range(count):
            best, backward[i] = min(best, keys[i] | i), min(backward[i], keys[i] | n)
        for i in range(count):
            runner_up = min(runner_up, far if keys[i] | i == best else keys[i])
        if best >> 32 < min(ratio * (runner_up >> 32), FARTHEST):
            forward[n] = best & 0xFFFFFFFF
    matches, found = np.empty((len(first), 2), np.int64), 0
    for n in range(len(first)):
        if forward[n] >= 0 and backward[forward[n]] & 0xFFFFFFFF == n:
            matches[found, 0], matches[found, 1] = n, forward[n]
            found += 1
    return matches[:found]
