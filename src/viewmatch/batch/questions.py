"""The requests that a batch makes for each picture.

Threads and Dask workers share this code, so their answers agree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from PIL import Image

from viewmatch.batch.answer import Answer
from viewmatch.batch.drawing_files import drawing_name, encode_drawing
from viewmatch.errors import SourceError
from viewmatch.gallery import Gallery
from viewmatch.geometry.camera import Camera
from viewmatch.media.frames import Frame
from viewmatch.media.picture import Box
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.media.sources import Failure, Item
from viewmatch.media.transform import shrink
from viewmatch.recognition.method import Method
from viewmatch.recognition.search import Range

EXPLAINED_SIDE, HEAT_MAP_SIDE, DRAWN_SIDE = 640, 1600, 4096
"""A picture with a longer side is drawn smaller."""


@dataclass(frozen=True)
class Recognition:
    method: Method
    top: int
    min_confidence: float | None
    drawn: bool

    def ask(self, gallery: Gallery, picture: PictureLike, box: Box | None, blank: Answer) -> Answer:
        match = gallery.recognize(
            picture, top=self.top, box=box, method=self.method, min_confidence=self.min_confidence
        )
        return replace(blank, match=match)

    def draw(self, gallery: Gallery, picture: PictureLike, box: Box | None, answer: Answer) -> Image.Image:
        from viewmatch.drawing.annotate import annotate
        from viewmatch.drawing.explain import explain

        query, match = read_picture(picture, box=box, side=EXPLAINED_SIDE), answer.match
        assert match is not None
        if any(state.closest for state in match.zones.values()):
            whole = shrink(read_picture(picture, side=HEAT_MAP_SIDE), HEAT_MAP_SIDE)
            return annotate(whole.pixels, match, whole.scale)
        if not match.candidates:
            return annotate(shrink(query, EXPLAINED_SIDE).pixels, match)
        return explain(query, gallery.picture(match.candidates[0].view), match)


@dataclass(frozen=True)
class Location:
    min_confidence: float | None
    drawn: bool
    camera: Camera | None = None
    angles: Range | None = None
    scales: Range | None = None
    labels: frozenset[str] | None = None
    limit: int | None = None
    method: Method | None = None
    distance: Range | None = None
    explained: bool = False

    def ask(self, gallery: Gallery, picture: PictureLike, box: Box | None, blank: Answer) -> Answer:
        options = {name: value for name, value in vars(self).items() if name not in ("drawn", "explained")}
        if not self.explained:
            return replace(blank, detections=gallery.locate(picture, box=box, **options))
        found, rejections = gallery.explain(picture, box=box, **options)
        return replace(blank, detections=found, rejections=rejections)

    def draw(self, gallery: Gallery, picture: PictureLike, box: Box | None, answer: Answer) -> Image.Image:
        from viewmatch.drawing.annotate import annotate
        from viewmatch.drawing.explain_detections import explain_detections

        whole, found = shrink(read_picture(picture, side=DRAWN_SIDE), DRAWN_SIDE), answer.detections or []
        if answer.rejections is None:
            return annotate(whole.pixels, found, whole.scale)
        return explain_detections(whole, found, answer.rejections, cache(gallery.picture))


@dataclass(frozen=True)
class PartCheck:
    labels: frozenset[str] | None
    tolerance: float
    method: Method
    drawn: bool

    def ask(self, gallery: Gallery, picture: PictureLike, box: Box | None, blank: Answer) -> Answer:
        found = gallery.inspect(picture, label=self.labels, box=box, tolerance=self.tolerance, method=self.method)
        return replace(blank, inspection=found)

    def draw(self, gallery: Gallery, picture: PictureLike, box: Box | None, answer: Answer) -> Image.Image:
        from viewmatch.drawing.defects import draw_defects

        assert answer.inspection is not None
        whole = shrink(read_picture(picture, side=DRAWN_SIDE), DRAWN_SIDE)
        return draw_defects(whole.pixels, answer.inspection, whole.scale)


@dataclass(frozen=True)
class HeatMap:
    """A request whose only result is its drawing."""

    label: str | None
    priors: Mapping[str, float] | None
    settings: Mapping[str, Any]
    drawn = True

    def ask(self, gallery: Gallery, picture: PictureLike, box: Box | None, blank: Answer) -> Answer:
        return blank

    def draw(self, gallery: Gallery, picture: PictureLike, box: Box | None, answer: Answer) -> Image.Image:
        from viewmatch.drawing.heat_map import heat_map

        whole = read_picture(picture, side=HEAT_MAP_SIDE)
        chances = gallery.probability_map(whole, priors=self.priors, **self.settings)
        return heat_map(shrink(whole, HEAT_MAP_SIDE).pixels, chances, self.label)


Question = Recognition | Location | PartCheck | HeatMap


class Reply(NamedTuple):
    """An answer, with the content of its drawing: workers draw, but only the caller writes files."""

    item: Item | Failure
    answer: Answer
    drawing: bytes | None = None


def frames_of(item: Item | Failure, start: int = 0, stop: int | None = None) -> Iterator[Frame | SourceError | None]:
    """One item for each answer: a video's frames and any error that ended it, or None for a file not yet read."""
    if isinstance(item, Failure) or not item.is_video:
        yield None
        return
    from viewmatch.media.video import read_video

    try:
        yield from read_video(item.path, start=start, stop=stop, every=item.every)
    except SourceError as error:
        yield error


def reply(gallery: Gallery, question: Question, item: Item | Failure, frame: Frame | SourceError | None) -> Reply:
    """Answer one picture. A source error becomes the answer. A gallery error is raised, as it affects every answer."""
    if isinstance(item, Failure):
        return failed(item, item.message)
    if isinstance(frame, SourceError):
        return failed(item, str(frame))
    picture = item.path if frame is None else frame.picture
    blank = Answer(item.name) if frame is None else Answer(item.name, frame.index, frame.time)
    try:
        answer = question.ask(gallery, picture, item.box, blank)
        if not question.drawn:
            return Reply(item, answer)
        image = question.draw(gallery, picture, item.box, answer)
    except SourceError as error:
        return Reply(item, replace(blank, error=str(error)))
    return Reply(item, answer, encode_drawing(image, drawing_name(item, answer.frame)))


def failed(item: Item | Failure, message: str) -> Reply:
    return Reply(item, Answer(item.name, error=message))
