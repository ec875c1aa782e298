"""The taught vectors that are closest to a query."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray


class VectorIndex:
    """Vectors of unit length, one a view, searched by their scalar product."""

    def __init__(self, length: int) -> None:
        self._ids = np.empty(0, np.int64)
        self._vectors = np.empty((0, length), np.float32)

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, ids: Sequence[int], vectors: NDArray[np.floating]) -> None:
        self._ids = np.concatenate([self._ids, np.asarray(ids, np.int64)])
        self._vectors = np.concatenate([self._vectors, vectors], dtype=np.float32)

    def remove(self, ids: Collection[int]) -> None:
        kept = ~np.isin(self._ids, list(ids))
        self._ids, self._vectors = self._ids[kept], self._vectors[kept]

    def vectors(self, ids: Sequence[int]) -> NDArray[np.float32]:
        order = np.argsort(self._ids)
        return self._vectors[order[np.searchsorted(self._ids[order], ids)]]

    def search(
        self, queries: NDArray[np.float32], count: int, exclude: Collection[int] = ()
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The `count` views closest to any of the queries, best first: ids, and (views, queries) scalar products."""
        products = self._vectors @ queries.T
        order = np.argsort(-products.max(axis=1), kind="stable")
        order = order[~np.isin(self._ids[order], list(exclude))][:count]
        return self._ids[order], products[order]
