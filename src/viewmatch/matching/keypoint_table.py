"""The keypoints of all views in the order of their hashes, in bounded memory."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Integers
from viewmatch.features.keypoints import HASHED_BITS, KINDS, WORDS, Keypoints
from viewmatch.instructions import LANES
from viewmatch.jit import kernel

Codes = NDArray[np.uint64]

KEYPOINT = np.dtype([("code", "<u8", WORDS), ("frame", "<f2", 4), ("kind", "u1")])
"""A taught keypoint as it is stored. Its frame should be in units of about the view's size."""
FRAME, OWNER, RANK_BITS = WORDS, WORDS + 1, 16
"""The table's rows after those of the code. An owner packs the view's id above the keypoint's rank in that view."""
MOST_KEYPOINTS = 10_000_000
"""Each takes 48 bytes."""
SPARE = LANES
"""A scan may read this many columns past the last."""


def pack_keypoints(keypoints: Keypoints) -> bytes:
    records = np.zeros(len(keypoints.kinds), KEYPOINT)
    records["code"], records["frame"], records["kind"] = keypoints.codes, keypoints.frames, keypoints.kinds
    return records.tobytes()


def unpack_keypoints(data: bytes) -> Keypoints:
    """Unpack keypoints without their margins, which only a query needs."""
    records = np.frombuffer(data, KEYPOINT)
    frames = records["frame"].astype(np.float32)
    return Keypoints(frames, records["code"].copy(), records["kind"].copy(), frames[:, :0])


def hashes_of(codes: Codes, kinds: Bytes) -> NDArray[np.uint16]:
    """The kind, then the code's first bit, its second, and so on."""
    hashes, first = kinds.astype(np.uint16), codes[:, 0].astype(np.uint16)
    for bit in range(HASHED_BITS):
        hashes <<= 1
        hashes |= first >> bit & 1
    return hashes


class KeypointTable:
    """The keypoints of all views. Beyond `most` in all, each view keeps only its first, which should be its strongest.

    It changes in place, since a copy of a full table would double the memory.
    """

    def __init__(self, most: int = MOST_KEYPOINTS) -> None:
        self.columns = np.zeros((OWNER + 1, SPARE), np.uint64)
        self.starts = np.zeros((KINDS << HASHED_BITS) + 1, np.int64)
        """The first column of each hash."""
        self._most, self._longest, self._used = most, 0, 0
        self._unsorted: list[NDArray[np.uint16]] = []
        """The hashes of the columns that were appended since the last `sort`."""
        self.each = 1 << RANK_BITS
        """The most keypoints that a view keeps. It does not grow again as views are removed."""

    def __len__(self) -> int:
        return int(self.starts[-1])

    def append(self, views: Sequence[int], packed: Sequence[bytes]) -> None:
        """Put the keypoints behind the last column. They count only after `sort`, which moves the whole table."""
        counts = np.array([len(data) // KEYPOINT.itemsize for data in packed], np.int64).clip(0, self.each)
        self._longest = max(self._longest, counts.max(initial=0))
        # Dropping keypoints moves the whole table too, so it is put off until there are clearly too many.
        if self._used + counts.sum() > (room := self._most + self._most // 4):
            self._fit(counts)
            counts = counts.clip(0, self.each)
        records = np.frombuffer(b"".join([data[: self.each * KEYPOINT.itemsize] for data in packed]), KEYPOINT)
        start, stop = self._used, self._used + len(records)
        if stop + SPARE > self.columns.shape[1]:
            # Untouched pages cost nothing, so ample room is cheaper than copying often.
            grown = np.zeros((OWNER + 1, min(16 * stop, room) + SPARE), np.uint64)
            grown[:, :start] = self.columns[:, :start]
            self.columns = grown
        owners = np.repeat((np.array(views, np.int64) << RANK_BITS) - counts.cumsum() + counts, counts)
        owners += np.arange(len(owners))
        rows = (*records["code"].T, records["frame"].view(np.uint64)[:, 0], owners.view(np.uint64))
        for row, values in zip(self.columns, rows, strict=True):
            row[start:stop] = values
        self._unsorted.append(hashes_of(self.columns[:1, start:stop].T, records["kind"]))
        self._used = stop

    def sort(self) -> None:
        """Merge what was appended into the table."""
        if not self._unsorted:
            return
        if self._used > self._most:
            self._fit(np.zeros(0, np.int64))
        hashes, self._unsorted = np.concatenate(self._unsorted), []
        added = np.zeros_like(self.starts)
        added[1:] = np.bincount(hashes, minlength=len(added) - 1).cumsum()
        ordered = np.empty(len(hashes), np.uint64)  # NumPy asks for huge pages, and Numba does not.
        for row in self.columns:
            _merge(row, self.starts, hashes, added, ordered)
        self.starts += added

    def remove(self, views: Collection[int]) -> None:
        owners = self.columns[OWNER, : self._used].view(np.int64)
        kept = owners.astype(np.uint16) < self.each
        if views:
            kept &= np.isin(owners >> RANK_BITS, list(views), invert=True)
        self._keep(kept)

    def _fit(self, coming: Integers) -> None:
        """Lower `each` until the table has room for views with these numbers of keypoints."""
        ranks = self.columns[OWNER, : self._used].astype(np.uint16)
        while np.count_nonzero(kept := ranks < self.each) + coming.clip(0, self.each).sum() > self._most:
            self.each = int(7 * min(self.each, self._longest) // 8)
        self._keep(kept)

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        if self._unsorted:
            self._unsorted = [np.concatenate(self._unsorted)[kept[len(self) :]]]
        _compact(self.columns, self.starts, kept.view(np.uint8))
        self._used = int(np.count_nonzero(kept))

    def views_at(self, columns: Integers | slice) -> Integers:
        return self.columns[OWNER, columns].view(np.int64) >> RANK_BITS

    def frames_at(self, columns: Integers) -> NDArray[np.float32]:
        return self.columns[FRAME, columns].view(np.float16).reshape(-1, 4).astype(np.float32)


@kernel
def _merge(row: Codes, starts: Integers, hashes: NDArray[np.uint16], added: Integers, ordered: Codes) -> None:
    """Merge the new columns in place. From the last hash down, move its columns up and append its new ones."""
    values, places = row[starts[-1] :], added.copy()
    for i in range(len(hashes)):
        ordered[places[hashes[i]]] = values[i]
        places[hashes[i]] += 1
    for hashed in range(len(starts) - 2, -1, -1):
        shift, stop = added[hashed], starts[hashed + 1]
        target, new = row[stop + shift :], ordered[shift : added[hashed + 1]]
        for i in range(len(new)):
            target[i] = new[i]
        if shift:
            for i in range(stop - 1, starts[hashed] - 1, -1):
                row[np.uint64(i + shift)] = row[np.uint64(i)]


@kernel
def _compact(columns: Codes, starts: Integers, kept: Bytes) -> None:
    """Remove columns in place, and zero the freed space so that no trace of a forgotten view remains."""
    for number in range(len(columns)):
        row, count = columns[number], np.uint64(0)
        for i in range(len(kept)):
            row[count] = row[i]
            count += np.uint64(kept[i])
        for i in range(np.int64(count), len(kept)):
            row[i] = 0
    first = 0
    for hashed in range(len(starts) - 1):
        stop, total = starts[hashed + 1], starts[hashed]
        for i in range(first, stop):
            total += kept[np.uint64(i)]
        starts[hashed + 1], first = total, stop
