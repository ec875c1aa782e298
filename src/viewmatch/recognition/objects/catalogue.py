"""All views of objects, laid out so that `locate` can try them at many places at once."""

import numpy as np

from viewmatch.density import layout
from viewmatch.features.anchors import Anchors
from viewmatch.features.pyramid import Floats
from viewmatch.matching.votes import vote
from viewmatch.recognition.objects.proposals import Ids, Proposals, at_best_turn
from viewmatch.recognition.objects.shelf import Shelves

VOTERS, LEAST_VOTERS = 17000, 20
"""The anchors that vote: in all, and at least for each view. A view's largest serve for it at any distance."""
COPIES = 20
SHORTLIST = 24
"""The views tried at every rotation in a window. The mean of each ring, which no rotation changes, picks them."""


class Catalogue:
    def __init__(self, views: Ids, labels: Ids, layouts: Floats, shelves: Shelves) -> None:
        self._views, self._labels, self._layouts = views, labels, layouts
        self._rings = self._layouts.sum(axis=2).reshape(len(views), -1)
        each, frames, bits = max(VOTERS // len(views), LEAST_VOTERS), [], []
        for first in range(0, len(views), 256):
            shelf, slots = shelves.holding(views[first : first + 256])
            for start, stop in shelf.anchor_spans[slots].tolist():
                frames.append(shelf.anchor_frames[max(start, stop - each) : stop].copy())
                bits.append(shelf.anchor_bits[max(start, stop - each) : stop].copy())
        self._frames, self._bits = np.concatenate(frames), np.concatenate(bits)
        self._counts = np.array(list(map(len, frames)))

    def by_anchors(self, seen: Anchors, grey: bool, share: float) -> Proposals:
        """A few places for each view, by the votes of the largest `share` of its anchors."""
        stops = np.cumsum(self._counts)
        spans = np.column_stack([stops - np.ceil(share * self._counts).astype(np.int64), stops])
        most = max(3, 160 // len(self._views))
        placed = vote(self._frames, self._bits, spans, seen, grey, most, COPIES)
        return Proposals(self._views[placed.views], self._labels[placed.views], placed.maps, placed.support)

    def by_layout(self, cells: Floats, windows: Floats, count: int, hints: Ids) -> Proposals:
        """The `count` best views for each window's layout. Those of its label in `hints` have a head start."""
        likeness = cells.mean(axis=2).reshape(len(cells), self._rings.shape[1]) @ self._rings.T
        likeness += 0.15 * (self._labels == hints[:, None])
        tried = min(SHORTLIST, len(self._views))
        rows = np.argpartition(likeness, -tried, axis=1)[:, -tried:].copy()
        products, peaks = layout.compare_turns(cells, self._layouts, rows)
        best = np.argsort(-peaks, axis=1)[:, :count]
        which, best = np.repeat(np.arange(len(cells)), best.shape[1]), best.ravel()
        rows, turned = rows[which, best], at_best_turn(products[which, best][:, None], windows[which][:, None])
        return Proposals(self._views[rows], self._labels[rows], *turned)
