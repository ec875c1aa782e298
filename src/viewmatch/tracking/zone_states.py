"""Debouncing the states of zones: a state changes only when several consecutive frames agree."""

from collections.abc import Mapping
from dataclasses import replace

from viewmatch.recognition.results import ZoneState

HYSTERESIS = 0.6
"""The label that is already shown needs only this fraction of the confidence threshold."""
_FRAMES_TO_A_LABEL = 3
"""The number of consecutive frames that must name a new label before it is shown."""
_FRAMES_TO_UNKNOWN = 5
"""The number of consecutive frames that must contradict the shown label, if they agree on no other."""


class ZoneFilter:
    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._shown: dict[str, ZoneState] = {}
        self._against: dict[str, list[str | None]] = {}

    def __call__(self, zones: Mapping[str, ZoneState]) -> dict[str, ZoneState]:
        """What to show for the next frame."""
        self._shown = {name: self._settle(name, state) for name, state in zones.items()}
        return dict(self._shown)

    def _settle(self, name: str, now: ZoneState) -> ZoneState:
        shown = self._shown.get(name, now)
        holds = now.closest == shown.label and now.confidence >= HYSTERESIS * self._threshold
        if now.label == shown.label or holds:
            self._against.pop(name, None)
            return replace(now, label=shown.label)
        against = self._against[name] = [*self._against.get(name, ()), now.label][-_FRAMES_TO_UNKNOWN:]
        if now.label is not None and against[-_FRAMES_TO_A_LABEL:] == [now.label] * _FRAMES_TO_A_LABEL:
            del self._against[name]
            return now
        if len(against) == _FRAMES_TO_UNKNOWN or shown.label is None:
            return replace(now, label=None)
        return shown
