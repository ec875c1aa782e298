"""Zones over time: a state changes when several frames in a row say so, and so does not flicker."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from viewmatch.recognition.results import ZoneState


@dataclass(frozen=True)
class Debouncing:
    to_a_label: int = 3
    """Frames in a row that must name a new label."""
    to_unknown: int = 5
    """Frames in a row that must contradict the shown label, if they agree on no other."""
    holding: float = 0.6
    """A label that shows already needs only this share of the threshold."""


class ZoneFilter:
    def __init__(self, threshold: float, settings: Debouncing | None = None) -> None:
        self._threshold, self._settings = threshold, settings or Debouncing()
        self._shown: dict[str, ZoneState] = {}
        self._against: dict[str, list[str | None]] = {}

    def __call__(self, zones: Mapping[str, ZoneState]) -> dict[str, ZoneState]:
        """What to show for the next frame."""
        self._shown = {name: self._settle(name, state) for name, state in zones.items()}
        return dict(self._shown)

    def _settle(self, name: str, now: ZoneState) -> ZoneState:
        settings, shown = self._settings, self._shown.get(name, now)
        holds = now.closest == shown.label and now.confidence >= settings.holding * self._threshold
        if now.label == shown.label or holds:
            self._against.pop(name, None)
            return replace(now, label=shown.label)
        against = self._against[name] = [*self._against.get(name, ()), now.label][-settings.to_unknown :]
        if now.label is not None and against[-settings.to_a_label :] == [now.label] * settings.to_a_label:
            del self._against[name]
            return now
        if len(against) == settings.to_unknown or shown.label is None:
            return replace(now, label=None)
        return shown
