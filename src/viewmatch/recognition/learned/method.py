"""The configuration: the default's pipelines with one more proposer, and decisions that weigh what it measures."""

from collections.abc import Collection
from dataclasses import dataclass, field

from viewmatch.media.picture import Picture
from viewmatch.recognition.learned.decision import stacked
from viewmatch.recognition.learned.extraction import Dinov2, SharedPicture, load_network
from viewmatch.recognition.learned.objects import LearnedObjects
from viewmatch.recognition.learned.proposer import Likeness, PatchMatches
from viewmatch.recognition.method import ViewSource
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.results import Match
from viewmatch.recognition.robust import Robust, RobustMatcher
from viewmatch.recognition.scenes import Scenes

SCENE_PROPOSERS = *Scenes.proposers, PatchMatches("scene", Dinov2(centred=True), Likeness(0.3, 1.0))


@dataclass(frozen=True)
class Learned(Robust):
    """DINOv2-small proposes and measures beside the default's stages. It needs the extra `learned`."""

    objects: Objects = field(default_factory=LearnedObjects)
    scenes: Scenes = field(default_factory=lambda: Scenes(SCENE_PROPOSERS, deciding=stacked("places")))

    def __post_init__(self) -> None:
        load_network()  # Whatever is missing is told once, and not for each picture of a batch.

    def matcher(self, source: ViewSource) -> "LearnedMatcher":
        return LearnedMatcher(self, source)


class LearnedMatcher(RobustMatcher):
    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        return super().recognize(
            SharedPicture(picture.pixels, picture.mask, picture.scale, picture.origin), top, exclude
        )
