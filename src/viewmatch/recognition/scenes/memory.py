"""What is worked out about taught views, kept for the most recent ones."""

import struct
from functools import lru_cache

import numpy as np

from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.scenes.cells import COLUMNS, ROWS
from viewmatch.recognition.scenes.comparison import Pair, Scene
from viewmatch.recognition.scenes.frame import Planes
from viewmatch.recognition.scenes.registration import Warp
from viewmatch.recognition.scenes.spots import close_look, refine, share_a_standpoint

_SIZE = struct.Struct("<2f")
_ALIKE = 0.5
"""The correlation of two views above which they are worth comparing pixel by pixel."""


def pack(scene: Scene) -> bytes:
    """A scene as a view's detail."""
    return _SIZE.pack(*scene.size) + scene.cells.astype("<f2").tobytes()


class Memory:
    """Bounded caches, about 70 MB when full, over the views of one gallery."""

    def __init__(self, source: ViewSource) -> None:
        self._source = source
        self.scene = lru_cache(1280)(self._scene)
        self.close_look = lru_cache(64)(self._close_look)
        self.warp_between = lru_cache(8192)(self._warp_between)

    def _scene(self, view: int) -> Scene:
        (detail,) = self._source.details([view])
        cells = np.frombuffer(detail, "<f2", offset=_SIZE.size).reshape(-1, ROWS, COLUMNS)
        return Scene(cells.astype(np.float32), _SIZE.unpack_from(detail))

    def _close_look(self, view: int, grey: bool) -> Planes:
        return close_look(self._source.picture(view), grey)

    def _warp_between(self, first: int, second: int) -> Warp | None:
        """The warp from one view to another, if both were taken from one standpoint."""
        if first == second:
            return np.eye(3)
        pair = Pair(self.scene(first), self.scene(second))
        if pair.alignment.correlation < _ALIKE:
            return None
        one, other = self.close_look(first, pair.in_grey), self.close_look(second, pair.in_grey)
        warp = refine(one, other, pair.alignment.warp)
        return warp if share_a_standpoint(one, other, warp) else None
