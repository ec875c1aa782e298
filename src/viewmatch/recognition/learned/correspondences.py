"""Which patches of two pictures correspond, and how well."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats, Integers
from viewmatch.instructions import popcount
from viewmatch.jit import kernel
from viewmatch.recognition.learned.extraction import WORDS, Patches

REACH, DISPLACEMENT = 0.3, 0.1
"""Correspondences within `REACH` of each other agree if their shifts differ by less than `DISPLACEMENT`.

Both are shares of the picture's side, and allow an object to bend, rotate and come closer.
"""
_COSINES = np.cos(np.linspace(0, np.pi, 64 * WORDS + 1)).astype(np.float32)
"""The cosine between two tokens, indexed by the Hamming distance of their codes."""


class PatchCorrespondences(NamedTuple):
    """The arrays have one entry for each patch of the picture."""

    nearest: Integers
    """The index of the nearest patch of the view."""
    cosines: Floats
    support: Floats
    """0 unless the match is mutual. It grows with the similarity, and with the number of neighbours that agree."""
    foreground: float
    """How well each picture's foreground is found in the other, wherever that is: a mean of cosines."""
    shown: float
    """The same mean for the view's foreground alone."""

    @property
    def coherence(self) -> float:
        return float(np.log1p(self.support.sum()))


def correspond(seen: Patches, taught: Patches) -> PatchCorrespondences:
    nearest, distances, back, distances_back = nearest_both_ways(seen.codes, taught.codes)
    cosines, shown = _COSINES[distances], float(taught.foreground @ _COSINES[distances_back])
    agreeing = _agreeing(nearest, back, seen.rows, seen.columns, taught.rows, taught.columns)
    support = np.sqrt(agreeing) * np.maximum(cosines, 0) ** 4
    return PatchCorrespondences(nearest, cosines, support, (float(seen.foreground @ cosines) + shown) / 2, shown)


@kernel
def nearest_both_ways(
    first: NDArray[np.uint64], second: NDArray[np.uint64]
) -> tuple[Integers, Integers, Integers, Integers]:
    """For each code of the first, its nearest of the second and their Hamming distance; then the other way round."""
    count = second.shape[1]
    # The distance is packed above the index, so one minimum gives both.
    forth, back, row = np.empty(first.shape[1], np.int64), np.full(count, 1 << 62), np.empty(count, np.int64)
    for i in range(first.shape[1]):
        row[:] = 0
        for word in range(WORDS):
            own, others = first[word, i], second[word]
            for k in range(count):
                row[k] += np.int64(popcount(own ^ others[k]))
        least = 1 << 62
        for k in range(count):
            least = min(least, row[k] << 32 | k)
            back[k] = min(back[k], row[k] << 32 | i)
        forth[i] = least
    return forth & 0xFFFFFFFF, forth >> 32, back & 0xFFFFFFFF, back >> 32


@kernel
def _agreeing(nearest: Integers, back: Integers, rows: int, columns: int, own_rows: int, own_columns: int) -> Floats:
    mutual = np.flatnonzero(back[nearest] == np.arange(len(nearest)))
    x, y = (mutual % columns + 0.5) / columns, (mutual // columns + 0.5) / rows
    u, v = (
        x - (nearest[mutual] % own_columns + 0.5) / own_columns,
        y - (nearest[mutual] // own_columns + 0.5) / own_rows,
    )
    counts = np.zeros(len(nearest), np.float32)
    for i in range(len(mutual)):
        count = -1  # Each agrees with itself.
        for k in range(len(mutual)):
            is_near = (x[i] - x[k]) ** 2 + (y[i] - y[k]) ** 2 < REACH**2
            count += is_near & ((u[i] - u[k]) ** 2 + (v[i] - v[k]) ** 2 < DISPLACEMENT**2)
        counts[mutual[i]] = count
    return counts
