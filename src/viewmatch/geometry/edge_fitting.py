"""Lay the edges of a rendered mesh on those of a picture.

Each edge point looks along its normal, as in Harris's RAPiD (1990), and keeps the likelihood of every place there.
That comes from the gradient and, on the outline, from the colours on either side, as in Stoiber's SRT3D (2022).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from viewmatch.geometry.appearance_fitting import box_sums
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.rendering import Surface
from viewmatch.geometry.rigid import Doubles
from viewmatch.jit import kernel

REACH = 8
"""Places on either side of an edge point."""
BAND = 3
"""Places on either side of an outline whose colours speak for it."""
MOST_POINTS = 300
CREASE = 0.75
"""The cosine between neighbouring normals below which they make an edge."""
BINS = 16
FAINT = 2.0
"""Grey levels a pixel. A gradient well below this is noise, even where all around is flat."""
STRONGEST = 1.5
"""The most that a gradient adds to the likelihood, so that a strong edge in the clutter does not outbid a weak one."""
NO_GRADIENT = 0.15
"""The likelihood of an edge where the picture shows none."""
COLOUR_TRUST = 0.3
"""From 0 to 1: how far one pixel's colour may change the likelihood."""
HIDDEN = 0.2
"""The likelihood that an edge point is nowhere to be seen."""


class Edges(NamedTuple):
    points: Doubles
    """(n, 3) before the camera."""
    places: Doubles
    """(n, 2) column and row."""
    normals: Doubles
    """(n, 2), pointing away from the nearer surface."""
    on_outline: NDArray[np.bool_]


def model_edges(surface: Surface, camera: Camera, gap: float) -> Edges:
    """Where the mesh ends, where it hides a part of itself that lies `gap` behind, and where it has a crease."""
    found = _edge_pixels(surface.depth, surface.normals, gap)
    if len(found) > MOST_POINTS:
        found = found[np.arange(MOST_POINTS) * len(found) // MOST_POINTS]
    places, depth = found[:, :2], found[:, 4:5]
    points = np.hstack([(places - (camera.cx, camera.cy)) / camera.fx * depth, depth])
    return Edges(points, np.ascontiguousarray(places), np.ascontiguousarray(found[:, 2:4]), found[:, 5] > 0)


def gradient_tensor(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """(side, side, 3): xx, xy and yy of the colour gradient, over the square of the contrast round about."""
    # The root makes an edge in the dark count about as much as one in the light.
    smooth = box_sums(np.sqrt(pixels[..., :3] + 8), 1) * np.float32(16 / 9 / 2)
    down, across = smooth[3:-1, 2:-2] - smooth[1:-3, 2:-2], smooth[2:-2, 3:-1] - smooth[2:-2, 1:-3]
    tensor = np.zeros(smooth.shape, np.float32)
    for k, product in enumerate((across * across, across * down, down * down)):
        tensor[2:-2, 2:-2, k] = product @ np.ones(3, np.float32)
    contrast = box_sums(np.sqrt(tensor[..., :1] + tensor[..., 2:]), 5) / 11**2 + FAINT
    return tensor / np.square(contrast)


def foreground(pixels: NDArray[np.float32], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """From -1 to 1: whether each pixel's colour is more usual inside the mask or in the ring around it."""
    cells = (np.floor(np.sqrt(pixels[..., :3] / 256) * BINS) @ BINS ** np.arange(3, dtype=np.float32)).astype(np.intp)
    valid = pixels[..., 3] > 0
    near, far = (box_sums(mask[..., None].astype(np.float32), radius)[..., 0] for radius in (1, len(mask) // 10))
    inside, outside = (
        ndimage.gaussian_filter(np.bincount(cells[part], minlength=BINS**3).reshape(3 * [BINS]) / (part.sum() + 1), 0.5)
        for part in ((near == 9) & valid, (near == 0) & (far > 0) & valid)
    )
    return (((inside - outside) / (inside + outside + 1e-4)).ravel()[cells] * valid).astype(np.float32)


def likelihoods(edges: Edges, tensor: NDArray[np.float32], sides: NDArray[np.float32], stride: float) -> Doubles:
    """(n, 2 REACH + 1): how well each place along each normal would do as the edge, at `stride` pixels apart."""
    return _likelihoods(edges.places, edges.normals, edges.on_outline, tensor, sides, stride)


def edge_score(likelihoods: Doubles) -> float:
    """The mean log likelihood of the edges where they are, to within a stride."""
    return float(np.log(likelihoods[:, REACH - 1 : REACH + 2] @ (0.25, 0.5, 0.25) + HIDDEN).mean())


@kernel
def expected_shifts(likelihoods: NDArray, shifts: NDArray, spread: float) -> tuple[NDArray, NDArray]:
    """Where each edge lies and the weight of that, if it is within `spread` of its shift. All in strides."""
    means, weights = shifts.copy(), np.zeros(len(shifts))
    for i in range(len(shifts)):
        total, first, second = 1e-12, 0.0, 0.0
        for place in range(-REACH, REACH + 1):
            away = (place - shifts[i]) / spread
            if abs(away) < 3:
                chance = likelihoods[i, place + REACH] * np.exp(-0.5 * away * away) / (2.5 * spread)
                total, first, second = total + chance, first + chance * place, second + chance * place * place
        means[i] = first / total
        weights[i] = total / (total + HIDDEN) / (second / total - means[i] ** 2 + 0.5)
    return means, weights


@kernel
def _edge_pixels(depth: NDArray, normals: NDArray, gap: float) -> NDArray:
    """Rows of x, y, the normal's x and y, the depth, and 1 on the outline."""
    height, width = depth.shape
    found, count = np.empty((height * width, 6)), 0

    def beyond(row: int, column: int, y: int, x: int) -> int:
        """3 where the other pixel is empty, 2 where it is far behind, 1 where it is across a crease."""
        if depth[y, x] == 0:
            return 3
        if abs(depth[y, x] - depth[row, column]) > gap:
            return 2 if depth[y, x] > depth[row, column] else 0
        cosine = 0.0
        for k in range(3):
            cosine += normals[y, x, k] * normals[row, column, k]
        return 1 if cosine < CREASE else 0

    for row in range(2, height - 2):
        for column in range(2, width - 2):
            if depth[row, column] == 0:
                continue
            kind = 0
            for y, x in ((row, column + 1), (row + 1, column), (row, column - 1), (row - 1, column)):
                kind = max(kind, beyond(row, column, y, x))
            if kind == 0:
                continue
            across, down, others = 0.0, 0.0, 0
            for y in range(-2, 3):
                for x in range(-2, 3):
                    if abs(x * y) < 4 and beyond(row, column, row + y, column + x) >= kind:
                        across, down, others = across + x, down + y, others + 1
            length = np.hypot(across, down)
            # A straight edge gives about 11. A crease has two sides, of which one is enough.
            if length < 7 or (kind == 1 and across + 0.9 * down < 0):
                continue
            across, down = across / length, down / length
            half = 0.5 * max(abs(across), abs(down))  # From the pixel's centre to the edge, on average.
            found[count, 0], found[count, 1] = column + half * across, row + half * down
            found[count, 2], found[count, 3], found[count, 4], found[count, 5] = (
                across,
                down,
                depth[row, column],
                kind == 3,
            )
            count += 1
    return found[:count]


@kernel
def _likelihoods(
    places: NDArray, normals: NDArray, on_outline: NDArray, tensor: NDArray, sides: NDArray, stride: float
) -> NDArray:
    result = np.empty((len(places), 2 * REACH + 1))
    edge, side = np.empty(2 * (REACH + BAND) + 1), np.empty(2 * (REACH + BAND) + 1)
    for i in range(len(places)):
        nx, ny = normals[i, 0], normals[i, 1]
        for k in range(len(edge)):
            x, y = places[i, 0] + (k - REACH - BAND) * stride * nx, places[i, 1] + (k - REACH - BAND) * stride * ny
            edge[k] = side[k] = 0
            if 0 <= x < sides.shape[1] - 1 and 0 <= y < sides.shape[0] - 1:
                left, top = int(x), int(y)
                along, whole = 0.0, 1e-9
                for row in range(top, top + 2):
                    for column in range(left, left + 2):
                        share = (1 - abs(x - column)) * (1 - abs(y - row))
                        xx, xy, yy = tensor[row, column, 0], tensor[row, column, 1], tensor[row, column, 2]
                        along += share * (nx * nx * xx + 2 * nx * ny * xy + ny * ny * yy)
                        whole += share * (xx + yy)
                        side[k] += share * sides[row, column]
                agreement = along / whole
                edge[k] = along * agreement * agreement * agreement / (1 + along / STRONGEST)
        for k in range(2 * REACH + 1):
            likelihood = NO_GRADIENT + edge[k + BAND]
            if on_outline[i]:
                for step in range(1, BAND + 1):
                    likelihood *= 1 + COLOUR_TRUST * side[k + BAND - step]
                    likelihood *= 1 - COLOUR_TRUST * side[k + BAND + step]
            result[i, k] = likelihood
    return result
