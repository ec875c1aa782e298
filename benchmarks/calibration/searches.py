"""Questions for `locate`: which hypotheses deserve to be verified first, and then the rivals at each place."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from benchmarks.calibration.fitting import Question, identity
from benchmarks.calibration.frames import Frame, searches
from benchmarks.calibration.logistic import fit_logistic, save
from benchmarks.calibration.photographs import photographed_frames
from benchmarks.calibration.questions import memorized
from benchmarks.staging import Stage
from viewmatch.media.picture import Box
from viewmatch.recognition.decision import Decision, Verdict
from viewmatch.recognition.detection import Detector, FrameSearch
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.placement import bounds
from viewmatch.recognition.proposers.protocol import Query
from viewmatch.recognition.search import Search
from viewmatch.recognition.suppression import overlaps
from viewmatch.verification.contour import MEASUREMENTS

RIGHT, WRONG = 0.5, 0.3
"""The right label is right from the first overlap of boxes, wrong below the second, and not counted between them."""
SPARE_PLACES = 6
"""So many more are verified than a frame has things."""
NEVER_VERIFIED = 0.1
"""The share of the right hypotheses that look too poor to be worth verifying. Hardly any of them would be accepted."""

_UNFITTED = Logistic(0, ())


def locations(stage: Stage) -> Iterator[Question]:
    """Also fits and saves the order of the places, which the questions depend on."""
    frames, rows, first = [], [], Detector(_UNFITTED, _UNFITTED, Decision(_UNFITTED, ()), 0)
    for data_set, kind, taught, shown in (*photographed_frames(stage), *searches(stage)):
        index = memorized(Objects.pipeline, taught)
        for frame in shown:
            query = Query(Features(frame.picture), index.views, search=Search(0))
            search = FrameSearch(first, index, query, with_keypoints=True)
            search.table.add(hypotheses := index.propose(query))
            frames.append((data_set, kind, index, frame, hypotheses))
            if all(box for _, box in frame.boxes):
                rows += [(kind, row) for row in _labelled(search, query, frame)]
    detector = _ordering(rows)
    for data_set, kind, index, frame, hypotheses in frames:
        query = Query(Features(frame.picture), index.views, search=Search(0))
        search = FrameSearch(detector, index, query, with_keypoints=True)
        search.table.add(hypotheses)
        yield from _judged(search, search.places(detector.least_odds), query, frame, data_set, kind)


def _labelled(search: FrameSearch, query: Query, frame: Frame) -> np.ndarray:
    """Rows of whether a hypothesis is right, its votes and its contour.

    A box can be about right by chance, so of each thing only those with the most edges and the most votes count.
    """
    labels = np.array([query.views[one.view].label for one in search.table.hypotheses])
    votes, (right, near) = np.array([one.votes for one in search.table.hypotheses]), np.zeros((2, len(labels)), bool)
    for label, box in frame.boxes:
        shared = overlaps(search.table.boxes, np.array(box)) * (labels == label)
        near |= shared > WRONG
        for merit in (search.table.contours[:, 0], votes):
            if len(labels) and (merit := merit * (shared > 0.6)).max() > 0:
                right[merit.argmax()] = True
    return np.column_stack([right, votes, search.table.contours])[right | ~near]


def _ordering(rows: Sequence[tuple[str, np.ndarray]]) -> Detector:
    kinds, (right, votes, *contours) = [kind for kind, _ in rows], np.array([row for _, row in rows]).T
    _, numbers, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    terms, weights = dict(zip(MEASUREMENTS, contours, strict=True)) | {"votes": np.log1p(votes)}, 1 / sizes[numbers]
    by_contour = fit_logistic({name: terms[name] for name in MEASUREMENTS}, right > 0, weights * (votes == 0))
    by_votes = fit_logistic({"votes": terms["votes"]}, right > 0, weights * (votes > 0))
    odds = np.maximum(by_contour.log_odds(terms), by_votes.log_odds(terms))
    least = round(float(np.quantile(odds[right > 0], NEVER_VERIFIED)), 3)
    save("priority", {"contour": by_contour, "votes": by_votes, "least_odds": least})
    return Detector(by_contour, by_votes, Decision(_UNFITTED, ()), least)


def _judged(
    search: FrameSearch, places: Iterator[list[Evidence]], query: Query, frame: Frame, data_set: str, kind: str
) -> Iterator[Question]:
    """A right place is accepted, and one that is only a part of it is left out, as suppression would leave it out."""
    for rivals in islice(places, len(frame.boxes) + SPARE_PLACES):
        boxes = [bounds(query.features, query.cutout(one.hypothesis.view), one.hypothesis.matrix) for one in rivals]
        shares = [_overlap(frame, one.label, box) for one, box in zip(rivals, boxes, strict=True)]
        right = [one for one, share in zip(rivals, shares, strict=True) if share >= RIGHT or one.hypothesis.exact]
        if right and not all(box for _, box in frame.boxes) and (search.found or right[0].hypothesis.votes < 8):
            continue  # Where no box is known, only the first place with keypoints can be trusted to be the thing.
        if not right and max(shares) > WRONG:
            continue
        if search.accept(Verdict(right, 1, {}, 0)) if right else not search.is_found(rivals[0], np.array(boxes[0])):
            usual = {one.hypothesis.view: search.verification.usual(one) for one in rivals}
            yield Question(data_set, kind, bool(right), [rivals], set(map(identity, right)), usual)


def _overlap(frame: Frame, label: str, box: Box) -> float:
    return max((box.overlap(true) if true else 1.0 for name, true in frame.boxes if name == label), default=0.0)
