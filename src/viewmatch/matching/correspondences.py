"""Which keypoints of a picture correspond to which of the taught views."""

import threading
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Floats, Integers
from viewmatch.features.keypoints import BITS, HASHED_BITS, KINDS, Keypoints
from viewmatch.instructions import (
    LANES,
    aligned,
    hamming_distances,
    keep_least,
    lanes_below,
    places_below,
    popcount,
    prefetch,
)
from viewmatch.jit import inline, kernel
from viewmatch.matching.keypoint_table import MOST_KEYPOINTS, OWNER, RANK_BITS, Codes, KeypointTable, hashes_of

FARTHEST = 84
"""The Hamming distance at which a match is no better than the nearest neighbour by chance."""

_FLIPPED_BITS = 5
_SCANNED = 9_000
"""A search compares each keypoint with about this many others at most, however many were taught."""
_SURVIVORS, _BATCH = 32, 128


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
        codes, excluded = np.ascontiguousarray(seen.codes), np.array(sorted(exclude), np.int64)
        hashes, owners = hashes_of(codes, seen.kinds), table.columns[OWNER].view(np.int64)
        flips = 1 << prefix - 1 - np.argsort(seen.margins[:, :prefix], axis=1)[:, :_FLIPPED_BITS]
        buckets = _probed(hashes.astype(np.int64) >> HASHED_BITS - prefix, flips)
        starts = np.ascontiguousarray(table.starts[:: 1 << HASHED_BITS - prefix])
        # In the order of their hashes, the queries of a batch share many buckets.
        order = np.argsort(hashes, kind="stable")
        rows, columns, distances = _search(codes, order, buckets, table.columns, owners, starts, excluded, most, slack)
        return Correspondences(rows, table.views_at(columns), table.frames_at(columns), distances)

    def _filed(self) -> KeypointTable:
        with self._lock:
            self._table.sort()
            return self._table


def _probed(buckets: Integers, flips: Integers) -> Integers:
    """(keypoints, 2 ** bits): each keypoint's bucket with every subset of its (keypoints, bits) `flips` applied."""
    probed = buckets[None]
    for flip in flips.T:
        probed = np.concatenate([probed, probed ^ flip])
    return np.ascontiguousarray(probed.T)


@kernel
def _search(
    seen: Codes,
    order: Integers,
    buckets: Integers,
    codes: Codes,
    owners: Integers,
    starts: Integers,
    excluded: Integers,
    most: int,
    slack: int,
) -> Integers:
    """(3, correspondences): the keypoint, the column in the table, and their distance.

    `buckets` is (keypoints, probes), and `starts` has the first column of each bucket. The first half of each code
    rules out all but a few dozen of the scanned keypoints.
    """
    found, count = np.empty((3, len(seen) * most), np.int64), 0
    nearest, waiting = np.empty((most + 1, 2), np.int64), np.full(len(starts), -1, np.int32)
    for first in range(0, len(order), _BATCH):
        batch = order[first : first + _BATCH]
        halves, columns, ends = _scan(seen, batch, buckets, codes, starts, waiting)
        survivors = np.empty(len(halves), np.int64)
        for member, n in enumerate(batch):
            own, total, kept = halves[ends[member] * LANES :], (ends[member + 1] - ends[member]) * LANES, 0
            surviving = _closest(own, total, survivors)
            for k in range(surviving):
                i = survivors[k]
                column = columns[ends[member] + i // LANES] + i % LANES
                survivors[k] = column << 8 | own[i]
                prefetch(codes, 2 * codes.shape[1] + column)
                prefetch(codes, 3 * codes.shape[1] + column)
                prefetch(owners, column)
            limit = FARTHEST << 8
            for k in range(surviving):  # No branch depends on a load here, so many loads are under way at once.
                column = survivors[k] >> 8
                rest = popcount(codes[2, column] ^ seen[n, 2]) + popcount(codes[3, column] ^ seen[n, 3])
                distance = min((survivors[k] & 255) + np.int64(rest), FARTHEST)
                if len(excluded) and _among(excluded, owners[column] >> RANK_BITS):
                    distance = FARTHEST
                # A few bits of the code break ties, so that the order of teaching does not.
                survivors[k] = column << 16 | distance << 8 | np.int64(codes[3, column] >> np.uint64(56))
                limit = min(limit, distance + slack + 1 << 8)
            for k in range(surviving):
                rank = survivors[k] & 0xFFFF
                if rank < limit:
                    kept = min(_insert(nearest, kept, survivors[k] >> 16, rank, owners), most)
                    limit = nearest[most - 1, 1] if kept == most else limit
            for k in range(kept):
                found[0, count], found[1, count], found[2, count] = n, nearest[k, 0], nearest[k, 1] >> 8
                count += 1
    return found[:, :count].copy()


@kernel
def _scan(
    seen: Codes, batch: Integers, buckets: Integers, codes: Codes, starts: Integers, waiting: NDArray[np.int32]
) -> tuple[Bytes, Integers, Integers]:
    """The distances of half codes in blocks of LANES, the first column of each block, and each query's first block.

    All probes of one bucket run together, while it is in the cache. `waiting` has the head of each bucket's linked list
    of probes, and is -1 throughout before and after.
    """
    probes, ends = buckets.shape[1], np.zeros(len(batch) + 1, np.int64)
    links, blocks, lowest, highest = np.empty((len(batch) * probes, 3), np.int64), 0, len(starts), 0
    for member, n in enumerate(batch):
        for probe in range(probes):
            bucket, link = buckets[n, probe], member * probes + probe
            links[link, 0], links[link, 1], links[link, 2] = n, blocks, waiting[bucket]
            waiting[bucket], lowest, highest = link, min(lowest, bucket), max(highest, bucket)
            blocks += (starts[bucket + 1] - starts[bucket] + LANES - 1) // LANES
        ends[member + 1] = blocks
    halves, columns = aligned(np.empty((blocks + 1) * LANES, np.uint8)), np.empty(blocks, np.int64)
    for bucket in range(lowest, highest + 1):
        link, waiting[bucket], stop = waiting[bucket], -1, starts[bucket + 1]
        while link >= 0:
            n, block, link = links[link, 0], links[link, 1], links[link, 2]
            a, b = seen[n, 0], seen[n, 1]
            for column in range(starts[bucket], stop, LANES):
                hamming_distances(codes, column, stop, a, b, halves, block * LANES)
                columns[np.uint64(block)], block = column, block + 1
    return halves, columns, ends


@kernel
def _closest(halves: Bytes, total: int, places: Integers) -> int:
    """Put down where the `_SURVIVORS` least distances are, with any that tie with the last, and return their number."""
    least, counts, bound = np.full(LANES, 255, np.uint8), np.zeros(FARTHEST, np.uint32), FARTHEST // 2 + 4
    for start in range(0, total, LANES):
        keep_least(least, halves, start)
    for step in (32, 16, 8, 4, 2, 1):  # The minima of the vector lanes give a bound that lets few more pass.
        bound -= step * (popcount(lanes_below(least, 0, max(bound - step, 0))) >= _SURVIVORS)
    found, kept = places_below(halves, total, bound, places), 0
    for k in range(found):
        counts[halves[np.uint64(places[k])]] += 1
    below = found
    while below - counts[bound - 1] >= _SURVIVORS:
        below, bound = below - counts[bound - 1], bound - 1
    for k in range(found):
        places[np.uint64(kept)] = place = places[k]
        kept += halves[np.uint64(place)] < bound
    return kept


@kernel
def _among(ordered: Integers, value: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low < len(ordered) and ordered[low] == value


@inline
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
