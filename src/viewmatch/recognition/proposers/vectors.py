"""The base index of the proposers that keep one density for each view."""

from collections.abc import Collection, Sequence

import numpy as np

from viewmatch.matching.index import Packing, VectorIndex
from viewmatch.recognition.proposers.protocol import ProposerIndex


class DensityIndex(ProposerIndex):
    def __init__(self, packing: Packing) -> None:
        self.vectors, self._dtype = VectorIndex(packing), packing.dtype

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self.vectors.add(views, np.frombuffer(b"".join(descriptors), self._dtype))

    def remove(self, views: Collection[int]) -> None:
        self.vectors.remove(views)
