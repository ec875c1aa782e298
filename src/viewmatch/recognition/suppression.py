"""Non-maximum suppression: from the evidence all over a frame to one verdict for each thing in it."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from viewmatch.arrays import Doubles, Flags
from viewmatch.geometry.transforms import nearest_similarity, transformed
from viewmatch.recognition.decision import Decision, Verdict
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.placement import bounds
from viewmatch.recognition.proposers.protocol import Hypothesis, Query

SAME_PLACE = 0.6
"""The intersection over union from which two boxes are rivals."""
INSIDE, INSIDE_ITS_LIKE = 0.6, (0.3, 0.4)
"""The share of a thing that may lie within another that is surer; and of one with the same label, whose other face it
may be, as little or much of it agrees."""
_GRID = np.stack(np.meshgrid(*[np.linspace(0.04, 0.96, 14)] * 2), axis=-1).reshape(-1, 2)


def places(query: Query, evidence: Sequence[Evidence], decision: Decision) -> Iterator[list[Evidence]]:
    """Groups of rivals, each around the best that is left."""
    ranked = sorted((one for one in evidence if is_in_range(query, one.hypothesis)), key=decision.score, reverse=True)
    boxes, waiting = _boxes(query, [one.hypothesis for one in ranked]), np.ones(len(ranked), np.bool_)
    for row in range(len(ranked)):
        if waiting[row] and boxes[row, 2:].prod() > 0:
            rivals = waiting & (overlaps(boxes, boxes[row]) > SAME_PLACE)
            waiting &= ~rivals
            yield [ranked[rival] for rival in np.flatnonzero(rivals)]


def decide_each_place(query: Query, evidence: Sequence[Evidence], decision: Decision, least: float) -> list[Verdict]:
    """Those of at least this confidence, the surest first."""
    verdicts = [one for one in map(decision.decide, places(query, evidence, decision)) if one.confidence >= least]
    hypotheses = [verdict.ranked[0].hypothesis for verdict in verdicts]
    boxes, kept = _boxes(query, hypotheses), np.zeros(len(verdicts), np.bool_)
    for row, verdict in enumerate(verdicts):
        near = np.flatnonzero(kept & (overlaps(boxes, boxes[row]) > 0))
        kept[row] = not any(is_part_of(query, verdict.ranked[0], verdicts[other].ranked[0]) for other in near)
    return sorted((verdicts[row] for row in np.flatnonzero(kept)), key=lambda verdict: -verdict.confidence)


def elsewhere(hypotheses: Sequence[Hypothesis], taken: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Those whose middle is not that of one of the `taken`."""
    circles = np.array([nearest_similarity(one.matrix) for one in taken])
    middles = [nearest_similarity(one.matrix)[:2] for one in hypotheses]
    free = [(np.hypot(*(circles[:, :2] - middle).T) > 0.15 * circles[:, 2]).all() for middle in middles]
    return list(compress(hypotheses, free))


def is_part_of(query: Query, evidence: Evidence, surer: Evidence) -> bool:
    share = _lies_in(query, evidence.hypothesis, surer.hypothesis).mean()
    if evidence.label != surer.label:
        return bool(share > INSIDE)
    # A shared face may be all that agrees. Were the surer one in front of it, that part would not agree.
    agreeing = 1 - np.exp(-evidence.measurements.get("agreement", np.inf))
    most = np.clip(agreeing, *INSIDE_ITS_LIKE)
    return bool(max(share, _lies_in(query, surer.hypothesis, evidence.hypothesis).mean()) > most)


def is_in_range(query: Query, hypothesis: Hypothesis) -> bool:
    (cutout,), (_, _, radius, angle) = query.views.cutouts([hypothesis.view]), nearest_similarity(hypothesis.matrix)
    return not query.search or query.search.allows(
        angle, radius * query.features.picture.scale / cutout.radius, 2, 1.03
    )


def _boxes(query: Query, hypotheses: Sequence[Hypothesis]) -> Doubles:
    pairs = zip(query.views.cutouts([one.view for one in hypotheses]), hypotheses, strict=True)
    return np.array([bounds(query.features, cutout, one.matrix) for cutout, one in pairs]).reshape(-1, 4)


def overlaps(boxes: Doubles, box: Doubles) -> Doubles:
    sides = np.minimum(boxes[:, :2] + boxes[:, 2:], box[:2] + box[2:]) - np.maximum(boxes[:, :2], box[:2])
    shared = np.maximum(sides, 0).prod(axis=1)
    return shared / (boxes[:, 2:].prod(axis=1) + box[2:].prod() - shared + 1e-9)


def _lies_in(query: Query, first: Hypothesis, second: Hypothesis) -> Flags:
    """For points of the first's silhouette, whether they are in the second's. Boxes would join things that touch."""
    own, other = query.views.cutouts([first.view, second.view])
    points = _GRID * own.bounds[2:] + own.bounds[:2]
    opacity = own.opacity(points)
    return (
        other.opacity(transformed(np.linalg.solve(second.matrix, first.matrix), points[opacity >= opacity.max() / 2]))
        > 0.5
    )
