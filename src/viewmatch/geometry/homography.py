"""The Gauss-Newton step of a homography, as pieces of kernels. Pixels, cells and keypoints are all fitted with it.

The parameters are the entries of the matrix less those of the identity, in reading order. A `system` is (8, 9): the
normal equations, with their right side as the last column.
"""

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.geometry.elimination import gauss_jordan
from viewmatch.jit import kernel, summing_kernel


@summing_kernel
def normal_equations(terms: Floats, places: Floats, gain: float, system: Doubles) -> bool:
    """Build the system, scaled so that translation has a Hessian of 1. Returns False if there is no texture.

    A cue fills the first five of the nine rows of `terms`, with each point's weighted structure tensor (xx, xy, yy) and
    gradient of the cost (x, y). `places` is (2, points), and `gain` multiplies the step.

    A step moves a point by (a·p, b·p) - (u, v) c·p, where p = (u, v, 1) and a, b and c are the matrix's rows. So each
    block of the system is a moment of the structure tensor along x, along y, or inward.
    """
    us, vs = places[0], places[1]
    xx, xy, yy, px, py, xs, ys, ss, ps = (
        terms[0],
        terms[1],
        terms[2],
        terms[3],
        terms[4],
        terms[5],
        terms[6],
        terms[7],
        terms[8],
    )
    for i in range(len(us)):
        xs[i], ys[i] = -(xx[i] * us[i] + xy[i] * vs[i]), -(xy[i] * us[i] + yy[i] * vs[i])
    for i in range(len(us)):
        ss[i], ps[i] = -(xs[i] * us[i] + ys[i] * vs[i]), -(px[i] * us[i] + py[i] * vs[i])
    for plane, (top, left) in enumerate(((0, 0), (0, 3), (3, 3), (0, 8), (3, 8), (0, 6), (3, 6), (6, 6), (6, 8))):
        values = terms[plane]
        uu = uv = vv = u = v = total = np.float32(0)
        for i in range(len(us)):
            along, down = values[i] * us[i], values[i] * vs[i]
            uu, uv, vv = uu + along * us[i], uv + along * vs[i], vv + down * vs[i]
            u, v, total = u + along, v + down, total + values[i]
        moments = (uu, uv, u, uv, vv, v, u, v, total)
        for j in range(min(3, 8 - top)):
            if left == 8:
                system[top + j, 8] = moments[6 + j] * gain
            for k in range(min(3, 8 - left)):
                system[top + j, left + k] = system[left + k, top + j] = moments[3 * j + k]
    unit = (system[2, 2] + system[5, 5]) / 2
    for j in range(8):
        for k in range(9):
            system[j, k] /= unit
    return unit > 1e-5


@kernel
def prefer_similarity(system: Doubles, so_far: Doubles, stiffness: float) -> None:
    """Add a penalty on shear, stretch and perspective: those of the matrix `so_far` and of the step together."""
    x, y = so_far[0, 2] / so_far[2, 2], so_far[1, 2] / so_far[2, 2]
    g, h = so_far[2, 0] / so_far[2, 2], so_far[2, 1] / so_far[2, 2]
    a, b = so_far[0, 0] / so_far[2, 2] - x * g, so_far[0, 1] / so_far[2, 2] - x * h
    c, d = so_far[1, 0] / so_far[2, 2] - y * g, so_far[1, 1] / so_far[2, 2] - y * h
    strain = 2 * complex(a - d, b + c) / (complex(a + d, c - b) + 1e-12)
    for first, second, sign, present in ((0, 4, -1.0, strain.real), (1, 3, 1.0, strain.imag)):
        system[first, first] += stiffness
        system[second, second] += stiffness
        system[first, second] += sign * stiffness
        system[second, first] += sign * stiffness
        system[first, 8] -= stiffness * present
        system[second, 8] -= sign * stiffness * present
    # Perspective is rarer than slant and moves the corners further, so its penalty is higher.
    for row, present in ((6, g), (7, h)):
        system[row, row] += 4 * stiffness
        system[row, 8] -= 4 * stiffness * present


@kernel
def solve(system: Doubles, damping: float) -> Doubles:
    """Solve the system, which is overwritten, and return the homography."""
    for row in range(8):
        system[row, row] += damping
    gauss_jordan(system, 8)
    matrix = np.empty((3, 3))
    for row in range(8):
        matrix[row // 3, row % 3] = system[row, 8] + (row % 4 == 0)
    matrix[2, 2] = 1
    return matrix


@kernel
def identity() -> Doubles:
    matrix = np.empty((3, 3))
    for entry in range(9):
        matrix[entry // 3, entry % 3] = entry % 4 == 0
    return matrix


@kernel
def product(first: Doubles, second: Doubles) -> Doubles:
    """`first @ second`, without the call to BLAS that Numba would make."""
    matrix = np.empty((3, 3))
    for i in range(3):
        for k in range(3):
            matrix[i, k] = first[i, 0] * second[0, k] + first[i, 1] * second[1, k] + first[i, 2] * second[2, k]
    return matrix
