"""Fitting a template to the nearby edges, and scoring the fit."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from viewmatch.arrays import Doubles
from viewmatch.features.colour_classes import BRIGHTER
from viewmatch.features.edges import COSINE, HALF_TURN, LINE_MARGIN, SIDE, SINE, Edges, pixel_steps
from viewmatch.features.outlines import UNIT, Templates
from viewmatch.jit import inline, summing_kernel
from viewmatch.matching.wide_words import WINDOW, edgels_in_window

_TOLERANCE = 40
"""The largest difference in orientation between a point and its edge: 28 degrees."""
_OTHER_COLOUR, _SAME_OUTSIDE = 0.3, 0.8
"""The weight of an edge whose inner side has the wrong colour, and of one with the same colour on both sides."""
_MIDDLE = WINDOW // 2
_BUSY = 160
_UNKNOWNS = 6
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
    lines, colours = edges.edgel_lines, classes.ravel()
    scores, terms = np.zeros(len(indices)), np.empty((_UNKNOWNS + 2, points), np.float32)
    normal, f, u, last = np.empty((_UNKNOWNS, _UNKNOWNS + 1)), np.float32, np.uint64, classes.size - 1
    sides = pixel_steps(SIDE, width)
    for n in range(len(indices)):
        template, pose = templates[indices[n]], poses[n]
        for turn in range(len(reaches)):
            cx, cy, scale, cosine, sine = f(pose[0]), f(pose[1]), pose[3] / UNIT, np.cos(pose[2]), np.sin(pose[2])
            a, b = f(scale * (cosine + pose[4])), f(scale * (pose[5] - sine))
            c, d = f(scale * (sine + pose[5])), f(scale * (cosine - pose[4]))
            shift = int(np.rint(pose[2] * HALF_TURN / np.pi))
            reach = min(max(int(reaches[turn] * pose[3] + 0.5), 2), _MIDDLE - 1)
            softness, inverse, total = f(1.5 / reach), f(1 / pose[3]), f(0)
            within = ((2 << 2 * reach) - 1) << _MIDDLE - reach
            for i in range(points):
                px, py = f(template.edge[0, i]), f(template.edge[1, i])
                rx, ry = a * px + b * py, c * px + d * py
                x, y = int(cx + rx), int(cy + ry)
                direction = (2 * int(template.direction[i]) + shift) & 511
                heading = u(direction >> 1)
                nx, ny, weight, gap = COSINE[heading], SINE[heading], f(0), f(0)
                if (x > 0) & (x < width - 1) & (y > 0) & (y < height - 1):
                    level, here = abs(ny) > abs(nx), y * width + x
                    start = (last + 1 + x * height + y) if level else here
                    step, lean, colour = width if level else 1, ny if level else nx, template.edge_class[camera, i]
                    offset = nx * (f(x + 0.5) - cx - rx) + ny * (f(y + 0.5) - cy - ry)
                    outer = template.on_outline[i] & (colour < BRIGHTER)
                    found = edgels_in_window(lines, LINE_MARGIN + start - _MIDDLE, direction, _TOLERANCE) & within
                    while found:
                        away = trailing_zeros(found) - _MIDDLE
                        found &= found - 1
                        at = min(max(here + away * step, 0), last)
                        inside = colours[u(min(max(at + sides[heading], 0), last))] >> colour & 1
                        outside = colours[u(min(max(at - sides[heading], 0), last))] >> colour & outer
                        distance = offset + f(away) * lean
                        merit = (f(_SAME_OUTSIDE) if outside else f(1)) if inside else f(_OTHER_COLOUR)
                        merit /= f(1) + (distance * softness) ** 2
                        gap, weight = distance if merit > weight else gap, max(merit, weight)
                total += weight
                terms[0, i], terms[1, i], terms[6, i], terms[7, i] = nx, ny, gap, weight
                terms[2, i], terms[3, i] = (ny * rx - nx * ry) * inverse, (nx * rx + ny * ry) * inverse
                terms[4, i], terms[5, i] = (nx * px - ny * py) * f(1 / UNIT), (nx * py + ny * px) * f(1 / UNIT)
            if turn < len(reaches) - 1:
                _solve(terms, pose[4] * pose[3], pose[5] * pose[3], normal)
                pose[0], pose[1] = pose[0] + normal[0, -1], pose[1] + normal[1, -1]
                pose[2] = min(max(pose[2] + normal[2, -1] * inverse, limits[n, 0]), limits[n, 1])
                pose[3] = min(max(pose[3] + normal[3, -1], limits[n, 2]), limits[n, 3])
                pose[4], pose[5] = pose[4] + normal[4, -1] * inverse, pose[5] + normal[5, -1] * inverse
                continue
            alike, busy, count = 0, 0, points // 2
            for i in range(count):
                px, py = f(template.surface[0, i]), f(template.surface[1, i])
                x, y = int(cx + a * px + b * py), int(cy + c * px + d * py)
                if 0 <= x < width and 0 <= y < height:
                    alike += colours[u(y * width + x)] >> template.surface_class[camera, i] & 1
                    busy += template.plain[i] * min(edges.strength[y, x], _BUSY)
            # In dense clutter every point finds an edge, so edges on a surface that should be plain lower the score.
            scores[n] = total / points * (0.4 + 0.6 * alike / count) * (1 - 0.6 * (busy / _BUSY / count) ** 2)
    return scores


@inline
def _solve(terms: NDArray[np.float32], u: float, v: float, normal: NDArray[np.float64]) -> None:
    """Damped least squares for rows of derivatives, the gaps and the weights. The last column gets the step."""
    for j in range(_UNKNOWNS):
        for k in range(j, _UNKNOWNS + 1):
            total = np.float32(0)
            for i in range(terms.shape[1]):
                total += terms[_UNKNOWNS + 1, i] * terms[j, i] * terms[k, i]
            normal[j, k] = total
            if k < _UNKNOWNS:
                normal[k, j] = total
        normal[j, j] += _DAMPING * terms.shape[1]
    for j, stretch in ((4, u), (5, v)):
        normal[j, j] += _STIFFNESS * terms.shape[1]
        normal[j, _UNKNOWNS] -= _STIFFNESS * terms.shape[1] * stretch
    for j in range(_UNKNOWNS):
        pivot = 1 / normal[j, j]
        for k in range(_UNKNOWNS + 1):
            normal[j, k] *= pivot
        for row in range(_UNKNOWNS):
            factor = normal[row, j] if row != j else 0.0
            for k in range(_UNKNOWNS + 1):
                normal[row, k] -= factor * normal[j, k]
