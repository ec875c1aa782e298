"""Questions for the method `learned`: a sample of the default's, since the network is slow, and hard viewpoints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.calibration import places, questions, situations
from benchmarks.calibration.fitting import Question
from benchmarks.calibration.photographs import PARTS, part_of, photographs
from benchmarks.calibration.situations import Situation
from benchmarks.staging import Stage
from viewmatch.gallery.records import digest
from viewmatch.recognition.decision import Decision, calibrated
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.decision import with_verdict
from viewmatch.recognition.learned.extraction import Dinov2, Embedding
from viewmatch.recognition.learned.method import SCENE_PROPOSERS
from viewmatch.recognition.learned.objects import LearnedObjects
from viewmatch.recognition.learned.proposer import PatchMatches
from viewmatch.recognition.scenes import Scenes

STAGED = {
    situations.turntable: ("COIL-100", 5),
    situations.desk: ("COIL-100", 3),
    situations.conveyor: ("drawn", 3),
    situations.look_alikes: ("drawn", 20),
}
_EMBEDDED: dict[object, Embedding] = {}


@dataclass(frozen=True)
class _Remembering(Dinov2):
    """Most pictures are asked of several galleries."""

    def __call__(self, features: Features) -> Embedding:
        if (identity := (self, digest(features.picture))) not in _EMBEDDED:
            _EMBEDDED[identity] = super().__call__(features)
        return _EMBEDDED[identity]


def recognitions(stage: Stage) -> Iterator[Question]:
    pipeline = LearnedObjects.pipeline
    pipeline = replace(pipeline, proposers=(*pipeline.proposers[:-1], PatchMatches("object", _Remembering())))
    for question in questions.put(LearnedObjects(pipeline, calibrated("recognize")), _situations(stage)):
        yield _judged(question, calibrated("recognize"))


def scenes(stage: Stage) -> Iterator[Question]:
    *others, patches = SCENE_PROPOSERS
    method = Scenes((*others, replace(patches, extractor=_Remembering(**vars(patches.extractor)))))
    for question in places.places(stage, method):
        yield _judged(question, calibrated("places"))


def _situations(stage: Stage) -> Iterator[tuple[str, str, Situation]]:
    for name, parts in PARTS.items():
        whole, data_set = photographs(stage.data / name), "cartons" if name in ("catalogue", "grocery") else name
        if name in ("dvds", "paintings"):  # Their pictures are the largest, and the easiest.
            whole = whole._replace(asked=whole.asked[::2])
        parts = parts * 3 if name == "belongings" else parts[::2]  # The only soft things.
        yield data_set, name, whole
        for labels, views, asked in parts:
            yield data_set, f"{name}, in part", part_of(stage, whole, labels, views, min(asked, 80))
    for kind, (data_set, count) in STAGED.items():
        for _ in range(count):
            yield data_set, kind.__name__, part_of(stage, kind(stage), 12, stage.random.choice([2, 4, 8]), 36)


def _judged(question: Question, first: Decision) -> Question:
    evidence = list(map(Evidence, question.right, question.labels, question.measurements))
    return question._replace(measurements=[one.measurements for one in with_verdict(evidence, first)])
