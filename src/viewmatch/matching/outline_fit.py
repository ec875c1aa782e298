"""Moving a template onto the edges near it, and scoring it there."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.edges import HALF_TURN, Bytes
from viewmatch.features.outlines import UNIT, Templates
from viewmatch.jit import inline, summing_kernel

_TOLERANCE = 30
"""Between the orientations of a point and its edge: 21 degrees."""
_OTHER_COLOUR = 0.35
"""What an edge counts for if the colour beside it is not the template's."""
_BUSY = 80
_UNKNOWNS = 6
_DAMPING, _STIFFNESS = 0.003, 0.008
_COSINE, _SINE = (wave(np.arange(256) * np.pi / 128).astype(np.float32) for wave in (np.cos, np.sin))


@summing_kernel
def fit_outlines(
    crests: Bytes,
    strength: Bytes,
    classes: NDArray[np.uint16],
    templates: Templates,
    camera: int,
    indices: NDArray[np.int64],
    poses: NDArray[np.float64],
    limits: NDArray[np.float64],
    points: int,
    reaches: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Improves poses in place, by iterated closest points, and gives scores from 0 to 1.

    A pose is x, y, angle, size, and two numbers (u, v) by which it departs from a similarity, as a solid thing does
    between two taught views: `[[u, v], [v, -u]]` is added to the rotation.
    A row of `limits` has the least and greatest angle and size. There is a round for each of `reaches`, the share of
    the size within which an edge is looked for, and the last round only scores. `camera` is 1 for a grey one.
    """
    height, width = crests.shape
    lines, colours = crests.ravel(), classes.ravel()
    scores, terms = np.zeros(len(indices)), np.empty((_UNKNOWNS + 2, points), np.float32)
    normal = np.empty((_UNKNOWNS, _UNKNOWNS + 1))
    f = np.float32
    for n in range(len(indices)):
        template, pose = templates[indices[n]], poses[n]
        for turn in range(len(reaches)):
            cx, cy, scale = f(pose[0]), f(pose[1]), pose[3] / UNIT
            cosine, sine = np.cos(pose[2]), np.sin(pose[2])
            a, b = f(scale * (cosine + pose[4])), f(scale * (pose[5] - sine))
            c, d = f(scale * (sine + pose[5])), f(scale * (cosine - pose[4]))
            shift, reach = int(np.rint(pose[2] * HALF_TURN / np.pi)), max(int(reaches[turn] * pose[3] + 0.5), 2)
            softness, inverse, total = f(1.5 / reach), f(1 / pose[3]), f(0)
            for i in range(points):
                px, py = f(template.edge[0, i]), f(template.edge[1, i])
                rx, ry = a * px + b * py, c * px + d * py
                x, y = int(cx + rx), int(cy + ry)
                direction = (2 * int(template.direction[i]) + shift) & 511
                nx, ny = _COSINE[direction >> 1], _SINE[direction >> 1]
                weight, gap = f(0), f(0)
                level = abs(ny) > abs(nx)
                room = min(reach, min(y, height - 1 - y) - 3 if level else min(x, width - 1 - x) - 3)
                if 3 <= x < width - 3 and 3 <= y < height - 3:
                    side = int(np.rint(f(2.4) * ny)) * width + int(np.rint(f(2.4) * nx))
                    bit = 1 << template.edge_class[camera, i]
                    away, weight = _nearest_edge(
                        lines, colours, y * width + x, width if level else 1, room, direction, side, bit
                    )
                    gap = nx * (f(x + 0.5) - cx - rx) + ny * (f(y + 0.5) - cy - ry) + f(away) * (ny if level else nx)
                    weight /= f(1) + (gap * softness) ** 2
                total += weight
                terms[0, i], terms[1, i], terms[6, i], terms[7, i] = nx, ny, gap, weight
                terms[2, i], terms[3, i] = (ny * rx - nx * ry) * inverse, (nx * rx + ny * ry) * inverse
                terms[4, i], terms[5, i] = (nx * px - ny * py) * f(1 / UNIT), (nx * py + ny * px) * f(1 / UNIT)
            if turn < len(reaches) - 1:
                _solve(terms, pose[4] * pose[3], pose[5] * pose[3], normal)
                pose[4], pose[5] = pose[4] + normal[4, -1] * inverse, pose[5] + normal[5, -1] * inverse
                pose[0], pose[1] = pose[0] + normal[0, -1], pose[1] + normal[1, -1]
                pose[2] = min(max(pose[2] + normal[2, -1] * inverse, limits[n, 0]), limits[n, 1])
                pose[3] = min(max(pose[3] + normal[3, -1], limits[n, 2]), limits[n, 3])
                continue
            alike, busy = 0, 0
            for i in range(points // 2):
                px, py = f(template.surface[0, i]), f(template.surface[1, i])
                x, y = int(cx + a * px + b * py), int(cy + c * px + d * py)
                if 0 <= x < width and 0 <= y < height:
                    alike += colours[np.uint64(y * width + x)] >> template.surface_class[camera, i] & 1
                    busy += template.plain[i] * min(strength[y, x], _BUSY)
            # Among many edges every point finds one, so a surface that should be plain and is not counts against.
            scores[n] = (
                total / points * (0.4 + 0.6 * alike / (points // 2)) * (1 - 0.6 * (busy / _BUSY / (points // 2)) ** 2)
            )
    return scores


@inline
def _nearest_edge(
    lines: Bytes, colours: NDArray[np.uint16], start: int, step: int, reach: int, direction: int, side: int, bit: int
) -> tuple[int, np.float32]:
    """Steps to the nearest edge of this direction, preferring one with the colour `bit` at its side, and its weight."""
    found, weight = 0, np.float32(0)
    for k in range(1, 2 * reach + 2):
        away = k >> 1 if k & 1 else -(k >> 1)
        place = start + away * step
        crest = lines[np.uint64(place)]
        if (crest != 0) & (np.uint8(crest - direction + _TOLERANCE) <= 2 * _TOLERANCE):
            if colours[np.uint64(place + side)] & bit:
                return away, np.float32(1)
            if not weight:
                found, weight = away, np.float32(_OTHER_COLOUR)
    return found, weight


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
