"""Fitting a template to the nearby edges, and scoring the fit."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Floats, Integers
from viewmatch.features.colour_classes import BRIGHTER
from viewmatch.features.edges import COSINE, HALF_TURN, LINE_MARGIN, SIDE, SINE, Edges, pixel_steps
from viewmatch.features.outlines import UNIT, Templates
from viewmatch.geometry.elimination import gauss_jordan
from viewmatch.jit import inline, summing_kernel
from viewmatch.matching.wide_words import WINDOW, edgels_in_window

_TOLERANCE = 40
"""The largest difference in orientation between a point and its edge: 28 degrees."""
_MERITS = np.array([0.3, 0.3, 1, 0.8], np.float32)
"""The weight of an edge. Its index is 2 if the inner side has the right colour, plus 1 if the outer side has it."""
_MIDDLE = WINDOW // 2
_BUSY = 160
_UNKNOWNS = 6
_GAP, _WEIGHT = _UNKNOWNS, _UNKNOWNS + 1
"""The rows of a fit's terms that follow the derivatives."""
_DAMPING, _STIFFNESS = 0.003, 0.008


@summing_kernel
def fit_outlines(
    edges: Edges,
    classes: NDArray[np.uint16],
    templates: Templates,
    camera: int,
    indices: NDArray[np.int64],
    poses: Doubles,
    limits: Doubles,
    points: int,
    reaches: Doubles,
) -> Doubles:
    """Improves poses in place, by iterated closest points, and gives scores from 0 to 1.

    A pose is x, y, angle, size, and two numbers (u, v) by which it departs from a similarity, as a solid thing does
    between two taught views: `[[u, v], [v, -u]]` is added to the rotation.
    A row of `limits` has the least and greatest angle and size. There is a round for each of `reaches`, the share of
    the size within which an edge is looked for, and the last round only scores. `camera` is 1 for a grey one.
    """
    height, width = classes.shape
    lines, colours, strength = edges.edgel_lines, classes.ravel(), edges.strength
    scores, terms = np.zeros(len(indices)), np.empty((_UNKNOWNS + 2, points), np.float32)
    normal, f, sides = np.empty((_UNKNOWNS, _UNKNOWNS + 1)), np.float32, pixel_steps(SIDE, width)
    walks, along = np.empty((points, 5), np.int64), np.empty((2, points), np.float32)
    waiting = np.empty((points + 1, 2), np.int64)
    for n in range(len(indices)):
        template, pose = templates[indices[n]], poses[n]
        for turn in range(len(reaches)):
            cx, cy, scale, cosine, sine = f(pose[0]), f(pose[1]), pose[3] / UNIT, np.cos(pose[2]), np.sin(pose[2])
            a, b = f(scale * (cosine + pose[4])), f(scale * (pose[5] - sine))
            c, d = f(scale * (sine + pose[5])), f(scale * (cosine - pose[4]))
            shift = int(np.rint(pose[2] * HALF_TURN / np.pi))
            reach = min(max(int(reaches[turn] * pose[3] + 0.5), 2), _MIDDLE - 1)
            inverse, within, count = f(1 / pose[3]), ((2 << 2 * reach) - 1) << _MIDDLE - reach, 0
            for i in range(points):
                px, py = f(template.edge[0, i]), f(template.edge[1, i])
                rx, ry = a * px + b * py, c * px + d * py
                x, y = int(cx + rx), int(cy + ry)
                direction = (2 * int(template.direction[i]) + shift) & 511
                heading, colour = np.uint64(direction >> 1), template.edge_class[camera, i]
                nx, ny = COSINE[heading], SINE[heading]
                terms[0, i], terms[1, i], terms[_GAP, i], terms[_WEIGHT, i] = nx, ny, 0, 0
                terms[2, i], terms[3, i] = (ny * rx - nx * ry) * inverse, (nx * rx + ny * ry) * inverse
                terms[4, i], terms[5, i] = (nx * px - ny * py) * f(1 / UNIT), (nx * py + ny * px) * f(1 / UNIT)
                if (x > 0) & (x < width - 1) & (y > 0) & (y < height - 1):
                    # Arithmetic stands in for each choice, since the processor could not predict a branch.
                    level, here = np.int64(abs(ny) > abs(nx)), y * width + x
                    start = here + level * (classes.size + x * height + y - here)
                    walks[i, 0], walks[i, 1], walks[i, 2] = here, 1 + level * (width - 1), sides[heading]
                    walks[i, 3], walks[i, 4] = colour, template.on_outline[i] & (colour < BRIGHTER)
                    along[0, i] = nx * (f(x) + f(0.5) - cx - rx) + ny * (f(y) + f(0.5) - cy - ry)
                    along[1, i] = terms[np.uint64(level), i]
                    found = edgels_in_window(lines, LINE_MARGIN + start - _MIDDLE, direction, _TOLERANCE) & within
                    waiting[np.uint64(count), 0], waiting[np.uint64(count), 1] = i, found
                    count += found != 0
            _choose_edgels(waiting, count, walks, along, colours, f(1.5 / reach), terms)
            if turn < len(reaches) - 1:
                _solve(terms, pose[4] * pose[3], pose[5] * pose[3], normal)
                pose[0], pose[1] = pose[0] + normal[0, -1], pose[1] + normal[1, -1]
                pose[2] = min(max(pose[2] + normal[2, -1] * inverse, limits[n, 0]), limits[n, 1])
                pose[3] = min(max(pose[3] + normal[3, -1], limits[n, 2]), limits[n, 3])
                pose[4], pose[5] = pose[4] + normal[4, -1] * inverse, pose[5] + normal[5, -1] * inverse
                continue
            total = f(0)
            for i in range(points):
                total += terms[_WEIGHT, i]
            alike, busy, count = 0, 0, points // 2
            for i in range(count):
                px, py = f(template.surface[0, i]), f(template.surface[1, i])
                x, y = int(cx + a * px + b * py), int(cy + c * px + d * py)
                if 0 <= x < width and 0 <= y < height:
                    alike += colours[np.uint64(y * width + x)] >> template.surface_class[camera, i] & 1
                    busy += template.plain[i] * min(strength[y, x], _BUSY)
            # In dense clutter every point finds an edge, so edges on a surface that should be plain lower the score.
            scores[n] = total / points * (0.4 + 0.6 * alike / count) * (1 - 0.6 * (busy / _BUSY / count) ** 2)
    return scores


@inline
def _choose_edgels(
    waiting: Integers, count: int, walks: Integers, along: Floats, colours: NDArray, softness: np.float32, terms: Floats
) -> None:
    """Fill in the gap to the best edgel of each point, and its weight.

    A row of `waiting` is a point and the bits of its untried edgels. Each round tries one edgel of every point. A row
    of `walks` has the point's pixel, the steps to the next pixel and to the inner side, its class, and whether it is on
    the outline. `along` has the distance along the normal of the first pixel, and of each step.
    """
    u, last = np.uint64, len(colours) - 1
    while count:
        left = 0
        for n in range(count):
            i, found = u(waiting[n, 0]), waiting[n, 1]
            away, found = trailing_zeros(found) - _MIDDLE, found & found - 1
            waiting[u(left), 0], waiting[u(left), 1] = i, found
            left += found != 0
            at = min(max(walks[i, 0] + away * walks[i, 1], 0), last)
            inside = colours[u(min(max(at + walks[i, 2], 0), last))] >> walks[i, 3] & 1
            outside = colours[u(min(max(at - walks[i, 2], 0), last))] >> walks[i, 3] & walks[i, 4]
            distance = along[0, i] + np.float32(away) * along[1, i]
            merit = _MERITS[u(2 * inside + outside)] / (np.float32(1) + (distance * softness) ** 2)
            terms[_GAP, i] += np.float32(merit > terms[_WEIGHT, i]) * (distance - terms[_GAP, i])
            terms[_WEIGHT, i] = max(merit, terms[_WEIGHT, i])
        count = left


@inline
def _solve(terms: NDArray[np.float32], u: float, v: float, normal: NDArray[np.float64]) -> None:
    """Damped least squares for rows of derivatives, the gaps and the weights. The last column gets the step."""
    for j in range(_UNKNOWNS):
        for k in range(j, _UNKNOWNS + 1):
            total = np.float32(0)
            for i in range(terms.shape[1]):
                total += terms[_WEIGHT, i] * terms[j, i] * terms[k, i]
            normal[j, k] = total
            if k < _UNKNOWNS:
                normal[k, j] = total
        normal[j, j] += _DAMPING * terms.shape[1]
    for j, stretch in ((4, u), (5, v)):
        normal[j, j] += _STIFFNESS * terms.shape[1]
        normal[j, _UNKNOWNS] -= _STIFFNESS * terms.shape[1] * stretch
    gauss_jordan(normal, _UNKNOWNS)
