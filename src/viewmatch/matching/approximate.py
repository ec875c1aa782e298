"""Approximate nearest neighbours: picking, from very many vectors, the few thousand worth comparing with a query.

Each method stores with a vector a short signature that depends on that vector alone. There is no trained or shared
structure that a crash, a removal or another process could corrupt.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats, Integers
from viewmatch.instructions import short_product
from viewmatch.jit import kernel

Signatures = NDArray[np.int8]

MOST_INVARIANTS = 128
BLOCK = 64
"""This many signatures stay in the first-level cache while each query passes over them."""


class Preselection(Protocol):
    @property
    def width(self) -> int:
        """The bytes of a signature."""

    def signature(self, codes: Floats) -> Signatures:
        """The signature of a vector that is given in units of its quantisation step, so within ±127."""

    def select(self, queries: Floats, signatures: Signatures, steps: Floats, count: int) -> Integers:
        """At most `count` rows that are likely to hold the largest products with any of the queries."""


@dataclass(frozen=True)
class BinaryCodes:
    """Random-hyperplane hashing. The Hamming distance of two codes grows with the angle between their vectors."""

    width: int = 64

    def signature(self, codes: Floats) -> Signatures:
        return np.packbits(codes @ _planes(codes.shape[-1], 8 * self.width) > 0, axis=-1).view(np.int8)

    def select(self, queries: Floats, signatures: Signatures, steps: Floats, count: int) -> Integers:
        import faiss  # Small galleries should not wait for it.

        each = max(count // len(queries), 1)
        # For thousands of neighbours, counting ("mc") is twice as fast as the default, a heap.
        _, rows = faiss.knn_hamming(
            self.signature(queries).view(np.uint8), signatures.view(np.uint8), each, variant="mc"
        )
        return np.unique(rows) if len(queries) > 1 else rows[0]


@cache
def _planes(length: int, count: int) -> Floats:
    # From a hash, because stored codes must outlive any version of NumPy's random numbers.
    noise = np.frombuffer(hashlib.shake_128(b"viewmatch").digest(length * count), np.uint8)
    return noise.reshape(length, count).astype(np.float32) - np.float32(127.5)


@dataclass(frozen=True)
class Invariants:
    """Preselection for queries with many variants, such as all rotations. One comparison of invariants serves all."""

    measure: Callable[[Floats], Floats]
    """Up to `width` numbers for each vector, no larger than its entries. The product of two such measures predicts
    that of the best variant."""
    width: int = field(default=MOST_INVARIANTS, init=False)

    def signature(self, codes: Floats) -> Signatures:
        return np.round(self._measured(codes[None])[0]).astype(np.int8)

    def select(self, queries: Floats, signatures: Signatures, steps: Floats, count: int) -> Integers:
        return largest(_best_products(signatures, steps, as_shorts(self._measured(queries))[0]), count)

    def _measured(self, vectors: Floats) -> Floats:
        measures, padded = self.measure(vectors), np.zeros((len(vectors), self.width), np.float32)
        padded[:, : measures.shape[1]] = measures
        return padded


def as_shorts(values: Floats) -> tuple[NDArray[np.int16], np.float32]:
    """Quantise to 16 bits, and return the step too. Up to 2,048 products with bytes add up within 32 bits."""
    unit = np.float32(abs(values).max() / 8000 + 1e-30)
    return np.rint(values / unit).astype(np.int16), unit


def largest(scores: Floats, count: int) -> Integers:
    """The rows of the `count` highest scores, in no order."""
    rows = np.arange(len(scores))
    if len(scores) > 8 * count + 4096:
        # A sample gives a bound that sheds most rows far more cheaply than a partition would.
        sample = np.sort(scores[::32])
        above = (scores >= sample[-(count // 24 + 8)]).nonzero()[0]
        rows = above if len(above) >= count else rows
    return rows if count >= len(rows) else rows[np.argpartition(-scores[rows], count)[:count]]


_product = short_product(MOST_INVARIANTS)


@kernel
def _best_products(signatures: Signatures, steps: Floats, queries: NDArray[np.int16]) -> Floats:
    best, peaks = np.empty(len(signatures), np.float32), np.empty((len(queries), BLOCK), np.int32)
    for start in range(0, len(signatures), BLOCK):
        block, out, scales = signatures[start : start + BLOCK], best[start:], steps[start:]
        for k in range(len(queries)):
            for n in range(len(block)):
                peaks[k, n] = _product(block, n, queries, k)
        for k in range(1, len(queries)):
            for n in range(len(block)):
                peaks[0, n] = max(peaks[0, n], peaks[k, n])
        for n in range(len(block)):
            out[n] = np.float32(peaks[0, n]) * scales[n]
    return best
