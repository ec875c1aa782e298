"""The coarse search: every template at every place and angle, on a grid of cells.

As in Hinterstoisser's LINE-2D, edges are spread over neighbouring cells and directions, so that a template's score is
a sum of shifted response maps. Here a response is one bit, and it also asks for the colour on one side of the edge.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from viewmatch.arrays import Bytes
from viewmatch.cores import core_count, spread
from viewmatch.features.colour_classes import BRIGHTER, CLASSES
from viewmatch.features.edges import CALM, FAR, NEAR, SIDE, Edges, pixel_steps
from viewmatch.features.outlines import UNIT, Templates
from viewmatch.jit import inline, kernel, summing_kernel
from viewmatch.matching.wide_words import BLOCK, bit_counter

CELLS = 9
"""Across a template's size."""
EDGE_POINTS, SURFACE_POINTS = 36, 12
SCAN_POINTS = EDGE_POINTS + SURFACE_POINTS
_DIRECTIONS = 16
_SURFACE, _PLAIN_SURFACE, _KINDS = _DIRECTIONS, _DIRECTIONS + 1, _DIRECTIONS + 2
"""A cell has a response for each direction of edge, for its colour, and for its colour where it has no strong edge."""
_STRONG = 90
_NOT_BRIGHTER = np.uint16(0xFFFF ^ 1 << BRIGHTER)
_GUTTER = 3
"""Empty cells between the end of a row and the start of the next."""
_DIGITS = SCAN_POINTS.bit_length()
_SECTORS = 4
"""Sectors of the circle. A position keeps its best angle in each, since an object may look similar when rotated."""
_UPRIGHT_BONUS = 2
"""The extra hits for an angle in the same sector as the taught one, since most objects are seen upright."""
_PLACES_PER_PEAK = 4
SCORES = 128

_count = bit_counter(SCAN_POINTS)

EdgelResponses = NDArray[np.uint32]
"""A row for each edgel: x; y; twice its direction, plus 1 if it is strong; and the class bits of each of its sides.

The upper bits of a side are the classes once more, if that side is calm.
"""


class Probes(NamedTuple):
    """The points of the templates that the scan uses, as (templates, points) arrays."""

    x: NDArray[np.float32]
    """In cells from the centre."""
    y: NDArray[np.float32]
    kind: NDArray[np.float32]
    """An edge's direction, in the scan's steps, or the kind of surface."""
    colour: NDArray[np.int32]
    reach: NDArray[np.float32]
    """(templates,): cells to the farthest point."""


def probes_of(templates: Templates, grey_camera: bool) -> Probes:
    def joined(edge: NDArray, surface: NDArray) -> NDArray:
        return np.concatenate([edge[..., :EDGE_POINTS], surface[..., :SURFACE_POINTS]], axis=-1)

    places = joined(templates["edge"], templates["surface"]) * np.float32(CELLS / UNIT)
    kind = joined(templates["direction"] * np.float32(_DIRECTIONS / 256), templates["plain"] + np.float32(_SURFACE))
    colour = joined(templates["edge_class"] + CLASSES * templates["calm"][:, None], templates["surface_class"])
    colour = colour[:, int(grey_camera)].astype(np.int32)
    x, y = places[:, 0].copy(), places[:, 1].copy()
    return Probes(x, y, kind, colour, np.sqrt((x * x + y * y).max(axis=1)))


def scan(
    responses: EdgelResponses,
    classes: NDArray[np.uint16],
    cell: float,
    probes: Probes,
    wanted: NDArray[np.int64],
    angles: tuple[float, float],
    bonus: int,
    quota: int,
    tallies: NDArray[np.int32],
) -> NDArray[np.float32]:
    """Rows of template, score, x, y and angle, for the peaks of the `wanted` templates with cells of this many pixels.

    Angles are in radians from the x axis towards the y axis. A score is the number of hits plus `bonus`. `tallies`
    counts each template's peaks by score over all scans, and peaks that are not among its `quota` best are skipped.
    """
    cells = _cells(responses, classes, cell)
    stride = int(classes.shape[1] / cell) + 1 + _GUTTER
    halo = -(-(int(probes.reach[wanted].max()) + 2) * (stride + 1) // BLOCK) * BLOCK
    planes = _bit_planes(cells, np.bincount(probes.colour[wanted].ravel(), minlength=2 * CLASSES) > 0, halo)
    peaks = np.concatenate(
        spread(
            lambda some: _peaks(planes, halo, stride, probes, some, angles[0], angles[1], bonus, quota, tallies),
            np.array_split(wanted, core_count()),
        )
    )
    peaks[:, 2:4] *= cell
    return peaks[(peaks[:, 2] <= classes.shape[1]) & (peaks[:, 3] <= classes.shape[0])]


def edge_responses(edges: Edges, classes: NDArray[np.uint16]) -> EdgelResponses:
    """The responses of an octave's edgels, which serve the scans with every size of cell."""
    found = np.empty((np.count_nonzero(edges.edgels), 5), np.uint32)
    return found[: _edge_responses(edges, classes, found)]


@kernel
def _edge_responses(edges: Edges, classes: NDArray[np.uint16], found: EdgelResponses) -> int:
    height, width = classes.shape
    sides, nears, fars = pixel_steps(SIDE, width), pixel_steps(NEAR, width), pixel_steps(FAR, width)
    colours, lights, slopes = classes.ravel(), edges.colours[1].ravel(), edges.slope.ravel()
    columns, last, total, edgels, strength = (
        np.empty(width, np.int64),
        classes.size - 1,
        0,
        edges.edgels,
        edges.strength,
    )
    for y in range(2, height - 2):
        count = 0
        for column in range(2, width - 2):
            columns[_u(count)] = column
            count += edgels[y, _u(column)] & 1
        for n in range(count):
            x, out = _u(columns[n]), _u(total + n)
            here, direction = y * width + columns[n], edgels[y, x] >> 1
            found[out, 0], found[out, 1] = x, y
            found[out, 2] = direction // (256 // _DIRECTIONS) * 2 + (strength[y, x] >= _STRONG)
            for way in range(2):
                heading = _u(direction + 128 * way)
                side, other = _u(here + sides[heading]), _u(here - sides[heading])
                bits = colours[side] & (_NOT_BRIGHTER | (lights[side] > lights[other]) << BRIGHTER)
                near, far = min(max(here + nears[heading], 0), last), min(max(here + fars[heading], 0), last)
                calm = max(slopes[_u(near)], slopes[_u(far)]) < CALM * slopes[_u(here)]
                found[out, 3 + way] = bits | (bits * calm) << CLASSES
        total += count
    return total


@kernel
def _cells(responses: EdgelResponses, classes: NDArray[np.uint16], cell: float) -> NDArray[np.uint32]:
    """(kinds, cells) of class bits. Cell (i, j) is centred at `cell` times (i, j), and sees edges one cell away."""
    height, width = classes.shape
    stride, rows, step = int(width / cell) + 1 + _GUTTER, int(height / cell) + 2, 1 / cell
    cells = np.zeros((_KINDS, -(-stride * rows // (8 * BLOCK)) * 8 * BLOCK), np.uint32)
    busy = np.zeros(cells.shape[1], np.uint8)
    for n in range(len(responses)):
        x, y, heading = (responses[n, 0] + 0.5) * step, (responses[n, 1] + 0.5) * step, _u(responses[n, 2] >> 1)
        place = _u((int(y) + 1) * stride + int(x) + 1)
        cells[heading, place] |= responses[n, 3]
        cells[heading + _u(_DIRECTIONS // 2), place] |= responses[n, 4]
        busy[_u(int(y + 0.5) * stride + int(x + 0.5))] |= responses[n, 2] & 1
    # At this point an edge is marked only in the next cell and the previous direction. Spread it to both sides.
    spread = np.zeros((_DIRECTIONS + 1, cells.shape[1]), np.uint32)
    for direction in range(_DIRECTIONS):
        a, out = cells[direction], spread[direction + 1]
        b, c, d = a[1:], a[stride:], a[stride + 1 :]
        for i in range(len(d)):
            out[i] = a[i] | b[i] | c[i] | d[i]
    for direction in range(_DIRECTIONS):
        before, after, out = spread[direction if direction else _DIRECTIONS], spread[direction + 1], cells[direction]
        for i in range(len(out)):
            out[i] = before[i] | after[i]
    for j in range(rows - 1):
        for i in range(stride - _GUTTER):
            colour = classes[min(int(j * cell), height - 1), min(int(i * cell), width - 1)]
            cells[_SURFACE, j * stride + i] = colour
            cells[_PLAIN_SURFACE, j * stride + i] = 0 if busy[j * stride + i] else colour
    return cells


@inline
def _u(index: int) -> np.uint64:
    """An index that Numba need not test for being negative."""
    return np.uint64(index)


@kernel
def _bit_planes(cells: NDArray[np.uint32], used: NDArray[np.bool_], halo: int) -> Bytes:
    """(classes, kinds, bytes). The cells are cut into eight runs, one for each bit, so a shift is by whole bytes.

    Each run has a halo on both sides, which repeats the ends of its neighbours.
    """
    run = cells.shape[1] // 8
    planes = np.empty((2 * CLASSES, _KINDS, run + 2 * halo), np.uint8)
    for kind in range(_KINDS):
        runs = cells[kind].reshape(8, run)
        for colour in np.flatnonzero(used):
            plane, bit = planes[colour, kind], np.uint32(1 << colour)
            core = plane[halo:]
            for i in range(run):
                byte = np.uint8(0)
                for k in range(8):
                    byte = np.uint8(byte | (np.uint8(1 << k) if np.uint32(runs[k, i] & bit) else np.uint8(0)))
                core[i] = byte
            for done in range(0, halo, run):
                length = min(run, halo - done)
                source, out = plane[halo + done :], plane[halo + done + run :]
                for i in range(length):
                    out[i] = source[i] >> 1
                source, out = plane[halo - done - length + run :], plane[halo - done - length :]
                for i in range(length):
                    out[i] = source[i] << 1
    return planes


@summing_kernel
def _peaks(
    planes: Bytes,
    halo: int,
    stride: int,
    probes: Probes,
    wanted: NDArray[np.int64],
    first_angle: float,
    last_angle: float,
    bonus: int,
    quota: int,
    tallies: NDArray[np.int32],
) -> NDArray[np.float32]:
    run, most_angles = planes.shape[2] - 2 * halo, 64
    offsets, digits = np.empty((most_angles, SCAN_POINTS), np.int32), np.empty((_DIGITS + 1, BLOCK // 8), np.uint64)
    angles, sectors = np.empty(most_angles, np.float32), np.empty(most_angles, np.int64)
    border = stride + 1
    best = np.zeros((8 * run + 2 * border) * _SECTORS, np.uint16)
    touched, seen = np.empty(len(best), np.int32), np.empty(SCORES, np.int32)
    peaks, found = np.empty((len(wanted) * quota, 5), np.float32), 0
    for t in wanted:
        turns = _choose_angles(first_angle, last_angle, probes.reach[t], angles, sectors)
        _lay_out(probes, t, angles[:turns], stride, planes.shape[2], offsets)
        # `least` rises as peaks are found, so that few more positions are examined than are kept.
        least, places, above = max(least_score(tallies[t], quota) + 1, SCAN_POINTS // 2 + bonus), 0, 0
        seen[:] = 0
        for turn in range(turns):
            gain = bonus + (0 if sectors[turn] else _UPRIGHT_BONUS)
            for start in range(0, run, BLOCK):
                if least - gain > SCAN_POINTS:
                    continue
                if not _count(planes, halo + start, offsets, turn * SCAN_POINTS, least - gain, digits):
                    continue
                for word in range(BLOCK // 8):
                    bits = digits[_DIGITS, word]
                    while bits:
                        bit = trailing_zeros(bits)
                        bits &= bits - np.uint64(1)
                        score = gain
                        for digit in range(_DIGITS):
                            score += 1 << digit if digits[digit, word] >> bit & np.uint64(1) else 0
                        place = np.int64(bit & np.uint64(7)) * run + start + 8 * word + np.int64(bit >> np.uint64(3))
                        slot = (place + border) * _SECTORS + sectors[turn]
                        old = best[slot] >> 8
                        if score <= old or score < least:
                            continue
                        best[slot], touched[places] = score << 8 | turn, slot
                        places += old == 0
                        seen[old] -= 1
                        seen[score] += 1
                        above += old < least
                        while above - seen[least] >= _PLACES_PER_PEAK * quota:
                            above -= seen[least]
                            least += 1
        kept = _local_maxima(best, touched[:places], stride, least)
        for slot in kept[np.argsort(-best[kept].astype(np.int32))[:quota]] if len(kept) > quota else kept:
            row, column = divmod(slot // _SECTORS - border, stride)
            tallies[t, best[slot] >> 8] += 1
            peak = peaks[found]
            peak[0], peak[1], peak[2], peak[3], peak[4] = t, best[slot] >> 8, column, row, angles[best[slot] & 255]
            found += 1
        for slot in touched[:places]:
            best[slot] = 0
    return peaks[:found]


@inline
def least_score(tally: NDArray[np.int32], quota: int) -> int:
    """The score of the last peak within the quota."""
    total = 0
    for score in range(SCORES - 1, 0, -1):
        total += tally[score]
        if total >= quota:
            return score
    return 0


@inline
def _choose_angles(first: float, last: float, reach: float, angles: NDArray[np.float32], sectors: NDArray) -> int:
    """Fill in angles between which the farthest point moves by less than two cells, and return their number."""
    count = max(int(np.ceil((last - first) * max(reach, 5.5) / 1.7)), 1)
    count = min(count | 1, len(angles) - 1)  # An odd number has one in the middle of the range.
    for i in range(count):
        angles[i] = first + (i + 0.5) * (last - first) / count
        sectors[i] = int(np.rint(angles[i] * _SECTORS / (2 * np.pi))) % _SECTORS
    return count


@inline
def _lay_out(probes: Probes, t: int, angles: NDArray[np.float32], stride: int, length: int, offsets: NDArray) -> None:
    """Fill in the offset at which each point of a template reads the planes, for each angle."""
    x, y, kind, colour = probes.x[t], probes.y[t], probes.kind[t], probes.colour[t]
    i32 = np.int32
    for turn in range(len(angles)):
        cosine, sine, out = np.cos(angles[turn]), np.sin(angles[turn]), offsets[turn]
        steps = np.float32(angles[turn] * (_DIRECTIONS / (2 * np.pi)))
        for i in range(SCAN_POINTS):
            plane = i32(i32(np.rint(kind[i] + steps)) & (_DIRECTIONS - 1)) if kind[i] < _SURFACE else i32(kind[i])
            right, down = i32(np.rint(cosine * x[i] - sine * y[i])), i32(np.rint(sine * x[i] + cosine * y[i]))
            out[i] = (colour[i] * _KINDS + plane) * length + down * stride + right


@inline
def _local_maxima(best: NDArray[np.uint16], slots: NDArray[np.int32], stride: int, least: int) -> NDArray[np.int32]:
    kept, count = np.empty_like(slots), 0
    for slot in slots:
        score = best[slot] >> 8
        highest = score >= least
        for step in (1, stride - 1, stride, stride + 1):
            highest &= (score > best[slot - step * _SECTORS] >> 8) & (score >= best[slot + step * _SECTORS] >> 8)
        kept[count] = slot
        count += highest
    return kept[:count]
