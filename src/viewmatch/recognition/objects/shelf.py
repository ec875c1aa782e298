"""Views of objects, unpacked into shared arrays so that a kernel can reach any of them by its slot."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from viewmatch.features.anchors import LIGHTNESS_WORDS, POINTS, WORDS, known_bits
from viewmatch.features.pyramid import Floats
from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.objects.description import ANCHORS, read_details
from viewmatch.recognition.objects.proposals import Ids
from viewmatch.recognition.objects.template import COARSE, FINE, Template, Templates, covered, template_points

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

    def add(self, views: Sequence[int], details: Sequence[bytes]) -> None:
        records, first = read_details(details), len(self.slots)
        new, anchors = slice(first, first + len(views)), slice(first * ANCHORS, (first + len(views)) * ANCHORS)
        self.grey[new], self.cut_out[new], self.frames[new] = records["grey"], records["cut_out"], records["frame"]
        self.radii[new], self.gains[new] = records["radius"], records["gain"]
        for row, (size, name) in enumerate(((self.coarse, "coarse"), (self.fine, "fine"))):
            size.grids[new] = records["grids"][:, row]
            size.points[new] = template_points(records[name], size.grids[new], self.cut_out[new])

        starts = np.arange(anchors.start, anchors.stop, ANCHORS)
        self.anchor_spans[new] = np.column_stack([starts, starts + records["anchors"]])
        frames, bits = self.anchor_frames[anchors].reshape(-1, ANCHORS, 4), self.anchor_bits[anchors]
        frames[:], bits[:, 0] = records["frames"], records["bits"].reshape(-1, WORDS)
        inside = covered(self.fine.points[new], self.fine.grids[new], frames, POINTS)
        bits[:, 1] = known_bits(inside.reshape(len(bits), -1))
        bits[self.grey[new].repeat(ANCHORS), 1, LIGHTNESS_WORDS:] = 0
        self.slots.update(zip(views, range(new.start, new.stop), strict=True))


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
            if missing := [view for view in distinct if view not in shelf.slots]:
                shelf.add(missing, self._source.details(missing))
        return shelf, np.array([shelf.slots[view] for view in wanted], np.int64)

    def model(self, view: int) -> Model:
        shelf, slots = self.holding(np.array([view]))
        return shelf.model(slots[0])
