"""Least squares over the eight parameters of a homography that is near the identity, as pieces of kernels.

The parameters are the entries of the matrix less those of the identity, in reading order. A `system` is (8, 9): the
normal equations, with their right side as the last column.
"""

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.geometry.elimination import gauss_jordan
from viewmatch.jit import kernel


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
