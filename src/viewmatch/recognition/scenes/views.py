"""The taught scenes of a gallery, and what is worked out about the most recent ones."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.features.colourless import LUMA, Mix
from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.scenes.comparison import Pair
from viewmatch.recognition.scenes.extraction import SceneExtractor, SeenScene, TaughtScene
from viewmatch.recognition.views import ViewIndex
from viewmatch.verification.registration import Warp
from viewmatch.verification.spots import close_look, refine, share_a_standpoint

_ALIKE = 0.5
"""The correlation of two views above which they are worth comparing pixel by pixel."""


class SceneViews(ViewIndex):
    """Its caches take about 130 MB when they are full."""

    def __init__(self, source: ViewSource, extractor: SceneExtractor) -> None:
        super().__init__(source)
        self._picture = source.picture
        self.scene = lru_cache(1024)(lambda view: TaughtScene(*source.details([view])))
        self.close_look = lru_cache(64)(self._close_look)
        self.warp_between = lru_cache(8192)(self._warp_between)
        self._as_query = lru_cache(4)(lambda view: SeenScene(source.picture(view), extractor))

    def remove(self, ids: Collection[int]) -> None:
        super().remove(ids)
        for cache in (self.scene, self.close_look, self.warp_between, self._as_query):
            cache.cache_clear()

    def _close_look(self, view: int, mix: Mix | None) -> Floats:
        return close_look(self._picture(view), mix)

    def _warp_between(self, first: int, second: int) -> Warp | None:
        """The warp from one view to another, if both were taken from one standpoint."""
        if first == second:
            return np.eye(3)
        pair = Pair(self._as_query(first), self.scene(second))
        if pair.alignment.correlation < _ALIKE:
            return None
        one, other = (self.close_look(view, LUMA if pair.in_grey else None) for view in (first, second))
        warp = refine(one, other, pair.alignment.warp)
        return warp if share_a_standpoint(one, other, warp) else None
