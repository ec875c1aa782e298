"""An inverted file that shortlists the pictures whose keypoints resemble a query's and are arranged alike.

The keypoints of all pictures are sorted into lists by their kind and the first bits of their code. A query probes the
lists that its own keypoints are most likely to be in (Lv et al. 2007), and compares whole codes there (as in Jégou,
Douze and Schmid 2008). Nothing is trained. The lists are built in memory when the index is first searched, so the index
file holds no structure that is shared between pictures.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from viewmatch.archive.description import KIND_SHIFT, RECORD, frames_of
from viewmatch.arrays import Flags, Floats, Integers, Words
from viewmatch.features.keypoints import HASHED_BITS, Keypoints
from viewmatch.geometry.ransac import best_support
from viewmatch.instructions import LANES, places_below, popcount, prefetch
from viewmatch.jit import kernel
from viewmatch.matching.keypoint_table import Codes

LISTS, MASK = 4 << HASHED_BITS, (1 << HASHED_BITS) - 1
"""A list's number is two bits for the keypoint's kind, followed by the first bits of its code."""
SEGMENT = 4096
"""The number of pictures whose keypoints are sorted together.

A keypoint's list implies the first bits of its code, so those bits store its picture's number in the segment.
"""
FLIPPED_BITS = 5
"""A keypoint probes every list that differs from its own only in this many of its least certain bits."""
RUN = 256
DOUBT = 0.07
"""The margin at which a bit is 1/e times as likely to flip as one that could go either way."""
MOST_SCANNED = 16_000_000
"""A query compares no more codes than this, however large the index is."""
FARTHEST, SPREAD, NEAREST = 31, 20, 96
"""A keypoint votes for its nearest pictures, with a weight that falls with the distance of their codes."""
FLOOR = 0.5
"""Each vote is reduced by this fraction of the weight that the first rejected distance would have."""

_LIKENESS = np.exp(-((np.arange(FARTHEST + 1) / SPREAD) ** 2))
_FLIPS = (np.arange(1 << FLIPPED_BITS) >> np.arange(FLIPPED_BITS)[:, None] & 1).astype(np.float32)


class InvertedFile:
    def __init__(self, pictures: Iterable[bytes], most_bytes: int) -> None:
        """`pictures` are arrays of `RECORD`, with no more bytes than `most_bytes` between them."""
        room = most_bytes // RECORD.itemsize
        self._codes, self._frames = np.zeros((2, room + RUN), np.uint64), np.empty(room, np.uint32)
        starts, pictures, end = [], iter(pictures), 0
        words, bounds = np.empty(0, np.uint32), np.zeros(SEGMENT + 1, np.int64)
        while True:
            # One buffer serves all segments, since fresh memory costs more than filling it.
            count = 0
            for count, data in enumerate(islice(pictures, SEGMENT), 1):
                first, new = 5 * bounds[count - 1], np.frombuffer(data, np.uint32)
                if first + len(new) > len(words):
                    words = np.concatenate([words[:first], np.empty(max(first, len(new), 2**20), np.uint32)])
                words[first : first + len(new)], bounds[count] = new, bounds[count - 1] + len(new) // 5
            if end + bounds[count] > room:
                raise ValueError("the keypoints take more room than was stated")
            starts.append(_file(words, bounds[: count + 1], end, self._codes, self._frames))
            end += bounds[count]
            if count < SEGMENT:
                break
        self._starts = np.ascontiguousarray(np.array(starts).T)
        self._lengths = np.diff(self._starts.sum(axis=1))

    def support(self, query: Keypoints, excluded: Flags) -> Floats:
        """For each picture that is not `excluded`, the largest sum of votes that agree on one similarity transform."""
        codes, lists = np.ascontiguousarray(query.codes[:, :2]), self._probes(query)
        rows, pictures, frames, weights = _vote(codes, lists, self._starts, self._codes, self._frames, excluded)
        return best_support(pictures, query.frames.take(rows, axis=0), frames_of(frames), weights, len(excluded))

    def _probes(self, query: Keypoints) -> Integers:
        """The (keypoints, probes) lists to scan. Over the budget, long and unlikely lists are replaced by -1."""
        own = query.kinds.astype(np.int64) << HASHED_BITS | query.codes[:, 0].astype(np.int64) & MASK
        if query.margins.shape[1]:
            doubtful = np.argsort(query.margins, axis=1)[:, :FLIPPED_BITS]
            costs = np.take_along_axis(query.margins, doubtful, axis=1) @ _FLIPS / DOUBT
            lists, most = own[:, None] ^ (2.0**doubtful @ _FLIPS).astype(np.int64), MOST_SCANNED
        else:  # Stored keypoints have no margins, so any one bit may be the wrong one.
            flips = np.append(0, 1 << np.arange(HASHED_BITS))
            lists, costs, most = own[:, None] ^ flips, np.minimum(flips, 1), MOST_SCANNED // 4
        lengths = self._lengths[lists]
        if lengths.sum() > most:
            order = np.argsort(costs + np.log1p(lengths), axis=None)
            lists.ravel()[order[lengths.ravel()[order].cumsum() > most]] = -1
        return lists


@kernel
def _file(words: Words, bounds: Integers, first: int, codes: Codes, frames: Words) -> Integers:
    """Sort records of five words into lists from `first` on, and return where each list starts."""
    starts = np.zeros(LISTS + 1, np.int64)
    for i in range(bounds[-1]):
        starts[(words[5 * i + 4] >> KIND_SHIFT << HASHED_BITS | words[5 * i] & MASK) + 1] += 1
    starts[0] = first
    for n in range(LISTS):
        starts[n + 1] += starts[n]
    places, half = starts.copy(), np.uint64(32)
    for picture in range(len(bounds) - 1):
        for i in range(bounds[picture], bounds[picture + 1]):
            n = words[5 * i + 4] >> KIND_SHIFT << HASHED_BITS | words[5 * i] & MASK
            place, places[n] = places[n], places[n] + 1
            codes[0, place] = np.uint64(words[5 * i + 1]) << half | np.uint64(words[5 * i] & ~MASK | picture)
            codes[1, place] = np.uint64(words[5 * i + 3]) << half | np.uint64(words[5 * i + 2])
            frames[place] = words[5 * i + 4]
    return starts


@kernel
def _vote(
    query: Codes, probes: Integers, starts: Integers, codes: Codes, frames: Words, excluded: Flags
) -> tuple[Integers, Integers, Words, Floats]:
    """The votes, as four arrays: the query's keypoint, the picture, the matching frame there, and the weight.

    A keypoint casts at most one vote for each picture.
    """
    room, count = len(query) * NEAREST, 0
    rows, pictures = np.empty(room, np.int64), np.empty(room, np.int64)
    seen, weights = np.empty(room, np.uint32), np.empty(room, np.float32)
    near, votes = np.empty((16 * NEAREST, 3), np.int64), np.full(len(excluded), -1)
    for n in range(len(query)):
        found, bound = _nearest(query[n, 0], query[n, 1], probes[n], starts, codes, excluded, near)
        total, first = 0.0, count
        for k in range(found):
            if near[k, 0] < bound:
                likeness, picture = _LIKENESS[near[k, 0]], near[k, 1]
                total += likeness
                if votes[picture] < first and count < first + NEAREST:
                    rows[count], pictures[count], weights[count], votes[picture] = n, picture, 0, count
                    count += 1
                vote = votes[picture]
                if vote >= first and likeness > weights[vote]:
                    seen[vote], weights[vote] = frames[near[k, 2]], likeness
        # A keypoint with many close matches says little about each of them.
        for k in range(first, count):
            weights[k] = (weights[k] - FLOOR * _LIKENESS[bound]) / np.sqrt(total + 0.3)
    return rows[:count], pictures[:count], seen[:count], weights[:count]


@kernel
def _nearest(
    first: np.uint64,
    second: np.uint64,
    probes: Integers,
    starts: Integers,
    codes: Codes,
    excluded: Flags,
    near: Integers,
) -> tuple[int, int]:
    """Fill `near` with the distance, the picture and the position of close keypoints.

    Returns their number and a bound on the distance, which falls during the scan so that about `NEAREST` are below it.
    """
    tally, distances = np.zeros(FARTHEST + 1, np.int64), np.zeros(RUN + LANES, np.uint8)
    places, low, bound, found, below = np.empty(RUN, np.int64), np.uint64(MASK), FARTHEST, 0, 0
    for probe in probes:
        flipped = int(np.int64(popcount((np.uint64(probe) ^ first) & low)))
        for segment in range(starts.shape[1] if probe >= 0 else 0):
            coming = starts[probe, min(segment + 1, starts.shape[1] - 1)]
            for ahead in range(coming, coming + 32, 8):
                prefetch(codes, ahead)
                prefetch(codes, ahead + codes.shape[1])
            stop = starts[probe + 1, segment]
            for start in range(starts[probe, segment], stop, RUN):
                length, firsts, seconds = min(stop - start, RUN), codes[0, start:], codes[1, start:]
                for i in range((length + 31) // 32 * 32):  # Whole vectors, so that no scalar loop follows.
                    distances[i] = popcount((firsts[i] ^ first) & ~low) + popcount(seconds[i] ^ second)
                for k in range(places_below(distances, length, max(bound - flipped, 0), places)):
                    distance = np.int64(distances[places[k]]) + flipped
                    picture = segment * SEGMENT + np.int64(firsts[places[k]] & low)
                    if distance < bound and found < len(near) and not excluded[picture]:
                        near[found, 0], near[found, 1], near[found, 2] = distance, picture, start + places[k]
                        tally[distance] += 1
                        found, below = found + 1, below + 1
                        while below - tally[bound - 1] >= NEAREST:
                            below -= tally[bound - 1]
                            bound -= 1
    return found, bound
