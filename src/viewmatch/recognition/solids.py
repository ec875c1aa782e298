"""Locating solid things that the dense comparison cannot vouch for, by their outlines and colours.

A plain thing between two taught views, or in other light, agrees with neither of them pixel by pixel. Places are taken
from the likeliest down, and each thing that is found excuses the parts of others that it hides.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles
from viewmatch.features.outlines import outline_boxes
from viewmatch.geometry.transforms import transformed
from viewmatch.recognition.decision import Decision, Verdict, calibrated
from viewmatch.recognition.dense import MANY_SIDES, DenseVerifier
from viewmatch.recognition.evidence import Evidence, Measure
from viewmatch.recognition.proposers.outlines import OutlineIndex, log_odds
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.suppression import SAME_PLACE, is_in_range, is_part_of, overlaps
from viewmatch.verification.outline import COVER_STEP, MEASUREMENTS, nothing_covered

_VISIBLE, _EDGES, _COLOURS = map(list(MEASUREMENTS).index, ("visible", "edges", "colour_evidence"))


@dataclass(frozen=True)
class Solids:
    decision: Decision = field(default_factory=lambda: calibrated("solids"))
    verifier: DenseVerifier = DenseVerifier()
    sure: float = 0.8
    """A verdict of the dense comparison from this confidence up closes its place. A lower one may be bettered."""
    most_exactness: float = 2.5
    """Where more agrees pixel by pixel, the dense comparison decides: it may have seen another word or shade."""
    most_print: float = 0.4
    """It also decides about a thing with more print that is not known to turn, such as an icon."""
    least_visible: float = 0.45
    least_support: float = 0.4
    """The share of its edges that a thing must show, less what its colours say for it. Clutter gives any thin thing
    about a third."""
    shortfall: float = 2.0
    """The log-odds by which a place's outline may fall short, and the place still be compared pixel by pixel."""
    most_failures: int = 8
    """Places in a row that are compared in vain, after which the search ends."""
    rivals: int = 8


class SolidSearch:
    """The state of one frame: which hypotheses are still open, and what is covered."""

    def __init__(
        self,
        settings: Solids,
        query: Query,
        outlines: OutlineIndex,
        known: Sequence[Hypothesis],
        measure: Measure | None,
        evidence: Sequence[Evidence],
        found: Sequence[Verdict],
    ) -> None:
        """`known` are the things of the frame before. `evidence` and `found` come from the dense comparison."""
        self._settings, self._query, features = settings, query, query.features
        self._proposers_say = measure or (lambda _: {})
        self._found = [verdict for verdict in found if verdict.confidence >= settings.sure]
        self._doubtful = [verdict for verdict in found if verdict.confidence < settings.sure]
        others = [one for one in (*known, *(one.hypothesis for one in evidence)) if outlines.has_edges(one.view)]
        self._placed = outlines.placed([*outlines.searched(features), *others, *outlines.refitted(features, others)])
        self._boxes = outline_boxes(self._placed.templates, self._placed.matrices)
        self._covered = nothing_covered(features.edges)
        self._found_boxes = [self._cover(verdict.ranked[0].hypothesis) for verdict in self._found]
        self._measured = np.zeros((len(self._boxes), len(MEASUREMENTS)))
        self._odds = np.zeros(len(self._boxes))
        self._measure(np.arange(len(self._boxes)))

    def verdicts(self, least: float) -> list[Verdict]:
        """All things of at least this confidence, the dense comparison's too, the surest first."""
        dense, failures = list(self._found), 0
        floor = np.log(max(least, 0.01) / max(1 - least, 0.01)) - self._settings.shortfall
        for rivals in self.places(floor):
            if (verdict := self._settings.decision.decide(rivals)).confidence >= least:
                self.accept(verdict._replace(ranked=verdict.ranked[:1]))  # Only the winner has all measurements.
                failures = 0
            elif (failures := failures + 1) == self._settings.most_failures:
                break
        added = self._found[len(dense) :]
        for verdict in self._doubtful:
            same = [one for one in added if is_part_of(self._query, verdict.ranked[0], one.ranked[0])]
            if all(one.confidence < verdict.confidence for one in same):
                added = [one for one in added if not any(one is other for other in same)]
                dense.append(verdict)
        return sorted(dense + added, key=lambda verdict: -verdict.confidence)

    def places(self, least_odds: float) -> Iterator[list[Evidence]]:
        """Groups of rivals, each around the best that is left."""
        while len(self._odds) and self._odds[best := self._odds.argmax()] > least_odds:
            first = self._evidence_of(best)
            if not is_in_range(self._query, first.hypothesis) or self._is_found(best, first):
                self._odds[best] = -np.inf
                continue
            rows = np.union1d(np.flatnonzero(overlaps(self._boxes, self._boxes[best]) > SAME_PLACE), [best])
            rows = rows[np.argsort(-self._odds[rows], kind="stable")]
            kept = [self._evidence_of(row) for row in rows[: self._settings.rivals] if self._odds[row] > -np.inf]
            self._odds[rows] = -np.inf
            kept = [one for one in kept if is_in_range(self._query, one.hypothesis)]
            if compared := self._compared(kept):
                yield compared

    def accept(self, verdict: Verdict) -> None:
        self._found.append(verdict)
        self._found_boxes.append(box := self._cover(verdict.ranked[0].hypothesis))
        self._measure(np.flatnonzero((overlaps(self._boxes, box) > 0) & (self._odds > -np.inf)))

    def _measure(self, rows: NDArray[np.int64]) -> None:
        self._measured[rows] = measured = self._placed.measure(self._query.features, rows, self._covered)
        shown = measured[:, _VISIBLE] >= self._settings.least_visible
        shown &= measured[:, _EDGES] + measured[:, _COLOURS].clip(0) >= self._settings.least_support
        self._odds[rows] = np.where(shown, log_odds(self._settings.decision, measured), -np.inf)

    def _evidence_of(self, row: np.integer) -> Evidence:
        hypothesis = self._placed.hypotheses[row]
        measurements = dict(zip(MEASUREMENTS, self._measured[row].tolist(), strict=True))
        return Evidence(hypothesis, self._query.views[hypothesis.view].label, measurements)

    def _is_found(self, row: np.integer, evidence: Evidence) -> bool:
        near = np.flatnonzero(overlaps(np.reshape(self._found_boxes, (-1, 4)), self._boxes[row]) > 0)
        return any(is_part_of(self._query, evidence, self._found[other].ranked[0]) for other in near)

    def _compared(self, rivals: list[Evidence]) -> list[Evidence]:
        """The winner gets the dense comparison's measurements too. None are left if that has the last word."""
        best, *others = sorted(rivals, key=self._settings.decision.score, reverse=True)
        verifier, (cutout,) = self._settings.verifier, self._query.views.cutouts([best.hypothesis.view])
        dense = verifier.examine(
            self._query,
            best.hypothesis,
            cutout,
            (verifier.medium,),
            verifier.compared,
            verifier.slip,
            self._proposers_say,
        )
        if dense is None or dense.measurements["exactness"] > self._settings.most_exactness:
            return []
        view = self._query.views[best.hypothesis.view]
        turns = view.pose or len(self._query.views.labels[view.label]) >= MANY_SIDES[cutout.masked]
        if not turns and dense.measurements["printed"] > self._settings.most_print:
            return []
        return [best._replace(measurements={**dense.measurements, **best.measurements}), *others]

    def _cover(self, hypothesis: Hypothesis) -> Doubles:
        """Marks the thing's silhouette, and gives its box."""
        (cutout,) = self._query.views.cutouts([hypothesis.view])
        hull, limits = transformed(hypothesis.matrix, cutout.hull), self._covered.shape[::-1]
        low, high = hull.min(axis=0), hull.max(axis=0)
        (left, top), (right, bottom) = np.clip([low / COVER_STEP, high / COVER_STEP + 1], 0, limits).astype(int)
        y, x = (np.mgrid[top:bottom, left:right] + 0.5) * COVER_STEP
        points = transformed(np.linalg.inv(hypothesis.matrix), np.column_stack([x.ravel(), y.ravel()]))
        self._covered[top:bottom, left:right] |= cutout.opacity(points).reshape(x.shape) > 0.5
        return np.array([*low, *(high - low)])
