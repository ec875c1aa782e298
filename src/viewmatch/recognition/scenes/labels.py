"""Which label is right, given that the place is a taught one."""

from collections.abc import Mapping, Sequence
from functools import cache

from scipy.special import expit

from viewmatch.media.picture import Picture
from viewmatch.recognition.scenes.comparison import Comparison
from viewmatch.recognition.scenes.memory import Memory
from viewmatch.recognition.scenes.registration import Warp
from viewmatch.recognition.scenes.spots import Overlay, chances_at_spot, close_look, overlay, refine

VIEWS_OF_A_RIVAL = 2

_CLEAR_LEAD = 0.3
"""A lead in likeness that no small spot can explain."""
_LEAD_SCALE = 0.05


def label_shares(picture: Picture, by_label: Mapping[str, Sequence[Comparison]], memory: Memory) -> dict[str, float]:
    """For each label, its chance against its strongest rival. Labels and their views come closest first."""
    champion, *rivals = by_label
    leader = by_label[champion][0]
    # Views are laid over the leading view, and only that one over the query, where a passer-by may mislead.
    warps: dict[str, dict[int, Warp]] = {label: {} for label in by_label}
    close = [found for views in by_label.values() for found in views[:VIEWS_OF_A_RIVAL]]
    close = [found for found in close if found.likeness > leader.likeness - _CLEAR_LEAD]
    grey = any(found.in_grey for found in close)
    if any(found.view.label != champion for found in close):
        for found in close:
            if (warp := memory.warp_between(leader.view.id, found.view.id)) is not None:
                warps[found.view.label][found.view.id] = warp
    if any(warps[label] for label in rivals):
        query = close_look(picture, grey)
        to_leader = refine(query, memory.close_look(leader.view.id, grey), leader.alignment.warp)

    @cache
    def overlays(label: str) -> list[Overlay]:
        return [overlay(query, memory.close_look(view, grey), warp @ to_leader) for view, warp in warps[label].items()]

    @cache
    def duel(first: str, second: str) -> tuple[float, float]:
        one, other = by_label[first][0], by_label[second][0]
        if not (warps[first] and warps[second]):
            chance = float(expit((one.closeness - other.closeness) / _LEAD_SCALE))
            return chance, 1 - chance
        if chances := chances_at_spot(query, overlays(first), overlays(second)):
            return chances
        # The same sight under two labels: only a clearly smaller turn of the camera speaks for one of them.
        lead = other.cells_shifted - one.cells_shifted
        return float(expit(2 * (lead - 1.5))), float(expit(2 * (-lead - 1.5)))

    for rival in rivals:
        held, taken = duel(champion, rival)
        if taken > held:
            champion = rival
    results = {label: duel(champion, label) for label in by_label if label != champion}
    share = min((held for held, _ in results.values()), default=1.0)
    return {champion: share} | {label: min(taken, share, 1 - share) for label, (_, taken) in results.items()}
