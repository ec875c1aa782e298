"""Recognising one object that fills much of a picture."""

from collections.abc import Collection

from viewmatch.media.picture import Picture
from viewmatch.recognition.objects.decision import chances, rules_for
from viewmatch.recognition.objects.examining import CUES, Findings, examine
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.placement import followed_by, levelled, placement, to_user
from viewmatch.recognition.objects.subject import find_subject
from viewmatch.recognition.objects.viewpoint import estimate_pose
from viewmatch.recognition.results import Candidate, Match

NOTHING = Match(None, 0.0, None, ())
HOPELESS = 0.01
"""Below this confidence a pose is not worth refining."""
ALIGNED = 0.1
"""The least fit at which a placement is worth reporting."""


def recognize(memory: Memory, picture: Picture, top: int, exclude: Collection[int]) -> Match:
    subject = find_subject(picture)
    found = examine(memory, subject, exclude)
    if found is None:
        return NOTHING
    labels, log_odds = memory.labels_of(found.views), rules_for("recognize", CUES).log_odds(found.cues)
    ranked = chances(labels, log_odds)
    confidence, first = ranked[0]
    rows = _best_aligned(found, [row for row, label in enumerate(labels) if label == labels[first]])
    starts = [(memory.views[found.views[row]], found.maps[row]) for row in rows[:2]]
    view, fits = starts[0][0], found.cues[rows, CUES.index("fit")]
    pose = estimate_pose(memory, subject, starts, exclude) if confidence > HOPELESS else view.pose

    candidates = {view.label: Candidate(view.label, confidence, pose, view.id)}
    others = [(chance, found.views[row]) for chance, row in ranked] + [(0.0, other) for other in found.others]
    for chance, number in others:
        if len(candidates) >= top:
            break
        other = memory.views[number]
        if other.label not in candidates:
            candidates[other.label] = Candidate(other.label, chance, other.pose, number)
    match = view.label, confidence, pose, tuple(candidates.values())
    if fits[0] < ALIGNED:
        return Match(*match)
    placing = followed_by(levelled(found.maps[rows], fits), to_user(picture, subject.frame))
    return Match(*match, *placement(memory.model(view.id), placing))


def _best_aligned(found: Findings, rows: list[int]) -> list[int]:
    """Those of the rows that were aligned, the best fit first; or all, if none was."""
    moved = [row for row in rows if not found.cues[row, CUES.index("in_place")]]
    return sorted(moved or rows, key=lambda row: -found.cues[row, CUES.index("fit")])
