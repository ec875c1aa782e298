"""Affine registration of a taught view with a query.

A warp is a 3x3 matrix from the query to the view. Both run from -0.5 to 0.5 across and down, whatever their size.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats
from viewmatch.geometry.elimination import gauss_jordan
from viewmatch.jit import summing_kernel

Warp = NDArray[np.float64]


@summing_kernel
def resample(planes: Floats, warp: Warp) -> Floats:
    """The view's planes as the query would see them, and zero beyond the view."""
    count, height, width = planes.shape
    warped = np.zeros_like(planes)
    for y in range(height):
        for x in range(width):
            u, v = (x + 0.5) / width - 0.5, (y + 0.5) / height - 0.5
            at_x = (warp[0, 0] * u + warp[0, 1] * v + warp[0, 2] + 0.5) * width - 0.5
            at_y = (warp[1, 0] * u + warp[1, 1] * v + warp[1, 2] + 0.5) * height - 0.5
            if 0 <= at_x < width - 1 and 0 <= at_y < height - 1:
                left, top = np.uint32(at_x), np.uint32(at_y)
                right, bottom = np.uint32(left + 1), np.uint32(top + 1)
                across, down = np.float32(at_x - left), np.float32(at_y - top)
                for i in range(count):
                    upper = planes[i, top, left] + across * (planes[i, top, right] - planes[i, top, left])
                    lower = planes[i, bottom, left] + across * (planes[i, bottom, right] - planes[i, bottom, left])
                    warped[i, y, x] = upper + down * (lower - upper)
    return warped


@summing_kernel
def register(query: Floats, view: Floats, warp: Warp, most_steps: int) -> Warp:
    """Refine `warp` by robust Gauss-Newton steps, which ignore outliers such as a passer-by.

    The last plane of each picture is the weight of its pixels.
    """
    count, height, width = len(query) - 1, query.shape[1], query.shape[2]
    errors, weights = np.zeros((height, width), np.float32), np.zeros((height, width), np.float32)
    for _ in range(most_steps):
        warped = resample(view, warp)
        usual = 1e-6
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                error = np.float32(0)
                for i in range(count):
                    error += (warped[i, y, x] - query[i, y, x]) ** 2
                errors[y, x], weights[y, x] = error, query[count, y, x] * warped[count, y, x]
                usual += weights[y, x] * np.sqrt(error)
        usual = (usual / (weights.sum() + 1e-6)) ** 2

        # Sums over a row need only the powers of u; v is the same all along it.
        normal = np.zeros((6, 7))
        for y in range(1, height - 1):
            moments = np.zeros((5, 3))
            for x in range(1, width - 1):
                xx = xy = yy = xe = ye = np.float32(0)
                for i in range(count):
                    dx, dy = query[i, y, x + 1] - query[i, y, x - 1], query[i, y + 1, x] - query[i, y - 1, x]
                    error = query[i, y, x] - warped[i, y, x]
                    xx, xy, yy, xe, ye = xx + dx * dx, xy + dx * dy, yy + dy * dy, xe + dx * error, ye + dy * error
                weight, u = weights[y, x] / (1 + errors[y, x] / (2 * usual)) ** 2, (x + 0.5) / width - 0.5
                for k, term in enumerate((xx, xy, yy, xe, ye)):
                    moments[k, 0] += weight * term
                    moments[k, 1] += weight * term * u
                    moments[k, 2] += weight * term * u * u
            factors, powers = (1.0, (y + 0.5) / height - 0.5, 1.0), (1, 0, 0)
            for a in range(6):
                normal[a, 6] += moments[3 + a // 3, powers[a % 3]] * factors[a % 3]
                for b in range(6):
                    moment = moments[a // 3 + b // 3, powers[a % 3] + powers[b % 3]]
                    normal[a, b] += moment * factors[a % 3] * factors[b % 3]
        # Damping keeps the initial warp where the picture is blank or has only stripes.
        damping, moved = 1e-6, 0.0
        for a in range(6):
            damping += 1e-4 * normal[a, a]
        for a in range(6):
            normal[a, a] += damping
        gauss_jordan(normal, 6)
        warp = warp.copy()
        for a in range(6):
            warp[a // 3, a % 3] += normal[a, 6] * 2 / (width if a < 3 else height)
            moved = max(moved, abs(normal[a, 6]))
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
