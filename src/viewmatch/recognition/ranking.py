"""From a score for each taught view to the closest labels, as both published methods answer."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.recognition.method import View
from viewmatch.recognition.results import Candidate, Match


def rank(
    views: Sequence[View],
    scores: NDArray[np.floating],
    top: int,
    exclude: Collection[int] = (),
    *,
    summed: bool = False,
) -> Match:
    """The `top` closest labels, each with the pose of its best view. A higher score is closer.

    A label scores as its best view does or, if `summed`, as all its views together. The views whose ids are in
    `exclude` are passed over. The match has no confidence, and names a label unless no view is left.
    """
    excluded = set(exclude)
    order = np.argsort(-scores, kind="stable")
    best: dict[str, View] = {}
    totals: defaultdict[str, float] = defaultdict(float)
    for row, score in zip(order.tolist(), scores[order].tolist(), strict=True):
        view = views[row]
        if view.id in excluded or (view.label in best and not summed):
            continue
        best.setdefault(view.label, view)
        totals[view.label] += score
        if len(best) == top and not summed:
            break
    labels = sorted(totals, key=totals.__getitem__, reverse=True)[:top]
    candidates = tuple(Candidate(label, totals[label], best[label].pose, best[label].id) for label in labels)
    if not candidates:
        return Match(None, None, None, ())
    return Match(candidates[0].label, None, candidates[0].pose, candidates)
