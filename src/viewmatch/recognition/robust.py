"""The default method: objects and scenes, each by its own means, in one gallery."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from viewmatch.media.picture import Picture
from viewmatch.recognition.method import Descriptor, Kind, View, ViewSource
from viewmatch.recognition.objects.description import describe
from viewmatch.recognition.objects.locating import locate
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.recognizing import NOTHING, recognize
from viewmatch.recognition.results import Detection, Match
from viewmatch.recognition.scenes import Scenes

OBJECTS_VERSION = 2
"""Raise it with any change to what `describe` returns, so that galleries make their cached descriptors anew."""


@dataclass(frozen=True)
class Robust:
    """Both papers' densities propose, and alignment checks. It has no settings."""

    @property
    def key(self) -> str:
        return f"robust/objects-{OBJECTS_VERSION}/{Scenes().key}"

    def describe(self, picture: Picture, kind: Kind) -> Descriptor:
        return Scenes().describe(picture, kind) if kind == "scene" else describe(picture)

    def matcher(self, source: ViewSource) -> "RobustMatcher":
        return RobustMatcher(source)


class RobustMatcher:
    def __init__(self, source: ViewSource) -> None:
        self._objects, self._scenes = Memory(source), Scenes().matcher(source)

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        for kind, keeper in (("object", self._objects), ("scene", self._scenes)):
            if rows := [row for row, view in enumerate(views) if view.kind == kind]:
                keeper.add([views[row] for row in rows], [summaries[row] for row in rows])

    def remove(self, views: Collection[int]) -> None:
        self._scenes.remove(views)
        self._objects.remove([view for view in views if view in self._objects.views])

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        matches = [recognize(self._objects, picture, top, exclude)] if self._objects.views else []
        matches.append(self._scenes.recognize(picture, top, exclude))
        matches = [match for match in matches if match.candidates]
        if len(matches) < 2:
            return matches[0] if matches else NOTHING
        # A taught thing can stand in a taught place, so neither kind's confidence takes from the other's.
        best, other = sorted(matches, key=lambda match: -match.candidates[0].score)
        candidates = sorted(best.candidates + other.candidates, key=lambda candidate: -candidate.score)
        return replace(best, candidates=tuple(candidates[:top]))

    def locate(
        self, picture: Picture, min_confidence: float, near: Sequence[Detection], search: bool
    ) -> list[Detection]:
        return locate(self._objects, picture, min_confidence, near, search)
