"""The default's presets with one more proposer, and decisions with one more term."""

from dataclasses import dataclass, field, replace

from viewmatch.recognition.decision import calibrated
from viewmatch.recognition.learned.extraction import Dinov2, load_network
from viewmatch.recognition.learned.objects import LearnedObjects
from viewmatch.recognition.learned.proposer import PatchMatches
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.robust import Robust
from viewmatch.recognition.scenes import Scenes

SCENE_PIPELINE = replace(
    Scenes.pipeline, proposers=(*Scenes.pipeline.proposers, PatchMatches("scene", Dinov2(centred=True)))
)


@dataclass(frozen=True)
class Learned(Robust):
    """DINOv2-small proposes and measures beside the default's stages. It needs the extra `learned`."""

    objects: Objects = field(default_factory=LearnedObjects)
    scenes: Scenes = field(default_factory=lambda: Scenes(SCENE_PIPELINE, decision=calibrated("learned-places")))

    def __post_init__(self) -> None:
        load_network()  # Report a missing dependency once, and not for each picture of a batch.
