"""Running the pipeline on pictures with known answers, to learn which measurements go with right ones."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks.calibration.fitting import Question
from benchmarks.calibration.frames import Frame, searches
from benchmarks.calibration.photographs import photographed_frames, photographed_situations
from benchmarks.calibration.situations import Labelled, Situation, situations
from benchmarks.staging import Stage
from viewmatch.gallery.records import digest
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import Descriptor, View
from viewmatch.recognition.objects import ObjectMatcher, Objects
from viewmatch.recognition.pipeline import joined
from viewmatch.recognition.placement import bounds
from viewmatch.recognition.proposers.protocol import Query
from viewmatch.recognition.search import Search
from viewmatch.recognition.suppression import places

_DESCRIBED: dict[tuple[str, object], bytes] = {}


class _Source:
    """A gallery without a file."""

    def __init__(self, taught: Sequence[Labelled], descriptors: Sequence[Descriptor]) -> None:
        self._taught, self._descriptors = taught, descriptors

    def picture(self, view: int) -> Picture:
        return self._taught[view][1]

    def details(self, views: Sequence[int]) -> list[bytes]:
        return [self._descriptors[view].detail for view in views]


def memorized(objects: Objects, taught: Sequence[Labelled]) -> ObjectMatcher:
    def describe(picture: Picture) -> Descriptor:
        """Many galleries share their views, and many settings most of their stages."""
        view, identity = Features(picture), (digest(picture), picture.scale)
        for stage in (*objects.pipeline.proposers, objects.pipeline.verifier):
            if (stage.key, identity) not in _DESCRIBED:
                _DESCRIBED[stage.key, identity] = stage.describe(view)
        parts = [_DESCRIBED[proposer.key, identity] for proposer in objects.pipeline.proposers]
        return Descriptor(joined(parts), _DESCRIBED[objects.pipeline.verifier.key, identity])

    descriptors = [describe(picture) for _, picture in taught]
    matcher = objects.matcher(_Source(taught, descriptors))
    views = [View(number, label, "object", None) for number, (label, _) in enumerate(taught)]
    matcher.add(views, [descriptor.summary for descriptor in descriptors])
    return matcher


def recognitions(stage: Stage) -> Iterator[Question]:
    return put(Objects(), (*photographed_situations(stage), *situations(stage)))


def put(objects: Objects, galleries: Iterable[tuple[str, str, Situation]]) -> Iterator[Question]:
    for data_set, kind, (taught, asked) in galleries:
        matcher, known = memorized(objects, taught), {label for label, _ in taught}
        for label, picture in asked:
            query = Query(Features(picture), matcher.index.views)
            if evidence := matcher.evidence(query, matcher.index.propose(query)):
                yield _question(data_set, evidence, [one.label == label for one in evidence], label in known, kind)


def locations(stage: Stage) -> Iterator[Question]:
    for data_set, kind, taught, frames in (*photographed_frames(stage), *searches(stage)):
        objects = Objects()
        matcher = memorized(objects, taught)
        for frame in frames:
            query = Query(Features(frame.picture), matcher.index.views, search=Search(0))
            groups = list(places(query, matcher.index.examine(query), objects.locating))
            for rivals, right, known in _judged(query, groups, frame):
                yield _question(data_set, rivals, right, known, kind)


def _judged(
    query: Query, groups: Sequence[list[Evidence]], frame: Frame
) -> Iterator[tuple[list[Evidence], list[bool], bool]]:
    """Places inside a thing that has been found are left out, as suppression would leave them out."""
    found: list[Box] = []
    for rivals in groups:
        cutouts = query.views.cutouts([one.hypothesis.view for one in rivals])
        boxes = [
            bounds(query.features, cutout, one.hypothesis.matrix) for cutout, one in zip(cutouts, rivals, strict=True)
        ]
        if any(_share_in(boxes[0], box) > 0.6 for box in found):
            continue
        right = [
            any(label == one.label and (true is None or box.overlap(true) > 0.55) for label, true in frame.boxes)
            for one, box in zip(rivals, boxes, strict=True)
        ]
        if any(true is None for _, true in frame.boxes) and any(right) and (found or rivals is not groups[0]):
            continue  # Where no box is known, only the best place can be trusted to be the thing.
        if not any(right) and any(
            true and label == rivals[0].label and boxes[0].overlap(true) > 0.3 for label, true in frame.boxes
        ):
            continue  # The right label in a poor box is neither right nor wrong.
        found += [box for box, is_right in zip(boxes, right, strict=True) if is_right][:1]
        yield rivals, right, any(right)


def _share_in(box: Box, other: Box) -> float:
    overlap, area = box.overlap(other), box.width * box.height
    return overlap * (area + other.width * other.height) / (1 + overlap) / area


def _question(data_set: str, evidence: Sequence[Evidence], right: list[bool], known: bool, kind: str) -> Question:
    return Question(
        data_set, [one.label for one in evidence], right, [one.measurements for one in evidence], known, kind
    )
