"""The coarse template search that starts pose refinement: every side of a mesh, at every roll and a few sizes.

As in LINE-2D (Hinterstoisser et al., 2012), each direction has a response map, and a template sums windows of those
maps. Here the responses also include the change from the object's colours to the surrounding ones.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Floats
from viewmatch.geometry.close_up import DIRECTIONS, CloseUp
from viewmatch.geometry.sparse_model import Samples, looking_from, spread_eyes
from viewmatch.geometry.symmetry import Symmetry
from viewmatch.jit import summing_kernel

SIDES, ROLLS = 200, 32
SAME_SIDE = np.cos(np.radians(7))
OUTLINE, INSIDE = 32, 12
"""The number of a template's points on the outline, and inside it."""
CELL, WINDOW = 4, 8
"""The spacing of the scanned positions in pixels, and their number along each axis."""
EDGE, BOUNDARY, AREA = 1.0, 0.5, 0.7
"""The weights of the gradient, of the change of colour across the outline, and of the colour inside."""


class Scan:
    def __init__(self, samples: Samples, distance: float, symmetry: Symmetry) -> None:
        """`distance` is that of the cameras from which the samples were rendered."""
        self._samples = samples
        views = np.unique((spread_eyes(SIDES) @ samples.eyes.T).argmax(axis=1))
        views = views[samples.outline[views, OUTLINE - 1].any(axis=1)]
        views = views[_unequal(samples.eyes[views], symmetry)]
        self._rotations = np.reshape([looking_from(eye).rotation for eye in samples.eyes[views]], (-1, 3, 3))
        outline, turns = samples.outline[views, :OUTLINE], self._rotations.transpose(0, 2, 1)
        points = np.hstack([outline[..., :3], samples.pairs[views, : 2 * INSIDE : 2, 0, :3]]) @ turns
        normals, places = outline[..., 3:] @ turns, points[..., :2] / (1 + points[..., 2:] / distance)
        # A wrongly chosen side covers the same pixels as the right one, so silhouettes are centred, not the mesh.
        self._middles = places[:, :OUTLINE].mean(axis=1)
        self._places = (places - self._middles[:, None]).astype(np.float32)
        self._sizes = np.sqrt(np.square(self._places[:, :OUTLINE]).sum(axis=2).mean(axis=1))
        self._angles = np.arctan2(normals[..., 1], normals[..., 0]).astype(np.float32)

    def poses(self, view: CloseUp, colours: Floats, start: Doubles, sizes: Doubles, count: int) -> Doubles:
        """The best `count` poses around `start`, as (count, 3, 4), at each of `sizes` times its apparent size."""
        if not len(self._rotations):
            return np.zeros((0, 3, 4))
        own = self._samples.outline[(self._samples.eyes @ (start[:, 3] @ start[:, :3])).argmin(), :OUTLINE, :3]
        seen = own @ start[:, :3].T + start[:, 3]
        seen = view.camera.fx * seen[:, :2] / seen[:, 2:]
        centre, zoom = seen.mean(axis=0), view.camera.fx / start[2, 3]
        # The geometric mean of two guesses: a silhouette of the same size, and an object at the same distance.
        zooms = np.sqrt(zoom * (np.sqrt(seen.var(axis=0).sum()) + 1) / self._sizes)[:, None] * sizes
        responses = _responses(view.edges, colours[view.cells])
        found = _scan(responses, self._places, self._angles, zooms, *(centre + view.camera.cx))
        scores = found[..., 0]
        peaks = np.where((scores >= np.roll(scores, 1, 1)) & (scores >= np.roll(scores, -1, 1)), scores, -np.inf)
        # Each size has its own share, or the many sides that fit one bright face would crowd out the whole.
        best = np.argsort(-peaks.reshape(-1, len(sizes)), axis=0)[: count // len(sizes)]
        sides, rolls = np.divmod(best.ravel(), ROLLS)
        size = np.resize(np.arange(len(sizes)), len(sides))
        zoom, (_, x, y) = zooms[sides, size], found[sides, rolls, size].T
        turns = np.tile(np.eye(3), (len(sides), 1, 1))
        cos, sin = np.cos(2 * np.pi * rolls / ROLLS), np.sin(2 * np.pi * rolls / ROLLS)
        turns[:, :2, :2] = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        places = np.column_stack([x - view.camera.cx, y - view.camera.cx, np.full(len(x), view.camera.fx)])
        places = places / zoom[:, None] - (turns[..., :2] @ self._middles[sides, :, None])[..., 0]
        return np.concatenate([turns @ self._rotations[sides], places[..., None]], axis=2)


def _unequal(eyes: Doubles, symmetry: Symmetry) -> list[int]:
    """The directions that a symmetry does not bring close to an earlier one."""
    turned = eyes @ symmetry.turns
    if len(symmetry.axes):  # Only the angle to the axis matters.
        angles = np.arccos((turned @ symmetry.axes[0]).clip(-1, 1))
        cosines = np.cos(angles[..., None] - angles[0]).max(axis=0)
    else:
        cosines = (turned @ eyes.T).max(axis=0)
    kept: list[int] = []
    for number in range(len(eyes)):
        kept += [number] * bool((cosines[number, kept] < SAME_SIDE).all())
    return kept


@summing_kernel
def _responses(edges: Floats, inside: Floats) -> Floats:
    """For each outward direction, the best response in each cell. The last plane is the mean of `inside`."""
    side = len(inside)
    cells, flat = side // CELL, inside.ravel()
    result = np.zeros((2 * DIRECTIONS + 1, cells, cells), np.float32)
    best = np.empty(side, np.float32)
    for direction in range(2 * DIRECTIONS):
        angle, plane = np.pi * direction / DIRECTIONS, edges[direction % DIRECTIONS]
        step = int(np.rint(2.5 * np.sin(angle))) * side + int(np.rint(2.5 * np.cos(angle)))
        for row in range(2, cells - 2):
            for x in range(side):
                best[x] = 0
            for y in range(CELL * row - 1, CELL * (row + 1) + 1):
                edge, before, after = plane[y], flat[y * side - step :], flat[y * side + step :]
                for x in range(side):
                    change = np.float32(BOUNDARY) * (before[x] - after[x])
                    best[x] = max(best[x], np.float32(EDGE) * min(edge[x], np.float32(0.8)) + change)
            for column in range(1, cells - 1):
                for x in range(CELL * column - 1, CELL * (column + 1) + 1):
                    result[direction, row, column] = max(result[direction, row, column], best[np.uint32(x)] / OUTLINE)
    for y in range(cells * CELL):
        for x in range(cells * CELL):
            result[-1, y // CELL, x // CELL] += inside[y, x] * np.float32(AREA / CELL**2 / INSIDE)
    return result


@summing_kernel
def _scan(responses: Floats, places: Floats, angles: Floats, zooms: Doubles, x: float, y: float) -> NDArray:
    """(sides, ROLLS, sizes, 3): the best score, and the place of the silhouette's middle."""
    cells, count, f = responses.shape[1], places.shape[1], np.float32
    # Each window lies in one piece, so that adding it takes a few vector instructions.
    spots, half = cells - WINDOW + 1, (WINDOW - 1) / 2
    strips = np.empty((len(responses), spots, cells, WINDOW), f)
    for plane in range(len(responses)):
        for left in range(spots):
            for row in range(cells):
                for k in range(WINDOW):
                    strips[plane, left, row, k] = responses[plane, row, left + k]
    flat, found = strips.ravel(), np.full((len(places), ROLLS, zooms.shape[1], 3), -np.inf)
    planes, starts, total = np.full(count, 2 * DIRECTIONS, np.int32), np.empty(count, np.uint32), np.empty(WINDOW**2, f)
    across, down, last = f((x + 0.5) / CELL - half), f((y + 0.5) / CELL - half), f(spots - 1)
    for side in range(len(places)):
        xs, ys = places[side, :, 0].copy(), places[side, :, 1].copy()
        for roll in range(ROLLS):
            angle = 2 * np.pi * roll / ROLLS
            for i in range(angles.shape[1]):
                planes[i] = np.int32((angles[side, i] + angle) * (DIRECTIONS / np.pi) + 2 * DIRECTIONS + 0.5) % (
                    2 * DIRECTIONS
                )
            for size, zoom in enumerate(zooms[side]):
                cos, sin = f(np.cos(angle) * zoom / CELL), f(np.sin(angle) * zoom / CELL)
                for i in range(count):
                    column = np.int32(min(max(across + cos * xs[i] - sin * ys[i], f(0)), last))
                    top = np.int32(min(max(down + sin * xs[i] + cos * ys[i], f(0)), last))
                    starts[i] = ((planes[i] * spots + column) * cells + top) * WINDOW
                for k in range(WINDOW**2):
                    total[k] = 0
                for i in range(0, count, 4):
                    a, b, c, d = starts[i], starts[i + 1], starts[i + 2], starts[i + 3]
                    for k in range(np.uint32(WINDOW**2)):
                        total[k] += flat[a + k] + flat[b + k] + flat[c + k] + flat[d + k]
                best = found[side, roll, size]
                for k in range(WINDOW**2):
                    if total[k] > best[0]:
                        best[0] = total[k]
                        best[1], best[2] = x + CELL * (k % WINDOW - half), y + CELL * (k // WINDOW - half)
    return found
