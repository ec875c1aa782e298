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
from viewmatch.recognition.keyframes import keyframes, new_sides
from viewmatch.recognition.method import Kind

ZONE_SECONDS = 5
SURE = 0.95
"""The least confidence at which a tracked box is taught. It is high, because a wrong view does lasting harm."""
LOST_FRAMES = 30
TURNTABLE_STEP = 30
"""The most degrees between views, so that yaw can be interpolated even if the appearance changes little."""


class Teachable(Protocol):
    """The methods of `Gallery` that teaching from a video needs."""

    def teach_many(self, lessons: Iterable[Lesson]) -> Iterator[Taught | ViewmatchError]: ...

    def kind(self, label: str) -> Kind | None: ...


def teach_video(
    gallery: Teachable,
    path: str | os.PathLike[str],
    label: str,
    *,
    kind: Kind | None = None,
    box: Sequence[float] | None = None,
    pose: Mapping[str, float] | None = None,
    turntable: bool = False,
    zone: str | None = None,
) -> Iterator[Taught]:
    """Teach the keyframes, which are those unlike the frames already chosen, as the result is iterated.

    Each view gets `pose`, and its time in seconds as `position`. With `turntable`, the clip is one full turn, and a
    view gets its `yaw` instead. A `position` or `yaw` in `pose` is that of the first frame. The views of a `zone` have
    no pose.

    The `box` of an object is that of the first frame, and is followed from there; where the object is lost, teaching
    ends with an error. The box of a turntable, a scene or a zone stays where it is.
    """
    from viewmatch.media.video import read_video

    path, label, given = Path(path), clean_label(label), clean_pose(pose) or {}
    turned = _turntable(path) if turntable else None
    compared_as = kind or gallery.kind(label) or DEFAULT_KIND
    followed = box if compared_as == "object" and not (zone or turntable) else None
    failures: list[SourceError] = []

    def frames() -> Iterator[Frame]:
        try:
            if followed is not None:
                yield from _followed(read_video(path), followed)
                return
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
    elif followed is not None:
        chosen = new_sides(frames())
    else:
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


def _followed(frames: Iterable[Frame], box: Sequence[float]) -> Iterator[Frame]:
    """Track the box, and yield its content in each frame in which the tracker is confident."""
    from viewmatch.tracking.box_tracker import BoxTracker

    tracker: BoxTracker | None = None
    for frame in frames:
        found = tracker.follow(frame.picture, SURE) if tracker else box
        tracker = tracker or BoxTracker(frame.picture, box)
        if found is not None:
            last = frame._replace(picture=read_picture(frame.picture, box=found))
            yield last
        elif frame.index - last.index > LOST_FRAMES:
            raise SourceError(
                f"the thing was lost after {last.time:.1f} s (frame {last.index}), and is taught up to there; "
                "for more, teach a clip that starts later, with its own box"
            )


def _turntable(path: Path) -> Callable[[Frame], float]:
    """A function for the angle of a frame. It uses the frame's time, because phones vary their frame rate."""
    from viewmatch.media.video import clock_runs_on, count_frames, read_video

    count = count_frames(path)
    # This also refuses a file that was cut short, before the part of a turn is taught as a whole one.
    ends = [frame.time for frame in read_video(path, start=max(count - 2, 0))]
    start = next(read_video(path)).time
    if len(ends) < 2 or ends[-1] <= start or not clock_runs_on(path):
        return lambda frame: 360 * frame.index / count
    duration = ends[-1] + (ends[-1] - ends[-2]) - start  # The last frame lasts as long as the one before it.
    return lambda frame: 360 * (frame.time - start) / duration
