"""Merging detections that are different faces of one object.

A box that is seen from a corner may fit no taught view as a whole, while each of its faces fits a different one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.geometry.transforms import transformed
from viewmatch.media.picture import Box
from viewmatch.recognition.decision import Verdict
from viewmatch.recognition.dense import is_placed
from viewmatch.recognition.placement import bounds
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.suppression import overlaps

SLANTED = 0.85
"""If two faces are both visible, at least one is foreshortened to this share of its taught view or less."""
ROOM = 1.2
"""Two faces together cover at most this multiple of the area of the object's largest taught view."""
SAME_DISTANCE = 1.5
"""The factor by which their scales may differ."""
PRINTED = 0.4
_TURNS = np.linspace(0, 2 * np.pi, 48, endpoint=False)


class Thing(NamedTuple):
    verdict: Verdict
    box: Box


class _Face(NamedTuple):
    hull: Doubles
    scale: float
    """The scale along the least foreshortened axis."""
    shortening: float


def join_faces(query: Query, found: Sequence[Verdict], failed: Sequence[Verdict]) -> list[Thing]:
    """Each detected object, with a box that includes its other faces. A further face needs a confidence above 0.5."""
    verdicts = [*found, *(one for one in failed if one.confidence > 0.5 and is_placed(one.ranked[0].measured))]
    hypotheses = [verdict.ranked[0].hypothesis for verdict in verdicts]
    views = np.array([one.view for one in hypotheses])
    labels = np.array([verdict.ranked[0].label for verdict in verdicts])
    boxes = np.array([bounds(query.features, query.cutout(one.view), one.matrix) for one in hypotheses])
    kept = np.zeros(len(verdicts), np.bool_)
    for row, box in enumerate(boxes):
        near = np.flatnonzero(kept & (labels == labels[row]) & (views != views[row]) & (overlaps(boxes, box) > 0))
        owner = next(
            (other for other in near.tolist() if _are_one_thing(query, hypotheses[other], hypotheses[row])), None
        )
        kept[row] = row < len(found) and owner is None and not (len(near) and _is_poor_fit(verdicts[row]))
        if owner is not None:
            both = boxes[[owner, row]]
            low = both[:, :2].min(axis=0)
            boxes[owner] = *low, *((both[:, :2] + both[:, 2:]).max(axis=0) - low)
    return [Thing(verdicts[row], Box(*boxes[row].tolist())) for row in np.flatnonzero(kept).tolist()]


def _is_poor_fit(verdict: Verdict) -> bool:
    """Whether a textured object was found by outline alone. If it overlaps its own label, it is just another face."""
    measured = verdict.ranked[0].measured
    return measured.printed > PRINTED and not is_placed(measured)


def _are_one_thing(query: Query, first: Hypothesis, second: Hypothesis) -> bool:
    one, other = _face(query, first), _face(query, second)
    small, large = sorted((one.scale, other.scale))
    if min(one.shortening, other.shortening) > SLANTED or large > SAME_DISTANCE * small:
        return False
    sides = map(query.cutout, query.views.sought([query.views[first.view].label], query.exclude)[-100:])
    largest = max(_hull_area(side.hull) * side.radius**2 for side in sides)
    return _hull_area(np.concatenate([one.hull, other.hull])) <= ROOM * largest * small * large


def _face(query: Query, hypothesis: Hypothesis) -> _Face:
    cutout, matrix = query.cutout(hypothesis.view), hypothesis.matrix / hypothesis.matrix[2, 2]
    long, short = np.linalg.svd(matrix[:2, :2] - np.outer(matrix[:2, 2], matrix[2, :2]), compute_uv=False)
    return _Face(transformed(matrix, cutout.hull), long / cutout.radius, short / long)


def _hull_area(points: Doubles) -> float:
    x, y = points[(points @ [np.cos(_TURNS), np.sin(_TURNS)]).argmax(axis=0)].T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
