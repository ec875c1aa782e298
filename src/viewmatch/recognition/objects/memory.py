"""The taught views of objects, as recognising and locating look them up."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from viewmatch.density import shape
from viewmatch.features.pyramid import Floats
from viewmatch.matching.index import VectorIndex
from viewmatch.matching.turns import from_waves
from viewmatch.recognition.method import View, ViewSource
from viewmatch.recognition.objects.catalogue import Catalogue
from viewmatch.recognition.objects.description import FOOTPRINTS, LAYOUTS, SUMMARY, TEXTURES
from viewmatch.recognition.objects.maps import frame_window, similarity
from viewmatch.recognition.objects.proposals import Ids
from viewmatch.recognition.objects.shelf import Shelves
from viewmatch.recognition.objects.template import BLUE, COVER, GREEN, RED, sample_patch
from viewmatch.recognition.roster import Roster

KEPT_SHAPES = 4096


class Memory:
    def __init__(self, source: ViewSource) -> None:
        self.roster = Roster()
        self.views = self.roster.views
        self.layouts = VectorIndex(LAYOUTS)
        self.textures = VectorIndex(TEXTURES)
        self.footprints = VectorIndex(FOOTPRINTS)
        self.shelves = Shelves(source)
        self.shapes = lru_cache(KEPT_SHAPES)(self._shapes)
        self._numbers: dict[str, int] = {}
        self._number_of: dict[int, int] = {}
        self._catalogue: Catalogue | None = None

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        records, ids = np.frombuffer(b"".join(summaries), SUMMARY), [view.id for view in views]
        self.layouts.add(ids, records["layout"])
        self.textures.add(ids, records["texture"])
        self.footprints.add(ids, records["footprint"])
        self.roster.add(views)
        self._number_of |= {view.id: self._numbers.setdefault(view.label, len(self._numbers)) for view in views}
        self._catalogue = None

    def remove(self, ids: Collection[int]) -> None:
        self.layouts.remove(ids)
        self.textures.remove(ids)
        self.footprints.remove(ids)
        self.roster.remove(ids)
        for view in ids:
            del self._number_of[view]
        self._catalogue = None

    def label_numbers(self, views: Ids) -> Ids:
        """Labels as kernels can compare them."""
        return np.fromiter(map(self._number_of.__getitem__, views.tolist()), np.int64, len(views))

    def views_of_label(self, view: int) -> int:
        return len(self.roster.labels[self.views[view].label])

    def catalogue(self) -> Catalogue:
        """Gathered when `locate` first asks for it."""
        if self._catalogue is None:
            views = np.array(list(self.views))
            layouts = from_waves(self.layouts.vectors(views.tolist()))
            self._catalogue = Catalogue(views, self.label_numbers(views), layouts, self.shelves)
        return self._catalogue

    def _shapes(self, view: int) -> Floats:
        """The view's shape channels: over its circle, and over its whole picture."""
        model = self.shelves.model(view)
        windows = np.array([similarity(0, 0, 1), frame_window(*model.frame)])
        patch = model.fine.points[[RED, GREEN, BLUE, COVER]].T
        return shape.shape_channels(sample_patch(patch, model.fine.grid, windows, shape.GRID))
