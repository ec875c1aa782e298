"""The best candidates that a search did not report, each with a reason for the user."""

from collections.abc import Iterator

import numpy as np

from viewmatch.recognition.decision import Decision, Verdict
from viewmatch.recognition.detection import FrameSearch, is_in_range
from viewmatch.recognition.placement import bounds, placement
from viewmatch.recognition.proposers.protocol import Query
from viewmatch.recognition.results import Detection, Rejection
from viewmatch.recognition.suppression import is_part_of

MORE_PLACES = 12
"""This many locations that the search skipped are also verified, in case the object is at one of them."""

REASONS = {
    "inliers": "too few keypoints match",
    "pattern": "its pattern differs",
    "kept_pattern": "its pattern is missing",
    "closeness": "its pixels differ",
    "copy": "it is no exact copy",
    "grain": "its pattern differs",
    "recoloured": "its colours differ",
    "surface": "its colours differ",
    "intricacy": "its outline is too simple to tell by",
    "edges": "too little of its outline shows",
    "grey_outline": "too little of its outline shows",
    "hue": "its colours are arranged differently",
    "print": "its print differs",
    "contrast": "it blends into its surroundings",
    "resolution": "it is too small",
    "colour": "its colours differ",
    "lead": "its outline fits no better than by chance",
    "consistency": "a detail differs",
    "middle": "only its surroundings match",
    "light": "only its colours have changed",
    "margin": "{rival} fits about as well",
    "spot": "{rival} fits about as well",
}
"""The reason for a rejection, by the weakest term of the decision."""


def rejections(frame: FrameSearch, decision: Decision, query: Query) -> Iterator[Rejection]:
    """The rejected candidates of a finished search, the best first.

    Parts of a detection or of an earlier candidate are left out.
    """
    assert query.search
    taken = [one.ranked[0] for one in frame.found if is_in_range(query, one)]
    for verdict, reason in _with_reasons(frame, decision, query):
        best, labels = verdict.ranked[0], query.search.labels
        if (labels is None or best.label in labels) and not any(is_part_of(query, best, other) for other in taken):
            taken.append(best)
            view = query.views[best.hypothesis.view]
            laid = query.features, query.cutout(view.id), best.hypothesis.matrix
            candidate = Detection(view.label, verdict.confidence, bounds(*laid), view.pose, view.id, *placement(*laid))
            yield Rejection(candidate, reason)


def _with_reasons(frame: FrameSearch, decision: Decision, query: Query) -> Iterator[tuple[Verdict, str]]:
    usual = frame.verification.usual
    for verdict in frame.found:
        if not is_in_range(query, verdict):
            yield verdict, "its angle or size was not asked for"
    for verdict in sorted(
        (decision.decide(one.ranked, usual) for one in frame.failed), key=lambda one: -one.confidence
    ):
        reason, rivals = REASONS[decision.weakest_term(verdict, usual)], list(verdict.shares)[1:]
        yield verdict, reason.format(rival=rivals[0] if rivals else "an unrelated thing")
    for rivals_there, _ in zip(frame.places(-np.inf), range(MORE_PLACES), strict=False):
        yield decision.decide(rivals_there, usual)._replace(confidence=0), "too few edges and keypoints match"
