"""The Gauss-Newton solver for rigid poses. Each cue adds its gradient and its Hessian.

- Edges. Each point looks along its normal, as in Harris's RAPiD (1990), and keeps the likelihood of every place there.
  That comes from the gradient and, on the outline, from the colours on either side, as in Stoiber's SRT3D (2022).
- Appearance. The difference in brightness within a pair of points is taken to be that of their albedos times a linear
  function of their normals. Its four numbers are the light, which is fitted anew each time.

A pose is a (3, 4) matrix before the camera of a close-up, in radii. A step turns it about its centre, and moves it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Floats
from viewmatch.geometry.close_up import CELLS, DIRECTIONS, SHADES, TINTS, CloseUp
from viewmatch.geometry.elimination import gauss_jordan
from viewmatch.geometry.sparse_model import Samples
from viewmatch.image.interpolation import bilinear
from viewmatch.jit import Real, inline, summing_kernel

REACH, BAND = 6, 3
"""The positions searched on either side of an edge point, and those whose colours count on either side of an edge."""
NO_GRADIENT, HIDDEN = 0.15, 0.2
"""The likelihood of an edge where there is no gradient, and the likelihood that an edge point is occluded."""
COLOUR_TRUST = 0.3
"""From 0 to 1: how far one pixel's colour may change the likelihood."""
USUAL_STEP = 0.05
"""The prior deviation of a step, in radians or radii. It damps directions that the picture hardly constrains."""
LEVEL = 0.02
"""The weight of the mean brightness in fitting the light, against that of the differences."""
FAINT = 0.06
"""A fraction of the mean brightness, at which the difference within a pair saturates in the correlation."""
TERMS = ("outline", "boundary", "inner_edges", "appearance", "contrast", "variety")
"""How well a pose agrees with the picture, each from about 0 to 1: the gradient along the outline; the change of colour
across it; the gradient along inner edges; the correlation of the pairs; how the colours inside differ from those
around; and how many colours there are inside."""


class Iteration(NamedTuple):
    stride: float
    """The pixels between the places on an edge's normal."""
    spread: float
    """The expected deviation of the edge, in strides."""
    share: float = 1.0
    """The fraction of the points that is used."""
    appearance: float = 0.0
    """The weight of the appearance cue."""


class Solved(NamedTuple):
    poses: Doubles
    terms: Doubles
    """(n, TERMS), before the last step."""
    colours: Floats
    """For each colour bin, from -1 if it occurs only around the last pose's outline to 1 if it occurs only inside."""


def solve(poses: Doubles, samples: Samples, view: CloseUp, *steps: Iteration) -> Solved:
    """Refine each of (n, 3, 4) poses by these iterations. Each uses the samples of the nearest viewpoint."""
    poses, planes = np.array(poses, float, order="C"), (view.edges, view.cells, view.grey)
    return Solved(poses, *_solve(poses, *samples, *planes, float(view.camera.fx), np.array(steps, float)))


@summing_kernel
def _solve(
    poses: Doubles,
    eyes: Doubles,
    outlines: Floats,
    inners: Floats,
    pairs: Floats,
    edges: Floats,
    cells: NDArray,
    grey: Floats,
    focal: float,
    steps: Doubles,
) -> tuple[Doubles, Floats]:
    terms, colours = np.zeros((len(poses), len(TERMS))), np.zeros(CELLS + 1, np.float32)
    most = outlines.shape[1] + inners.shape[1]
    lines, jacobians, likelihoods = np.empty((most, 4)), np.empty((most, 6)), np.empty((most, 2 * REACH + 1))
    fixed, system, move, middle = np.empty((6, 7)), np.empty((6, 7)), np.empty(6), (len(grey) - 1) / 2
    for number in range(len(poses)):
        pose, own = poses[number], terms[number]
        for step in range(len(steps)):
            stride, spread, share, appearance = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
            view = _nearest_view(pose, eyes)
            outline = _lines(pose, outlines[view], share, focal, middle, lines, jacobians)
            count = outline + _lines(pose, inners[view], share, focal, middle, lines[outline:], jacobians[outline:])
            if outline:
                own[4], own[5] = _learn_colours(pose, lines[:outline], pairs[view], cells, focal, colours)
                own[0], own[1] = _search(lines[:outline], edges, cells, colours, True, stride, likelihoods)
                own[2] = _search(lines[outline:count], edges, cells, colours, False, stride, likelihoods[outline:])[0]
            for i in range(6):
                for j in range(7):
                    fixed[i, j] = 0
                fixed[i, i], move[i] = 1 / (USUAL_STEP * (pose[2, 3] / 2 if i == 5 else 1)) ** 2, 0
            if appearance:
                own[3] = _add_appearance(pose, pairs[view], grey, focal, appearance, fixed)
            for _ in range(3 if count else 1):  # Expectation and maximisation in turn, which need no new search.
                for i in range(6):
                    for j in range(7):
                        system[i, j] = fixed[i, j]
                _add_edges(likelihoods[:count], jacobians, move, stride, spread, system)
                _eliminate(system, move)
            _move(pose, move)
    return terms, colours


@summing_kernel
def _nearest_view(pose: Doubles, eyes: Doubles) -> int:
    x = pose[0, 0] * pose[0, 3] + pose[1, 0] * pose[1, 3] + pose[2, 0] * pose[2, 3]
    y = pose[0, 1] * pose[0, 3] + pose[1, 1] * pose[1, 3] + pose[2, 1] * pose[2, 3]
    z = pose[0, 2] * pose[0, 3] + pose[1, 2] * pose[1, 3] + pose[2, 2] * pose[2, 3]
    best, least = 0, 1e30
    for view in range(len(eyes)):
        away = eyes[view, 0] * x + eyes[view, 1] * y + eyes[view, 2] * z
        if away < least:
            best, least = view, away
    return best


@summing_kernel
def _turned(pose: Doubles, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@summing_kernel
def _projected(pose: Doubles, point: Floats, focal: float, middle: float) -> tuple[float, float]:
    x, y, z = _turned(pose, point[0], point[1], point[2])
    zoom = focal / max(z + pose[2, 3], 1e-3)
    return (x + pose[0, 3]) * zoom + middle, (y + pose[1, 3]) * zoom + middle


@summing_kernel
def _motion(pose: Doubles, point: Floats, across: Real, down: Real, jacobian: Doubles) -> None:
    """Adds how far a point's image at z = 1 moves along a direction, for each part of a step."""
    x, y, z = _turned(pose, point[0], point[1], point[2])
    nearness = 1 / max(z + pose[2, 3], 1e-3)
    u, v = across * nearness, down * nearness
    w = -(u * (x + pose[0, 3]) + v * (y + pose[1, 3])) * nearness
    for k, value in enumerate((y * w - z * v, z * u - x * w, x * v - y * u, u, v, w)):
        jacobian[k] += value


@inline
def _add_row(system: Doubles, jacobian: Doubles, residual: float, weight: float) -> None:
    """Add one weighted residual to normal equations whose last column is the gradient."""
    size = len(system)
    for i in range(size):
        for j in range(size):
            system[i, j] += weight * jacobian[i] * jacobian[j]
        system[i, size] += weight * jacobian[i] * residual


@summing_kernel
def _eliminate(system: Doubles, solution: Doubles) -> None:
    size = len(system)
    gauss_jordan(system, size)
    for i in range(size):
        solution[i] = system[i, size]


@summing_kernel
def _move(pose: Doubles, move: Doubles) -> None:
    for k in range(6):
        limit = 8 * USUAL_STEP * (pose[2, 3] / 2 if k == 5 else 1)
        move[k] = min(max(move[k], -limit), limit)
    x, y, z = move[0] / 2, move[1] / 2, move[2] / 2
    gain = 2 / (1 + x * x + y * y + z * z)
    for k in range(3):  # Cayley's rotation, which is exact without sines.
        a, b, c = pose[0, k], pose[1, k], pose[2, k]
        u, v, w = y * c - z * b, z * a - x * c, x * b - y * a
        pose[0, k], pose[1, k] = a + gain * (u + y * w - z * v), b + gain * (v + z * u - x * w)
        pose[2, k] = c + gain * (w + x * v - y * u)
        pose[k, 3] += move[3 + k]


@summing_kernel
def _lines(
    pose: Doubles, points: Floats, share: float, focal: float, middle: float, lines: Doubles, jacobians: Doubles
) -> int:
    """Fills in each edge point's place and normal in the close-up, and how it moves. Gives their number."""
    count = int(share * len(points))
    for i in range(count):
        across, down, _ = _turned(pose, points[i, 3], points[i, 4], points[i, 5])
        length = np.sqrt(across * across + down * down)
        if length == 0:
            return i
        lines[i, 0], lines[i, 1] = _projected(pose, points[i], focal, middle)
        lines[i, 2], lines[i, 3] = across / length, down / length
        for k in range(6):
            jacobians[i, k] = 0
        _motion(pose, points[i], focal * lines[i, 2], focal * lines[i, 3], jacobians[i])
    return count


@inline
def _cell(cells: NDArray, x: float, y: float) -> int:
    inside = 0 <= x < len(cells) - 1 and 0 <= y < len(cells) - 1
    return int(cells[np.uint32(y + 0.5), np.uint32(x + 0.5)]) if inside else CELLS


@summing_kernel
def _learn_colours(
    pose: Doubles, lines: Doubles, pairs: Floats, cells: NDArray, focal: float, colours: Floats
) -> tuple[float, float]:
    """Fills in `Solved.colours`, and gives the contrast and the variety."""
    counts, middle = np.zeros((2, CELLS + 1), np.float32), (len(cells) - 1) / 2
    unit = focal / pose[2, 3] / 48
    for i in range(len(lines)):
        for away in (-2.0, 3.0, 6.0, 10.0):
            x, y = lines[i, 0] + away * unit * lines[i, 2], lines[i, 1] + away * unit * lines[i, 3]
            counts[int(away > 0), _cell(cells, x, y)] += 1
    for i in range(0, min(len(pairs), 8 * len(lines)), 2):
        for k in range(2 if pairs[i, 0, 0] or pairs[i, 0, 1] else 0):
            x, y = _projected(pose, pairs[i, k], focal, middle)
            counts[0, _cell(cells, x, y)] += 1
    smooth, other = np.zeros((2, CELLS), np.float32), np.zeros(CELLS, np.float32)
    for side in range(2):
        total = np.float32(1)
        for cell in range(CELLS):
            total += counts[side, cell]
        for cell in range(CELLS):
            counts[side, cell] /= total
        _smooth(counts[side], smooth[side], 1, np.float32(0.25))
        _smooth(smooth[side], other, TINTS, np.float32(0.25))
        _smooth(other, smooth[side], TINTS * TINTS, np.float32(0.5))
    contrast, alike = np.float32(0), np.float32(0)
    for cell in range(CELLS):
        colours[cell] = (smooth[0, cell] - smooth[1, cell]) / (smooth[0, cell] + smooth[1, cell] + np.float32(0.01))
        contrast += colours[cell] * (counts[0, cell] - counts[1, cell])
        alike += counts[0, cell] * smooth[0, cell]
    return float(contrast) / 2, 1 - np.sqrt(alike)


@summing_kernel
def _smooth(source: Floats, target: Floats, step: int, share: np.float32) -> None:
    """Smooth the colour histogram along one axis. Its outermost bins are empty."""
    middle, after, inner = source[step:], source[2 * step :], target[step:]
    for i in range(SHADES * TINTS * TINTS - 2 * step):
        inner[i] = middle[i] + share * (source[i] + after[i])


@summing_kernel
def _search(
    lines: Doubles, edges: Floats, cells: NDArray, colours: Floats, outline: bool, stride: float, likelihoods: Doubles
) -> tuple[float, float]:
    """Fills in how well each place on each normal would do as the edge. Gives the mean gradient and boundary."""
    sides, gradient, boundary, last = np.zeros(2 * (REACH + BAND) + 1), 0.0, 0.0, len(cells) - 1
    for i in range(len(lines)):
        across, down = stride * lines[i, 2], stride * lines[i, 3]
        plane = edges[int(np.arctan2(down, across) * (DIRECTIONS / np.pi) + DIRECTIONS + 0.5) % DIRECTIONS]
        for k in range(len(sides) if outline else 0):
            away = k - REACH - BAND
            sides[k] = COLOUR_TRUST * colours[_cell(cells, lines[i, 0] + away * across, lines[i, 1] + away * down)]
        for k in range(2 * REACH + 1):
            x, y = lines[i, 0] + (k - REACH) * across, lines[i, 1] + (k - REACH) * down
            edge, change = bilinear(plane, x, y) if 0 <= x < last and 0 <= y < last else 0.0, 1.0
            for away in range(1, BAND + 1):
                change *= (1 + sides[np.uint32(k + BAND - away)]) * (1 - sides[np.uint32(k + BAND + away)])
            likelihoods[i, k] = (NO_GRADIENT + edge) * change
            if k == REACH:
                gradient += np.log(1 + edge / (NO_GRADIENT + HIDDEN))
                boundary += np.log(max(change, 1.0))
    # A few points say little, and so count as if some more had found nothing.
    return gradient / (len(lines) + 4), boundary / (len(lines) + 4)


@summing_kernel
def _add_edges(
    likelihoods: Doubles, jacobians: Doubles, move: Doubles, stride: float, spread: float, system: Doubles
) -> None:
    """Add the edge cue to the system. Each edge is expected within `spread` of where `move` puts it."""
    for i in range(len(likelihoods)):
        shift, total, first, second = 0.0, 1e-12, 0.0, 0.0
        for k in range(6):
            shift += jacobians[i, k] * move[k] / stride
        for k in range(2 * REACH + 1):
            place = k - REACH
            bell = max(1 - ((place - shift) / (3 * spread)) ** 2, 0.0) ** 2  # Squared again, it is all but Gaussian.
            chance = likelihoods[i, k] * bell * bell / (2.5 * spread)
            total, first, second = total + chance, first + chance * place, second + chance * place * place
        mean = first / total
        weight = total / (total + HIDDEN) / (second / total - mean * mean + 0.5)
        _add_row(system, jacobians[i], mean * stride, weight / stride**2)


@summing_kernel
def _add_appearance(pose: Doubles, pairs: Floats, grey: Floats, focal: float, trust: float, system: Doubles) -> float:
    """Add the appearance cue to the system, and return the correlation of the observed and predicted differences."""
    rows, count, middle = np.zeros((len(pairs), 11)), 0, (len(grey) - 1) / 2
    level, mean = np.zeros(5), np.zeros(5)
    for i in range(len(pairs)):  # A row is the Jacobian, the four differences that the light weighs, and the one seen.
        row = rows[count]
        for k in range(11):
            row[k] = 0
        for end in range(2):
            x, y = _projected(pose, pairs[i, end], focal, middle)
            if not (1 <= x < len(grey) - 2 and 1 <= y < len(grey) - 2 and (pairs[i, 0, 0] or pairs[i, 0, 1])):
                row[10] = np.nan
                break
            sign = 1 - 2 * end
            across = bilinear(grey, x + 1, y) - bilinear(grey, x - 1, y)
            down = bilinear(grey, x, y + 1) - bilinear(grey, x, y - 1)
            _motion(pose, pairs[i, end], sign * focal / 2 * across, sign * focal / 2 * down, row)
            for k in range(5):
                level[k] = pairs[i, end, 3 + k] if k < 4 else bilinear(grey, x, y)
                row[6 + k] += sign * level[k]
        if abs(row[10] + row[5]) < 1e30:  # Reordering would make `isfinite` always true.
            count += 1
            for k in range(5):
                mean[k] += (level[k] - mean[k]) / count
    light, normal, spread = np.zeros(4), np.zeros((4, 5)), 0.0
    residuals, weights = np.empty(count), np.empty(count)
    for attempt in range(4):  # Least squares under Cauchy's loss.
        total = 0.0
        for i in range(count):
            residuals[i] = rows[i, 10]
            for k in range(4):
                residuals[i] -= rows[i, 6 + k] * light[k]
            total += np.sqrt(abs(residuals[i]))
        spread = 1.5 * (total / max(count, 1)) ** 2 + 0.5
        for i in range(count):
            weights[i] = 1 / (1 + (residuals[i] / (2 * spread)) ** 2)
        if attempt < 3:
            for k in range(4):
                for j in range(5):
                    normal[k, j] = (1e-4 * count + 1e-9) * (j == k)
            for i in range(count):
                _add_row(normal, rows[i, 6:], rows[i, 10], weights[i])
            _add_row(normal, mean, mean[4], LEVEL * count)  # The light must also explain how bright the thing is.
            _eliminate(normal, light)
    both, first, second, faint = 0.0, 0.0, 0.0, (FAINT * mean[4] + 1) ** 2
    for i in range(count):
        _add_row(system, rows[i], -residuals[i], trust * weights[i] / spread**2)
        seen, expected = rows[i, 10], rows[i, 10] - residuals[i]
        seen, expected = seen / np.sqrt(seen**2 + faint), expected / np.sqrt(expected**2 + faint)
        both, first, second = both + seen * expected, first + seen * seen, second + expected * expected
    return both / np.sqrt((first + 2) * (second + 2))
