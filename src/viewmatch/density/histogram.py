"""Histograms of any number of dimensions, which keep only their filled cells."""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Floats, Integers
from viewmatch.errors import UsageError
from viewmatch.jit import kernel

MAX_DENSE_CELLS = 1 << 22
NUDGE = 1e-3
"""A value within this share of a bin below an edge counts as on it, so that rounding cannot split equal values."""


class BinAxis(NamedTuple):
    """Equal bins from `low` to `high`. Values beyond go to the end bins, or round again if the axis is periodic."""

    low: float
    high: float
    bins: int
    periodic: bool = False

    def placing(self) -> tuple[np.float32, np.float32]:
        """The gain and the offset that take a value to its place in bins."""
        gain = self.bins / (self.high - self.low)
        return np.float32(gain), np.float32(NUDGE - self.low * gain)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> type[BinAxis]:
        """This module is public, and programs for release 0.1.0 know `BinAxis` as `Axis`."""
        if name != "Axis":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return BinAxis


def cells_of(planes: Iterable[NDArray[Any]], axes: Sequence[BinAxis]) -> Integers:
    """The cell of each pixel, as an index into the flattened histogram. Takes one plane of values for each axis."""
    cells = None
    for plane, axis in zip(planes, axes, strict=True):
        cells = np.zeros(plane.shape, np.int64) if cells is None else cells
        values = np.ascontiguousarray(plane, np.float32).reshape(-1)
        _append_axis(cells.reshape(-1), values, *axis.placing(), axis.bins, axis.periodic)
    if cells is None:
        raise UsageError("a histogram needs at least one axis")
    return cells


@dataclass(frozen=True, eq=False)
class Histogram:
    """The number of pixels in each filled cell."""

    shape: tuple[int, ...]
    cells: Integers
    """Ascending indices into the flattened histogram."""
    counts: Integers

    @classmethod
    def count(cls, cells: Integers, shape: tuple[int, ...]) -> "Histogram":
        """The histogram of the cells that `cells_of` gave."""
        if math.prod(shape) <= cells.size:
            return cls.from_counts(np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape))
        return cls(shape, *np.unique(cells, return_counts=True))

    @classmethod
    def from_counts(cls, counts: NDArray[np.integer]) -> "Histogram":
        cells = np.flatnonzero(counts)
        return cls(counts.shape, cells, counts.ravel()[cells].astype(np.int64))

    @property
    def pixels(self) -> int:
        return int(self.counts.sum())

    @property
    def shares(self) -> Doubles:
        """The share of the pixels in each filled cell."""
        return self.counts / self.pixels

    def dense(self) -> Floats:
        """The shares as an array of `shape`, which sums to 1."""
        if (size := math.prod(self.shape)) > MAX_DENSE_CELLS:
            raise UsageError(
                f"a dense histogram may have {MAX_DENSE_CELLS:,} cells and this one has {size:,}; "
                "ReceptiveFields.histogram gives its filled cells"
            )
        shares = np.zeros(size, np.float32)
        shares[self.cells] = self.shares
        return shares.reshape(self.shape)


def pack(histograms: Sequence[Histogram]) -> bytes:
    """Histograms as compressed little-endian numbers: how many, their lengths, then the steps and counts of each."""
    lengths = [len(histograms), *(len(histogram.cells) for histogram in histograms)]
    parts = (part for histogram in histograms for part in (np.diff(histogram.cells, prepend=0), histogram.counts))
    numbers = np.concatenate([lengths, *parts]).astype("<i8")
    # Byte by byte, the numbers' high ends become long runs of zeros.
    return zlib.compress(numbers.view(np.uint8).reshape(-1, 8).T.tobytes(), 1)


def unpack(packed: bytes, shape: tuple[int, ...]) -> list[Histogram]:
    numbers = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(8, -1).T.copy().view("<i8").ravel()
    lengths, body = np.split(numbers[1:], [numbers[0]])
    parts = np.split(body, np.cumsum(np.repeat(lengths, 2)))[:-1]
    return [
        Histogram(shape, np.cumsum(steps), counts.copy()) for steps, counts in zip(parts[::2], parts[1::2], strict=True)
    ]


@kernel
def _append_axis(cells: Integers, values: Floats, gain: Any, offset: Any, bins: int, periodic: bool) -> None:
    turn, last = np.float32(bins), np.float32(bins - 1)
    for i in range(cells.size):
        place = values[i] * gain + offset
        if periodic:
            place -= turn * np.floor(place / turn)
        cells[i] = cells[i] * bins + np.int32(min(max(place, np.float32(0)), last))
