"""Recognising one object that fills much of a picture."""

from collections.abc import Collection

import numpy as np

from viewmatch.media.picture import Picture
from viewmatch.recognition.objects.decision import chances, rules_for
from viewmatch.recognition.objects.examining import CUES, Findings, examine
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.placement import followed_by, placement, to_user
from viewmatch.recognition.objects.subject import find_subject
from viewmatch.recognition.objects.viewpoint import estimate_pose
from viewmatch.recognition.results import Candidate, Match

NOTHING = Match(None, 0.0, None, ())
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
    row = _best_aligned(found, [row for row, label in enumerate(labels) if label == labels[first]], first)
    view, placing = memory.views[found.views[row]], found.maps[row]
    pose = estimate_pose(memory, view, subject, placing, exclude)

    candidates = {view.label: Candidate(view.label, confidence, pose, view.id)}
    others = [(chance, found.views[row]) for chance, row in ranked] + [(0.0, other) for other in found.others]
    for chance, number in others:
        if len(candidates) >= top:
            break
        other = memory.views[number]
        if other.label not in candidates:
            candidates[other.label] = Candidate(other.label, chance, other.pose, number)
    match = view.label, confidence, pose, tuple(candidates.values())
    if found.cues[row, CUES.index("fit")] < ALIGNED:
        return Match(*match)
    return Match(*match, *placement(memory.model(view.id), followed_by(placing, to_user(picture, subject.frame))))


def _best_aligned(found: Findings, rows: list[int], otherwise: int) -> int:
    moved = [row for row in rows if not found.cues[row, CUES.index("in_place")]]
    return moved[np.argmax(found.cues[moved, CUES.index("fit")])] if moved else otherwise
