"""Places, as a configuration of the pipeline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from viewmatch.geometry.transforms import nearest_similarity, similarity
from viewmatch.media.picture import Picture
from viewmatch.recognition.decision import Decision, calibrated
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import Descriptor, Kind, View, ViewSource
from viewmatch.recognition.pipeline import Pipeline, PipelineIndex
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposer, Query
from viewmatch.recognition.results import NOTHING, Candidate, Match
from viewmatch.recognition.scenes.comparison import Comparison
from viewmatch.recognition.scenes.proposers import UNMOVED, SceneKeypoints, SceneLayouts
from viewmatch.recognition.scenes.states import state_shares
from viewmatch.recognition.scenes.verifier import Comparisons, SceneVerifier
from viewmatch.recognition.scenes.viewpoint import geometry, scene_pose
from viewmatch.recognition.scenes.views import SceneViews


@dataclass(frozen=True)
class Scenes:
    """The method for views of kind "scene"."""

    proposers: tuple[Proposer, ...] = SceneLayouts(), SceneKeypoints()
    verifier: SceneVerifier = SceneVerifier()
    deciding: Decision = field(default_factory=lambda: calibrated("places"))
    settled: float = 0.9
    """From this confidence, no other roll, zoom or standpoint is looked for."""
    askew: float = 0.18
    """Unless the frame fits only under so much roll, in radians, or zoom."""
    hopeless: float = 0.2
    """Below it, a frame is not worth turning upright."""

    @property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.proposers, self.verifier)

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
        self._index = PipelineIndex(settings.pipeline, source, self.views)

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        self._index.add(views, summaries)

    def remove(self, views: Collection[int]) -> None:
        self._index.remove(views)

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        query = Query(Features(picture), self.views, frozenset(view for view in exclude if view in self.views.views))
        if len(query.exclude) == len(self.views.views) or not (evidence := self.evidence(query)):
            return NOTHING
        deciding, compare = self._settings.deciding, self._settings.verifier.comparisons(query)
        leader = max(evidence, key=deciding.score)
        best, upright = compare(leader.hypothesis), compare
        if leader.hypothesis.matrix is not UNMOVED and self._sureness(evidence) > self._settings.hopeless:
            upright = self._upright(query, best, leader.hypothesis)
        first = upright(Hypothesis(best.view.id, UNMOVED))
        closest = sorted(upright.unmoved.values(), key=lambda found: -found.closeness)
        # The states of one place are no rivals for whether it is that place.
        states = state_shares(first, closest, self.views)
        verdict = deciding.decide(
            [one._replace(label=leader.label) if one.label in states else one for one in evidence]
        )
        shares = verdict.shares | {label: verdict.confidence * share for label, share in states.items()}
        label = max(states, key=states.__getitem__)
        own = [found for found in closest if found.view.label == label]
        if label != leader.label:
            best = first = own[0]

        def around(found: Comparison) -> list[Comparison]:
            return [upright(Hypothesis(view.id, UNMOVED)) for view in self.views.neighbours(found.view, query.exclude)]

        pose = scene_pose(first, own, around)
        candidates = {label: Candidate(label, shares[label], pose, best.view.id)}
        for view in [*(self.views[one.hypothesis.view] for one in verdict.ranked), *(found.view for found in closest)]:
            candidates.setdefault(
                view.label, Candidate(view.label, min(shares.get(view.label, 0), shares[label]), view.pose, view.id)
            )
        listed = sorted(candidates.values(), key=lambda candidate: -candidate.score)[:top]
        return Match(label, shares[label], pose, tuple(listed), *geometry(best))

    def evidence(self, query: Query) -> list[Evidence]:
        """For the frame as it is. If that leaves the place in doubt, or fits askew, keypoints propose warps of it."""
        settings, evidence = self._settings, self._index.examine(query)
        if evidence and self._sureness(evidence) >= settings.settled:
            best = settings.verifier.comparisons(query)(max(evidence, key=settings.deciding.score).hypothesis)
            if best.strain < settings.askew:
                return evidence
        return evidence + self._index.examine(query._replace(closer=True))

    def _sureness(self, evidence: Sequence[Evidence]) -> float:
        """That the best hypothesis shows the place, whatever its rivals say."""
        return self._settings.deciding.decide([max(evidence, key=self._settings.deciding.score)]).confidence

    def _upright(self, query: Query, found: Comparison, hypothesis: Hypothesis) -> Comparisons:
        """With the frame as it is without the camera's roll and zoom. It looks the same way, so its pose stays."""
        verifier = self._settings.verifier
        scene, (_, _, zoom, roll) = verifier.comparisons(query).scene, nearest_similarity(hypothesis.matrix)
        turn = scene.from_keypoints @ similarity(0, 0, zoom, roll) @ np.linalg.inv(found.taught.from_keypoints)
        query = query._replace(features=Features(scene.warped(turn, found.taught.size)), leads=[hypothesis])
        compare = verifier.comparisons(query)
        compare.scene.to_user = scene.to_user @ turn
        for proposed in self._index.propose(query)[0]:
            compare(proposed)
        return compare
