"""Taught vectors, laid out so that a scalar product with all of them skips the query's empty cells."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.errors import UsageError
from viewmatch.jit import summing_kernel


class VectorTable:
    """Vectors of one length, in the order in which they were added."""

    def __init__(self, length: int) -> None:
        self._columns = np.empty((length, 0), np.float32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def vectors(self) -> NDArray[np.float32]:
        """(vectors, length), without a copy."""
        return self._columns[:, : self._count].T

    def rows(self, vectors: NDArray[np.floating]) -> NDArray[np.float32]:
        """A stack of vectors or densities, (n, ...), as this table would keep it: (n, length)."""
        length = len(self._columns)
        if vectors.size != len(vectors) * length:
            raise UsageError(f"each vector must have {length} cells; these have shape {vectors.shape[1:]}")
        return vectors.reshape(len(vectors), length).astype(np.float32, copy=False)

    def add(self, vectors: NDArray[np.floating]) -> None:
        rows = self.rows(vectors)
        count = self._count + len(rows)
        if count > self._columns.shape[1]:
            grown = np.empty((len(self._columns), max(count, self._count * 5 // 4)), np.float32)
            grown[:, : self._count] = self.vectors.T
            self._columns = grown
        self._columns[:, self._count : count] = rows.T
        self._count = count

    def remove(self, rows: Sequence[int]) -> None:
        self._columns = np.ascontiguousarray(np.delete(self.vectors.T, list(rows), axis=1))
        self._count = self._columns.shape[1]

    def products(self, query: NDArray[np.floating]) -> NDArray[np.float64]:
        """The scalar product of the query with each vector, summed in double precision, which least squares needs."""
        return _products(self._columns, self._count, self.rows(query[None])[0])


@summing_kernel
def _products(columns: NDArray[np.float32], count: int, query: NDArray[np.float32]) -> NDArray[np.float64]:
    sums = np.zeros(count)
    for cell in range(len(query)):
        weight = np.float64(query[cell])
        if weight != 0:
            for vector in range(count):
                sums[vector] += weight * columns[cell, vector]
    return sums
