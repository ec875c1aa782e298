"""Which of the labels that were taught from one standpoint is right, given that the place is."""

from collections.abc import Sequence
from functools import cache

from scipy.special import expit

from viewmatch.arrays import Floats
from viewmatch.features.colourless import LUMA, OTHER_MIXES, Mix
from viewmatch.recognition.scenes.comparison import Comparison
from viewmatch.recognition.scenes.views import SceneViews
from viewmatch.verification.registration import Warp
from viewmatch.verification.spots import Overlay, chances_at_spot, close_look, evenly_lit, overlay, refine

VIEWS_OF_A_STATE = 2

_SURE_OF_THE_SHIFT = 0.05
"""A share of coherent patches."""
_CLEAR_LEAD = 0.9
"""A lead in likeness that no spot can explain."""


def state_shares(leader: Comparison, closest: Sequence[Comparison], views: SceneViews) -> dict[str, float]:
    """For the leader's label and each other state of its place, its chance against its strongest rival."""
    champion = leader.view.label
    close: dict[str, list[Comparison]] = {champion: [leader]}
    for found in closest:
        is_close = found is not leader and found.likeness > leader.likeness - _CLEAR_LEAD
        if is_close and len(close.setdefault(found.view.label, [])) < VIEWS_OF_A_STATE:
            close[found.view.label].append(found)
    if len(close) == 1:
        return {champion: 1.0}
    # Views are laid over the leading view, and only that one over the query, where a passer-by may mislead.
    warps: dict[str, dict[int, Warp]] = {}
    for label, own in close.items():
        for found in own:
            if (warp := views.warp_between(leader.view.id, found.view.id)) is not None:
                warps.setdefault(label, {})[found.view.id] = warp
    if len(warps) == 1:
        return {champion: 1.0}
    usual = LUMA if any(found.in_grey for label in warps for found in close[label]) else None

    @cache
    def query(mix: Mix | None) -> Floats:
        seen, taught = close_look(leader.query.picture, mix), views.close_look(leader.view.id, mix)
        return evenly_lit(seen, taught, leader.alignment.warp)

    to_leader = refine(query(usual), views.close_look(leader.view.id, usual), leader.alignment.warp)

    @cache
    def overlays(label: str, mix: Mix | None) -> list[Overlay]:
        placed = warps[label].items()
        return [overlay(query(mix), views.close_look(view, mix), warp @ to_leader) for view, warp in placed]

    def at_spot(first: str, second: str, mix: Mix | None) -> tuple[float, float] | None:
        return chances_at_spot(query(mix), overlays(first, mix), overlays(second, mix))

    @cache
    def duel(first: str, second: str) -> tuple[float, float]:
        if chances := at_spot(first, second, usual):
            others = [at_spot(first, second, mix) or chances for mix in (OTHER_MIXES if usual else ())]
            return chances if len({held > taken for held, taken in (chances, *others)}) == 1 else (0.5, 0.5)
        if min(close[first][0].share, close[second][0].share) < _SURE_OF_THE_SHIFT:
            return 0.5, 0.5
        # The same sight under two labels: only a clearly smaller turn of the camera speaks for one of them.
        lead = close[second][0].cells_shifted - close[first][0].cells_shifted
        return float(expit(2 * (lead - 1.5))), float(expit(2 * (-lead - 1.5)))

    for rival in list(warps)[1:]:
        held, taken = duel(champion, rival)
        if taken > held:
            champion = rival
    results = {label: duel(champion, label) for label in warps if label != champion}
    share = min(held for held, _ in results.values())
    return {champion: share} | {label: min(taken, share, 1 - share) for label, (_, taken) in results.items()}
