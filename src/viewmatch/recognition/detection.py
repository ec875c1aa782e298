"""Detecting every taught object in a frame. Candidate locations are verified one by one, the likeliest first.

Pixels that an accepted detection covers are ignored when the contours of the remaining hypotheses are judged.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from viewmatch.arrays import Doubles, Integers
from viewmatch.cores import spread
from viewmatch.geometry.transforms import nearest_similarity, similarity
from viewmatch.recognition.decision import Decision, Verdict, calibrated
from viewmatch.recognition.dense import DenseVerification, is_placed
from viewmatch.recognition.evidence import Evidence, Measurements
from viewmatch.recognition.hypothesis_table import HypothesisTable, hull_box
from viewmatch.recognition.logistic import Logistic, fitted, weights_of
from viewmatch.recognition.pipeline import PipelineIndex
from viewmatch.recognition.proposers.keypoints import KeypointMatches
from viewmatch.recognition.proposers.outlines import OutlineIndex, Outlines
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.suppression import SAME_PLACE, is_part_of, overlaps
from viewmatch.verification.contour import MEASUREMENTS

CHANCE_ODDS = (-5.0, -2.0)
"""The range of log odds that a contour reaches by chance. A location with higher odds may hold another instance."""
APART = 0.2
"""The intersection over union below which two boxes are different places."""


@dataclass(frozen=True)
class Detector:
    by_contour: Logistic = field(default_factory=lambda: fitted("priority", "contour"))
    by_votes: Logistic = field(default_factory=lambda: fitted("priority", "votes"))
    """These two score a hypothesis before dense verification, and so set the order in which locations are verified."""
    decision: Decision = field(default_factory=lambda: calibrated("locate"))
    least_odds: float = field(default_factory=lambda: weights_of("priority")["least_odds"])
    most_failures: int = 8
    """The search ends after this many consecutive locations fail verification."""
    views_of_a_label: int = 2
    labels: int = 4
    close_odds: float = 2.0
    """At one location, a third or later label is verified only if its log odds are within this of the best."""
    several: int = 4
    """A view that is found this many times gets a search of its own for further instances."""

    def search(self, index: PipelineIndex, query: Query, known: Sequence[Hypothesis]) -> "FrameSearch":
        """Search a frame. `known` are the detections of the previous frame."""
        search = query.search
        assert search
        # If angle and size are known, the outline scan is exhaustive, and keypoints are used only for what it misses.
        frame = FrameSearch(self, index, query, with_keypoints=search.everywhere and not search.is_narrow)
        frame.table.add(known, trusted=True)
        if search.everywhere:
            frame.table.add(index.propose(query, skipped=(KeypointMatches,) * search.is_narrow))
        frame.run()
        labels = {verdict.ranked[0].label for verdict in frame.found}
        if search.everywhere and search.is_narrow and not labels.issuperset(search.labels or query.views.labels):
            frame.with_keypoints = True
            frame.table.add(index.propose(query, skipped=index.proposers.keys() - {KeypointMatches}))
            frame.run()
        found = [verdict.ranked[0].hypothesis for verdict in frame.found]
        for view, count in Counter(one.view for one in found).items():
            if search.everywhere and frame.outlines and count >= self.several:
                frame.table.add(frame.outlines.like(query, [one for one in found if one.view == view]))
                frame.run()
        return frame


class FrameSearch:
    """The state of the search in one frame: the open hypotheses, and the detections so far."""

    def __init__(self, settings: Detector, index: PipelineIndex, query: Query, with_keypoints: bool) -> None:
        self._settings, self._query, self.with_keypoints = settings, query, with_keypoints
        self.outlines = cast(OutlineIndex | None, index.proposers.get(Outlines))
        self.verification = cast(DenseVerification, index.verifier.begin(query, lambda _: {}))
        self.table = HypothesisTable(query, self.outlines, settings.by_contour, settings.by_votes)
        self.found: list[Verdict] = []
        self.failed: list[Verdict] = []
        """The verdict of each location that failed verification. Its confidence is an upper bound."""
        self._found_boxes = np.empty((0, 4))

    def run(self) -> None:
        assert self._query.search
        decide, least, failures = self._settings.decision.decide, self._query.search.min_confidence, 0
        for rivals in self.places(self._settings.least_odds):
            # A label's usual match quality is costly to compute, so first test with its most lenient value.
            verdict = decide(rivals, self._most_lenient)
            if verdict.confidence >= least:
                verdict = decide(rivals, self.verification.usual)
            if verdict.confidence < least:
                self.failed.append(verdict)
            is_accepted = verdict.confidence >= least and self.accept(verdict)
            if (failures := 0 if is_accepted else failures + 1) == self._settings.most_failures:
                break

    def places(self, least_odds: float) -> Iterator[list[Evidence]]:
        """Yield the evidence for each location in turn, starting at the likeliest hypothesis that is left."""
        table = self.table
        while len(table) and table.priorities[seed := int(table.priorities.argmax())] > least_odds:
            unverified = Evidence(table.hypotheses[seed], table.label(seed), Measurements(agreement=math.inf))
            if self.is_found(unverified, table.boxes[seed]):
                table.priorities[seed] = -np.inf
                continue
            count, best = len(table), self._best_neighbour(seed)
            rows = np.union1d(table.around(best, SAME_PLACE), [seed, best])
            chosen = self._finalists(rows[np.argsort(-table.priorities[rows], kind="stable")], least_odds - 2)
            table.priorities[rows] = table.priorities[count:] = -np.inf
            if rivals := list(filter(None, spread(self._verified, chosen))):
                yield rivals

    def accept(self, verdict: Verdict) -> bool:
        """Record a detection, and mark its pixels as covered. Returns False if it is part of an earlier detection."""
        best = verdict.ranked[0]
        if self.is_found(best, box := hull_box(self._query, best.hypothesis)):
            return False
        self.found.append(verdict)
        self._found_boxes = np.vstack([self._found_boxes, box])
        self.table.cover(best.hypothesis, box)
        return True

    def _best_neighbour(self, row: int) -> int:
        """Climb to a better hypothesis among the views around this one in pose, which the scan may have missed."""
        views, table, tried = self._query.views, self.table, {self.table.hypotheses[row].view}
        while self.outlines and not table.is_trusted(row):
            view, matrix, *_ = table.hypotheses[row]
            if not (untried := [other.id for other in views.neighbours(views[view]) if other.id not in tried]):
                break
            tried.update(untried)
            start, count = similarity(*nearest_similarity(matrix)), len(table)
            table.add(self.outlines.refitted(self._query, [Hypothesis(other, start) for other in untried]))
            near = table.around(row, SAME_PLACE)
            new = near[near >= count]
            if not len(new) or table.priorities[new].max() <= table.priorities[row]:
                break
            row = int(new[table.priorities[new].argmax()])
        return row

    def _most_lenient(self, evidence: Evidence) -> Measurements | None:
        return Measurements(consistency=-1) if self._query.views.siblings(evidence.hypothesis.view) else None

    def _finalists(self, rows: Integers, least_odds: float) -> list[int]:
        """The best few views of the likeliest label, and the best view of each of the next few labels."""
        chosen: dict[str, list[int]] = {}
        table, priorities = self.table, self.table.priorities
        for row in rows[priorities[rows] > least_odds].tolist():
            label, is_close = table.label(row), priorities[row] > priorities[rows[0]] - self._settings.close_odds
            if label not in chosen and len(chosen) < (self._settings.labels if is_close else 2):
                chosen[label] = [row]
            elif label == next(iter(chosen)) and not table.hypotheses[chosen[label][0]].exact:
                chosen[label] = [*chosen[label], row][: self._settings.views_of_a_label]
        return [row for own in chosen.values() for row in own]

    def _verified(self, row: int) -> Evidence | None:
        """Verify one hypothesis. It keeps its initial pose unless the pixels or the contour confirm the aligned one."""
        start = self.table.hypotheses[row]
        if (screened := self.verification.screen(start)) is None:
            return None
        evidence = self.verification.examine(screened.hypothesis, True if self.with_keypoints else None)
        contours = np.vstack([self.table.contours[row], self.table.measure([evidence.hypothesis])[0]])
        odds = self.table.odds(contours)
        better = int(odds.argmax())
        hypothesis = evidence.hypothesis if better or is_placed(evidence.measured) else start
        measured = dict(zip(MEASUREMENTS, contours[better].tolist(), strict=True))
        measured["lead"] = float(odds[better]) - self._chance(row)
        return evidence._replace(hypothesis=hypothesis, measured=evidence.measured._replace(**measured))

    def _chance(self, row: int) -> float:
        """The best odds that this label's contours reach elsewhere in the frame, over all views, angles and sizes.

        They are high in clutter, or for a common shape such as a box, and a fit must exceed them to count. Detected
        instances are excluded. If there are several, other locations probably hold more, so the minimum is returned.
        """
        assert self._query.search
        if not self._query.search.everywhere:
            return self._settings.least_odds
        copies = self._found_boxes[[one.ranked[0].label == self.table.label(row) for one in self.found]]
        if len(copies) >= self._settings.several:
            return CHANCE_ODDS[0]
        odds = self.table.odds_elsewhere(row, list(copies), APART)
        return min(float(odds.max(initial=CHANCE_ODDS[0])), CHANCE_ODDS[1])

    def is_found(self, evidence: Evidence, box: Doubles) -> bool:
        near = np.flatnonzero(overlaps(self._found_boxes, box) > 0)
        return any(is_part_of(self._query, evidence, self.found[other].ranked[0]) for other in near)


def is_in_range(query: Query, verdict: Verdict) -> bool:
    """Whether the angle and size are in the ranges sought.

    This is tested last, since an object outside them still occupies its location.
    """
    assert query.search
    hypothesis = verdict.ranked[0].hypothesis
    _, _, radius, angle = nearest_similarity(hypothesis.matrix)
    return query.search.allows(
        angle, radius * query.features.picture.scale / query.cutout(hypothesis.view).radius, 2, 1.03
    )
