"""Connected components of a mask, and the circle around one."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Integers
from viewmatch.jit import inline, kernel, summing_kernel


@kernel
def connected_components(mask: Bytes) -> tuple[NDArray[np.int32], Integers]:
    """Number the components, the first in reading order as 1, and count their pixels."""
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
def _root(parent: Integers, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@summing_kernel
def enclosing_circle(mask: Bytes, across: float, down: float) -> tuple[float, float, float]:
    """The centre and radius of the mask's enclosing circle, for pixels of the given width and height."""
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
    return x, y, np.sqrt(reach)
