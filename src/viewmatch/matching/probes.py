"""Finding copies of a picture by a few of its pixels: sequential similarity detection (Barnea and Silverman 1972).

Nearly every place fails on the first probes, which are tried for a whole row of places at once.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Flags, Floats, Integers, Words
from viewmatch.geometry.farthest_points import farthest_points
from viewmatch.image.pyramid import Pyramid
from viewmatch.instructions import LANES, places_below
from viewmatch.jit import kernel

PROBES, FIRST, BLOCK = 64, 6, 8192
PROBE = np.dtype([("x", "<u2"), ("y", "<u2"), ("colour", "u1", 3), ("slope", "u1")])
"""`slope` is the largest difference from the colours of the neighbouring pixels."""
LEAST_CONTRAST, ON_EDGES = 12, 24
MISSES = 6
"""This many of the later probes may fail, as under a mouse pointer."""
ANCHORS, RUN, FILTER_BITS = 6, 6, 20


def choose_probes(pixels: Bytes, solid: Flags) -> NDArray[np.void]:
    """Choose pixels of the object that differ as much as possible in colour and position."""
    probes = np.zeros(PROBES, PROBE)
    ys, xs = np.nonzero(solid if solid.any() else ~solid)
    # A prime step avoids aliasing with the rows.
    step = next((step for step in (1, 3, 7, 13, 31) if len(xs) <= 3000 * step), 53)
    ys, xs = ys[::step], xs[::step]
    colours, (height, width) = pixels[ys, xs].astype(np.int16), solid.shape
    around = [pixels[np.clip(ys + dy, 0, height - 1), np.clip(xs + dx, 0, width - 1)] for dy, dx in _NEXT_TO]
    slopes = abs(around - colours).max(axis=(0, 2))
    points = np.column_stack([colours, xs * 160 / width, ys * 160 / height])
    # Pixels in flat areas survive lossy compression best. The last few lie on edges, to fix the exact position.
    calm = farthest_points(points, 1 / (1 + slopes / 100), PROBES - ON_EDGES)
    steep = farthest_points(points, slopes / 255 + 1e-4, ON_EDGES)
    rows = np.concatenate([calm, steep])
    probes["x"], probes["y"], probes["colour"], probes["slope"] = xs[rows], ys[rows], colours[rows], slopes[rows]
    return probes


_NEXT_TO = ((0, 1), (0, -1), (1, 0), (-1, 0))


def colours_present(pyramid: Pyramid, probes: NDArray[np.void]) -> Integers:
    """For each row of `probes`, how many of its colours occur in the picture at all, to six bits. A copy has all."""
    red, green, blue = probes["colour"].transpose(2, 0, 1) >> 2
    return _colours(_pixels(pyramid))[blue, green, red].sum(axis=1)


@kernel
def _colours(words: Words) -> Flags:
    present = np.zeros((64, 64, 64), np.bool_)
    for word in words:
        present[word >> 18 & 63, word >> 10 & 63, word >> 2 & 63] = True
    return present


def _pixels(pyramid: Pyramid) -> Words:
    return pyramid.words[: pyramid.width * pyramid.height]


def choose_anchors(pyramid: Pyramid, solid: Flags) -> Words:
    """The hashes of a few runs of pixels, far apart and each as varied as can be. A copy has them all."""
    hashes, width = _run_hashes(_pixels(pyramid)), pyramid.width
    steps = np.diff(pyramid.level(0)[..., :3].sum(axis=2, dtype=np.int16), axis=1, append=0) != 0
    inside, changes = (np.convolve(plane.ravel(), np.ones(RUN), "valid") for plane in (solid, steps))
    merits = (1 + changes) * (inside == RUN) * (np.arange(len(hashes)) % width <= width - RUN)
    best = [rows[merits[rows].argmax()] for rows in np.array_split(np.flatnonzero(merits), ANCHORS) if len(rows)]
    return np.resize(hashes[best], ANCHORS)


def anchors_present(pyramid: Pyramid, anchors: Words) -> Integers:
    """For each row of `anchors`, how many occur in the picture. The time hardly depends on the number of rows."""
    # A small filter on the upper bits stays in the cache, and leaves few hashes to compare in full.
    is_wanted, shift, words = np.zeros(2**FILTER_BITS, np.bool_), 32 - FILTER_BITS, _pixels(pyramid)
    is_wanted[anchors >> shift] = True
    parts = (_run_hashes(words[start : start + 8 * BLOCK + RUN - 1]) for start in range(0, len(words), 8 * BLOCK))
    seen = np.sort(np.concatenate([hashes[is_wanted.take(hashes >> shift)] for hashes in parts]))
    return (seen.searchsorted(anchors, "right") > seen.searchsorted(anchors)).sum(axis=1)


def _run_hashes(words: Words) -> Words:
    """A multiplicative hash of each run of `RUN` pixels in reading order."""
    hashes = np.zeros(max(len(words) - RUN + 1, 0), np.uint32)
    for step in range(RUN):
        hashes += words[step:][: len(hashes)]
        hashes *= np.uint32(2654435761)
    return hashes


def find_copies(planes: Bytes, probes: NDArray[np.void], zooms: Floats, tolerance: int) -> Integers:
    """(4, copies): the row of `probes`, its picture's left and top in the (3, height, width) planes, and the error.

    A picture that was reduced by `zooms` since it was taught is looked for at its original size.
    """
    table = np.empty((len(probes), PROBES, 6), np.int64)
    table[..., 0], table[..., 1] = ((probes[axis] + 0.5) * zooms[:, None] for axis in "xy")
    table[..., 2:5] = probes["colour"]
    # A low-contrast picture needs a closer match. For a reduced one, each probe's tolerance grows by its slope.
    contrast = np.ptp(table[..., 2:5], axis=1).max(axis=1)
    table[..., 5] = np.minimum(contrast // 4, tolerance)[:, None] + probes["slope"] * (abs(zooms - 1) > 0.002)[:, None]
    return _find(planes, table, np.flatnonzero(contrast >= LEAST_CONTRAST))


@kernel
def _find(planes: Bytes, table: Integers, rows: Integers) -> Integers:
    _, height, width = planes.shape
    flat, failed = planes.reshape(3, -1), np.zeros(BLOCK + LANES, np.uint8)
    found, count = np.empty((4, width * height // 64 + 64), np.int64), 0
    offsets, survivors = np.empty(PROBES, np.int64), np.empty(BLOCK, np.int64)
    for row in rows:
        probes = table[row]
        left, top, right, bottom = probes[:, 0].min(), probes[:, 1].min(), probes[:, 0].max(), probes[:, 1].max()
        if right - left >= width or bottom - top >= height:
            continue
        for n in range(PROBES):
            offsets[n] = (probes[n, 1] - top) * width + probes[n, 0] - left
        places, first = (height - (bottom - top)) * width - (right - left), count
        for start in range(0, places, BLOCK):
            block = failed[: min(BLOCK, places - start)]
            for n in range(FIRST):
                _sift(flat[n % 3, start + offsets[n] :], probes[n, 2 + n % 3], probes[n, 5], n == 0, block)
            for survivor in survivors[: places_below(failed, len(block), 1, survivors)]:
                place = start + survivor
                error = _error(flat, place, offsets, probes)
                if error >= 0 and place % width + right - left < width and count < found.shape[1]:
                    x, y = place % width - left, place // width - top
                    count = _keep(found, first, count, row, x, y, error, (right - left) // 3, (bottom - top) // 3)
    return found[:, :count].copy()


@kernel
def _sift(values: Bytes, wanted: int, tolerance: int, is_first: bool, failed: Bytes) -> None:
    low, span = (
        np.uint8(max(wanted - tolerance, 0)),
        np.uint8(min(wanted + tolerance, 255) - max(wanted - tolerance, 0)),
    )
    kept = np.uint8(not is_first)
    for i in range(np.uint64(len(failed))):
        failed[i] = failed[i] & kept | np.uint8(np.uint8(values[i] - low) > span)


@kernel
def _error(flat: Bytes, place: int, offsets: Integers, probes: Integers) -> int:
    """The sum of the differences, or -1 as soon as too many probes have failed."""
    total = misses = 0
    for n in range(PROBES):
        at, gap = place + offsets[n], 0
        for channel in range(3):
            gap = max(gap, abs(np.int64(flat[channel, at]) - probes[n, 2 + channel]))
        total, misses = total + min(gap, 2 * probes[n, 5]), misses + (gap > probes[n, 5])
        if misses > min(MISSES, 1 + n // 6):
            return -1
    return total


@kernel
def _keep(found: Integers, first: int, count: int, row: int, x: int, y: int, error: int, across: int, down: int) -> int:
    """Add a copy to those of its picture, which are in reading order, unless it is the worse of two at one place."""
    other = count - 1
    while other >= first and y - found[2, other] <= 2 * down + 2:
        if abs(x - found[1, other]) <= across and abs(y - found[2, other]) <= down:
            if error < found[3, other]:
                found[1, other], found[2, other], found[3, other] = x, y, error
            return count
        other -= 1
    found[0, count], found[1, count], found[2, count], found[3, count] = row, x, y, error
    return count + 1
