"""Choosing among labels that were taught from one standpoint, once the place itself has been recognised."""

from collections.abc import Sequence
from functools import cache

from viewmatch.recognition.scenes.comparison import ViewComparison
from viewmatch.recognition.scenes.views import SceneViews
from viewmatch.recognition.zones.camera import CoarseFrame
from viewmatch.recognition.zones.decision import CameraZones
from viewmatch.recognition.zones.spots import as_the_view

VIEWS_OF_A_STATE = 2

_CLEAR_LEAD = 0.9
"""A lead in likeness that is too large to come from a difference in one spot."""


def state_shares(leader: ViewComparison, closest: Sequence[ViewComparison], views: SceneViews) -> dict[str, float]:
    """The probability of the leader's label, and of each other state of its place, against its strongest rival.

    Labels whose views do not differ in a spot are not states. They are left out, and remain rivals for the place.
    """
    champion, spots = leader.view.label, views.spots
    close: dict[str, list[int]] = {champion: [leader.view.id]}
    for found in closest:
        is_close = found.view.id != leader.view.id and found.likeness > leader.likeness - _CLEAR_LEAD
        if is_close and len(close.setdefault(found.view.label, [])) < VIEWS_OF_A_STATE:
            close[found.view.label].append(found.view.id)
    if len(close) == 1:
        return {champion: 1.0}
    taught = {
        label: tuple(sorted(view for view in own if spots.share_a_standpoint(leader.view.id, view)))
        for label, own in close.items()
    }

    def zone(*labels: str) -> CameraZones | None:
        return spots.zone(*((label, taught[label]) for label in sorted(labels)))

    rivals = [label for label in taught if label != champion and taught[label] and zone(champion, label)]
    if not rivals:
        return {champion: 1.0}
    frame = CoarseFrame(query := as_the_view(leader.query.picture, leader.alignment.warp))

    @cache
    def duel(first: str, second: str) -> tuple[float, float]:
        if (spot := zone(first, second)) is None:
            return 0.5, 0.5
        (state,) = spot.states(query, frame)
        chances = state.confidence, min(state.confidence, 1 - state.confidence) / 2
        return chances[::-1] if state.closest == second else chances

    states = [champion, *rivals]
    for rival in rivals:
        held, taken = duel(champion, rival)
        if taken > held:
            champion = rival
    results = {label: duel(champion, label) for label in states if label != champion}
    share = min(held for held, _ in results.values())
    return {champion: share} | {label: min(taken, share, 1 - share) for label, (_, taken) in results.items()}
