"""The configuration: the default's pipelines with one more proposer, and decisions that weigh what it measures."""

from dataclasses import dataclass, field, replace

from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.learned.decision import stacked
from viewmatch.recognition.learned.extraction import load_network
from viewmatch.recognition.learned.proposer import PatchMatches
from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.objects import ObjectMatcher, Objects
from viewmatch.recognition.pipeline import Pipeline
from viewmatch.recognition.proposers.protocol import Proposal, Proposer, Query
from viewmatch.recognition.robust import Robust
from viewmatch.recognition.scenes import Scenes


@dataclass(frozen=True)
class LearnedObjects(Objects):
    pipeline: Pipeline = replace(Objects.pipeline, proposers=(*Objects.pipeline.proposers, PatchMatches()))

    def matcher(self, source: ViewSource) -> "LearnedObjectMatcher":
        return LearnedObjectMatcher(self, source)


@dataclass(frozen=True)
class LearnedScenes(Scenes):
    proposers: tuple[Proposer, ...] = *Scenes.proposers, PatchMatches("scene")


@dataclass(frozen=True)
class Learned(Robust):
    """DINOv2-small proposes and measures beside the default's stages. It needs the extra `learned`."""

    objects: Objects = field(default_factory=lambda: LearnedObjects(recognizing=stacked("recognize")))
    scenes: Scenes = field(default_factory=lambda: LearnedScenes(deciding=stacked("places")))

    def __post_init__(self) -> None:
        load_network()  # Whatever is missing is told once, and not for each picture of a batch.


class LearnedObjectMatcher(ObjectMatcher):
    def evidence(self, query: Query, proposal: Proposal) -> list[Evidence]:
        """A soft thing fits no homography. So a label that verification dropped stays, with its other measurements."""
        evidence = super().evidence(query, proposal)
        assert proposal.measure
        left = {query.views[one.view].label: one for one in proposal.hypotheses}
        for label in {one.label for one in evidence}:
            left.pop(label, None)
        return evidence + [
            Evidence(one, label, {**proposal.measure(one), "unverified": 1.0}) for label, one in left.items()
        ]
