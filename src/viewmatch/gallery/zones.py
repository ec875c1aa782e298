"""Zones in a gallery: teaching one by its name, and listing them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from viewmatch.errors import SourceError, UsageError
from viewmatch.gallery.lessons import Lesson
from viewmatch.media.labels import clean_label
from viewmatch.media.picture import Box, Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import clean_box, shrink
from viewmatch.recognition.method import View, Zone

COARSE_SIDE = 128
"""The longer side of the copy of the frame that a zone's view keeps."""


class ZoneInfo(NamedTuple):
    zone: str
    box: Box
    frame_size: tuple[int, int]
    labels: dict[str, int]
    """Each with its number of views."""


def list_zones(views: Iterable[View]) -> list[ZoneInfo]:
    zones: dict[str, ZoneInfo] = {}
    counts: dict[str, Counter[str]] = {}
    for view in views:
        if view.zone:
            zones.setdefault(view.zone.name, ZoneInfo(*view.zone, {}))
            counts.setdefault(view.zone.name, Counter())[view.label] += 1
    return [info._replace(labels=dict(sorted(counts[name].items()))) for name, info in zones.items()]


def coarse_copy(frame: Picture) -> Picture:
    return Picture(shrink(frame, COARSE_SIDE).pixels)


class ZoneTeacher:
    """Completes the lessons of a zone with its box and a copy of the frame. Use one for each run of teaching."""

    def __init__(self, taught: Callable[[], dict[str, Zone]]) -> None:
        self._taught = taught

    @cached_property
    def _zones(self) -> dict[str, Zone]:
        return self._taught()

    def complete(self, lesson: Lesson) -> Lesson:
        if lesson.zone is None:
            return lesson
        if lesson.pose or lesson.size is not None or lesson.point is not None:
            raise UsageError("a zone has states, and no pose, size or point")
        if isinstance(lesson.zone, Zone):
            self._agreed(lesson.zone.name, lesson.zone.box, lesson.zone.frame_size)
            return lesson
        frame = read_picture(lesson.picture, bgr=lesson.bgr)
        if frame.origin != (0, 0):
            raise UsageError("a zone is taught from the camera's whole frame, not from a part")
        height, width = (round(side * frame.scale) for side in frame.pixels.shape[:2])
        box = None if lesson.box is None else clean_box(lesson.box)
        zone = self._agreed(clean_label(lesson.zone), box, (width, height))
        cut = read_picture(frame, box=_scaled(zone, (width, height)))
        return lesson._replace(picture=replace(cut, origin=(0, 0)), box=None, zone=zone, frame_copy=coarse_copy(frame))

    def accept(self, lesson: Lesson) -> None:
        """Note that a lesson was taught. The first such lesson fixes the box of a new zone."""
        if isinstance(lesson.zone, Zone):
            self._zones.setdefault(lesson.zone.name, lesson.zone)

    def _agreed(self, name: str, box: Box | None, size: tuple[int, int]) -> Zone:
        if (zone := self._zones.get(name)) is None:
            if box is None:
                raise UsageError(f"the zone {name!r} is new, and needs a box")
            return Zone(name, box, size)
        width, height = zone.frame_size
        if abs(size[0] * height / (size[1] * width) - 1) > 0.02:
            raise SourceError(f"the zone {name!r} is in frames of {width} x {height}, and this one has another shape")
        own = _scaled(zone, size)
        if box is not None and max(abs(one - other) for one, other in zip(box, own, strict=True)) > 1:
            numbers = ",".join(f"{number:g}" for number in own)
            raise UsageError(f"the zone {name!r} has the box {numbers}; leave the box out, or forget the zone first")
        return zone


def _scaled(zone: Zone, size: tuple[int, int]) -> Box:
    """The zone's box in a frame of another resolution."""
    across, down = size[0] / zone.frame_size[0], size[1] / zone.frame_size[1]
    return Box(zone.box.left * across, zone.box.top * down, zone.box.width * across, zone.box.height * down)
