"""Sequence filtering for places: frames that are consistent with a steady walk along a route support each other.

Only the unfiltered confidences of earlier frames give support, so an error cannot sustain itself. A frame that fits no
walk keeps its own confidence, which is how the position is found again after a jump.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from viewmatch.recognition.method import View
from viewmatch.recognition.results import Match

_REMEMBERED = 8
"""The number of earlier frames that can support the current one."""
_DECAY = 0.85
"""The factor by which an earlier frame's weight falls with each frame that follows."""
_TOLERANCE, _FASTEST = 2.5, 4.0
"""The largest deviation from a steady walk, in taught views, and the highest speed, in taught views per frame."""
_GAIN = 15.0
"""A frame's odds are multiplied by up to 1 + `_GAIN` if it continues a steady walk."""


class _Step(NamedTuple):
    number: int
    label: str
    place: float
    """The position along the route, in taught views."""
    confidence: float


class RouteFilter:
    def __init__(self, views: Callable[[str], Sequence[View]], threshold: float) -> None:
        self._views, self._threshold = views, threshold
        self._routes: dict[str, tuple[set[int], list[float]]] = {}
        self._steps: deque[_Step] = deque(maxlen=_REMEMBERED)
        self._number = 0

    def __call__(self, match: Match) -> Match:
        """The next frame's match, with the confidence that it has as a part of the walk."""
        self._number += 1
        if (step := self._step(match)) is None:
            return match
        odds = 1 + _GAIN * self._belief(step)
        self._steps.append(step)
        confidence = odds * step.confidence / (odds * step.confidence + 1 - step.confidence)
        first, *others = match.candidates
        left = (1 - confidence) / max(1 - step.confidence, 1e-12)
        candidates = replace(first, score=confidence), *(replace(other, score=other.score * left) for other in others)
        match = replace(match, confidence=confidence, candidates=candidates)
        return replace(match, label=first.label, pose=first.pose) if confidence >= self._threshold else match

    def _step(self, match: Match) -> _Step | None:
        if match.confidence is None or not match.candidates:
            return None
        first = match.candidates[0]
        if not first.pose or "position" not in first.pose:
            return None
        if first.view not in self._routes.get(first.label, ((),))[0]:
            views = self._views(first.label)
            positions = {
                view.pose["position"]
                for view in views
                if view.kind == "scene" and "position" in (view.pose or ()) and view.pose
            }
            self._routes[first.label] = {view.id for view in views}, sorted(positions)
        if len(route := self._routes[first.label][1]) < 2:
            return None
        place = float(np.interp(first.pose["position"], route, range(len(route))))
        return _Step(self._number, first.label, place, match.confidence)

    def _belief(self, now: _Step) -> float:
        """The probability that the best steady walk which ends at this step is real."""
        past = [step for step in self._steps if step.label == now.label]
        paces = [(now.place - step.place) / (now.number - step.number) for step in past]
        best = 0.0
        for pace in paces:
            # Many frames of one look-alike are one mistake, so each taught view counts once. The current view
            # counts only if it was accepted without support.
            weights: dict[int, float] = {}
            for step in past:
                age = now.number - step.number
                is_new = abs(step.place - now.place) >= 1 or step.confidence >= self._threshold
                if is_new and abs(pace) <= _FASTEST and abs(now.place - step.place - pace * age) <= _TOLERANCE:
                    weight = step.confidence**2 * _DECAY**age
                    weights[round(step.place)] = max(weights.get(round(step.place), 0), weight)
            # One frame agrees with any other at some pace, so the faster the walk, the more frames must bear it out.
            if len(weights) >= min(abs(pace) / _TOLERANCE, 1) + 0.5:
                best = max(best, 1 - math.prod(1 - weight for weight in weights.values()))
        return best
