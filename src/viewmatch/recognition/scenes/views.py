"""The taught places of a gallery, with caches for the most recently used ones."""

from collections.abc import Collection
from functools import lru_cache

from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.scenes.extraction import TaughtScene
from viewmatch.recognition.views import ViewIndex
from viewmatch.recognition.zones.spots import Spots


class SceneViews(ViewIndex):
    """Its caches take about 150 MB when they are full."""

    def __init__(self, source: ViewSource) -> None:
        super().__init__(source)
        self._picture = source.picture
        self.scene = lru_cache(1024)(lambda view: TaughtScene(*source.details([view])))
        self.spots = Spots(self._picture)

    def remove(self, ids: Collection[int]) -> None:
        super().remove(ids)
        self.scene.cache_clear()
        self.spots = Spots(self._picture)
