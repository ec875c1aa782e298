"""Cells of feature channels, and the distance from each patch of them to the nearest patch of a good view."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.image.local_contrast import pooled
from viewmatch.jit import summing_kernel

OPPONENTS = np.array([[0.3, 0.5, 0.2], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
"""Lightness, red against green, and yellow against blue."""
BLACK, FAINT = np.float32(0.3), 0.08
"""The offset added to lightness before its logarithm, and the gradient at which an edge gets half its weight."""
NOISE = np.float32(0.1)
"""The channels are square roots, which would blow up the noise of a plain surface below this level."""
TOGETHER = 4
"""The kernel sums this many channels at a time."""


def channel_cells(colours: Floats, shown: Floats, chroma: float) -> Floats:
    """(DIRECTIONS + 3, rows, columns) of (3, height, width) colours: orientations, lightness and weighted chroma."""
    planes = (OPPONENTS @ colours.reshape(3, -1)).reshape(colours.shape)
    edges = orientation_cells(np.log(planes[0] + BLACK), shown, FAINT)[:DIRECTIONS]
    edges = np.sqrt(edges * edges + NOISE * NOISE)
    planes *= shown
    means = [np.float32(weight) * pooled(plane) for weight, plane in zip((1, chroma, chroma), planes, strict=True)]
    return np.concatenate([edges, means])


def padded(cells: Floats, reach: int, stride: int) -> Floats:
    """Pad cells for `patch_distances`, with a margin of zeros that is wide enough for every displaced patch."""
    (channels, rows, columns), margin = cells.shape, reach + stride
    result = np.zeros((channels + -channels % TOGETHER, rows + 2 * margin, columns + 2 * margin), np.float32)
    result[:channels, margin:-margin, margin:-margin] = cells
    return result


def patch_distances(seen: Floats, known: Floats, reach: int, stride: int) -> Floats:
    """(2, rows, columns) of two `padded` grids: the mean squared distance from each patch to the other's nearest.

    A patch is 3×3 cells that are `stride` apart, and the nearest is sought within `reach` cells. The first plane is for
    the patches of `seen`, and shows what has been added. The second is for those of `known`, and shows what is missing.
    """
    (channels, _, width), margin = seen.shape, reach + stride
    nearest = _nearest(seen.reshape(channels, -1), known.reshape(channels, -1), width, reach, stride)
    return nearest.reshape(2, -1, width)[:, margin:-margin, margin:-margin] / np.float32(9)


@summing_kernel
def _nearest(seen: Floats, known: Floats, width: int, reach: int, stride: int) -> Floats:
    """Planes are flattened row by row, so that each displacement is a few long loops."""
    size, around = seen.shape[1], stride * (width + 1)
    start = reach * (width + 1) + around
    count, nearest = size - 2 * start, np.full((2, size), np.inf, np.float32)
    squares, across = np.empty(count + 2 * around, np.float32), np.empty(count + 2 * stride * width, np.float32)
    sums = np.empty(count, np.float32)
    for down in range(-reach, reach + 1):
        for right in range(-reach, reach + 1):
            if down * down + right * right > reach * (reach + 1):
                continue
            shift = down * width + right
            squares[:] = 0
            here, there = start - around, start - around + shift
            for first in range(0, len(seen), TOGETHER):
                a, b, c, d = seen[first, here:], seen[first + 1, here:], seen[first + 2, here:], seen[first + 3, here:]
                e, f = known[first, there:], known[first + 1, there:]
                g, h = known[first + 2, there:], known[first + 3, there:]
                for i in range(len(squares)):
                    p, q, r, s = a[i] - e[i], b[i] - f[i], c[i] - g[i], d[i] - h[i]
                    squares[i] += p * p + q * q + r * r + s * s
            b, c = squares[stride:], squares[2 * stride :]
            for i in range(len(across)):
                across[i] = squares[i] + b[i] + c[i]
            b, c = across[stride * width :], across[2 * stride * width :]
            for i in range(count):
                sums[i] = across[i] + b[i] + c[i]
            for least in (nearest[0, start:], nearest[1, start + shift :]):
                for i in range(count):
                    least[i] = min(least[i], sums[i])
    return nearest
