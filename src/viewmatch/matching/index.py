"""The taught vectors that are closest to a query.

Up to `FULL_SCAN` views, every one is compared. Beyond that an approximate search picks those that are worth comparing.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats, Integers
from viewmatch.instructions import fetch_row
from viewmatch.jit import inline, summing_kernel
from viewmatch.matching.approximate import Preselection, as_shorts, largest

FULL_SCAN = 8192
PRESELECTED_FOR_EACH, MOST_PRESELECTED = 52, 6144
"""The number of views that the approximate search preselects: for each result requested, and at most."""


def scalar_products(codes: NDArray[np.int8], steps: Floats, rows: Integers, queries: Floats) -> Floats:
    """The (rows, queries) scalar products of the packed vectors with the queries."""
    return _scalar_products(codes, steps, rows, *as_shorts(queries))


@dataclass(frozen=True)
class Packing:
    """How one kind of vector is stored and compared. A record has signed bytes, their step, and a signature."""

    length: int
    preselection: Preselection
    compare: Callable[[NDArray[np.int8], Floats, Integers, Floats], Floats] = scalar_products
    rounded: Callable[[Floats], Floats] = np.round

    @property
    def dtype(self) -> np.dtype:
        return np.dtype([("codes", "i1", self.length), ("step", "<f4"), ("signature", "i1", self.preselection.width)])

    def pack(self, vector: Floats) -> NDArray[np.void]:
        record = np.zeros((), self.dtype)
        record["step"] = max(abs(vector).max(), 1e-9) / 127
        codes = vector / record["step"]
        record["codes"], record["signature"] = self.rounded(codes), self.preselection.signature(codes)
        return record


class VectorIndex:
    """An index with one vector for each view, searched by scalar product."""

    def __init__(self, packing: Packing) -> None:
        self._preselection, self._compare = packing.preselection, packing.compare
        self._rows: dict[int, int] = {}
        self._ids, self._steps = np.empty(0, np.int64), np.empty(0, np.float32)
        self._codes, self._signatures = (
            np.empty((0, packing.length), np.int8),
            np.empty((0, self._preselection.width), np.int8),
        )

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, ids: Sequence[int], records: NDArray[np.void]) -> None:
        start, stop = len(self), len(self) + len(ids)
        if stop > len(self._ids):
            # Untouched pages cost nothing, so ample room is cheaper than copying often.
            self._ids, self._steps, self._codes, self._signatures = (
                _grown(c, start, 8 * stop) for c in self._columns()
            )
        for column, values in zip(
            self._columns(), (ids, records["step"], records["codes"], records["signature"]), strict=True
        ):
            column[start:stop] = values
        self._rows.update(zip(ids, range(start, stop), strict=True))

    def remove(self, ids: Collection[int]) -> None:
        for view in ids:
            row, last = self._rows[view], len(self) - 1
            for column in self._columns():
                column[row] = column[last]
            self._rows[int(self._ids[row])] = row
            del self._rows[view]

    def vectors(self, ids: Sequence[int]) -> Floats:
        rows = self._rows_of(ids)
        return self._codes[rows] * self._steps[rows, None]

    def gram(self, ids: Sequence[int]) -> Floats:
        """The Gram matrix of the vectors of these views."""
        return _gram(self._codes, self._steps, self._rows_of(ids))

    def search(self, queries: Floats, count: int, exclude: Collection[int] = ()) -> tuple[Integers, Floats]:
        """The `count` views closest to any of the queries, best first: ids, and a row of products for each."""
        total, preselected = len(self), min(PRESELECTED_FOR_EACH * count, MOST_PRESELECTED) + len(exclude)
        whole = total <= max(FULL_SCAN, preselected)
        rows = (
            np.arange(total)
            if whole
            else self._preselection.select(queries, self._signatures[:total], self._steps, preselected)
        )
        products = self._compare(self._codes, self._steps, rows, queries)
        ids, peaks = self._ids[rows], _row_peaks(products)
        order = largest(peaks, count + len(exclude))
        order = order[(-peaks[order]).argsort()]
        if exclude:
            order = order[~np.isin(ids[order], list(exclude))]
        return ids[order[:count]], products.take(order[:count], axis=0)

    def _rows_of(self, ids: Sequence[int]) -> Integers:
        return np.array([self._rows[view] for view in ids], np.int64)

    def _columns(self) -> tuple[NDArray, ...]:
        return self._ids, self._steps, self._codes, self._signatures


def _grown(column: NDArray, used: int, size: int) -> NDArray:
    grown = np.empty((size, *column.shape[1:]), column.dtype)
    grown[:used] = column[:used]
    return grown


@inline
def _product(first: NDArray[np.int8], second: NDArray[np.integer]) -> np.float32:
    """The casts keep the lanes narrow, since Numba would widen them to 64 bits."""
    total = np.int32(0)
    for i in range(len(first)):
        total = np.int32(total + np.int32(np.int32(first[i]) * np.int32(second[i])))
    return np.float32(total)


@summing_kernel
def _scalar_products(
    codes: NDArray[np.int8], steps: Floats, rows: Integers, queries: NDArray[np.int16], unit: np.float32
) -> Floats:
    products = np.empty((len(rows), len(queries)), np.float32)
    for n, row in enumerate(rows):
        fetch_row(codes, rows, n)
        for k in range(len(queries)):
            products[n, k] = _product(codes[row], queries[k]) * steps[row] * unit
    return products


@summing_kernel
def _gram(codes: NDArray[np.int8], steps: Floats, rows: Integers) -> Floats:
    gram = np.empty((len(rows), len(rows)), np.float32)
    for n, row in enumerate(rows):
        for k, other in enumerate(rows[: n + 1]):
            gram[n, k] = gram[k, n] = _product(codes[row], codes[other]) * steps[row] * steps[other]
    return gram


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
