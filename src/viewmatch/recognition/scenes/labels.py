"""Which label is right, given that the place is a taught one."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from scipy.special import expit

from viewmatch.recognition.scenes.comparison import Comparison
from viewmatch.recognition.scenes.frame import Planes
from viewmatch.recognition.scenes.spots import Overlay, misfits, overlay

_CLEAR_LEAD = 0.2
"""A lead in likeness that no small spot can explain."""
_LEAD_SCALE = 0.03
_VIEWS = 2


def label_shares(
    by_label: Mapping[str, Sequence[Comparison]],
    look_at_query: Callable[[bool], Planes],
    look_at_view: Callable[[int, bool], Planes],
) -> dict[str, float]:
    """For each label, its chance against its strongest rival. Labels and their views come closest first."""
    leader = next(iter(by_label.values()))[0]

    def shows_the_place(found: Comparison) -> bool:
        return found.likeness > leader.likeness - _CLEAR_LEAD and found.alignment.correlation > 0.5

    @cache
    def overlays(label: str, grey: bool) -> list[Overlay]:
        views = filter(shows_the_place, by_label[label][:_VIEWS])
        return [
            overlay(look_at_query(grey), look_at_view(found.view.id, grey), found.alignment.warp) for found in views
        ]

    @cache
    def duel(first: str, second: str) -> tuple[float, float]:
        one, other = by_label[first][0], by_label[second][0]
        if not (shows_the_place(other) and shows_the_place(one)):
            chance = float(expit((one.closeness - other.closeness) / _LEAD_SCALE))
            return chance, 1 - chance
        grey = any(found.in_grey for label in (first, second) for found in by_label[label][:_VIEWS])
        at_spot = misfits(look_at_query(grey), overlays(first, grey), overlays(second, grey))
        if at_spot is None:
            # The same sight under two labels: only a clearly smaller turn of the camera speaks for one.
            lead = other.cells_shifted - one.cells_shifted
            return min(float(expit(2 * (lead - 1.5))), 0.99), min(float(expit(2 * (-lead - 1.5))), 0.99)
        return tuple(float(expit(15 * (0.55 - m - 0.5 * c))) for m, c in at_spot)

    champion, *rivals = by_label
    for rival in rivals:
        held, taken = duel(champion, rival)
        if taken > held:
            champion = rival
    chances = {label: duel(champion, label) for label in by_label if label != champion}
    share = min((held for held, _ in chances.values()), default=1.0)
    return {champion: share} | {label: min(taken, share, 1 - share) for label, (_, taken) in chances.items()}
