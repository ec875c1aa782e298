"""A gallery's answers to a stream of frames, filtered over time."""

import logging
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, Protocol

from viewmatch.errors import SourceError, UsageError
from viewmatch.media.frames import Frame, Status
from viewmatch.media.picture import Picture
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.recognition.method import Method
from viewmatch.recognition.methods import DEFAULT_METHOD, make_method
from viewmatch.recognition.results import Detection, Match, Pose
from viewmatch.recognition.smoothing import UNKNOWN, Answer, DetectionFilter, Filter, MatchFilter, Numbered
from viewmatch.recognition.tracking import Tracker

Stream = str | int | os.PathLike[str] | Iterable[PictureLike | Frame | Status]
"""A camera, a URL or a video file, or any pictures in the order of their time."""


class Watcher(Protocol):
    """What watching asks of a gallery."""

    @property
    def recognize(self) -> Callable[..., Match]: ...

    @property
    def locate(self) -> Callable[..., list[Detection]]: ...


@dataclass(frozen=True)
class Observation:
    """What one frame shows: a `match`, or `detections` where objects are located.

    News of a live source has a `status` and a `time`, and nothing else.
    """

    time: float
    frame: int | None = None
    picture: Picture | None = None
    match: Match | None = None
    detections: list[Detection] | None = None
    status: Literal["offline", "online"] | None = None

    @property
    def label(self) -> str | None:
        return self.match.label if self.match else None

    @property
    def confidence(self) -> float | None:
        return self.match.confidence if self.match else None

    @property
    def pose(self) -> Pose | None:
        return self.match.pose if self.match else None

    def to_json(self) -> dict[str, Any]:
        if self.status:
            return {"status": self.status, "time": round(self.time, 3)}
        answer = self.match.to_json() if self.match else {"detections": [d.to_json() for d in self.detections or ()]}
        return {"frame": self.frame, "time": round(self.time, 3)} | answer


def watch(
    gallery: Watcher,
    frames: Stream,
    *,
    locate: bool = False,
    box: Sequence[float] | None = None,
    bgr: bool = False,
    top: int = 5,
    method: str | Method = DEFAULT_METHOD,
    min_confidence: float | None = None,
    **settings: Any,
) -> Generator[Observation, None, None]:
    """One observation for each frame, at most one frame late. Close the iterator to let go of a camera.

    Pictures that come without a time get that of their arrival, in seconds since the first was asked for.
    """
    chosen = make_method(method, **settings)
    if locate and chosen != make_method():
        raise UsageError(f"only the method {DEFAULT_METHOD} can locate objects")
    events = _events(frames, bgr)
    if not locate:
        warn_once = cache(partial(logging.getLogger(__name__).warning, "some frames count as unknown: %s"))

        def recognize(picture: Picture, frame: int) -> Match:
            region = read_picture(picture, box=box)
            try:
                return gallery.recognize(region, top=top, method=chosen, min_confidence=min_confidence)
            except SourceError as error:  # A method may refuse a blank picture, but a dark room must not end the watch.
                warn_once(str(error))
                return UNKNOWN

        return _filtered(events, recognize, MatchFilter, lambda seen, match: replace(seen, match=match))

    tracker = Tracker(gallery.locate, min_confidence)
    return _filtered(
        events,
        lambda picture, frame: tracker(read_picture(picture, box=box), frame),
        DetectionFilter,
        lambda seen, found: replace(seen, detections=found),
    )


def changes(observations: Iterable[Observation]) -> Iterator[Observation]:
    """The first observation, those whose label or set of objects is new, and all news of the source."""
    previous: object = None
    for seen in observations:
        current = seen.status, seen.label, [found.id for found in seen.detections or ()]
        if current != previous:
            yield seen
        previous = current


def _filtered(
    events: Generator[Frame | Status, None, None],
    answer: Callable[[Picture, int], Answer],
    new_filter: Callable[[], Filter[Answer]],
    with_answer: Callable[[Observation, Answer], Observation],
) -> Generator[Observation, None, None]:
    over_time = new_filter()
    held: list[tuple[Frame, Numbered[Answer]]] = []

    def release(following: Numbered[Answer] | None = None) -> Iterator[Observation]:
        if held:
            frame, now = held.pop()
            yield with_answer(Observation(frame.time, frame.index, frame.picture), over_time.settle(now, following))

    number, last_index = 0, -1
    with closing(events):
        try:
            for event in events:
                if isinstance(event, Status):
                    yield from release()
                    over_time = new_filter()  # What was seen before the gap says nothing about what comes after it.
                    yield Observation(event.time, status=event.status)
                    continue
                # The filters need rising numbers, also where the frames of several files follow each other.
                number, last_index = number + max(event.index - last_index, 1), event.index
                now = Numbered(number, answer(event.picture, number))
                yield from release(now)
                held.append((event, now))
                if not over_time.doubts(now):
                    yield from release()
        except SourceError:
            yield from release()
            raise
        yield from release()


def _events(frames: Stream, bgr: bool) -> Generator[Frame | Status, None, None]:
    if isinstance(frames, str | int | os.PathLike):
        from viewmatch.media.live import read_stream

        yield from read_stream(frames)
        return
    start = time.monotonic()
    for index, item in enumerate(frames):
        if isinstance(item, Frame | Status):
            yield item
            continue
        picture = read_picture(item, bgr=bgr)
        if picture.pixels.base is not None or picture.pixels is item:
            picture = replace(picture, pixels=picture.pixels.copy())  # Capture loops fill one array again and again.
        yield Frame(picture, index, time.monotonic() - start)
