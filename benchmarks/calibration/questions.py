"""Running the cascades on staged pictures, to learn which cues go with right answers."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmarks.calibration.fitting import Question
from benchmarks.calibration.frames import Frame
from benchmarks.calibration.situations import Labelled
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import View
from viewmatch.recognition.objects.description import describe
from viewmatch.recognition.objects.examining import Examination
from viewmatch.recognition.objects.locating import prepare
from viewmatch.recognition.objects.maps import followed_by
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.placement import bounds
from viewmatch.recognition.objects.searching import search, sightings
from viewmatch.recognition.objects.subject import find_subject


class _Source:
    """A gallery without a file."""

    def __init__(self, taught: Sequence[Labelled]) -> None:
        self.taught, self.descriptors = taught, [describe(picture) for _, picture in taught]

    def details(self, views: Sequence[int]) -> list[bytes]:
        return [self.descriptors[view].detail for view in views]

    def picture(self, view: int) -> Picture:
        return self.taught[view][1]


def memorized(taught: Sequence[Labelled]) -> Memory:
    source = _Source(taught)
    memory = Memory(source)
    views = [View(number, label, "object", None) for number, (label, _) in enumerate(taught)]
    memory.add(views, [descriptor.summary for descriptor in source.descriptors])
    return memory


def recognitions(memory: Memory, asked: Iterable[Labelled]) -> Iterator[tuple[Question | None, Question]]:
    """For each picture, the glance if there is one, and the close look."""
    for label, picture in asked:
        examination = Examination(memory, find_subject(picture), ())
        yield tuple(
            found and Question(label, [memory.views[view].label for view in found.placed.views], found.cues)
            for found in (examination.glance(), examination.scrutinize())
        )


def locations(memory: Memory, frames: Iterable[Frame]) -> Iterator[Question]:
    """One question for the sightings on each object, and one for each sighting of nothing."""
    for picture, truths in frames:
        checker, outward = prepare(memory, picture)
        for placed, cues in (sightings(checker, part) for part in search(checker)):
            labels = [memory.views[view].label for view in placed.views]
            boxes = [
                bounds(memory.shelves.model(view), followed_by(placing, outward), picture)
                for view, placing in zip(placed.views, placed.maps, strict=True)
            ]
            overlaps = np.array([[box.overlap(true) for _, true in truths] for box in boxes]).reshape(
                len(boxes), len(truths)
            )
            for (label, _), column in zip(truths, overlaps.T, strict=True):
                if len(rows := np.flatnonzero(column > 0.5)):
                    yield Question(label, [labels[row] for row in rows], cues[rows])
            for row, label in enumerate(labels):
                # The right label in a poor box is neither right nor wrong.
                if all(
                    overlap <= (0.25 if true == label else 0.5)
                    for (true, _), overlap in zip(truths, overlaps[row], strict=True)
                ):
                    yield Question("", [label], cues[[row]])
