"""Recognising one object that fills much of a picture."""

from collections.abc import Collection

from viewmatch.media.picture import Picture
from viewmatch.recognition.objects.decision import chances, rules_for
from viewmatch.recognition.objects.examining import CUES, GLANCE_CUES, Examination, Findings
from viewmatch.recognition.objects.maps import applied, followed_by
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.placement import UNIT_SQUARE, frame_corners, levelled, placement, to_user
from viewmatch.recognition.objects.proposals import Proposals
from viewmatch.recognition.objects.sides import best_sides, has_sides
from viewmatch.recognition.objects.subject import Subject, find_subject
from viewmatch.recognition.objects.viewpoint import estimate_pose
from viewmatch.recognition.results import Candidate, Match

NOTHING = Match(None, 0.0, None, ())
SETTLED = 0.98
"""The confidence at which a glance is enough."""
HOPELESS = 0.05
"""Below this confidence a pose is not worth refining."""
ALIGNED = 0.1
"""The least fit at which a placement is worth reporting."""
IN_PLACE = 0.075
"""The share of the frame by which the corners of a view may stray before a fixed camera."""


def recognize(memory: Memory, picture: Picture, top: int, exclude: Collection[int]) -> Match:
    subject = find_subject(picture)
    examination = Examination(memory, subject, exclude)
    if not examination.closest.size:
        return NOTHING
    found, ranked = _decide(examination)
    confidence, first = ranked[0]
    best = _best_aligned(found, first)
    if confidence <= HOPELESS:
        pose = memory.views[best.views[0]].pose
    elif _has_moved_in_clutter(memory, subject, best) and has_sides(memory, best.views[0], exclude):
        best, pose = best_sides(examination.checker, best, exclude)
    else:
        pose = estimate_pose(memory, subject, best, exclude)
    view = memory.views[best.views[0]]

    candidates = {view.label: Candidate(view.label, confidence, pose, view.id)}
    others = [(chance, found.placed.views[row]) for chance, row in ranked]
    for chance, number in others + [(0.0, other) for other in examination.closest.views.tolist()]:
        if len(candidates) >= top:
            break
        other = memory.views[number]
        if other.label not in candidates:
            candidates[other.label] = Candidate(other.label, chance, other.pose, other.id)
    match = view.label, confidence, pose, tuple(candidates.values())
    if best.scores[0] < ALIGNED:
        return Match(*match)
    placing = followed_by(levelled(best), to_user(picture, subject.frame))
    return Match(*match, *placement(memory.shelves.model(view.id), placing))


def _decide(examination: Examination) -> tuple[Findings, list[tuple[float, int]]]:
    if found := examination.glance():
        ranked = chances(found.placed.labels.tolist(), rules_for("glance", GLANCE_CUES).log_odds(found.cues))
        if ranked[0][0] >= SETTLED:
            return found, ranked
    found = examination.scrutinize()
    return found, chances(found.placed.labels.tolist(), rules_for("recognize", CUES).log_odds(found.cues))


def _has_moved_in_clutter(memory: Memory, subject: Subject, best: Proposals) -> bool:
    """Otherwise an outline or a fixed camera says where the object is, more exactly than alignment can."""
    if subject.mask is not None or best.scores[0] < ALIGNED:
        return False
    _, _, width, height = subject.frame
    corners = applied(best.maps[0], frame_corners(memory.shelves.model(best.views[0]))) / [[width], [height]]
    return bool(abs(corners - UNIT_SQUARE).mean() > IN_PLACE)


def _best_aligned(found: Findings, row: int) -> Proposals:
    """The aligned views of this row's label, the best fit first; or the row itself, if there are none."""
    placed = found.placed
    rows = (placed.labels[: found.moved] == placed.labels[row]).nonzero()[0]
    return placed.take(rows[(-placed.scores[rows]).argsort()] if len(rows) else slice(row, row + 1))
