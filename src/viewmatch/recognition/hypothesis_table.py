"""The hypotheses of a search in one frame, with the cheap scores that set the order in which they are verified."""

from collections.abc import Sequence

import numpy as np

from viewmatch.arrays import Bytes, Doubles, Integers
from viewmatch.geometry.transforms import transformed
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.proposers.outlines import OutlineIndex
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.suppression import overlaps
from viewmatch.verification.contour import COVER_STEP, MEASUREMENTS, nothing_covered

_TRUSTED = 100.0
"""The least priority of a hypothesis that is verified however low it scores."""


class HypothesisTable:
    """Each array has a row for each hypothesis. Without `outlines`, only keypoints give a hypothesis its priority."""

    def __init__(self, query: Query, outlines: OutlineIndex | None, by_contour: Logistic, by_votes: Logistic) -> None:
        self._query, self._outlines, self._by_contour, self._by_votes = query, outlines, by_contour, by_votes
        self._covered: Bytes = nothing_covered(query.features.edges)
        self._label_numbers: dict[str, int] = {}
        self.hypotheses: list[Hypothesis] = []
        self.boxes, self.contours = np.empty((0, 4)), np.empty((0, len(MEASUREMENTS)))
        self._labels, self._floors, self._contour_odds = np.empty(0, np.int64), np.empty(0), np.empty(0)
        self.priorities = np.empty(0)
        """The log odds by contour or by votes, whichever are higher. They are -∞ once a hypothesis has been closed."""

    def __len__(self) -> int:
        return len(self.hypotheses)

    def label(self, row: int) -> str:
        return self._query.views[self.hypotheses[row].view].label

    def is_trusted(self, row: int) -> bool:
        return bool(self._floors[row] >= _TRUSTED)

    def add(self, hypotheses: Sequence[Hypothesis], trusted: bool = False) -> None:
        """Those that did not come from an outline are added once more, fitted to the edges."""
        hypotheses = [one for one in hypotheses if np.isfinite(one.matrix).all() and one.matrix[2, 2] > 0]
        unfitted = [one for one in hypotheses if trusted or one.votes]
        if self._outlines and unfitted:
            hypotheses += self._outlines.refitted(self._query, unfitted)
        if not hypotheses:
            return
        numbers, views = self._label_numbers, self._query.views
        labels = [numbers.setdefault(views[one.view].label, len(numbers)) for one in hypotheses]
        by_votes = self._by_votes.log_odds({"votes": np.log1p([one.votes for one in hypotheses])})
        contours, odds = self.measure(hypotheses)
        is_trusted = np.array([trusted or one.exact for one in hypotheses])
        floors = np.where(is_trusted, 2 * _TRUSTED + np.maximum(odds, by_votes), by_votes)
        self.hypotheses += hypotheses
        self.boxes, self.contours = (
            np.vstack([self.boxes, self._boxes(hypotheses)]),
            np.vstack([self.contours, contours]),
        )
        self._labels, self._floors = np.append(self._labels, labels), np.append(self._floors, floors)
        self._contour_odds = np.append(self._contour_odds, odds)
        self.priorities = np.append(self.priorities, np.maximum(odds, floors))

    def measure(self, hypotheses: Sequence[Hypothesis]) -> tuple[Doubles, Doubles]:
        """The contour's `MEASUREMENTS` of any hypotheses, and their log odds. Covered pixels are ignored."""
        contours = np.zeros((len(hypotheses), len(MEASUREMENTS)))
        if self._outlines:
            contours = self._outlines.measure(self._query, hypotheses, self._covered)
        return contours, self.odds(contours)

    def odds(self, contours: Doubles) -> Doubles:
        return self._by_contour.log_odds(dict(zip(MEASUREMENTS, contours.T, strict=True)))

    def cover(self, detection: Hypothesis, box: Doubles) -> None:
        """Mark the pixels of a detection, and measure the open hypotheses around it again."""
        ends = np.clip([box[:2] / COVER_STEP, (box[:2] + box[2:]) / COVER_STEP + 1], 0, self._covered.shape[::-1])
        (left, top), (right, bottom) = ends.astype(int)
        y, x = (np.mgrid[top:bottom, left:right] + 0.5) * COVER_STEP
        points = transformed(np.linalg.inv(detection.matrix), np.column_stack([x.ravel(), y.ravel()]))
        opacity = self._query.cutout(detection.view).opacity(points)
        self._covered[top:bottom, left:right] |= opacity.reshape(x.shape) > 0.5
        if len(rows := np.flatnonzero((overlaps(self.boxes, box) > 0) & (self.priorities > -np.inf))):
            self.contours[rows], self._contour_odds[rows] = self.measure([self.hypotheses[row] for row in rows])
            self.priorities[rows] = np.maximum(self._contour_odds[rows], self._floors[rows])

    def around(self, row: int, least_overlap: float) -> Integers:
        """The rows whose boxes overlap that of this one by more than this."""
        return np.flatnonzero(overlaps(self.boxes, self.boxes[row]) > least_overlap)

    def odds_elsewhere(self, row: int, boxes: Sequence[Doubles], most_overlap: float) -> Doubles:
        """The contour odds of the hypotheses of this row's label that lie apart from it and from the `boxes`."""
        elsewhere = self._labels == self._labels[row]
        for box in (self.boxes[row], *boxes):
            elsewhere &= overlaps(self.boxes, box) < most_overlap
        return self._contour_odds[elsewhere]

    def _boxes(self, hypotheses: Sequence[Hypothesis]) -> Doubles:
        if self._outlines:
            return self._outlines.boxes(self._query, hypotheses)
        return np.array([hull_box(self._query, one) for one in hypotheses])


def hull_box(query: Query, hypothesis: Hypothesis) -> Doubles:
    """The left, top, width and height of the object in the frame."""
    hull = transformed(hypothesis.matrix, query.cutout(hypothesis.view).hull)
    return np.array([*hull.min(axis=0), *np.ptp(hull, axis=0)])
