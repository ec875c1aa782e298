"""A gallery's answers to a stream of frames, filtered over time."""

import logging
import os
import threading
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from viewmatch.errors import SourceError, UsageError
from viewmatch.gallery.inspecting import frame_inspector
from viewmatch.geometry.calibration import CameraLike, read_camera
from viewmatch.media.frames import Frame, Status
from viewmatch.media.picture import Picture
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.method import Method, View
from viewmatch.recognition.methods import DEFAULT_METHOD, MIN_CONFIDENCE, locating_method, make_method
from viewmatch.recognition.results import Detection, Match, Pose, ZoneState
from viewmatch.recognition.search import clean_distance
from viewmatch.tracking.route import RouteFilter
from viewmatch.tracking.smoothing import UNKNOWN, DetectionFilter, Filter, MatchFilter, Numbered
from viewmatch.tracking.zone_states import ZoneFilter

if TYPE_CHECKING:
    from viewmatch.media.tls import Trust
    from viewmatch.tracking.tracker import Locate, Tracker

Stream = str | int | os.PathLike[str] | Iterable[PictureLike | Frame | Status]
"""A camera, a URL, a video file or a folder of frames, or any pictures in the order of their time."""


class Recognizer(Protocol):
    """The methods of `Gallery` that watching needs."""

    @property
    def recognize(self) -> Callable[..., Match]: ...

    @property
    def locate(self) -> Callable[..., list[Detection]]: ...

    @property
    def views(self) -> Callable[..., list[View]]: ...

    @property
    def measure(self) -> Callable[..., list[Detection]]: ...

    @property
    def zone_states(self) -> Callable[..., dict[str, ZoneState]]: ...

    @property
    def inspect(self) -> Callable[..., Inspection]: ...


@dataclass(frozen=True)
class Observation:
    """What one frame shows: a `match`, or `detections` where objects are located.

    When a live source goes offline or returns, the observation has only a `status` and a `time`.
    """

    time: float
    frame: int | None = None
    picture: Picture | None = None
    match: Match | None = None
    detections: list[Detection] | None = None
    status: Literal["offline", "online"] | None = None
    inspection: Inspection | None = None
    zones_of_detections: dict[str, ZoneState] = field(default_factory=dict, hash=False, repr=False)
    """The states of the zones if objects are located. Read `zones`, which also covers those of a `match`."""

    @property
    def label(self) -> str | None:
        return answer.label if (answer := self.match or self.inspection) else None

    @property
    def confidence(self) -> float | None:
        return self.match.confidence if self.match else None

    @property
    def pose(self) -> Pose | None:
        return self.match.pose if self.match else None

    @property
    def zones(self) -> dict[str, ZoneState]:
        return self.match.zones if self.match else self.zones_of_detections

    def to_json(self) -> dict[str, Any]:
        if self.status:
            return {"status": self.status, "time": round(self.time, 3)}
        if self.inspection:
            return {"frame": self.frame, "time": round(self.time, 3)} | self.inspection.to_json()
        answer: dict[str, Any]
        answer = self.match.to_json() if self.match else {"detections": [d.to_json() for d in self.detections or ()]}
        if self.zones_of_detections:
            answer["zones"] = {name: state.to_json() for name, state in self.zones.items()}
        return {"frame": self.frame, "time": round(self.time, 3)} | answer


class Watcher:
    """Temporally smoothed answers to frames that are pushed one at a time, from any thread."""

    latest: Observation | None
    """The newest smoothed answer: that of the frame last pushed, or of the one before it."""

    def __init__(
        self,
        gallery: Recognizer,
        *,
        locate: bool = False,
        inspect: bool = False,
        tolerance: float = 1.0,
        box: Sequence[float] | None = None,
        camera: CameraLike | None = None,
        distance: Sequence[float] | None = None,
        angles: float | Sequence[float] | None = None,
        labels: str | Collection[str] | None = None,
        limit: int | None = None,
        bgr: bool = False,
        top: int = 5,
        method: str | Method = DEFAULT_METHOD,
        min_confidence: float | None = None,
        **settings: Any,
    ) -> None:
        self._inspect = frame_inspector(gallery, inspect, locate, labels, tolerance, method)
        # With `locate`, `scales` narrow the search. Without it, they are a setting of the method.
        given = {
            "angles": angles,
            "scales": settings.pop("scales", None) if locate else None,
            "labels": None if inspect else labels,
            "limit": limit,
        }
        narrowing = {name: value for name, value in given.items() if value is not None}
        if narrowing and not locate:
            raise UsageError("angles, labels and a limit narrow the search for objects; add --locate (locate=True)")
        chosen = (locating_method if locate else make_method)(method, **settings)
        if camera is not None and not locate:
            raise UsageError("a camera gives the poses of located objects; add --locate (locate=True)")
        self._camera, self._gallery = None if camera is None else read_camera(camera), gallery
        self._distance = clean_distance(distance, camera)
        self.latest = None
        self._box, self._bgr = box, bgr
        self._tracker = (
            _tracker(partial(gallery.locate, method=chosen, **narrowing), min_confidence, limit) if locate else None
        )
        self._zone_states = lambda picture: gallery.zone_states(picture, method=chosen, min_confidence=min_confidence)
        self._recognize = partial(gallery.recognize, top=top, method=chosen, min_confidence=min_confidence)
        self._warn_once = cache(partial(logging.getLogger(__name__).warning, "some frames count as unknown: %s"))
        self._threshold = MIN_CONFIDENCE if min_confidence is None else min_confidence
        self._start_afresh()
        self._held: tuple[Frame, Numbered[Any]] | None = None
        self._held_zones: dict[str, ZoneState] = {}
        self._number, self._last_index = 0, -1
        self._start: float | None = None
        self._lock = threading.Lock()

    def push(self, frame: PictureLike | Frame | Status, time: float | None = None) -> list[Observation]:
        """The observations that are final after this frame, oldest first. Usually that is just this frame's.

        An answer that contradicts earlier frames is held back, and comes with the next frame's. A picture's `time`
        is in seconds, by default since the first was pushed. A picture that is refused changes nothing.

        The picture is copied, so its array may be filled anew afterwards.
        """
        with self._lock:
            if isinstance(frame, Status):
                settled = [*self._release(), Observation(frame.time, status=frame.status)]
                self._start_afresh()  # What was seen before the gap says nothing about what comes after.
                self.latest = settled[-1]
                return settled
            if not isinstance(frame, Frame):
                frame = self._framed(frame, time)
            if self._inspect:  # Each frame stands alone: smoothing would hide a part that is in view only briefly.
                found = self._inspect(frame.picture, box=self._box)
                self._last_index = frame.index
                self.latest = Observation(frame.time, frame.index, frame.picture, inspection=found)
                return [self.latest]
            # The filters need rising numbers, also where the frames of several files follow each other.
            number = self._number + max(frame.index - self._last_index, 1)
            now = Numbered(number, self._answer(frame.picture))
            settled = self._release(now)
            self._held_zones = self._zones(self._zone_states(frame.picture)) if self._tracker else {}
            self._number, self._last_index, self._held = number, frame.index, (frame, now)
            return settled if self._filter.doubts(now) else settled + self._release()

    def flush(self) -> list[Observation]:
        """The observation that is still held back, if any. For when no more frames will come."""
        with self._lock:
            if self._tracker:
                self._tracker.rest()
            return self._release()

    def _start_afresh(self) -> None:
        if self._tracker:
            self._tracker.start_afresh()
        self._filter: Filter[Any] = DetectionFilter() if self._tracker else MatchFilter()
        self._route = RouteFilter(lambda label: self._gallery.views(label), self._threshold)
        self._zones = ZoneFilter(self._threshold)

    def _framed(self, source: PictureLike, time: float | None) -> Frame:
        arrival = monotonic()
        picture = read_picture(source, bgr=self._bgr)
        given = source.pixels if isinstance(source, Picture) else source
        if isinstance(given, np.ndarray) and np.may_share_memory(picture.pixels, given):
            picture = replace(picture, pixels=picture.pixels.copy())  # Capture loops fill one array again and again.
        if self._start is None:
            self._start = arrival
        return Frame(picture, self._last_index + 1, arrival - self._start if time is None else time)

    def _answer(self, picture: Picture) -> Match | list[Detection]:
        region = read_picture(picture, box=self._box)
        if self._camera:
            self._camera.for_picture(picture)  # A frame of another shape is refused before it changes anything.
        if self._tracker:
            return self._tracker(region)
        try:
            match = self._route(self._recognize(picture, box=self._box))
        except SourceError as error:  # A method may refuse a blank picture, but a dark room must not end the watch.
            self._warn_once(str(error))
            before = self.latest.zones if self.latest else {}
            match = replace(
                UNKNOWN, zones={name: ZoneState(None, 0.0, None, None, one.box) for name, one in before.items()}
            )
        return replace(match, zones=self._zones(match.zones))

    def _release(self, following: Numbered[Any] | None = None) -> list[Observation]:
        if self._held is None:
            return []
        (frame, now), self._held = self._held, None
        seen, answer = Observation(frame.time, frame.index, frame.picture), self._filter.settle(now, following)
        if self._camera:  # Only reported detections get a pose, starting from that in the previous frame.
            before = (self.latest and self.latest.detections) or ()
            answer = self._gallery.measure(
                frame.picture,
                answer,
                camera=self._camera,
                near=before,
                min_confidence=self._threshold,
                distance=self._distance,
            )
        self.latest = (
            replace(seen, detections=answer, zones_of_detections=self._held_zones)
            if self._tracker
            else replace(seen, match=replace(answer, zones=now.answer.zones))
        )
        return [self.latest]


def watch(
    gallery: Recognizer, frames: Stream, *, trust: "Trust" = None, **options: Any
) -> Generator[Observation, None, None]:
    """One observation for each frame, at most one frame late. Close the iterator to release a camera."""
    return _observations(Watcher(gallery, **options), frames, trust)  # Wrong options are refused now, not later.


def changes(observations: Iterable[Observation]) -> Iterator[Observation]:
    """The first observation, those with a new label, set of objects or state of a zone, and every change of status."""
    previous: object = None
    for seen in observations:
        zones = {name: state.label for name, state in seen.zones.items()}
        current = (
            seen.status,
            seen.label,
            [found.id for found in seen.detections or ()],
            zones,
            seen.inspection and seen.inspection.passed,
        )
        if current != previous:
            yield seen
        previous = current


def _tracker(locate: "Locate", min_confidence: float | None, limit: int | None) -> "Tracker":
    from viewmatch.tracking.tracker import Tracker  # Looking after a gallery needs no Numba.

    return Tracker(locate, MIN_CONFIDENCE if min_confidence is None else min_confidence, limit)


def _observations(watcher: Watcher, frames: Stream, trust: "Trust") -> Generator[Observation, None, None]:
    with ExitStack() as stack:
        if isinstance(frames, str | int | os.PathLike):
            from viewmatch.media.live import read_stream

            frames = stack.enter_context(closing(read_stream(frames, trust=trust)))
        try:
            for frame in frames:
                yield from watcher.push(frame)
        except SourceError:
            yield from watcher.flush()
            raise
        yield from watcher.flush()
