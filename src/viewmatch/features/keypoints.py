"""Keypoints with binary descriptors.

A descriptor is RootSIFT (Lowe 2004; Arandjelović and Zisserman 2012) with cosine-shaped orientation channels, which
need no arctangent. Its code says on which side of 256 fixed planes it lies, so that the Hamming distance of two codes
grows with the angle between their descriptors (Charikar 2002).
"""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Flags, Floats, Integers, Words
from viewmatch.features.scale_space import KIND, LEVEL, SIZE, STRENGTH, ScaleSpace, X, Y
from viewmatch.instructions import copy_pair
from viewmatch.jit import inline, summing_kernel

BITS = 256
WORDS = BITS // 64
KINDS = 3
HASHED_BITS = 14
"""The first bits of a code, by which an index files it."""

_SIDE, _CELLS, _ORIENTATIONS = 16, 4, 8
_LENGTH = _ORIENTATIONS * _CELLS**2
_DIRECTION_SIDE, _DIRECTION_STEPS, _HARMONICS = 8, 32, 5
_SPACING, _DIRECTION_SPACING = 0.9, 1.1
"""Of the samples, in σ."""
_RIVAL = 0.8
_LANES, _BATCH = 64, 1024


class Keypoints(NamedTuple):
    frames: Floats
    """(keypoints, 4): x, y, and the keypoint's own x axis, one σ long."""
    codes: NDArray[np.uint64]
    """(keypoints, WORDS)"""
    kinds: Bytes
    """Dark blob, bright blob or saddle. Only keypoints of one kind can correspond."""
    margins: Floats
    """(keypoints, HASHED_BITS): how far each of these bits is from flipping."""

    def take(self, chosen: Flags | Integers | slice) -> "Keypoints":
        return Keypoints(self.frames[chosen], self.codes[chosen], self.kinds[chosen], self.margins[chosen])


def _gradient_places(side: int) -> Floats:
    """Gradients lie between the samples of a patch. The last row and column have none, and are put far away."""
    return np.append(np.arange(side - 1) - (side - 2) / 2, 99).astype(np.float32)


def _pooling() -> Floats:
    """(samples, cells) along one side: bilinear cells under a Gaussian window."""
    places, pitch = _gradient_places(_SIDE), (_SIDE - 1) / (_CELLS + 0.5)
    centres = (np.arange(_CELLS) - (_CELLS - 1) / 2) * pitch
    weights = np.maximum(1 - abs(places[:, None] - centres) / pitch, 0) * np.exp(-((places[:, None] / 11) ** 2))
    return weights.astype(np.float32)


def _planes() -> Floats:
    """(descriptor, BITS): orthogonal sets of planes through the directions that all descriptors share."""
    # From a hash, because stored codes must outlive any version of NumPy's random numbers.
    noise = np.frombuffer(hashlib.shake_128(b"keypoints").digest(_LENGTH * BITS), np.uint8) - 127.5
    window = np.sqrt(np.kron(*[_pooling().sum(axis=0)] * 2))
    turns = 2 * np.pi * np.arange(_ORIENTATIONS) / _ORIENTATIONS
    shared = np.column_stack(
        [np.kron(window, profile) for profile in (turns * 0 + 1, np.cos(turns), np.cos(2 * turns))]
    )
    sets = []
    for block in noise.reshape(4, _LENGTH, -1):
        basis, triangle = np.linalg.qr(np.hstack([shared, block]))
        sets.append((basis * np.sign(np.diag(triangle)))[:, shared.shape[1] :])
    return np.ascontiguousarray(np.hstack(sets), np.float32)


_POOLING, _PLANES = _pooling(), _planes()
_DIRECTION_WINDOW = np.kron(*[np.exp(-(_gradient_places(_DIRECTION_SIDE) ** 2) / 8)] * 2).astype(np.float32)
_DIRECTION_WAVES = np.array(
    [
        np.exp(-((order / 4.5) ** 2)) * wave(order * 2 * np.pi * np.arange(_DIRECTION_STEPS) / _DIRECTION_STEPS)
        for order in range(1, _HARMONICS + 1)
        for wave in (np.cos, np.sin)
    ],
    np.float32,
)


def strongest(blobs: Floats, count: int, weights: NDArray[np.floating] | float = 1.0) -> Floats:
    """The `count` blobs of most strength times weight, strongest first. Large ones are favoured: they survive blur."""
    merit = blobs[:, STRENGTH] * blobs[:, SIZE] ** np.float32(0.3) * weights
    rows = np.flatnonzero(merit)
    if len(rows) > count:
        rows = rows[np.argpartition(-merit[rows], count)[:count]]
    return blobs[rows[np.argsort(-merit[rows])]]


def describe_blobs(blobs: Floats, space: ScaleSpace) -> Keypoints:
    """A keypoint for each blob's main direction, and for a second one if that is nearly as strong; in their order."""
    frames, rows = _directions(blobs, *space, _DIRECTION_WINDOW, _DIRECTION_WAVES)
    levels, count = blobs[rows, LEVEL].astype(np.int64), len(rows)
    codes, margins = np.empty((count, BITS // 8), np.uint8), np.empty((count, HASHED_BITS), np.float32)
    # In batches from one part of one level, both the samples and the descriptors stay in the processor's cache.
    order = np.argsort(frames[:, 1] + 2.0**16 * levels)
    for batch in (order[start : start + _BATCH] for start in range(0, count, _BATCH)):
        sides = _rooted(_pooled(frames[batch], levels[batch], *space, _POOLING)) @ _PLANES
        codes[batch], margins[batch] = np.packbits(sides > 0, axis=1, bitorder="little"), abs(sides[:, :HASHED_BITS])
    return Keypoints(frames, codes.view(np.uint64), blobs[rows, KIND].astype(np.uint8), margins)


@inline
def _scratch(side: int) -> tuple[Words, Floats]:
    """Room for `_sample`: the places, and then the two fractions and the two pairs of neighbours at each."""
    return np.empty(side * side, np.uint32), np.empty(6 * side * side, np.float32)


@inline
def _sample(
    space: tuple[Floats, Integers],
    level: int,
    frame: tuple[float, float, float, float],
    side: int,
    scratch: tuple[Words, Floats],
    patch: Floats,
) -> None:
    """A square of samples. `frame` is its middle, and the step (cos, sin) from one sample to the next in a row."""
    (values, levels), (x, y, cos, sin), (places, work), count = space, frame, scratch, side * side
    start, pixel, length = levels[level, 0], levels[level, 3], levels[level, 4]
    xu, yu, middle = np.float32(cos / pixel), np.float32(sin / pixel), (side - 1) / 2
    x0, y0 = np.float32((x - 0.5) / pixel - middle * (xu - yu)), np.float32((y - 0.5) / pixel - middle * (xu + yu))
    right, bottom, zero = np.float32(levels[level, 1] - 1.001), np.float32(levels[level, 2] - 1.001), np.float32(0)
    for i in range(count):
        u, v = np.float32(np.int32(i & (side - 1))), np.float32(np.int32(i // side))
        across, down = min(max(x0 + xu * u - yu * v, zero), right), min(max(y0 + yu * u + xu * v, zero), bottom)
        column, row = np.int32(across), np.int32(down)
        places[i], work[i], work[count + i] = row * length + column, across - np.float32(column), down - np.float32(row)
    for i in range(count):
        copy_pair(values, start + places[i], work, 2 * (count + i))
        copy_pair(values, start + length + places[i], work, 2 * (2 * count + i))
    for i in range(count):
        upper, lower = 2 * (count + i), 2 * (2 * count + i)
        top = work[upper] + work[i] * (work[upper + 1] - work[upper])
        low = work[lower] + work[i] * (work[lower + 1] - work[lower])
        patch[i] = top + work[count + i] * (low - top)


@inline
def _gradient(patch: Floats, i: int, side: int) -> tuple[np.float32, np.float32]:
    falling, rising = patch[i + side + 1] - patch[i], patch[i + 1] - patch[i + side]
    return falling + rising, falling - rising


@summing_kernel
def _directions(
    blobs: Floats, values: Floats, levels: Integers, window: Floats, waves: Floats
) -> tuple[Floats, Integers]:
    """Peaks of the density of gradient directions, from its first harmonics. Returns frames, and the blob of each."""
    frames, rows, count = np.empty((2 * len(blobs), 4), np.float32), np.empty(2 * len(blobs), np.int64), 0
    side, steps, scratch = _DIRECTION_SIDE, _DIRECTION_STEPS, _scratch(_DIRECTION_SIDE)
    patch, density = np.zeros(side * (side + 1) + 1, np.float32), np.empty(steps + 2, np.float32)
    for n in range(len(blobs)):
        x, y, size = blobs[n, X], blobs[n, Y], blobs[n, SIZE]
        _sample((values, levels), int(blobs[n, LEVEL]), (x, y, _DIRECTION_SPACING * size, 0.0), side, scratch, patch)
        c1 = s1 = c2 = s2 = c3 = s3 = c4 = s4 = c5 = s5 = total = np.float32(0)
        for i in range(side * side):
            dx, dy = _gradient(patch, i, side)
            slope = np.sqrt(dx * dx + dy * dy + np.float32(1e-12))
            cos, sin, a, b = dx / slope, dy / slope, dx * window[i], dy * window[i]
            c1, s1, total, a, b = c1 + a, s1 + b, total + slope * window[i], a * cos - b * sin, a * sin + b * cos
            c2, s2, a, b = c2 + a, s2 + b, a * cos - b * sin, a * sin + b * cos
            c3, s3, a, b = c3 + a, s3 + b, a * cos - b * sin, a * sin + b * cos
            c4, s4, c5, s5 = c4 + a, s4 + b, c5 + a * cos - b * sin, s5 + a * sin + b * cos
        for i in range(steps):
            low = c1 * waves[0, i] + s1 * waves[1, i] + c2 * waves[2, i] + s2 * waves[3, i] + c3 * waves[4, i]
            high = s3 * waves[5, i] + c4 * waves[6, i] + s4 * waves[7, i] + c5 * waves[8, i] + s5 * waves[9, i]
            density[i + 1] = np.float32(0.5) * total + low + high
        density[0], density[steps + 1] = density[steps], density[1]
        first = second = -1
        for i in range(1, steps + 1):
            if density[i - 1] < density[i] >= density[i + 1]:
                if first < 0 or density[i] > density[first]:
                    first, second = i, first
                elif second < 0 or density[i] > density[second]:
                    second = i
        for peak in (first, second):
            if peak >= 0 and (peak == first or density[peak] >= _RIVAL * density[first]):
                before, after = density[peak - 1], density[peak + 1]
                angle = 2 * np.pi / steps * (peak - 1 + 0.5 * (after - before) / (2 * density[peak] - before - after))
                frames[count, 0], frames[count, 1] = x, y
                frames[count, 2], frames[count, 3], rows[count] = size * np.cos(angle), size * np.sin(angle), n
                count += 1
    return frames[:count].copy(), rows[:count]


@summing_kernel
def _pooled(frames: Floats, chosen: Integers, values: Floats, levels: Integers, pooling: Floats) -> Floats:
    """(keypoints, cells × orientations): each gradient is shared between the two channels nearest to its direction.

    Keypoints are the innermost axis, so that each step is the same for a whole vector of them.
    """
    descriptors, patch = np.empty((len(frames), _LENGTH), np.float32), np.empty(_SIDE * _SIDE, np.float32)
    patches, channels = np.zeros(_SIDE * _SIDE * _LANES, np.float32), np.empty(_ORIENTATIONS * _LANES, np.float32)
    row, cells = np.empty((_CELLS, len(channels)), np.float32), np.empty((_CELLS, _CELLS * len(channels)), np.float32)
    scratch = _scratch(_SIDE)
    for first in range(0, len(frames), _LANES):
        count = min(_LANES, len(frames) - first)
        for lane in range(count):
            n = first + lane
            frame = frames[n, 0], frames[n, 1], _SPACING * frames[n, 2], _SPACING * frames[n, 3]
            _sample((values, levels), chosen[n], frame, _SIDE, scratch, patch)
            for i in range(_SIDE * _SIDE):
                patches[i * _LANES + lane] = patch[i]
        cells[:] = 0
        for v in range(_SIDE - 1):
            row[:] = 0
            for u in range(_SIDE - 1):
                _split_gradients(patches[(v * _SIDE + u) * _LANES :], channels)
                _add_to_cells(channels, pooling[u], row)
            _add_to_cells(row.ravel(), pooling[v], cells)
        flat = cells.ravel()
        for lane in range(count):
            for i in range(_LENGTH):
                descriptors[first + lane, i] = flat[i * _LANES + lane]
    return descriptors


@inline
def _split_gradients(samples: Floats, out: Floats) -> None:
    half, zero = np.float32(0.5**0.5), np.float32(0)
    for i in range(_LANES):
        falling = samples[i + (_SIDE + 1) * _LANES] - samples[i]
        rising = samples[i + _SIDE * _LANES] - samples[i + _LANES]
        dx, dy = half * (falling - rising), half * (falling + rising)
        floor = half * np.sqrt(dx * dx + dy * dy)
        out[i], out[i + _LANES] = max(dx - floor, zero), max(falling - floor, zero)
        out[i + 2 * _LANES], out[i + 3 * _LANES] = max(dy - floor, zero), max(rising - floor, zero)
        out[i + 4 * _LANES], out[i + 5 * _LANES] = max(-dx - floor, zero), max(-falling - floor, zero)
        out[i + 6 * _LANES], out[i + 7 * _LANES] = max(-dy - floor, zero), max(-rising - floor, zero)


@inline
def _add_to_cells(values: Floats, shares: Floats, cells: Floats) -> None:
    for cell in range(_CELLS):
        share = shares[cell]
        if share:
            for i in range(cells.shape[1]):
                cells[cell, i] += share * values[i]


@summing_kernel
def _rooted(descriptors: Floats) -> Floats:
    """Clip the entries to a fifth of the norm, so that no single edge dominates, and take square roots."""
    for n in range(len(descriptors)):
        descriptor, squares = descriptors[n], np.float32(0)
        for i in range(_LENGTH):
            squares += descriptor[i] * descriptor[i]
        most = np.float32(0.2) * np.sqrt(squares)
        for i in range(_LENGTH):
            descriptor[i] = np.sqrt(min(descriptor[i], most))
    return descriptors
