"""The default method, which handles objects and scenes in one gallery with a pipeline for each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import Descriptor, Kind, View, ViewSource
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.results import NOTHING, Detection, Explanation, Match
from viewmatch.recognition.scenes import Scenes
from viewmatch.recognition.search import Search


@dataclass(frozen=True)
class Robust:
    """Keypoints, outlines and both papers' densities propose hypotheses, which are then verified on the pixels."""

    objects: Objects = field(default_factory=Objects)
    scenes: Scenes = field(default_factory=Scenes)

    @property
    def key(self) -> str:
        return f"robust/{self.objects.key}/{self.scenes.key}"

    def describe(self, picture: Picture, kind: Kind) -> Descriptor:
        return self.scenes.describe(picture, kind) if kind == "scene" else self.objects.describe(picture)

    def matcher(self, source: ViewSource) -> "RobustMatcher":
        return RobustMatcher(self, source)


class RobustMatcher:
    def __init__(self, method: Robust, source: ViewSource) -> None:
        self._objects, self._scenes = method.objects.matcher(source), method.scenes.matcher(source)

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        for kind, keeper in (("object", self._objects), ("scene", self._scenes)):
            if rows := [row for row, view in enumerate(views) if view.kind == kind]:
                keeper.add([views[row] for row in rows], [summaries[row] for row in rows])

    def remove(self, views: Collection[int]) -> None:
        self._scenes.remove(views)
        self._objects.remove(views)

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        features = Features(picture)
        matches = [matcher.match(features, top, exclude) for matcher in (self._objects, self._scenes)]
        matches = [match for match in matches if match.candidates]
        if len(matches) < 2:
            return matches[0] if matches else NOTHING
        # A taught object can stand in a taught place, so the two confidences do not compete.
        best, other = sorted(matches, key=lambda match: -match.candidates[0].score)
        candidates = sorted(best.candidates + other.candidates, key=lambda candidate: -candidate.score)
        return replace(best, candidates=tuple(candidates[:top]))

    def locate(self, picture: Picture, search: Search) -> list[Detection]:
        return self._objects.locate(picture, search)

    def explain(self, picture: Picture, search: Search, top: int) -> Explanation:
        return self._objects.explain(picture, search, top)
