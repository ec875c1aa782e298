"""Running the cascade on pictures with known answers, to learn which measurements go with right ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from benchmarks.calibration.fitting import Question, identity
from benchmarks.calibration.photographs import photographed_situations
from benchmarks.calibration.situations import Labelled, Situation, situations
from benchmarks.staging import Stage
from viewmatch.gallery.records import digest
from viewmatch.media.picture import Picture
from viewmatch.recognition import cascade
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import Descriptor, View
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.pipeline import Pipeline, PipelineIndex, joined
from viewmatch.recognition.proposers.protocol import Query
from viewmatch.recognition.views import ViewIndex

_DESCRIBED: dict[tuple[str, object], bytes] = {}


class Source:
    """A gallery without a file."""

    def __init__(self, pipeline: Pipeline, pictures: Sequence[Picture]) -> None:
        self._pictures, self.descriptors = pictures, [_described(pipeline, picture) for picture in pictures]

    def picture(self, view: int) -> Picture:
        return self._pictures[view]

    def details(self, views: Sequence[int]) -> list[bytes]:
        return [self.descriptors[view].detail for view in views]


def _described(pipeline: Pipeline, picture: Picture) -> Descriptor:
    """Many galleries share their views, and many pipelines most of their stages."""
    view, pixels = Features(picture), (digest(picture), picture.scale)
    for stage in (*pipeline.proposers, pipeline.verifier):
        if (stage.key, pixels) not in _DESCRIBED:
            _DESCRIBED[stage.key, pixels] = stage.describe(view)
    parts = [_DESCRIBED[proposer.key, pixels] for proposer in pipeline.proposers]
    return Descriptor(joined(parts), _DESCRIBED[pipeline.verifier.key, pixels])


def memorized(pipeline: Pipeline, taught: Sequence[Labelled]) -> PipelineIndex:
    source = Source(pipeline, [picture for _, picture in taught])
    index = PipelineIndex(pipeline, ViewIndex(source))
    views = [View(number, label, "object", None) for number, (label, _) in enumerate(taught)]
    index.add(views, [descriptor.summary for descriptor in source.descriptors])
    return index


def asked(
    index: PipelineIndex, stages: Sequence[cascade.Stage], query: Query, is_right: Callable[[int], bool], *about: str
) -> Question:
    """Through every stage. `about` is the data set and the kind."""
    run = cascade.Cascade(index, stages, query)
    evidence = [run.run(stage) if number in run.stages else [] for number, stage in enumerate(stages)]
    evidence = evidence[: max(run.stages) + 1]
    right = {identity(one) for stage in evidence for one in stage if is_right(one.hypothesis.view)}
    usual = {one.hypothesis.view: run.verification.usual(one) for one in evidence[-1]}
    searches = tuple(number for number, stage in run.stages.items() if stage.everywhere)
    return Question(
        *about, any(map(is_right, query.views.sought(None, query.exclude))), evidence, right, usual, searches
    )


def objects(stage: Stage) -> Iterator[Question]:
    return put(Objects.pipeline, (*photographed_situations(stage), *situations(stage)))


def put(pipeline: Pipeline, galleries: Iterable[tuple[str, str, Situation]]) -> Iterator[Question]:
    for data_set, kind, (taught, pictures) in galleries:
        index = memorized(pipeline, taught)
        for label, picture in pictures:
            own = index.views.labels.get(label, {})
            yield asked(index, Objects.stages, index.query(Features(picture)), own.__contains__, data_set, kind)
