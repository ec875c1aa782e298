"""A dense descriptor: a binary code for each patch of orientation cells.

A patch is reduced to its lowest frequencies, by cosines in space and by harmonics in direction. Those are close to its
principal components, so dividing each by its spread over the picture whitens them with nothing trained. The code says
on which side of 128 fixed planes the result lies (Charikar 2002).
"""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Floats, Integers
from viewmatch.density.orientations import DIRECTIONS
from viewmatch.jit import summing_kernel

PATCH = 5
"""Cells along a patch's side."""
BITS = 128

_COEFFICIENTS = 56
_LEAST_SHOWN = 0.7
_LEAST_SPREAD = 1e-3


class PatchCodes(NamedTuple):
    codes: NDArray[np.uint64]
    """(2, patches)"""
    places: NDArray[np.int16]
    """(2, patches): the column and row of each one's first cell, in reading order."""


def _unit_rows(rows: Doubles) -> Floats:
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def _terms() -> Integers:
    """(coefficients, 3): the harmonic, and the frequency down and across. High harmonics are mostly noise."""
    harmonic, down, across = np.indices((DIRECTIONS, PATCH, PATCH)).reshape(3, -1)
    cost = np.hypot(down, across) + np.array([0.2, 0, 0, 1.6, 1.6])[(harmonic + 1) // 2]
    return np.column_stack([harmonic, down, across])[np.sort(np.argsort(cost, kind="stable")[:_COEFFICIENTS])]


def _planes() -> Floats:
    # From a hash, because stored codes must outlive any version of NumPy's random numbers.
    noise = np.frombuffer(hashlib.shake_128(b"patches").digest(BITS * _COEFFICIENTS), np.uint8) - 127.5
    basis, triangle = np.linalg.qr(noise.reshape(BITS, _COEFFICIENTS))
    return np.ascontiguousarray(basis * np.sign(np.diag(triangle)), np.float32)


_TURNS = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
HARMONICS = _unit_rows(
    np.array([(np.sin if k and k % 2 == 0 else np.cos)((k + 1) // 2 * _TURNS) for k in range(DIRECTIONS)])
)
_COSINES = _unit_rows(np.cos(np.pi * np.outer(np.arange(PATCH), np.arange(PATCH) + 0.5) / PATCH))
_TERMS, _PLANES = _terms(), _planes()


def patch_codes(cells: Floats, shown: Floats, stride: int = 1) -> PatchCodes:
    """The codes of every `stride`-th patch that is mostly visible.

    `cells` is (DIRECTIONS, rows, columns), and `shown` is (rows, columns).
    """
    harmonics = HARMONICS @ cells.reshape(DIRECTIONS, -1)
    coefficients, places = _whitened(harmonics, shown, stride, _TERMS, _COSINES)
    return PatchCodes(_signs(_PLANES @ coefficients), places)


@summing_kernel
def _whitened(
    harmonics: Floats, shown: Floats, stride: int, terms: Integers, cosines: Floats
) -> tuple[Floats, NDArray[np.int16]]:
    """(coefficients, patches), and the patches' places. Rows lie end to end, so that each filter is one long loop."""
    rows, columns = shown.shape
    places, starts, count = np.empty((2, shown.size), np.int16), np.empty(shown.size, np.uint32), 0
    for y in range(0, rows - PATCH + 1, stride):
        for x in range(0, columns - PATCH + 1, stride):
            area = np.float32(0)
            for i in range(PATCH):
                for j in range(PATCH):
                    area += shown[y + i, x + j]
            if area > _LEAST_SHOWN * PATCH**2:
                places[0, count], places[1, count], starts[count] = x, y, y * columns + x
                count += 1
    result, length = np.empty((len(terms), count), np.float32), max((rows - PATCH + 1) * columns, 0)
    bands, full = np.zeros(length + PATCH, np.float32), np.empty(length, np.float32)
    for n in range(len(terms) if count else 0):
        if n == 0 or terms[n, 0] != terms[n - 1, 0] or terms[n, 1] != terms[n - 1, 1]:
            bands[:] = 0
            for tap in range(PATCH):
                weight, source = cosines[terms[n, 1], tap], harmonics[terms[n, 0], tap * columns :]
                for i in range(length):
                    bands[i] += weight * source[i]
        a, b, c, d, e = cosines[terms[n, 2]]
        for i in range(length):
            full[i] = a * bands[i] + b * bands[i + 1] + c * bands[i + 2] + d * bands[i + 3] + e * bands[i + 4]
        out, total, squares = result[n], np.float32(0), np.float32(0)
        for i in range(count):
            out[i] = full[starts[i]]
            total += out[i]
        mean = total / np.float32(count)
        for i in range(count):
            squares += (out[i] - mean) * (out[i] - mean)
        gain = np.float32(1 / (np.sqrt(squares / count) + _LEAST_SPREAD))
        for i in range(count):
            out[i] = (out[i] - mean) * gain
    return result, places[:, :count].copy()


@summing_kernel
def _signs(sides: Floats) -> NDArray[np.uint64]:
    codes = np.zeros((BITS // 64, sides.shape[1]), np.uint64)
    for bit in range(BITS):
        word, side, value = codes[bit // 64], sides[bit], np.uint64(1) << np.uint64(bit % 64)
        for i in range(len(word)):
            word[i] |= value if side[i] > 0 else np.uint64(0)
    return codes
