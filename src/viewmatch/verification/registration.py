"""Affine registration of a taught view with a query.

A warp is a 3x3 matrix from the query to the view. Both run from -0.5 to 0.5 across and down, whatever their size.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats
from viewmatch.geometry.homography import normal_equations, solve
from viewmatch.image.interpolation import bilinear
from viewmatch.jit import summing_kernel

Warp = NDArray[np.float64]
_DAMPING = 2.3e-4


@summing_kernel
def resample(planes: Floats, warp: Warp) -> Floats:
    """The view's planes as the query would see them, and zero beyond the view."""
    count, height, width = planes.shape
    warped, f = np.zeros_like(planes), np.float32
    xu, xv, yu, yv = f(warp[0, 0]), f(warp[0, 1] * width / height), f(warp[1, 0] * height / width), f(warp[1, 1])
    x0 = f((warp[0, 2] + 0.5) * width - 0.5 - (xu * (width - 1) + xv * (height - 1)) / 2)
    y0 = f((warp[1, 2] + 0.5) * height - 0.5 - (yu * (width - 1) + yv * (height - 1)) / 2)
    for i in range(count):
        plane = planes[i]
        for y in range(height):
            for x in range(width):
                at_x, at_y = x0 + xu * f(x) + xv * f(y), y0 + yu * f(x) + yv * f(y)
                if (at_x >= 0) & (at_x < f(width - 1)) & (at_y >= 0) & (at_y < f(height - 1)):
                    warped[i, y, x] = bilinear(plane, at_x, at_y)
    return warped


@summing_kernel
def register(query: Floats, view: Floats, warp: Warp, most_steps: int) -> Warp:
    """Refine `warp` by robust Gauss-Newton steps, which ignore outliers such as a passer-by.

    The last plane of each picture is the weight of its pixels.
    """
    count, height, width = len(query) - 1, query.shape[1], query.shape[2]
    size, f, seen = height * width, np.float32, query.reshape(len(query), -1)
    first, last, one, row = np.uint64(width), np.uint64(size - width), np.uint64(1), np.uint64(width)
    places, inner, system = np.empty((2, size), f), np.zeros(size, f), np.empty((8, 9))
    for y in range(height):
        for x in range(width):
            places[0, y * width + x], places[1, y * width + x] = (x + 0.5) / width - 0.5, (y + 0.5) / height - 0.5
            inner[y * width + x] = query[count, y, x] * ((x > 0) & (x < width - 1) & (y > 0) & (y < height - 1))
    for _ in range(most_steps):
        warped, terms = resample(view, warp).reshape(len(view), -1), np.zeros((9, size), f)
        xx, xy, yy, px, py, squares, weights = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5], terms[6]
        for channel in range(count):
            plane, known, dx, dy = seen[channel], warped[channel], terms[7], terms[8]
            for i in range(first, last):
                dx[i], dy[i] = plane[i + one] - plane[i - one], plane[i + row] - plane[i - row]
            for i in range(size):
                xx[i], xy[i], yy[i] = xx[i] + dx[i] * dx[i], xy[i] + dx[i] * dy[i], yy[i] + dy[i] * dy[i]
            for i in range(size):
                error = plane[i] - known[i]
                px[i], py[i], squares[i] = px[i] + dx[i] * error, py[i] + dy[i] * error, squares[i] + error * error
        usual = total = f(1e-6)
        for i in range(size):
            weights[i] = inner[i] * warped[count, i]
            usual, total = usual + weights[i] * np.sqrt(squares[i]), total + weights[i]
        tolerance = f(2) * (usual / total) ** 2
        for i in range(size):
            weights[i] *= (tolerance / (tolerance + squares[i])) ** 2
        for term in range(5):
            for i in range(size):
                terms[term, i] *= weights[i]
        if not normal_equations(terms, places, 1.0, system):
            break
        system[6, 6] = system[7, 7] = 1e12  # The warp has no perspective.
        # Damping keeps the initial warp where the picture has only stripes.
        change, warp, moved = solve(system, _DAMPING), warp.copy(), 0.0
        for entry in range(6):
            step = change[entry // 3, entry % 3] - (entry % 4 == 0)
            warp[entry // 3, entry % 3] += step * 2 / (width if entry < 3 else height)
            moved = max(moved, abs(step))
        if moved < 0.01:
            break
    return warp


@summing_kernel
def agreement(query: Floats, view: Floats, warp: Warp) -> float:
    """The correlation that two in five of the pixels with some contrast reach; a passer-by hardly lowers it."""
    count, height, width = len(query) - 1, query.shape[1], query.shape[2]
    warped = resample(view, warp)
    correlations, found = np.empty(height * width, np.float32), 0
    for y in range(height):
        for x in range(width):
            product = energy = np.float32(0)
            for i in range(count):
                product += query[i, y, x] * warped[i, y, x]
                energy += query[i, y, x] ** 2 + warped[i, y, x] ** 2
            if query[count, y, x] * warped[count, y, x] > 0.1 and energy > 0.4:
                correlations[found] = 2 * product / energy
                found += 1
    return float(np.sort(correlations[:found])[3 * found // 5]) if found >= 10 else 0.0
