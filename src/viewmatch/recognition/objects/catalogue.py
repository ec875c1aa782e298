"""All views of objects, laid out so that `locate` can try them at many places at once."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.density import layout
from viewmatch.features.anchors import Anchors
from viewmatch.features.pyramid import Floats
from viewmatch.matching.votes import spans_of, vote
from viewmatch.recognition.method import View
from viewmatch.recognition.objects.description import Model
from viewmatch.recognition.objects.proposals import Proposals, at_best_turn

VOTERS, LEAST_VOTERS = 12000, 14
"""The anchors that vote: in all, and at least for each view. A view's largest serve for it at any distance."""
SHORTLIST = 32
"""The views that are tried at every rotation in a window. The mean of each ring, which no rotation changes, picks them."""


class Catalogue:
    def __init__(self, views: Sequence[View], layouts: Floats, model: Callable[[int], Model]) -> None:
        self._ids = np.array([view.id for view in views])
        self._label_numbers: dict[str, int] = {}
        self._labels = np.array(
            [self._label_numbers.setdefault(view.label, len(self._label_numbers)) for view in views]
        )
        self._layouts = layouts.reshape(len(views), layout.RINGS, layout.SECTORS, layout.CHANNELS)
        self._rings = self._layouts.sum(axis=2).reshape(len(views), -1)
        each, frames, bits = max(VOTERS // len(views), LEAST_VOTERS), [], []
        for known in map(model, self._ids.tolist()):
            frames.append(known.anchor_frames[-each:].copy())
            bits.append(known.anchor_bits[-each:].copy())
        self._frames, self._bits = np.concatenate(frames), np.concatenate(bits)
        self._spans = spans_of(list(map(len, frames)))

    def by_anchors(self, seen: Anchors, grey: bool, share: float) -> Proposals:
        """A few places for each view, by the votes of the largest `share` of its anchors."""
        starts, stops = self._spans.T
        spans = np.column_stack([stops - np.ceil(share * (stops - starts)).astype(np.int64), stops])
        placed = vote(self._frames, self._bits, spans, seen, grey, most=max(3, 24 // len(self._ids)))
        return Proposals(self._ids[placed.views].tolist(), placed.maps, placed.support)

    def by_layout(self, cells: Floats, windows: Floats, count: int, hints: Sequence[str] = ()) -> Proposals:
        """The `count` best views for each window's layout. Those of its label in `hints` are tried in any case."""
        likeness = cells.mean(axis=2).reshape(len(cells), self._rings.shape[1]) @ self._rings.T
        if hints:
            likeness += 0.15 * (self._labels == np.array([self._label_numbers[label] for label in hints])[:, None])
        tried = min(SHORTLIST, len(self._ids))
        rows: NDArray[np.int64] = np.argpartition(likeness, -tried, axis=1)[:, -tried:].copy()
        products, peaks = layout.compare_turns(cells, self._layouts, rows)
        best = np.argsort(-peaks, axis=1)[:, :count]
        which, best = np.repeat(np.arange(len(cells)), best.shape[1]), best.ravel()
        return at_best_turn(self._ids[rows[which, best]], windows[which], products[which, best])
