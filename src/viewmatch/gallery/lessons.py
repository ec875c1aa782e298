"""What is given to be taught, how it is made ready for the file, and what comes of it."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from viewmatch.errors import UsageError
from viewmatch.gallery import records
from viewmatch.media.labels import clean_label
from viewmatch.media.limits import refuse_tiny
from viewmatch.media.picture import Picture
from viewmatch.media.poses import clean_pose
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.media.transform import shrink, trim
from viewmatch.recognition.method import TAUGHT_SIDE, Kind, View
from viewmatch.recognition.results import Pose


class Lesson(NamedTuple):
    """The arguments of one `Gallery.teach`, for `Gallery.teach_many`."""

    picture: PictureLike
    label: str
    pose: Mapping[str, float] | None = None
    box: Sequence[float] | None = None
    kind: Kind = "object"
    bgr: bool = False
    clip: str | None = None
    frame: int | None = None
    scale: float | None = None
    """The size of the original over that of `picture`, where that is a reduced copy, as in an exported gallery."""


class Taught(NamedTuple):
    """What teaching did. `previous` is the view as it was before a correction."""

    view: int
    outcome: Literal["added", "unchanged", "corrected"]
    previous: View | None = None


class NewView(NamedTuple):
    """A lesson that has been checked, with its picture as a gallery keeps it."""

    picture: Picture
    digest: bytes
    label: str
    kind: Kind
    pose: Pose | None
    clip: str | None
    frame: int | None


def prepare(lesson: Lesson) -> NewView:
    if lesson.kind not in get_args(Kind):
        raise UsageError(f"there is no kind {lesson.kind!r}; choose from {', '.join(get_args(Kind))}")
    label, pose = clean_label(lesson.label), clean_pose(lesson.pose)
    picture = trim(read_picture(lesson.picture, bgr=lesson.bgr, box=lesson.box, side=TAUGHT_SIDE))
    # Shrinking can wipe out a thin rim of the mask. Without the second trim, an exported view would teach differently.
    picture = visible_part(shrink(picture, TAUGHT_SIDE))
    picture = Picture(picture.pixels, picture.mask, picture.scale * (lesson.scale or 1.0))
    # A file's name need not be valid Unicode, which SQLite's text must be.
    clip = None if lesson.clip is None else str(lesson.clip).encode(errors="backslashreplace").decode()
    frame = None if lesson.frame is None else int(lesson.frame)
    return NewView(picture, records.digest(picture), label, lesson.kind, pose, clip, frame)


def visible_part(picture: Picture) -> Picture:
    picture = trim(picture)
    height, width = picture.pixels.shape[:2]
    refuse_tiny(width, height, "the visible part of the picture")
    return picture
