"""The order of a route: frames that agree with one steady walk along it strengthen each other.

A frame borrows only from what earlier frames saw by themselves, so an error cannot keep itself alive. A frame that
fits no walk keeps its own confidence, which is how the walk is found again after a jump.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from viewmatch.recognition.method import View
from viewmatch.recognition.results import Match


@dataclass(frozen=True)
class Walking:
    remembered: int = 8
    """Frames."""
    fading: float = 0.85
    """What a frame's say is multiplied by for each one that follows."""
    tolerance: float = 2.5
    """In taught views, as is the pace."""
    fastest: float = 4.0
    gain: float = 15.0
    """The factor on a frame's odds, if it continues a walk that is beyond doubt."""


class _Step(NamedTuple):
    number: int
    label: str
    place: float
    """Along the route, counted in taught views."""
    confidence: float


class RouteFilter:
    def __init__(
        self, views: Callable[[str], Sequence[View]], threshold: float, settings: Walking | None = None
    ) -> None:
        self._views, self._threshold, self._settings = views, threshold, settings or Walking()
        self._routes: dict[str, tuple[set[int], list[float]]] = {}
        self._steps: deque[_Step] = deque(maxlen=self._settings.remembered)
        self._number = 0

    def __call__(self, match: Match) -> Match:
        """The next frame's match, with the confidence that it has as a part of the walk."""
        self._number += 1
        if (step := self._step(match)) is None:
            return match
        odds = 1 + self._settings.gain * self._belief(step)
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
        """That the best steady walk which ends at this step is real."""
        settings = self._settings
        past = [step for step in self._steps if step.label == now.label]
        paces = [(now.place - step.place) / (now.number - step.number) for step in past]
        best = 0.0
        for pace in paces:
            # A look-alike that is looked at for a while is one mistake, not many: each taught view speaks once, and
            # the present one only if it was named by itself.
            says: dict[int, float] = {}
            for step in past:
                age = now.number - step.number
                is_new = abs(step.place - now.place) >= 1 or step.confidence >= self._threshold
                if (
                    is_new
                    and abs(pace) <= settings.fastest
                    and abs(now.place - step.place - pace * age) <= settings.tolerance
                ):
                    say = step.confidence**2 * settings.fading**age
                    says[round(step.place)] = max(says.get(round(step.place), 0), say)
            # One frame agrees with any other at some pace, so the faster the walk, the more frames must bear it out.
            if len(says) >= min(abs(pace) / settings.tolerance, 1) + 0.5:
                best = max(best, 1 - math.prod(1 - say for say in says.values()))
        return best
