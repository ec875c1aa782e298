"""The configuration: the default's pipelines with one more proposer, and decisions that weigh what it measures."""

from dataclasses import dataclass, field

from viewmatch.recognition.learned.decision import stacked
from viewmatch.recognition.learned.extraction import load_network
from viewmatch.recognition.learned.objects import LearnedObjects
from viewmatch.recognition.learned.proposer import PatchMatches
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.robust import Robust
from viewmatch.recognition.scenes import Scenes

SCENE_PROPOSERS = *Scenes.proposers, PatchMatches("scene")


@dataclass(frozen=True)
class Learned(Robust):
    """DINOv2-small proposes and measures beside the default's stages. It needs the extra `learned`."""

    objects: Objects = field(default_factory=LearnedObjects)
    scenes: Scenes = field(default_factory=lambda: Scenes(SCENE_PROPOSERS, deciding=stacked("places")))

    def __post_init__(self) -> None:
        load_network()  # Whatever is missing is told once, and not for each picture of a batch.
