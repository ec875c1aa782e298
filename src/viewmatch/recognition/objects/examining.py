"""The cascade of `recognize`: from all views to a handful, and what speaks for and against each of those."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from viewmatch.density import layout
from viewmatch.density.footprint import seen_footprint
from viewmatch.features.pyramid import Floats
from viewmatch.matching.turns import to_waves
from viewmatch.recognition.objects import checking
from viewmatch.recognition.objects.checking import Checker
from viewmatch.recognition.objects.maps import sizes
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.proposals import Proposals, at_best_turn, distinct, frame_to_frame, joined, spread
from viewmatch.recognition.objects.subject import Subject
from viewmatch.recognition.objects.surface import SURFACE_CUES, Surface

GLANCE_CUES = (*checking.CUES, "size", "plain_backdrop", "views_of_label")
CUES = (*GLANCE_CUES, "in_place", *SURFACE_CUES)

WINDOW_SIZES = (1.25, 0.98)
"""Radii at which an object is sought in the middle of the frame, in half frames."""
BY_LAYOUT, BY_FOOTPRINT, VIEWS_OF_A_LABEL = 96, 80, 3
ALIGNED_BY_LAYOUT, ALIGNED_BY_ANCHORS, ALIGNED_IN_PLACE = 14, 6, 14
VOTED_ON, TRIED_IN_PLACE, TRIED_IN_CLUTTER = 12, 24, 6
COMPARED_AT_A_GLANCE, COMPARED, COMPARED_IN_PLACE = 5, 6, 8
COARSE_STEPS, FINE_STEPS = 6, 3
WORTH_REFINING = 0.25
"""The coarse score below which a placement is compared as it is."""
PROMISING = 0.62
"""The coarse fit from which a glance may settle the matter."""


class Findings(NamedTuple):
    placed: Proposals
    """Scored by their fit."""
    cues: Floats
    moved: int
    """So many of the first were aligned. The rest lie where they did in their own pictures."""


class Examination:
    def __init__(self, memory: Memory, subject: Subject, exclude: Collection[int]) -> None:
        self._memory, self._subject, self._exclude = memory, subject, exclude
        self.checker = Checker(memory, subject.pyramid, subject.grey, subject.backdrop, subject.mask)
        self.closest = self._by_layout()
        """The views whose colours and edges lie most as in the picture, at any rotation; a few of each label."""
        self._aligned, self._fit = self._align(self.closest.take(slice(ALIGNED_BY_LAYOUT)))

    def glance(self) -> Findings | None:
        """The views that the layout proposed, with their GLANCE_CUES, if any of them fits well."""
        if self._fit < PROMISING:
            return None
        best = self._aligned.best(self._aligned.labels, VIEWS_OF_A_LABEL, COMPARED_AT_A_GLANCE)
        return self._compare(best, best.size)

    def scrutinize(self) -> Findings:
        """Also what histograms, anchors and a fixed camera propose, with all CUES."""
        surface = Surface(self._memory, self._subject, self.closest.views[:VOTED_ON], self._exclude)
        unmoved = self._in_place()
        anchored = surface.proposals(ALIGNED_BY_ANCHORS)
        tried = joined(self._align(joined(anchored, unmoved))[0], self._aligned)
        order = spread((-tried.scores).argsort(), tried.views, 1, tried.size)
        rows = distinct(spread(order, tried.labels, VIEWS_OF_A_LABEL, COMPARED), np.arange(surface.favourites))
        kept = 1 if self._subject.mask is None else COMPARED_IN_PLACE
        placed, cues, moved = self._compare(joined(tried.take(rows), unmoved.best(unmoved.labels, 1, kept)), len(rows))
        in_place = np.arange(placed.size)[:, None] >= moved
        return Findings(placed, np.concatenate([cues, in_place, surface.cues(placed.labels)], 1), moved)

    def _by_layout(self) -> Proposals:
        windows = _windows(self._subject)
        queries = to_waves(layout.layouts(self._subject.pyramid, windows, self._subject.grey))
        views, products = self._memory.layouts.search(queries, BY_LAYOUT, self._exclude)
        labels = self._memory.label_numbers(views)
        rows = spread(np.arange(len(views)), labels, VIEWS_OF_A_LABEL, TRIED_IN_PLACE)
        turned = at_best_turn(products[rows].reshape(len(rows), len(windows), layout.SECTORS), windows[None])
        return Proposals(views[rows], labels[rows], *turned)

    def _in_place(self) -> Proposals:
        """On a plain backdrop, the little that shows of a hidden thing is enough if one knows just where to look."""
        subject = self._subject
        if subject.mask is None:
            views = self.closest.views[:TRIED_IN_CLUTTER]
        else:
            query = seen_footprint(subject.footprint)[None]
            views = distinct(self._memory.footprints.search(query, BY_FOOTPRINT, self._exclude)[0], self.closest.views)
        shelf, slots = self._memory.shelves.holding(views)
        maps = frame_to_frame(shelf.frames, slots, *subject.frame)
        unmoved = Proposals(views, self._memory.label_numbers(views), maps, np.zeros(len(views), np.float32))
        unmoved = unmoved._replace(scores=self.checker.coarse(unmoved, 0).evidence)
        return unmoved.best(unmoved.labels, VIEWS_OF_A_LABEL, 2 if subject.mask is None else ALIGNED_IN_PLACE)

    def _align(self, proposals: Proposals) -> tuple[Proposals, float]:
        """After coarse alignment, and the best fit."""
        aligned = self.checker.coarse(proposals, COARSE_STEPS)
        scores = aligned.fit + aligned.evidence
        return Proposals(proposals.views, proposals.labels, aligned.maps, scores), aligned.fit.max(initial=0)

    def _compare(self, proposals: Proposals, moved: int) -> Findings:
        steps = FINE_STEPS * (proposals.scores > WORTH_REFINING)
        steps[moved:] = 0
        placed, cues = self.checker.fine(proposals, steps)
        more = np.full((placed.size, 3), self._subject.mask is not None, np.float32)
        more[:, 0] = abs(np.log(sizes(placed.maps) / self._subject.circle[2]))
        # Of a cut-out that was taught from many sides, a closer match is to be expected.
        more[:, 2] = np.log([min(self._memory.views_of_label(view), 16) for view in placed.views.tolist()])
        more[:, 2] *= cues[:, checking.CUES.index("cut_out")]
        return Findings(placed, np.concatenate([cues, more], 1), moved)


def _windows(subject: Subject) -> Floats:
    """Where the object may be: inside its own outline, if it has one, or filling most of the frame."""
    left, top, width, height = subject.frame
    x, y, half = left + width / 2, top + height / 2, (width * height) ** 0.5 / 2
    windows = [(x, y, half * size, half * size) for size in WINDOW_SIZES]
    if abs(np.log(width / height)) > 0.15:
        # Either the object is no higher than the frame, or the picture was stretched to this shape.
        inner = 0.54 * min(width, height)
        windows = [(x, y, 0.58 * width, 0.58 * height), (x, y, inner, inner)]
    if subject.mask is not None:
        windows.append((*subject.circle, subject.circle[2]))
    return np.array([[[across, 0, x], [0, down, y]] for x, y, across, down in windows], np.float32)
