"""Measuring how well a template's outline, colours and pattern agree with a frame.

A 3-D object may be seen between two taught views, in other light and partly occluded, so each point is compared
independently and with wide tolerances.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from viewmatch.arrays import Bytes, Doubles, Floats, Integers
from viewmatch.features.edges import COSINE, HALF_TURN, LINE_MARGIN, SIDE, SINE, EdgePyramid, Edges
from viewmatch.features.outlines import POINTS, UNIT, Templates
from viewmatch.jit import Real, inline, summing_kernel
from viewmatch.matching.outline_search import octave_of
from viewmatch.matching.wide_words import WINDOW, edgels_in_window

LogColour = tuple[Real, Real, Real]
"""Logarithms: lightness, red against green, and yellow against blue. A change of light adds a constant to each."""

MEASUREMENTS = {
    "edges": "-log(1.02 - x) of the share of the edge points that find their edge and colour; bends count most",
    "edgels": "the share of the edge points that find an edge, whatever its colours",
    "enclosure": "the share that find both, along the direction in which fewest do; 0 for two parallel edges",
    "intricacy": "how much the taught edges bend, since straight ones are matched by chance",
    "contrast": "how much of the outline parts two colours",
    "surface": "the share of the surface that has its colour, in the light of the whole frame",
    "tint": "less, the more the hue of the surface has turned, beyond what the light of the frame explains",
    "pattern": "the correlation of lightness over the surface, plus that of colour",
    "kept_pattern": "less, the more of the taught contrast of the surface is not seen",
    "grain": "the agreement of the gradients' orientations over the surface",
    "visible": "the share that is within the frame and not behind a thing already found",
    "resolution": "the logarithm of the size in pixels, as far as more would be used",
    "standing": "1 at the taught angle, falling to 0 at a quarter turn",
}
_OF_EDGES, _FROM_PIXELS = 5, len(MEASUREMENTS) - 2
_SURFACE, _TINT, _PATTERN, _KEPT_PATTERN, _GRAIN, _VISIBLE = range(_OF_EDGES, _FROM_PIXELS)
COVER_STEP = 4
"""The size of a cell of the occlusion map, in pixels of the frame."""

_LOG = np.log(np.arange(256) + 12).astype(np.float32)
_FINER = 1.25
"""Contours are measured at a resolution that is finer than that of the search by this factor."""


def measure_outlines(
    frame: EdgePyramid, templates: Templates, indices: Integers, matrices: Doubles, covered: Bytes | None = None
) -> Doubles:
    """(n, `MEASUREMENTS`) for the templates at `indices`, under (n, 3, 3) matrices from their views into the frame."""
    own = np.tile(np.eye(3), (len(indices), 1, 1))
    own[:, 0, 0] = own[:, 1, 1] = templates["size"][indices] / UNIT
    own[:, :2, 2] = templates["centre"][indices]
    matrices = matrices @ own
    matrices /= matrices[:, 2:, 2:]
    linear = matrices[:, :2, :2] - matrices[:, :2, 2:] * matrices[:, 2:, :2]
    sizes = np.maximum(np.sqrt(abs(np.linalg.det(linear))) * UNIT, 1)
    angles = np.arctan2(linear[:, 1, 0] - linear[:, 0, 1], linear[:, 0, 0] + linear[:, 1, 1])
    found = np.zeros((len(indices), len(MEASUREMENTS)))
    found[:, -2], found[:, -1] = np.log2(np.minimum(sizes, 100)), np.maximum(np.cos(angles), 0) ** 2
    octaves = octave_of(np.minimum(sizes, max(frame.width, frame.height)) / _FINER)
    covered = nothing_covered(frame) if covered is None else covered
    white = np.round(frame.response).astype(np.uint8)
    for octave in np.unique(octaves).tolist():
        rows, step = np.flatnonzero(octaves == octave), 2.0**octave
        local = (matrices[rows] / np.array([[step], [step], [1]])).astype(np.float32)
        poses = np.column_stack([sizes[rows] / step, angles[rows]])
        found[rows, :-2] = _measure(
            frame.edges(octave), covered, step / COVER_STEP, white, frame.grey, templates, indices[rows], local, poses
        )
    found[:, 0] = -np.log(1.02 - found[:, 0].clip(0, 1))
    return found


def nothing_covered(frame: EdgePyramid) -> Bytes:
    return np.zeros((frame.height // COVER_STEP + 1, frame.width // COVER_STEP + 1), np.uint8)


@summing_kernel
def _measure(
    edges: Edges,
    covered: Bytes,
    to_covered: float,
    white: Bytes,
    grey_camera: bool,
    templates: Templates,
    indices: Integers,
    matrices: Floats,
    poses: Doubles,
) -> Doubles:
    found, f = np.zeros((len(indices), _FROM_PIXELS)), np.float32
    seen, taught = np.empty((3, POINTS), np.float32), np.empty((3, POINTS), np.float32)
    shown, alike = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    lightness, redness, yellowness = _colour(white[0], white[1], white[2], False)
    for n in range(len(indices)):
        template, matrix, out = templates[indices[n]], matrices[n], found[n]
        turn, agreement, structure = int(np.rint(poses[n, 1] * HALF_TURN / np.pi)), f(0), f(3)
        for i in range(POINTS):
            x, y = _mapped(matrix, template.surface[0, i], template.surface[1, i])
            shown[i] = _is_shown(edges.slope, covered, to_covered, x, y)
            row, column = _clamped(edges.slope, x, y)
            seen[0, i], seen[1, i], seen[2, i] = _colour_at(edges.colours, x, y)
            taught[0, i], taught[1, i], taught[2, i] = _taught(template.colour, i, grey_camera)
            weight = shown[i] * f(min(template.grain[1, i], 50) / 50) ** 2
            agreement += weight * COSINE[(int(edges.orientation[row, column]) - template.grain[0, i] - turn) & 255]
            structure += weight
        out[_GRAIN], out[_VISIBLE] = agreement / structure, shown.sum() / POINTS
        if not out[_VISIBLE]:
            continue
        # Things are mostly darker in a room than they were taught.
        light: LogColour = f(lightness - _LOG[255] - 0.2), redness, yellowness
        if template.grey:
            light = _median(seen[0] - taught[0]), _median(seen[1]), _median(seen[2])
        out[_SURFACE], of_the_frame = _weigh(seen, taught, shown, light, alike) / shown.sum(), light
        for _ in range(3):
            light = (
                _mean_change(seen, taught, alike, 0),
                _mean_change(seen, taught, alike, 1),
                _mean_change(seen, taught, alike, 2),
            )
            _weigh(seen, taught, shown, light, alike)
        out[_TINT] = -min(abs(float(_hue_shift(seen, taught, alike, of_the_frame))), 3.0)
        out[_PATTERN] = _correlation(seen, taught, alike, 0, 1, 0.001) + _correlation(seen, taught, shown, 1, 3, 0.002)
        out[_KEPT_PATTERN] = taught[0].std() * (_step_correlation(seen[0], taught[0], shown, template.neighbour) - 1)
        _measure_edges(edges, covered, to_covered, grey_camera, template, matrix, f(poses[n, 0]), turn, light, out)
    return found


@summing_kernel
def _measure_edges(
    edges: Edges,
    covered: Bytes,
    to_covered: float,
    grey_camera: bool,
    template: Any,
    matrix: Floats,
    size: Real,
    turn: int,
    light: LogColour,
    out: Doubles,
) -> None:
    """Fill in the measurements of the edges, which come first in `out`."""
    f, (height, width) = np.float32, edges.slope.shape
    reach = min(max(int(0.05 * size + 0.5), 2), LINE_MARGIN - 1)
    within = ((2 << 2 * reach) - 1) << LINE_MARGIN - reach
    hits = edgels = contrast = xx = xy = yy = f(0)
    bends = shown = outer = f(1e-6)
    for i in range(POINTS):
        px, py = _mapped(matrix, template.edge[0, i], template.edge[1, i])
        direction = (2 * int(template.direction[i]) + turn) & 511
        nx, ny = COSINE[direction >> 1], SINE[direction >> 1]
        if not _is_shown(edges.slope, covered, to_covered, px + SIDE * nx, py + SIDE * ny):
            continue
        y, x = _clamped(edges.slope, px, py)
        level, is_outer = abs(ny) > abs(nx), template.on_outline[i] or not template.cut_out
        start, lean = (height * width + x * height + y, ny) if level else (y * width + x, nx)
        offset = nx * (f(x + 0.5) - px) + ny * (f(y + 0.5) - py)
        own = _taught(template.side, i, grey_camera)
        own = own[0] + light[0], own[1] + light[1], own[2] + light[2]
        nearby = edgels_in_window(edges.edgel_lines, start, direction, 70)
        nearby = (nearby | edgels_in_window(edges.edgel_lines, start + WINDOW, direction, 70) << WINDOW) & within
        match, gap = f(0), f(0)
        while nearby:
            away = trailing_zeros(nearby) - LINE_MARGIN
            nearby &= nearby - 1
            distance = offset + f(away) * lean
            twist = f(((int(edges.edgel_lines[start + LINE_MARGIN + away]) - direction + 128) & 255) - 128)
            merit = (f(1) - (twist * f(1 / 36)) ** 2) / (f(1) + (distance / (f(0.035) * size)) ** 2)
            if merit > match:
                match, gap = merit, distance
        inside, outside = _sides(edges.colours, px + gap * nx, py + gap * ny, nx, ny)
        bend = f(template.bend[i]) * f(1 / 255) + f(0.15)
        match = min(f(1.6) * match, f(1))
        hit = match * _likeness(inside, own)
        hits, edgels, bends, shown = hits + hit * bend, edgels + match, bends + bend, shown + f(1)
        xx, xy, yy = xx + hit * nx * nx, xy + hit * nx * ny, yy + hit * ny * ny
        if is_outer:
            contrast, outer = contrast + np.sqrt(max(f(1) - _likeness(inside, outside), f(0))), outer + f(1)
    out[0], out[1], out[2] = hits / bends, edgels / shown, (xx + yy - np.sqrt((xx - yy) ** 2 + 4 * xy * xy)) / shown
    out[3], out[4] = bends / shown, contrast / outer


@inline
def _mapped(matrix: Floats, x: int, y: int) -> tuple[Real, Real]:
    u, v = np.float32(x), np.float32(y)
    depth = max(matrix[2, 0] * u + matrix[2, 1] * v + matrix[2, 2], np.float32(0.01))
    return (matrix[0, 0] * u + matrix[0, 1] * v + matrix[0, 2]) / depth, (
        matrix[1, 0] * u + matrix[1, 1] * v + matrix[1, 2]
    ) / depth


@inline
def _is_shown(plane: Bytes, covered: Bytes, to_covered: float, x: Real, y: Real) -> bool:
    row, column = _clamped(covered, x * to_covered, y * to_covered)
    return bool((x >= 0) & (x < plane.shape[1]) & (y >= 0) & (y < plane.shape[0]) & (covered[row, column] == 0))


@inline
def _clamped(plane: Bytes, x: Real, y: Real) -> tuple[int, int]:
    return min(max(int(y), 0), plane.shape[-2] - 1), min(max(int(x), 0), plane.shape[-1] - 1)


@inline
def _colour(red: int, green: int, blue: int, grey: bool) -> LogColour:
    f = np.float32
    if grey:
        return _LOG[(77 * red + 151 * green + 28 * blue) >> 8], f(0), f(0)
    r, g, b = _LOG[red], _LOG[green], _LOG[blue]
    return (r + g + b) * f(1 / 3), (r - g) * f(0.707), (r + g - b - b) * f(0.408)


@inline
def _taught(colours: Bytes, i: int, grey: bool) -> LogColour:
    return _colour(colours[0, i], colours[1, i], colours[2, i], grey)


@summing_kernel
def _colour_at(planes: Bytes, x: Real, y: Real) -> LogColour:
    row, column = _clamped(planes, x, y)
    return _colour(planes[0, row, column], planes[1, row, column], planes[2, row, column], False)


@inline
def _sides(planes: Bytes, x: Real, y: Real, nx: Real, ny: Real) -> tuple[LogColour, LogColour]:
    return _colour_at(planes, x + SIDE * nx, y + SIDE * ny), _colour_at(planes, x - SIDE * nx, y - SIDE * ny)


@inline
def _changes(seen: LogColour, expected: LogColour) -> tuple[Real, Real]:
    """The changes of saturation and hue, each in units of the typical difference between two cameras."""
    f, red, yellow = np.float32, seen[1] - expected[1], seen[2] - expected[2]
    a, b = expected[1] + f(1e-4), expected[2]
    chroma = np.sqrt(a * a + b * b) + f(1e-9)
    saturation = (red * a + yellow * b) / (chroma * (f(0.1) + f(0.3) * chroma))
    return saturation, (red * b - yellow * a) / (chroma * (f(0.1) + f(0.1) * chroma))


@summing_kernel
def _likeness(seen: LogColour, expected: LogColour) -> Real:
    """The similarity of two colours, from 0 to 1. Lightness counts least, since shading changes it most."""
    f, (saturation, hue) = np.float32, _changes(seen, expected)
    distance = ((seen[0] - expected[0]) * f(1 / 0.45)) ** 2 + saturation * saturation + hue * hue
    return f(1) / (f(1) + f(0.25) * distance * distance)


@summing_kernel
def _weigh(seen: Floats, taught: Floats, shown: Floats, light: LogColour, alike: Floats) -> Real:
    """Fill `alike` with each visible point's colour similarity under this light, and return the sum."""
    for i in range(POINTS):
        expected = taught[0, i] + light[0], taught[1, i] + light[1], taught[2, i] + light[2]
        alike[i] = shown[i] * _likeness((seen[0, i], seen[1, i], seen[2, i]), expected)
    return alike.sum()


@summing_kernel
def _hue_shift(seen: Floats, taught: Floats, weights: Floats, light: LogColour) -> Real:
    total = np.float32(0)
    for i in range(POINTS):
        unlit = seen[0, i], seen[1, i] - light[1], seen[2, i] - light[2]
        total += weights[i] * _changes(unlit, (taught[0, i], taught[1, i], taught[2, i]))[1]
    return total / (weights.sum() + np.float32(1e-6))


@summing_kernel
def _median(values: Floats) -> Real:
    """The median by counting. For so few values it is as fast as NumPy's, and it compiles much faster."""
    lower, upper = np.float32(np.inf), np.float32(np.inf)
    for value in values:
        rank = 0
        for i in range(len(values)):
            rank += values[i] <= value
        lower = min(lower, value) if 2 * rank >= len(values) else lower
        upper = min(upper, value) if 2 * rank > len(values) else upper
    return (lower + upper) / np.float32(2)


@summing_kernel
def _mean_change(seen: Floats, taught: Floats, weights: Floats, channel: int) -> Real:
    total, weight = np.float32(0), np.float32(1e-12)
    for i in range(POINTS):
        total, weight = total + weights[i] * (seen[channel, i] - taught[channel, i]), weight + weights[i]
    return total / weight


@summing_kernel
def _correlation(seen: Floats, taught: Floats, weights: Floats, first: int, stop: int, noise: float) -> float:
    """The weighted correlation over the channels from `first` to `stop`. Variances below `noise` count for little."""
    total, both, seen_variance, taught_variance = weights.sum() + 1e-12, 0.0, noise, noise
    for channel in range(first, stop):
        a = b = aa = bb = ab = 0.0
        for i in range(POINTS):
            w, u, v = weights[i] / total, float(seen[channel, i]), float(taught[channel, i])
            a, b, aa, bb, ab = a + w * u, b + w * v, aa + w * u * u, bb + w * v * v, ab + w * u * v
        both, seen_variance, taught_variance = (
            both + ab - a * b,
            seen_variance + aa - a * a,
            taught_variance + bb - b * b,
        )
    return both / np.sqrt(seen_variance * taught_variance)


@inline
def _step_correlation(seen: Floats, taught: Floats, shown: Floats, neighbours: Bytes) -> float:
    """The correlation of the differences between neighbouring points, which saturate so that no highlight dominates."""
    both, seen_energy, taught_energy = 0.0, 2.0, 2.0
    for i in range(POINTS):
        j = neighbours[i]
        u, v, weight = 5 * (seen[i] - seen[j]), 5 * (taught[i] - taught[j]), shown[i] * shown[j]
        u, v = weight * u / np.sqrt(1 + u * u), weight * v / np.sqrt(1 + v * v)
        both, seen_energy, taught_energy = both + u * v, seen_energy + u * u, taught_energy + v * v
    return both / np.sqrt(seen_energy * taught_energy)
