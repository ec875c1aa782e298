"""Views of objects, unpacked into shared arrays so that a kernel can reach any of them by its slot."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.anchors import LIGHTNESS_WORDS, POINTS, WORDS, known_bits
from viewmatch.features.pyramid import Floats
from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.objects.description import ANCHORS, read_detail
from viewmatch.recognition.objects.template import COARSE, FINE, Template, Templates, template_points

Ids = NDArray[np.int64]

FIRST_ROOM, MOST_ROOM = 2048, 32768
"""In views of 19 kB. The others are read from the gallery when a query comes close to them."""


class Model(NamedTuple):
    """One view, in its own coordinates."""

    coarse: Template
    fine: Template
    frame: Floats
    """Left, top, width and height of the taught picture."""
    radius: float
    """The unit of the view's coordinates, in pixels of the picture that the user gave."""
    cut_out: bool


class Shelf:
    """Filled once and never changed, so any thread may read while another adds."""

    def __init__(self, room: int) -> None:
        self.slots: dict[int, int] = {}
        self.grey, self.cut_out = np.zeros((2, room), np.bool_)
        self.radii, self.gains = np.zeros((2, room), np.float32)
        self.frames = np.zeros((room, 4), np.float32)
        self.coarse, self.fine = (
            Templates(np.zeros((room, 8, points), np.uint8), np.zeros((room, 6), np.float32), self.grey)
            for points in (COARSE, FINE)
        )
        self.anchor_frames = np.zeros((room * ANCHORS, 4), np.float32)
        self.anchor_bits = np.zeros((room * ANCHORS, 2, WORDS), np.uint64)
        self.anchor_spans = np.zeros((room, 2), np.int64)

    def model(self, slot: int) -> Model:
        coarse, fine = (Template(size.points[slot], size.grids[slot]) for size in (self.coarse, self.fine))
        return Model(coarse, fine, self.frames[slot], float(self.radii[slot]), bool(self.cut_out[slot]))

    def add(self, view: int, detail: bytes) -> None:
        slot, record = len(self.slots), read_detail(detail)
        self.grey[slot], self.cut_out[slot], self.frames[slot] = record["grey"], record["cut_out"], record["frame"]
        self.radii[slot], self.gains[slot] = record["radius"], record["gain"]
        for size, name, grid in zip((self.coarse, self.fine), ("coarse", "fine"), record["grids"], strict=True):
            size.points[slot], size.grids[slot] = template_points(record[name], grid, bool(self.cut_out[slot])), grid

        count = int(record["anchors"])
        self.anchor_spans[slot] = start, stop = slot * ANCHORS, slot * ANCHORS + count
        frames, bits = self.anchor_frames[start:stop], self.anchor_bits[start:stop]
        frames[:], bits[:, 0] = record["frames"][:count], record["bits"][:count]
        bits[:, 1] = known_bits(Template(self.fine.points[slot], self.fine.grids[slot]).covers(frames, POINTS))
        if self.grey[slot]:
            bits[:, 1, LIGHTNESS_WORDS:] = 0
        self.slots[view] = slot


class Shelves:
    """Hands out the present shelf. A full one is replaced by an empty one; its readers finish undisturbed."""

    def __init__(self, source: ViewSource) -> None:
        self._source, self._lock, self._shelf = source, threading.Lock(), Shelf(FIRST_ROOM)

    def holding(self, views: Ids) -> tuple[Shelf, Ids]:
        """A shelf with these views, at most FIRST_ROOM different ones, and their slots on it."""
        wanted, shelf = views.tolist(), self._shelf
        try:
            return shelf, np.fromiter(map(shelf.slots.__getitem__, wanted), np.int64, len(wanted))
        except KeyError:
            pass
        with self._lock:
            shelf, distinct = self._shelf, set(wanted)
            if len(shelf.slots) + len(distinct) > len(shelf.frames):
                shelf = self._shelf = Shelf(min(4 * len(shelf.frames), MOST_ROOM))
            for view in distinct:
                if view not in shelf.slots:
                    shelf.add(view, self._source.detail(view))
        return shelf, np.array([shelf.slots[view] for view in wanted], np.int64)

    def model(self, view: int) -> Model:
        shelf, slots = self.holding(np.array([view]))
        return shelf.model(slots[0])
