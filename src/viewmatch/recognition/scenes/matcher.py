"""Places, as a configuration of the pipeline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from viewmatch.geometry.transforms import nearest_similarity, similarity
from viewmatch.media.picture import Picture
from viewmatch.recognition.cascade import Cascade, Stage
from viewmatch.recognition.decision import Decision, calibrated
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import Descriptor, Kind, View, ViewSource
from viewmatch.recognition.pipeline import Pipeline, PipelineIndex
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.results import NOTHING, Candidate, Match
from viewmatch.recognition.scenes.comparison import ViewComparison
from viewmatch.recognition.scenes.extraction import SeenScene
from viewmatch.recognition.scenes.proposers import UNMOVED, SceneKeypoints, SceneLayouts
from viewmatch.recognition.scenes.states import state_shares
from viewmatch.recognition.scenes.verifier import Comparisons, SceneVerification, SceneVerifier
from viewmatch.recognition.scenes.viewpoint import geometry, scene_pose
from viewmatch.recognition.scenes.views import SceneViews


@dataclass(frozen=True)
class Scenes:
    """The method for views of kind "scene"."""

    pipeline: Pipeline = Pipeline((SceneLayouts(), SceneKeypoints()), SceneVerifier())
    stages: tuple[Stage, ...] = (
        Stage(64, 0, skipped=(SceneKeypoints,)),
        Stage(3, 0, skipped=(SceneLayouts,), everywhere=True),
    )
    decision: Decision = field(default_factory=lambda: calibrated("places"))
    most_strain: float = 0.18
    """A frame that needs more roll, in radians, or zoom than this is warped upright before its pose and state are
    found.
    """
    hopeless: float = 0.2
    """Below this confidence, the frame is not warped."""

    @property
    def key(self) -> str:
        return self.pipeline.key

    def describe(self, picture: Picture, kind: Kind = "scene") -> Descriptor:
        return self.pipeline.describe(picture)

    def matcher(self, source: ViewSource) -> "SceneMatcher":
        return SceneMatcher(self, source)


class SceneMatcher:
    def __init__(self, settings: Scenes, source: ViewSource) -> None:
        self._settings, self.views = settings, SceneViews(source)
        self.index = PipelineIndex(settings.pipeline, self.views)

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        self.index.add(views, summaries)

    def remove(self, views: Collection[int]) -> None:
        self.index.remove(views)

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        return self.match(Features(picture), top, exclude)

    def match(self, features: Features, top: int, exclude: Collection[int] = ()) -> Match:
        settings, query = self._settings, self.index.query(features, exclude)
        if len(query.exclude) == len(self.views.views):
            return NOTHING
        cascade = Cascade(self.index, settings.stages, query)
        if (verdict := cascade.verdict(settings.decision)) is None:
            return NOTHING
        evidence, compare = verdict.ranked, cast(SceneVerification, cascade.verification).compare
        leader = evidence[0]
        best, upright = compare(leader.hypothesis), compare
        if settings.decision.decide([leader]).confidence > settings.hopeless:
            if leader.hypothesis.matrix is UNMOVED and best.strain >= settings.most_strain:
                evidence = settings.decision.decide(cascade.run(settings.stages[-1])).ranked
                best = compare((leader := evidence[0]).hypothesis)
            if leader.hypothesis.matrix is not UNMOVED:
                upright = self._upright(query, compare.scene, best, leader.hypothesis)
        first = upright(Hypothesis(best.view.id, UNMOVED))
        closest = sorted(upright.unmoved.values(), key=lambda found: -found.closeness)
        # Different states of one place must not lower the confidence that it is that place.
        states = state_shares(first, closest, self.views)
        verdict = settings.decision.decide(
            [one._replace(label=leader.label) if one.label in states else one for one in evidence]
        )
        shares = verdict.shares | {label: verdict.confidence * share for label, share in states.items()}
        label = max(states, key=states.__getitem__)
        own = [found for found in closest if found.view.label == label]
        if label != leader.label:
            best = first = own[0]

        def around(found: ViewComparison) -> list[ViewComparison]:
            return [upright(Hypothesis(view.id, UNMOVED)) for view in self.views.neighbours(found.view, query.exclude)]

        pose = scene_pose(first, own, around)
        candidates = {label: Candidate(label, shares[label], pose, best.view.id)}
        for view in [*(self.views[one.hypothesis.view] for one in verdict.ranked), *(found.view for found in closest)]:
            candidates.setdefault(
                view.label, Candidate(view.label, min(shares.get(view.label, 0), shares[label]), view.pose, view.id)
            )
        listed = sorted(candidates.values(), key=lambda candidate: -candidate.score)[:top]
        return Match(label, shares[label], pose, tuple(listed), *geometry(best))

    def _upright(self, query: Query, scene: SeenScene, found: ViewComparison, hypothesis: Hypothesis) -> Comparisons:
        """Compare again after removing the camera's roll and zoom.

        The viewing direction, and so the pose, is unchanged.
        """
        _, _, zoom, roll = nearest_similarity(hypothesis.matrix)
        turn = scene.from_keypoints @ similarity(0, 0, zoom, roll) @ np.linalg.inv(found.taught.from_keypoints)
        query = query._replace(features=Features(scene.warped(turn, found.taught.size)))
        compare = cast(SceneVerification, self.index.verifier.begin(query, lambda _: {})).compare
        compare.scene.to_user = scene.to_user @ turn
        for proposed in self.index.proposers[SceneLayouts].propose(query):
            compare(proposed)
        return compare
