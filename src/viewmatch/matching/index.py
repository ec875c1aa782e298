"""The taught vectors that are closest to a query.

Up to `FULL_SCAN` views, every one is compared. Beyond that FAISS finds the nearest sketches, a few bits a view, and
only those views are compared. A sketch depends on its own vector alone and is stored with it, so there is no trained
or shared structure that a crash, a removal or another process could leave wrong.
"""

import hashlib
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from viewmatch.jit import summing_kernel

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]

FULL_SCAN = 4096
FEW_QUERIES = 5
"""For so few, reading the vectors takes longer than multiplying, so the bytes are used as they are."""
SKETCH_BITS = 512
SKETCHED = 1600
"""How many views the sketches put forward, for all the vectors of one query together."""


def record_type(length: int) -> np.dtype:
    """How a vector is stored: in bytes times a step, with its sketch."""
    return np.dtype([("codes", "i1", length), ("step", "<f4"), ("sketch", "u1", SKETCH_BITS // 8)])


def pack(vector: Floats) -> NDArray[np.void]:
    record = np.zeros((), record_type(len(vector)))
    record["step"] = max(abs(vector).max(), 1e-9) / 127
    record["codes"], record["sketch"] = np.round(vector / record["step"]), _sketches(vector)
    return record


def _sketches(vectors: Floats) -> NDArray[np.uint8]:
    """On which side of each of many planes a vector lies. Two sketches differ as far as the vectors' directions do."""
    return np.packbits(vectors @ _planes(vectors.shape[-1]) > 0, axis=-1)


@cache
def _planes(length: int) -> Floats:
    # From a hash, because stored sketches must outlive any version of NumPy's random numbers.
    noise = np.frombuffer(hashlib.shake_128(b"viewmatch").digest(length * SKETCH_BITS), np.uint8)
    return noise.reshape(length, SKETCH_BITS).astype(np.float32) - np.float32(127.5)


class VectorIndex:
    """One vector a view, searched by scalar product."""

    def __init__(self, length: int) -> None:
        self._rows: dict[int, int] = {}
        self._ids, self._steps = np.empty(0, np.int64), np.empty(0, np.float32)
        self._codes, self._sketches = np.empty((0, length), np.int8), np.empty((0, SKETCH_BITS // 8), np.uint8)
        self._floats: Floats | None = None

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, ids: Sequence[int], records: NDArray[np.void]) -> None:
        start, stop = len(self), len(self) + len(ids)
        if stop > len(self._ids):
            # Untouched pages cost nothing, so ample room is cheaper than copying often.
            self._ids, self._steps, self._codes, self._sketches = (_grown(c, start, 8 * stop) for c in self._columns())
        for column, values in zip(
            self._columns(), (ids, records["step"], records["codes"], records["sketch"]), strict=True
        ):
            column[start:stop] = values
        self._rows.update(zip(ids, range(start, stop), strict=True))
        self._floats = None

    def remove(self, ids: Collection[int]) -> None:
        for view in ids:
            row, last = self._rows[view], len(self) - 1
            for column in self._columns():
                column[row] = column[last]
            self._rows[int(self._ids[row])] = row
            del self._rows[view]
        self._floats = None

    def vectors(self, ids: Sequence[int]) -> Floats:
        return _unpack(self._codes, self._steps, np.array([self._rows[view] for view in ids], np.int64))

    def search(self, queries: Floats, count: int, exclude: Collection[int] = ()) -> tuple[Rows, Floats]:
        """The `count` views closest to any of the queries, best first: ids, and (views, queries) scalar products."""
        whole = len(self) <= FULL_SCAN
        rows = np.arange(len(self)) if whole else self._nearest_sketches(queries, SKETCHED + len(exclude))
        if len(queries) <= FEW_QUERIES:
            products = _products(self._codes, self._steps, rows, queries)
        elif whole:
            if self._floats is None:
                self._floats = _unpack(self._codes, self._steps, rows)
            products = self._floats @ queries.T
        else:
            products = _unpack(self._codes, self._steps, rows) @ queries.T
        ids = self._ids[rows]
        order = (-_row_peaks(products)).argsort()
        if exclude:
            order = order[~np.isin(ids[order], list(exclude))]
        return ids[order[:count]], products.take(order[:count], axis=0)

    def _columns(self) -> tuple[NDArray, ...]:
        return self._ids, self._steps, self._codes, self._sketches

    def _nearest_sketches(self, queries: Floats, count: int) -> Rows:
        import faiss  # Small galleries should not wait for it.

        asked, sketches = _sketches(queries), self._sketches[: len(self)]
        _, rows = faiss.knn_hamming(asked, sketches, min(-(-count // len(asked)), len(self)))
        return np.unique(rows)


def _grown(column: NDArray, used: int, size: int) -> NDArray:
    grown = np.empty((size, *column.shape[1:]), column.dtype)
    grown[:used] = column[:used]
    return grown


@summing_kernel
def _unpack(codes: NDArray[np.int8], steps: Floats, rows: Rows) -> Floats:
    vectors = np.empty((len(rows), codes.shape[1]), np.float32)
    for n, row in enumerate(rows):
        source, target, step = codes[row], vectors[n], steps[row]
        for i in range(len(source)):
            target[i] = step * np.float32(source[i])
    return vectors


@summing_kernel
def _products(codes: NDArray[np.int8], steps: Floats, rows: Rows, queries: Floats) -> Floats:
    products = np.empty((len(rows), len(queries)), np.float32)
    for n, row in enumerate(rows):
        for k in range(len(queries)):
            source, query, total = codes[row], queries[k], np.float32(0)
            for i in range(len(source)):
                total += query[i] * np.float32(source[i])
            products[n, k] = total * steps[row]
    return products


@summing_kernel
def _row_peaks(products: Floats) -> Floats:
    """NumPy's own maximum is slow along short rows."""
    peaks = np.empty(len(products), np.float32)
    for n in range(len(products)):
        peak = products[n, 0]
        for i in range(products.shape[1]):
            peak = max(peak, products[n, i])
        peaks[n] = peak
    return peaks
