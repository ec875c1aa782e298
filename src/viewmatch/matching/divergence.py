"""The Kullback-Leibler divergence from each taught density to a query (Felsberg and Hedborg, section 3.3)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.matching.vector_table import VectorTable

FLOOR = 0.01
"""The ε that keeps the logarithms finite, as a share of a uniform density's value."""


class Divergences:
    """D(p, q) = Σ p log((p + ε) / (q + ε)) for every taught p, as one scalar product each (equation 10).

    Both logarithms are taken relative to ε. That changes no divergence, but makes them 0 in empty cells, which are
    then skipped.
    """

    def __init__(self, cells: int) -> None:
        self._epsilon = FLOOR / cells
        self._densities = VectorTable(cells)
        self._negative_entropies = np.empty(0)

    def add(self, densities: NDArray[np.floating]) -> None:
        """Learn a stack of densities, (n, ...)."""
        rows = self._densities.rows(densities)
        negative_entropies = np.einsum("ij,ij->i", rows, self._logarithm(rows), dtype=np.float64)
        self._densities.add(rows)
        self._negative_entropies = np.concatenate([self._negative_entropies, negative_entropies])

    def remove(self, rows: Sequence[int]) -> None:
        """Forget the densities at these places in the order of teaching; the later ones move up."""
        self._densities.remove(rows)
        self._negative_entropies = np.delete(self._negative_entropies, list(rows))

    def to(self, query: NDArray[np.floating]) -> NDArray[np.float64]:
        """The divergence from each taught density to the query, in nats."""
        return self._negative_entropies - self._densities.products(self._logarithm(query))

    def _logarithm(self, density: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.log(1 + density / self._epsilon)
