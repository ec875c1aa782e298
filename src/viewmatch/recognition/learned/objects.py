"""The preset for objects with the network, which also finds deformable objects in a frame."""

from dataclasses import dataclass, field, replace
from typing import cast

from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.cascade import Cascade
from viewmatch.recognition.decision import Decision, calibrated
from viewmatch.recognition.dense import is_placed
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.proposer import PatchIndex, PatchMatches
from viewmatch.recognition.learned.regions import Regions, is_free
from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.objects import ObjectMatcher, Objects
from viewmatch.recognition.pipeline import Pipeline
from viewmatch.recognition.placement import placement
from viewmatch.recognition.proposers.protocol import Query
from viewmatch.recognition.results import Detection, Explanation
from viewmatch.recognition.search import Search


@dataclass(frozen=True)
class LearnedObjects(Objects):
    pipeline: Pipeline = replace(Objects.pipeline, proposers=(*Objects.pipeline.proposers, PatchMatches()))
    decision: Decision = field(default_factory=lambda: calibrated("learned-objects"))
    regions: Regions = Regions()

    def matcher(self, source: ViewSource) -> "LearnedObjectMatcher":
        return LearnedObjectMatcher(self, source)


class LearnedObjectMatcher(ObjectMatcher):
    def __init__(self, settings: LearnedObjects, source: ViewSource) -> None:
        super().__init__(settings, source)
        self._regions = settings.regions
        self._patches = cast(PatchIndex, self.index.proposers[PatchMatches])

    def explain(self, picture: Picture, search: Search, top: int) -> Explanation:
        found, rejected = super().explain(picture, search, top)
        found = self._with_regions(picture, search, found)
        # The network may have found what the default search rejected.
        return Explanation(found, [one for one in rejected if not _is_among(one.candidate, found)])

    def _with_regions(self, picture: Picture, search: Search, found: list[Detection]) -> list[Detection]:
        """After the default search, recognise each remaining region that the patches propose."""
        views = self.index.views
        # A region has only a rough angle and size: too rough to narrow a search by, or to start a metric pose from.
        sought = [view for view in views.sought(search.labels, ()) if not (views[view].mesh or views[view].size)]
        if search.angles or search.scales or not sought:
            return found
        boxes = [one.box for one in search.near if one.view in sought]
        if search.everywhere:
            taken = [*boxes, *(one.box for one in found)]
            boxes += self._regions.propose(Query(Features(picture), views), self._patches, sought, taken)
        for box in boxes:
            taken = [one.box for one in found]
            new = self._recognized(picture, box) if is_free(box, taken) else None
            if new and new.confidence >= search.min_confidence and new.view in sought and is_free(new.box, taken):
                found.append(new)
        return sorted(found, key=lambda one: -one.confidence)[: search.limit]

    def _recognized(self, picture: Picture, box: Box) -> Detection | None:
        if (part := self._regions.around(picture, box)) is None:
            return None
        query, views = self.index.query(features := Features(part)), self.index.views
        cascade = Cascade(self.index, self._settings.stages, query)
        if (verdict := cascade.verdict(self._settings.decision)) is None:
            return None
        # A thing is soft if its own views do not align. The search of the frame has already judged a rigid one.
        if (usual := cascade.verification.usual(best := verdict.ranked[0])) is None or is_placed(usual):
            return None
        view, seen = views[best.hypothesis.view], features.extracted(self._patches.settings.extractor)
        if not (regions := list(self._regions.of(features, seen.patches, self._patches.patches[view.id]))):
            return None
        matrix = self._patches.matrix(query, view.id)
        where = placement(features, query.cutout(view.id), matrix)
        return Detection(view.label, verdict.confidence, max(regions)[1], view.pose, view.id, *where)


def _is_among(candidate: Detection, found: list[Detection]) -> bool:
    return not is_free(candidate.box, [one.box for one in found if one.label == candidate.label])
