"""Teaching from a video."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Protocol

from viewmatch.errors import SourceError, ViewmatchError
from viewmatch.gallery.lessons import Lesson, Taught
from viewmatch.gallery.store import DEFAULT_KIND
from viewmatch.media.frames import Frame
from viewmatch.media.labels import clean_label
from viewmatch.media.poses import clean_pose
from viewmatch.media.reading import read_picture
from viewmatch.recognition.keyframes import keyframes
from viewmatch.recognition.method import Kind

ZONE_SECONDS = 5
TURNTABLE_STEP = 30
"""Degrees between views at most, so that the yaw of a thing that changes little can still be interpolated."""


class Pupil(Protocol):
    """What teaching from a video asks of a gallery."""

    def teach_many(self, lessons: Iterable[Lesson]) -> Iterator[Taught | ViewmatchError]: ...

    def kind(self, label: str) -> Kind | None: ...


def teach_video(
    gallery: Pupil,
    path: str | os.PathLike[str],
    label: str,
    *,
    kind: Kind | None = None,
    box: Sequence[float] | None = None,
    pose: Mapping[str, float] | None = None,
    turntable: bool = False,
    zone: str | None = None,
) -> Iterator[Taught]:
    """Teach the frames that add something, as the result is iterated.

    Each view gets `pose`, and its time in seconds as `position`. With `turntable`, the clip is one full turn, and a
    view gets its `yaw` instead. A `position` or `yaw` in `pose` is that of the first frame. The views of a `zone` have
    no pose.
    """
    from viewmatch.media.video import read_video

    path, label, given = Path(path), clean_label(label), clean_pose(pose) or {}
    turned = _turntable(path) if turntable else None
    failures: list[SourceError] = []

    def frames() -> Iterator[Frame]:
        try:
            for frame in read_video(path):
                yield frame._replace(picture=frame.picture if zone else read_picture(frame.picture, box=box))
        except SourceError as error:  # The frames before it are still worth teaching.
            failures.append(error)

    def lesson(frame: Frame) -> Lesson:
        if zone:
            return Lesson(
                frame.picture, label, given, box, kind, clip=str(path.resolve()), frame=frame.index, zone=zone
            )
        if turned:
            moved = {"yaw": round(given.get("yaw", 0) + turned(frame), 3) % 360}
        else:
            moved = {"position": round(given.get("position", 0) + frame.time, 3)}
        return Lesson(frame.picture, label, given | moved, kind=kind, clip=str(path.resolve()), frame=frame.index)

    chosen: Iterable[Frame]
    if zone:  # What changes in the frame says nothing about the zone, so its frames are chosen by the clock.
        chosen = (next(group) for _, group in groupby(frames(), lambda frame: frame.time // ZONE_SECONDS))
    else:
        compared_as = kind or gallery.kind(label) or DEFAULT_KIND
        chosen = (
            keyframes(frames(), compared_as, TURNTABLE_STEP, turned) if turned else keyframes(frames(), compared_as)
        )
    result = None
    for result in gallery.teach_many(map(lesson, chosen)):
        if isinstance(result, ViewmatchError):
            raise result
        yield result
    if failures:
        raise failures[0]
    if result is None:
        raise SourceError("every frame of the video is blank")


def _turntable(path: Path) -> Callable[[Frame], float]:
    """The degrees turned by each frame. Phones vary their frame rate with the light, so these go by its time."""
    from viewmatch.media.video import clock_runs_on, count_frames, read_video

    count = count_frames(path)
    # This also refuses a file that was cut short, before the part of a turn is taught as a whole one.
    ends = [frame.time for frame in read_video(path, start=max(count - 2, 0))]
    start = next(read_video(path)).time
    if len(ends) < 2 or ends[-1] <= start or not clock_runs_on(path):
        return lambda frame: 360 * frame.index / count
    duration = ends[-1] + (ends[-1] - ends[-2]) - start  # The last frame lasts as long as the one before it.
    return lambda frame: 360 * (frame.time - start) / duration
