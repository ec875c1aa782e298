"""The places that the dense comparison leaves open in a frame, for the decision by outlines."""

from collections.abc import Iterator
from itertools import chain

from benchmarks.calibration.fitting import Question
from benchmarks.calibration.frames import Frame, searches
from benchmarks.calibration.photographs import boxed_frames, taught_views
from benchmarks.calibration.questions import memorized
from benchmarks.calibration.situations import Labelled, greyed
from benchmarks.staging import Stage
from viewmatch.recognition.decision import Verdict
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.placement import bounds
from viewmatch.recognition.proposers.protocol import Query
from viewmatch.recognition.search import Search

LEAST_ODDS, MOST_PLACES = -5, 16
STAGED_FRAMES = 3
"""Of each staged gallery."""


def open_places(stage: Stage) -> Iterator[Question]:
    staged = ((data_set, kind, taught, frames[:STAGED_FRAMES]) for data_set, kind, taught, frames in searches(stage))
    for data_set, kind, taught, frames in chain(_photographed(stage), staged):
        matcher = memorized(Objects(), taught)
        for frame in frames:
            query = Query(Features(frame.picture), matcher.index.views, search=Search(MIN_CONFIDENCE))
            _, search = matcher.search(query)
            for _, rivals in zip(range(MOST_PLACES), search.places(LEAST_ODDS), strict=False):
                right = [_is_right(query, one, frame) for one in rivals]
                if right[0]:
                    search.accept(Verdict(rivals, 1.0, {}))
                # Only the winner was compared pixel by pixel, and a new ranking may choose another at its place.
                measurements = [{**rivals[0].measurements, **one.measurements} for one in rivals]
                labels = [one.label for one in rivals]
                yield Question(data_set, labels, right, measurements, any(right), kind)


def _photographed(stage: Stage) -> Iterator[tuple[str, str, list[Labelled], list[Frame]]]:
    """Every other frame only, so that the rest can judge the fit."""
    for name in ("linemod", "tabletop"):
        taught, frames = taught_views(stage.data / name), boxed_frames(stage.data / name)[::2]
        yield name, name, taught, frames
        grey = [Frame(greyed([("", picture)])[0][1], boxes) for picture, boxes in frames[::5]]
        yield name, f"{name} in grey", taught, grey


def _is_right(query: Query, evidence: Evidence, frame: Frame) -> bool:
    box = bounds(query.features, *query.views.cutouts([evidence.hypothesis.view]), evidence.hypothesis.matrix)
    return any(label == evidence.label and box.overlap(true) >= 0.5 for label, true in frame.boxes)
