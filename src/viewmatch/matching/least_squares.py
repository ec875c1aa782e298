"""A query as a weighted sum of the taught vectors, learned online (Felsberg and Hedborg, section 3.3)."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cholesky, lapack, solve_triangular

from viewmatch.errors import GalleryError
from viewmatch.matching.vector_table import VectorTable

MAX_VECTORS = 8_000
"""The triangular factor holds the square of this many doubles, which is half a gigabyte."""

VANISHING_RIDGE = 1e-10
"""Gives the pseudoinverse of vectors about 1 long, with singular values under 1e-5 cut off smoothly."""

_BLOCK = 512  # Vectors in double precision at a time: enough for the full speed of a matrix product.


def svd_weights(vectors: NDArray[np.floating], queries: NDArray[np.floating]) -> NDArray[np.float64]:
    """The paper's batch solution, by the SVD of (n, length) vectors: (..., n) weights for (..., length) queries."""
    # NumPy's default cut-off is below the rounding of some LAPACK builds, and would invert what repeated vectors leave.
    return queries @ np.linalg.pinv(vectors.astype(np.float64), rtol=1e-10)


class LeastSquares:
    """The weights w that minimise |Aw - q|² + ridge |w|², where A's columns are the taught vectors.

    It keeps the triangular factor R of AᵀA + ridge I = RᵀR. Learning or forgetting a vector updates R in O(n²) steps,
    where a new SVD would take O(n³). As the ridge vanishes the weights become the pseudoinverse's, also where vectors
    repeat or depend on each other.

    New vectors enter R at the next query, so that many small additions cost no more than one large one, and too many
    are refused before the work is done.
    """

    def __init__(self, length: int, ridge: float = VANISHING_RIDGE) -> None:
        self._ridge = ridge
        self._vectors = VectorTable(length)
        self._factor = np.empty((0, 0), order="F")
        self._factoring = Lock()

    def add(self, vectors: NDArray[np.floating]) -> None:
        """Learn a stack of vectors, (n, ...)."""
        rows = self._vectors.rows(vectors)
        if len(self._vectors) + len(rows) > MAX_VECTORS:
            raise GalleryError(f"the measures svd and ridge take at most {MAX_VECTORS:,} views; kl has no such limit")
        self._vectors.add(rows)

    def _extend_factor(self) -> None:
        vectors, known = self._vectors.vectors, len(self._factor)
        new = vectors[known : known + _BLOCK].astype(np.float64)
        products = np.empty((known, len(new)))
        for start in range(0, known, _BLOCK):
            products[start : start + _BLOCK] = vectors[:known][start : start + _BLOCK] @ new.T
        border = solve_triangular(self._factor, products, trans="T", check_finite=False)
        factor = np.zeros((known + len(new),) * 2, order="F")
        factor[:known, :known] = self._factor
        factor[:known, known:] = border
        factor[known:, known:] = cholesky(new @ new.T + self._ridge * np.eye(len(new)) - border.T @ border)
        self._factor = factor

    def remove(self, rows: Sequence[int]) -> None:
        """Forget the vectors at these places in the order of teaching; the later ones move up."""
        gone = np.isin(np.arange(len(self._factor)), rows)
        factor = np.asfortranarray(self._factor[np.ix_(~gone, ~gone)])
        if gone.any() and len(factor):
            # R's kept columns still factor what remains. Reflections fold their removed rows into the triangle.
            removed = self._factor[np.ix_(gone, ~gone)]
            factor, *_ = lapack.dtpqrt(0, min(len(factor), 32), factor, removed, overwrite_a=True)
        self._vectors.remove(rows)
        self._factor = factor

    def weights(self, query: NDArray[np.floating], without: Sequence[int] = ()) -> NDArray[np.float64]:
        """One weight for each vector. Those in `without` get 0, and the rest are as if those were forgotten."""
        with self._factoring:
            while len(self._factor) < len(self._vectors):
                self._extend_factor()
        products = self._vectors.products(query)
        if not len(products):
            return products
        whitened = blas.dtrsv(self._factor, products, trans=1)
        if len(without):
            # Each weight held at 0 forbids one direction of the whitened solution.
            held = np.equal.outer(np.arange(len(products)), np.unique(without)).astype(np.float64)
            forbidden, _ = np.linalg.qr(solve_triangular(self._factor, held, trans="T", check_finite=False))
            whitened -= forbidden @ (forbidden.T @ whitened)
        weights = blas.dtrsv(self._factor, whitened)
        weights[list(without)] = 0
        return weights
