"""Questions for the method `learned`: a sample of the default's, since the network is slow, and hard viewpoints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.calibration import places, questions
from benchmarks.calibration.fitting import Question
from benchmarks.calibration.photographs import photographed_situations
from benchmarks.calibration.situations import situations
from benchmarks.staging import Stage
from viewmatch.gallery.records import digest
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.extraction import Dinov2, Embedding
from viewmatch.recognition.learned.method import SCENE_PIPELINE
from viewmatch.recognition.learned.objects import LearnedObjects
from viewmatch.recognition.pipeline import Pipeline

MOST_VIEWS = 250
"""Of a gallery, since each takes a pass through the network."""
_EMBEDDED: dict[object, Embedding] = {}


@dataclass(frozen=True)
class _Remembering(Dinov2):
    """Most pictures are asked of several galleries."""

    def __call__(self, features: Features) -> Embedding:
        if (identity := (self, digest(features.picture))) not in _EMBEDDED:
            _EMBEDDED[identity] = super().__call__(features)
        return _EMBEDDED[identity]


def _remembering(pipeline: Pipeline) -> Pipeline:
    *others, patches = pipeline.proposers
    return replace(pipeline, proposers=(*others, replace(patches, extractor=_Remembering(**vars(patches.extractor)))))


def objects(stage: Stage) -> Iterator[Question]:
    galleries = [
        (data_set, kind, one._replace(asked=one.asked[:: 1 if data_set in ("belongings", "drawn look-alikes") else 2]))
        for data_set, kind, one in (*photographed_situations(stage), *situations(stage))
        if len(one.taught) <= MOST_VIEWS and kind != "in bursts"
    ]
    return questions.put(_remembering(LearnedObjects.pipeline), galleries)


def scenes(stage: Stage) -> Iterator[Question]:
    return places.places(stage, _remembering(SCENE_PIPELINE))
