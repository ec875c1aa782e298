"""The taught views of objects, as recognising and locating look them up."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.density import layout, texture
from viewmatch.features.pyramid import Floats
from viewmatch.matching.index import VectorIndex
from viewmatch.matching.votes import spans_of
from viewmatch.recognition.method import View, ViewSource
from viewmatch.recognition.objects.description import SUMMARY, Model, make_model

KEPT_MODELS = 6000
"""About 20 kB each. The others are read from the gallery when a query comes close to them."""
CATALOGUED, LEAST_CATALOGUED = 14000, 32
"""The anchors that vote in `locate`: in all, and at least for each view."""


class Catalogue(NamedTuple):
    views: NDArray[np.int64]
    frames: Floats
    bits: NDArray[np.uint64]
    spans: NDArray[np.int64]


class Memory:
    def __init__(self, source: ViewSource) -> None:
        self.views: dict[int, View] = {}
        self.labels: dict[str, dict[int, View]] = {}
        self.layouts = VectorIndex(layout.LENGTH)
        self.textures = VectorIndex(texture.LENGTH)
        self._source = source
        self._catalogue: Catalogue | None = None
        self.model = lru_cache(KEPT_MODELS)(self._read_model)

    def _read_model(self, view: int) -> Model:
        return make_model(self._source.detail(view))

    def models(self, ids: Sequence[int]) -> list[Model]:
        return list(map(self.model, ids))

    def labels_of(self, ids: Sequence[int]) -> list[str]:
        views = self.views
        return [views[view].label for view in ids]

    def catalogue(self) -> Catalogue:
        """The anchors of all views, gathered when `locate` first asks for them."""
        if self._catalogue is None:
            # Anchors are in order of size, and the largest serve for an object at any distance.
            each, frames, bits = max(CATALOGUED // len(self.views), LEAST_CATALOGUED), [], []
            for model in map(self.model, self.views):
                frames.append(model.anchor_frames[-each:].copy())
                bits.append(model.anchor_bits[-each:].copy())
            spans = spans_of(list(map(len, frames)))
            self._catalogue = Catalogue(np.array(list(self.views)), np.concatenate(frames), np.concatenate(bits), spans)
        return self._catalogue

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        self._catalogue = None
        records, ids = np.frombuffer(b"".join(summaries), SUMMARY), [view.id for view in views]
        self.layouts.add(ids, records["layout"] * records["layout_step"][:, None])
        self.textures.add(ids, records["texture"] * records["texture_step"][:, None])
        for view in views:
            self.views[view.id] = self.labels.setdefault(view.label, {})[view.id] = view

    def remove(self, ids: Collection[int]) -> None:
        self._catalogue = None
        self.layouts.remove(ids)
        self.textures.remove(ids)
        for view in [self.views.pop(number) for number in ids]:
            del self.labels[view.label][view.id]
            if not self.labels[view.label]:
                del self.labels[view.label]
