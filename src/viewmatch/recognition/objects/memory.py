"""The taught views of objects, as recognising and locating look them up."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from viewmatch.density import layout, shape, texture
from viewmatch.features.pyramid import Floats
from viewmatch.matching.index import VectorIndex
from viewmatch.recognition.method import View, ViewSource
from viewmatch.recognition.objects.catalogue import Catalogue
from viewmatch.recognition.objects.description import SUMMARY, Model, make_model
from viewmatch.recognition.objects.template import BLUE, COVER, GREEN, RED, frame_window, sample_patch
from viewmatch.recognition.roster import Roster

KEPT_MODELS = 20000
"""About 22 kB each. The others are read from the gallery when a query comes close to them."""


class Memory:
    def __init__(self, source: ViewSource) -> None:
        self.roster = Roster()
        self.views, self.labels_of = self.roster.views, self.roster.labels_of
        self.layouts = VectorIndex(layout.LENGTH)
        self.textures = VectorIndex(texture.LENGTH)
        self.model = lru_cache(KEPT_MODELS)(lambda view: make_model(source.detail(view)))
        self.shapes = lru_cache(KEPT_MODELS // 4)(self._shapes)
        self._catalogue: Catalogue | None = None

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        records, ids = np.frombuffer(b"".join(summaries), SUMMARY), [view.id for view in views]
        self.layouts.add(ids, records["layout"])
        self.textures.add(ids, records["texture"])
        self.roster.add(views)
        self._catalogue = None

    def remove(self, ids: Collection[int]) -> None:
        self.layouts.remove(ids)
        self.textures.remove(ids)
        self.roster.remove(ids)
        self._catalogue = None

    def models(self, ids: Sequence[int]) -> list[Model]:
        return list(map(self.model, ids))

    def catalogue(self) -> Catalogue:
        """Gathered when `locate` first asks for it."""
        if self._catalogue is None:
            self._catalogue = Catalogue(list(self.views.values()), self.layouts.vectors(list(self.views)), self.model)
        return self._catalogue

    def _shapes(self, view: int) -> Floats:
        """The view's shape channels: over its circle, and over its whole picture."""
        model = self.model(view)
        windows = np.array([frame_window((-1, -1, 2, 2)), frame_window(model.frame)])
        patch = model.fine.points[[RED, GREEN, BLUE, COVER]].T
        return shape.shape_channels(sample_patch(patch, model.fine.grid, windows, shape.GRID))
