"""Two views of a rigid scene from different standpoints: the fundamental matrix, by RANSAC.

A fundamental matrix only holds a point to a line, so chance correspondences satisfy it easily. Only those are tried
whose neighbours moved as their own keypoints' frames predict (as in Cavalli et al. 2020).
"""

import numpy as np

from viewmatch.arrays import Doubles, Flags, Floats
from viewmatch.jit import summing_kernel

TOLERANCE = 0.012
"""Of Sampson's distance, where a picture's half diagonal is 1. It is loose enough for an uncorrected wide lens."""
NEIGHBOURHOOD = (0.02, 0.3)
LEAST_NEIGHBOURS = 2
SAMPLE, ROUNDS = 8, 64


def epipolar_inliers(first: Floats, second: Floats) -> Flags:
    """Which of (correspondences, 4) keypoint frames fit one rigid scene. Up to 8 consistent ones always do."""
    inliers = locally_consistent(np.ascontiguousarray(first.T), np.ascontiguousarray(second.T))
    if inliers.sum() > SAMPLE:
        one, other = first[inliers, :2].astype(np.float64), second[inliers, :2].astype(np.float64)
        inliers[inliers] = sampson_distances(find_fundamental(one, other), one, other) < TOLERANCE
    return inliers


def find_fundamental(first: Doubles, second: Doubles) -> Doubles:
    """The matrix F of rank 2 with (second, 1) F (first, 1) = 0 for most of 8 or more pairs of unit-sized points."""
    ones = np.ones((len(first), 1))
    equations = (np.hstack([second, ones])[:, :, None] * np.hstack([first, ones])[:, None]).reshape(-1, 9)
    fitting = equations[sampson_distances(_best_sample(equations, first, second), first, second) < TOLERANCE]
    left, sizes, right = np.linalg.svd(np.linalg.eigh(fitting.T @ fitting)[1][:, 0].reshape(3, 3))
    return (left * (sizes[0], sizes[1], 0)) @ right


@summing_kernel
def locally_consistent(first: Floats, second: Floats) -> Flags:
    """For (4, correspondences): whether enough others lie, turn and scale as each one's own similarity says."""
    x, y, u, v = first[0], first[1], second[0], second[1]
    squares = first[2] ** 2 + first[3] ** 2
    cos, sin = (
        (second[2] * first[2] + second[3] * first[3]) / squares,
        (second[3] * first[2] - second[2] * first[3]) / squares,
    )
    consistent = np.empty(len(x), np.bool_)
    for n in range(len(x)):
        zoom, count = np.sqrt(cos[n] ** 2 + sin[n] ** 2), 0
        for i in range(len(x)):
            dx, dy = x[i] - x[n], y[i] - y[n]
            apart = np.sqrt(dx * dx + dy * dy)
            du, dv = u[i] - u[n] - cos[n] * dx + sin[n] * dy, v[i] - v[n] - sin[n] * dx - cos[n] * dy
            placed = du * du + dv * dv < (zoom * (np.float32(0.35) * apart + np.float32(0.01))) ** 2
            turned = (cos[i] - cos[n]) ** 2 + (sin[i] - sin[n]) ** 2 < (np.float32(0.45) * zoom) ** 2
            count += placed & turned & (apart > NEIGHBOURHOOD[0]) & (apart < NEIGHBOURHOOD[1])
        consistent[n] = count >= LEAST_NEIGHBOURS
    return consistent


@summing_kernel
def sampson_distances(f: Doubles, first: Doubles, second: Doubles) -> Doubles:
    """To first order, how far each pair of points must move to fit the matrix."""
    distances = np.empty(len(first))
    for i in range(len(first)):
        x, y, u, v = first[i, 0], first[i, 1], second[i, 0], second[i, 1]
        a, b = f[0, 0] * x + f[0, 1] * y + f[0, 2], f[1, 0] * x + f[1, 1] * y + f[1, 2]
        c, d = f[0, 0] * u + f[1, 0] * v + f[2, 0], f[0, 1] * u + f[1, 1] * v + f[2, 1]
        error = a * u + b * v + f[2, 0] * x + f[2, 1] * y + f[2, 2]
        distances[i] = abs(error) / np.sqrt(a * a + b * b + c * c + d * d + 1e-30)
    return distances


@summing_kernel
def _best_sample(equations: Doubles, first: Doubles, second: Doubles) -> Doubles:
    """The eight-point algorithm on samples that are the same in every run."""
    order, basis, state = np.arange(len(equations)), np.empty((SAMPLE + 1, 9)), 1
    best, most = np.zeros((3, 3)), -1
    for _ in range(ROUNDS):
        # Gram and Schmidt: what is left of an arbitrary last row is normal to all the equations, however degenerate.
        for row in range(SAMPLE + 1):
            state = state * 48271 % 2147483647
            if row < SAMPLE:
                drawn = row + state % (len(order) - row)
                order[row], order[drawn] = order[drawn], order[row]
            for k in range(9):
                basis[row, k] = equations[order[row], k] if row < SAMPLE else (state >> 3 * k & 7) - 3.5
            for earlier in range(row + 1):
                product = 0.0
                for k in range(9):
                    product += basis[row, k] * basis[earlier, k]
                for k in range(9):
                    if earlier < row:
                        basis[row, k] -= product * basis[earlier, k]
                    else:
                        basis[row, k] *= 1 / np.sqrt(product) if product > 1e-16 else 0.0
        matrix = basis[SAMPLE].copy().reshape(3, 3)
        count = (sampson_distances(matrix, first, second) < TOLERANCE).sum()
        if count > most:
            best, most = matrix, count
    return best
