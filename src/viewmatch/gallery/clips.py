"""Teaching from a video."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from viewmatch.errors import SourceError, ViewmatchError
from viewmatch.gallery.lessons import Lesson, Taught
from viewmatch.media.frames import Frame
from viewmatch.media.labels import clean_label
from viewmatch.media.poses import clean_pose
from viewmatch.media.reading import read_picture
from viewmatch.recognition.keyframes import keyframes
from viewmatch.recognition.method import Kind

TURNTABLE_STEP = 30
"""Degrees between views at most, so that the yaw of a thing that changes little can still be interpolated."""


class Pupil(Protocol):
    """What teaching from a video asks of a gallery."""

    def teach_many(self, lessons: Iterable[Lesson]) -> Iterator[Taught | ViewmatchError]: ...


def teach_video(
    gallery: Pupil,
    path: str | os.PathLike[str],
    label: str,
    *,
    kind: Kind = "object",
    box: Sequence[float] | None = None,
    pose: Mapping[str, float] | None = None,
    turntable: bool = False,
) -> Iterator[Taught]:
    """Teach the frames that add something, as the result is iterated.

    Each view gets `pose`, and its time in seconds as `position`. With `turntable`, the clip is one full turn, and a
    view gets its `yaw` instead. A `position` or `yaw` in `pose` is that of the first frame.
    """
    from viewmatch.media.video import count_frames, read_video

    path, label, given = Path(path), clean_label(label), clean_pose(pose) or {}
    frames_in_turn = count_frames(path) if turntable else 0
    if turntable:
        # This refuses a file that was cut short, before the part of a turn is taught as a whole one.
        list(read_video(path, start=max(frames_in_turn - 1, 0)))
    failures: list[SourceError] = []

    def frames() -> Iterator[Frame]:
        try:
            for frame in read_video(path):
                yield frame._replace(picture=read_picture(frame.picture, box=box))
        except SourceError as error:  # The frames before it are still worth teaching.
            failures.append(error)

    def lesson(frame: Frame) -> Lesson:
        if turntable:
            moved = {"yaw": round(given.get("yaw", 0) + 360 * frame.index / frames_in_turn, 3) % 360}
        else:
            moved = {"position": round(given.get("position", 0) + frame.time, 3)}
        return Lesson(frame.picture, label, given | moved, kind=kind, clip=str(path.resolve()), frame=frame.index)

    longest_gap = frames_in_turn * TURNTABLE_STEP // 360 if turntable else math.inf
    result = None
    for result in gallery.teach_many(map(lesson, keyframes(frames(), kind, longest_gap))):
        if isinstance(result, ViewmatchError):
            raise result
        yield result
    if failures:
        raise failures[0]
    if result is None:
        raise SourceError("every frame of the video is blank")
