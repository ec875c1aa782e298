"""The pipeline's preset for objects, and the matcher that recognises and locates them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from viewmatch.errors import UsageError
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.cascade import Cascade, Stage
from viewmatch.recognition.decision import Decision, Verdict, calibrated
from viewmatch.recognition.dense import DenseVerifier, is_placed
from viewmatch.recognition.detection import Detector, is_in_range
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.faces import join_faces
from viewmatch.recognition.method import Descriptor, View, ViewSource
from viewmatch.recognition.pipeline import Pipeline, PipelineIndex
from viewmatch.recognition.placement import bounds, matrix_of, placement
from viewmatch.recognition.proposers.copies import Copies
from viewmatch.recognition.proposers.histograms import Histograms
from viewmatch.recognition.proposers.keypoints import KeypointMatches
from viewmatch.recognition.proposers.layouts import Layouts
from viewmatch.recognition.proposers.outlines import Outlines
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.rejections import rejections
from viewmatch.recognition.results import NOTHING, Candidate, Detection, Explanation, Match
from viewmatch.recognition.search import Search
from viewmatch.recognition.viewpoint import Viewpoints
from viewmatch.recognition.views import ViewIndex


@dataclass(frozen=True)
class Objects:
    pipeline: Pipeline = Pipeline((KeypointMatches(), Layouts(), Histograms(), Outlines(), Copies()), DenseVerifier())
    stages: tuple[Stage, ...] = (
        Stage(6, 3),
        Stage(12, 5),
        # The first two stages see a large picture only at a much lower resolution.
        Stage(6, 5, skipped=(Outlines,), everywhere=True, least_area=450_000),
    )
    decision: Decision = field(default_factory=lambda: calibrated("objects"))
    detector: Detector = field(default_factory=Detector)
    viewpoints: Viewpoints = Viewpoints()
    more_faces: float = 1.15
    hopeless: float = 0.05
    """Below this confidence a pose is not worth refining."""

    @property
    def key(self) -> str:
        return self.pipeline.key

    def describe(self, picture: Picture) -> Descriptor:
        return self.pipeline.describe(picture)

    def matcher(self, source: ViewSource) -> "ObjectMatcher":
        return ObjectMatcher(self, source)


class ObjectMatcher:
    def __init__(self, settings: Objects, source: ViewSource) -> None:
        self._settings, self.index = settings, PipelineIndex(settings.pipeline, ViewIndex(source))

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        self.index.add(views, summaries)

    def remove(self, views: Collection[int]) -> None:
        self.index.remove(views)

    def match(self, features: Features, top: int, exclude: Collection[int] = ()) -> Match:
        query, views = self.index.query(features, exclude), self.index.views
        if len(query.exclude) == len(views.views):
            return NOTHING
        cascade = Cascade(self.index, self._settings.stages, query)
        verdict = cascade.verdict(self._settings.decision)
        match = self._match(query, verdict) if verdict else NOTHING
        candidates = {candidate.label: candidate for candidate in match.candidates}
        for view in (views[hypothesis.view] for hypothesis in cascade.proposed):
            candidates.setdefault(view.label, Candidate(view.label, 0.0, view.pose, view.id))
        return replace(match, candidates=tuple(candidates.values())[:top])

    def _match(self, query: Query, verdict: Verdict) -> Match:
        best, views = verdict.ranked[0], query.views
        hypothesis, pose = best.hypothesis, views[best.hypothesis.view].pose
        if verdict.confidence > self._settings.hopeless:
            hypothesis, pose = self._settings.viewpoints.estimate(query, _of_best_label(verdict))
        candidates = {best.label: Candidate(best.label, verdict.confidence, pose, hypothesis.view)}
        for one in verdict.ranked:
            view = views[one.hypothesis.view]
            candidates.setdefault(one.label, Candidate(one.label, verdict.shares[one.label], view.pose, view.id))
        # Colours or scattered keypoints can identify an object without giving its placement.
        if not is_placed(best.measured):
            return Match(best.label, verdict.confidence, None, tuple(candidates.values()))
        where = placement(query.features, query.cutout(hypothesis.view), hypothesis.matrix)
        return Match(best.label, verdict.confidence, pose, tuple(candidates.values()), *where)

    def locate(self, picture: Picture, search: Search) -> list[Detection]:
        return self.explain(picture, search, 0).detections

    def explain(self, picture: Picture, search: Search, top: int) -> Explanation:
        features, views, detector = Features(picture), self.index.views, self._settings.detector
        if unknown := sorted(set(search.labels or ()) - views.labels.keys()):
            raise UsageError(f"no object has the label {unknown[0]!r}")
        query, near = Query(features, views, search=search), [one for one in search.near if one.view in views.views]
        if not views.views or not (near or search.everywhere):
            return Explanation([], [])
        known = [Hypothesis(one.view, matrix_of(features, query.cutout(one.view), one.corners)) for one in near]
        frame = detector.search(self.index, query, known)
        wanted = [one for one in frame.found if search.labels is None or one.ranked[0].label in search.labels]
        wanted = sorted((one for one in wanted if is_in_range(query, one)), key=lambda one: -one.confidence)
        found = [self._detection(query, *thing) for thing in join_faces(query, wanted, frame.failed)[: search.limit]]
        return Explanation(found, list(islice(rejections(frame, detector.decision, query), top)))

    def _detection(self, query: Query, verdict: Verdict, box: Box) -> Detection:
        best, features = verdict.ranked[0], query.features
        hypothesis, pose = self._settings.viewpoints.estimate(query, _of_best_label(verdict))
        cutout = query.cutout(hypothesis.view)
        # The best match may cover only one face of the object. The view from the estimated side covers the others too.
        whole = bounds(features, cutout, hypothesis.matrix)
        if whole.width * whole.height > self._settings.more_faces * box.width * box.height:
            box = whole
        where = placement(features, cutout, hypothesis.matrix)
        return Detection(best.label, verdict.confidence, box, pose, hypothesis.view, *where)


def _of_best_label(verdict: Verdict) -> list[Evidence]:
    return [one for one in verdict.ranked if one.label == verdict.ranked[0].label]
