"""P-channels: a histogram whose cells also sum their samples' offsets (Felsberg and Hedborg, section 2.3)."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viewmatch.arrays import Doubles
from viewmatch.errors import UsageError


class Axis(NamedTuple):
    """A feature that runs from 0 to 1, and the number of B1 channels that it is given.

    B1 channels lie on the borders between P-channel cells. A periodic axis has as many cells as channels, the first
    cell centred on 0. A plain axis has a channel at 0, one at 1, and its cells between them, so that no sample loses
    weight at the ends.
    """

    channels: int
    periodic: bool = False

    @property
    def wraps(self) -> bool:
        """Whether the last cell borders on the first. A lone channel does, and so takes all of every sample."""
        return self.periodic or self.channels == 1

    @property
    def cells(self) -> int:
        return self.channels if self.wraps else self.channels - 1

    def positions(self, values: Doubles) -> Doubles:
        """Values in units of cells, where cell i reaches from i to i + 1."""
        return (values * self.cells + 0.5) % self.cells if self.wraps else values.clip(0, 1) * self.cells

    def split(self, values: Doubles) -> tuple[NDArray[np.intp], Doubles]:
        """Each value's cell, and its offset from that cell's centre, from -1/2 to 1/2."""
        positions = self.positions(values)
        cells = np.minimum(positions.astype(np.intp), self.cells - 1)
        return cells, positions - cells - 0.5

    def borders(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each cell, the B1 channel below it and the one above it."""
        cells = np.arange(self.cells)
        return ((cells - 1) % self.cells, cells) if self.wraps else (cells, cells + 1)

    def value_at(self, channel: float) -> float:
        """The value at the centre of a B1 channel, or between two of them."""
        return (channel + 0.5) / self.cells % 1 if self.wraps else channel / self.cells


def split_samples(samples: ArrayLike, axes: Sequence[Axis]) -> tuple[NDArray[np.intp], Doubles]:
    """The cells and the offsets, both (K, n), of (n, K) samples."""
    if not axes or min(axis.channels for axis in axes) < 1:
        raise UsageError("an encoding needs an axis, and each axis a channel")
    values = np.asarray(samples, np.float64)
    if values.ndim != 2 or values.shape[1] != len(axes) or not np.isfinite(values).all():
        raise UsageError(f"the samples must be finite numbers in an array of shape (n, {len(axes)})")
    cells, offsets = zip(*(axis.split(column) for axis, column in zip(axes, values.T, strict=True)), strict=True)
    return np.array(cells), np.array(offsets)


def encode_p_channels(samples: ArrayLike, axes: Sequence[Axis]) -> Doubles:
    """The P-channels of (n, K) samples, by equation 5: (K + 1, *cells), the K sums of offsets and then the counts."""
    cells, offsets = split_samples(samples, axes)
    shape = tuple(axis.cells for axis in axes)
    flat = np.ravel_multi_index(tuple(cells), shape)
    sums = [np.bincount(flat, weights, prod(shape)) for weights in (*offsets, None)]
    return np.array(sums, np.float64).reshape(-1, *shape)
