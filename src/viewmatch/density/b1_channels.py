"""B1 channels: a density estimate with a multilinear kernel, sampled on a grid (Felsberg and Hedborg, 2.2 and 3.2)."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viewmatch.arrays import Doubles, Flags, Floats, Integers
from viewmatch.density.p_channels import Axis, split_samples
from viewmatch.errors import UsageError
from viewmatch.jit import kernel, summing_kernel


def encode_b1_channels(samples: ArrayLike, axes: Sequence[Axis]) -> Doubles:
    """The exact B1 channels of (n, K) samples. Each touches 2^K channels: the cost that P-channels avoid."""
    cells, offsets = split_samples(samples, axes)
    channels = np.zeros([axis.channels for axis in axes])
    for sides in product((0, 1), repeat=len(axes)):
        corner = tuple(axis.borders()[side][cell] for axis, side, cell in zip(axes, sides, cells, strict=True))
        signs = 2 * np.array(sides)[:, None] - 1
        np.add.at(channels, corner, (0.5 + signs * offsets).prod(axis=0))
    return channels


def to_b1_channels(p_channels: NDArray[np.floating], axes: Sequence[Axis]) -> Doubles:
    """Convert (K + 1, *cells) P-channels to B1 channels, by equation 7 along one axis after another.

    The total is kept, and one dimension is exact. In more, the products of offsets are dropped, so some channels may
    come out negative: see `to_density`.
    """
    expected = (len(axes) + 1, *(axis.cells for axis in axes))
    if p_channels.shape != expected:
        raise UsageError(f"these axes need P-channels of shape {expected}, not {p_channels.shape}")
    planes = np.ascontiguousarray(p_channels, np.float64).reshape(len(p_channels), -1)
    cells, wraps = np.array(expected[1:]), np.array([axis.wraps for axis in axes])
    return _convert(planes, cells, wraps).reshape([axis.channels for axis in axes])


@kernel
def _convert(planes: Doubles, cells: Integers, wraps: Flags) -> Doubles:
    for axis in range(len(cells)):
        count = len(planes)
        planes = _convert_first_axis(planes.reshape(count, cells[axis], -1), wraps[axis]).reshape(count - 1, -1)
    return planes


@kernel
def _convert_first_axis(planes: Doubles, wraps: bool) -> Doubles:
    """Box-filter all planes but the first, which holds this axis's offsets: its difference joins the counts.

    The converted axis goes last, so the next one comes first, and the inner loop is always a long one.
    """
    count, cells, others = planes.shape
    converted = np.empty((count - 1, others, cells if wraps else cells + 1))
    for plane in range(count - 1):
        slope = 1.0 if plane == count - 2 else 0.0
        for channel in range(converted.shape[2]):
            above = channel + 1 if wraps else channel
            # The channels at the ends of a plain axis have a cell on one side only.
            has_below, has_above = above > 0, wraps or above < cells
            below, above = (above - 1) % cells, above % cells
            for i in range(others):
                rising = 0.5 * planes[plane + 1, below, i] + slope * planes[0, below, i]
                falling = 0.5 * planes[plane + 1, above, i] - slope * planes[0, above, i]
                converted[plane, i, channel] = has_below * rising + has_above * falling
    return converted


def to_density(channels: NDArray[np.floating]) -> Floats:
    """Channels with the negative ones set to 0, scaled to sum to 1."""
    density, total = _clipped_shares(np.asarray(channels, np.float64).ravel())
    if not total > 0:
        raise UsageError("the channels are empty")
    return density.reshape(channels.shape)


@summing_kernel
def _clipped_shares(channels: Doubles) -> tuple[Floats, float]:
    shares, total = np.empty(len(channels), np.float32), 0.0
    for i in range(len(channels)):
        total += 0.0 if channels[i] < 0 else channels[i]
    for i in range(len(channels)):
        shares[i] = max(channels[i], 0.0) / total
    return shares, total


def decode_mode(channels: NDArray[np.floating], axes: Sequence[Axis]) -> Doubles:
    """The most probable value of each feature, from 0 to 1, far finer than the spacing of the B1 channels.

    It is the centroid around the heaviest cell's strongest channel, so samples over two channels away have no effect.
    A periodic axis needs three channels for an unambiguous answer.
    """
    if channels.shape != tuple(axis.channels for axis in axes):
        raise UsageError(f"channels of shape {channels.shape} do not belong to these axes")
    density = to_density(channels).astype(np.float64)
    # A mode midway between channels has a low peak, so modes are compared by the sum over a cell's corners.
    cell_mass = density
    for k, axis in enumerate(axes):
        below, above = axis.borders()
        cell_mass = cell_mass.take(below, k) + cell_mass.take(above, k)
    heaviest = np.unravel_index(cell_mass.argmax(), cell_mass.shape)
    corners = product(*([side[cell] for side in axis.borders()] for axis, cell in zip(axes, heaviest, strict=True)))
    peak = np.array(max(corners, key=density.__getitem__))

    window = density
    for k, axis in enumerate(axes):
        window = np.insert(window, [0, axis.channels], 0, k) if not axis.wraps else window
        window = window.take(peak[k] + np.arange(3) - axis.wraps, k, mode="wrap")
    steps = np.indices(window.shape).reshape(len(axes), -1) - 1
    centroid = peak + steps @ window.ravel() / window.sum()
    return np.array([axis.value_at(channel) for axis, channel in zip(axes, centroid, strict=True)])
