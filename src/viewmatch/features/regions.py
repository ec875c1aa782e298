"""Connected parts of a mask, and the circles around those parts of a picture that may each be one thing."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.jit import inline, kernel, summing_kernel

Mask = NDArray[np.uint8]

LEVEL = 2
"""Of the pyramid: half its size, where noise no longer breaks a patch up."""
SMOOTH = 24
"""The edge strength, of 255, below which a pixel is inside a patch of one colour."""
SURFACE = 0.08
"""The share of the frame from which a patch may be what things lie on."""
LEAST_PIXELS = 40
RIM = 1.3
"""The pixels that an edge takes from a patch, and adds to a thing on a surface."""


def find_regions(pyramid: Pyramid, most: int) -> Floats:
    """(regions, 3) centres and radii: of the `most` largest patches of one colour, and as many things on a surface."""
    level = pyramid.level(min(LEVEL, len(pyramid.levels) - 1))
    across, down = pyramid.width / level.shape[1], pyramid.height / level.shape[0]
    patches, sizes = connected_parts((level[..., 3] < SMOOTH).view(np.uint8))
    circles = _circles(patches, sizes, most, across, down, RIM)
    if sizes.max() < SURFACE * patches.size:
        return circles
    things = connected_parts((sizes < SURFACE * patches.size).view(np.uint8).take(patches))
    return np.concatenate([circles, _circles(*things, most, across, down, -RIM)])


@kernel
def _circles(
    parts: NDArray[np.int32], sizes: NDArray[np.int64], most: int, across: float, down: float, rim: float
) -> Floats:
    """Around the largest parts that stay clear of the border, which has no edges to tell where they end."""
    height, width = parts.shape
    bounds = _bounds(parts, len(sizes))
    circles, count = np.empty((most, 3), np.float32), 0
    large = np.flatnonzero(sizes >= LEAST_PIXELS)
    for part in large[np.argsort(-sizes[large])]:
        left, top, right, bottom = bounds[part]
        if count < most and left > 1 and top > 1 and right < width - 1 and bottom < height - 1:
            x, y, radius = extent((parts[top:bottom, left:right] == part).view(np.uint8), across, down)[:3]
            circles[count, 0], circles[count, 1] = x + left * across, y + top * down
            circles[count, 2] = radius + rim * across
            count += 1
    return circles[:count]


@inline
def _bounds(parts: NDArray[np.int32], count: int) -> NDArray[np.int64]:
    """Left, top, right and bottom of each part."""
    height, width = parts.shape
    bounds = np.zeros((count, 4), np.int64)
    bounds[:, 0], bounds[:, 1] = width, height
    for y in range(height):
        start = 0
        for x in range(1, width + 1):
            if x == width or parts[y, x] != parts[y, start]:
                part = parts[y, start]
                bounds[part, 0], bounds[part, 1] = min(bounds[part, 0], start), min(bounds[part, 1], y)
                bounds[part, 2], bounds[part, 3], start = max(bounds[part, 2], x), y + 1, x
    return bounds


@kernel
def connected_parts(mask: Mask) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Number the connected parts, the first in reading order as 1, and count their pixels."""
    height, width = mask.shape
    parts, parent = np.zeros((height, width), np.int32), np.arange(height * width // 2 + height + 2)
    runs, count = np.empty((len(parent), 3), np.int64), 0
    for y in range(height):
        x = 0
        while x < width:
            if mask[y, x]:
                count, touched = count + 1, 0
                runs[count, 0], runs[count, 1] = y, x
                while x < width and mask[y, x]:
                    parts[y, x] = count
                    if y and parts[y - 1, x] and parts[y - 1, x] != touched:
                        touched = parts[y - 1, x]
                        first, second = _root(parent, touched), _root(parent, count)
                        parent[max(first, second)] = min(first, second)
                    x += 1
                runs[count, 2] = x
            x += 1
    sizes = np.zeros(count + 1, np.int64)
    for run in range(1, count + 1):
        root = _root(parent, run)
        sizes[root] += runs[run, 2] - runs[run, 1]
        parts[runs[run, 0], runs[run, 1] : runs[run, 2]] = root
    return parts, sizes


@inline
def _root(parent: NDArray[np.int64], node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@summing_kernel
def extent(mask: Mask, across: float, down: float) -> tuple[float, float, float, int, int, int, int]:
    """The enclosing circle, in pixels of the given size, and the bounds: left, top, right, bottom."""
    height, width = mask.shape
    xs, ys, count = np.empty(2 * height, np.float32), np.empty(2 * height, np.float32), 0
    left, top, right, bottom = width, height, 0, 0
    for row in range(height):
        first, last = 0, width
        while first < width and not mask[row, first]:
            first += 1
        while last > first and not mask[row, last - 1]:
            last -= 1
        if last > first:
            xs[count], xs[count + 1] = first * across, last * across
            ys[count] = ys[count + 1] = (row + 0.5) * down
            count += 2
            left, top, right, bottom = min(left, first), min(top, row), max(right, last), row + 1
    # Bădoiu and Clarkson: ever shorter steps toward the farthest point lead to the centre.
    x, y, reach = (left + right) / 2 * across, (top + bottom) / 2 * down, 0.0
    for step in range(80):
        farthest, reach = 0, 0.0
        for i in range(count):
            distance = (xs[i] - x) ** 2 + (ys[i] - y) ** 2
            if distance > reach:
                farthest, reach = i, distance
        x, y = x + (xs[farthest] - x) / (step + 12), y + (ys[farthest] - y) / (step + 12)
    return x, y, np.sqrt(reach), left, top, right, bottom
