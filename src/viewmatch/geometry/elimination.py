"""The solution of small normal equations inside a kernel. Numba's own solver is slow to compile."""

from viewmatch.arrays import Doubles
from viewmatch.jit import inline


@inline
def gauss_jordan(system: Doubles, size: int) -> None:
    """Solve a (size, size + 1) system in place. Unknown i is then `system[i, size]`.

    The last column is the right-hand side. The matrix must be positive definite, so that no pivoting is needed.
    """
    for pivot in range(size):
        inverse = 1 / system[pivot, pivot]
        for column in range(size + 1):
            system[pivot, column] *= inverse
        for row in range(size):
            if row != pivot:
                factor = system[row, pivot]
                for column in range(size + 1):
                    system[row, column] -= factor * system[pivot, column]
