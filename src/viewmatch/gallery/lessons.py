"""The input of teaching (`Lesson`), its checked and stored form (`NewView`), and its result (`Taught`)."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from viewmatch.errors import UsageError
from viewmatch.gallery import attachments, extras, records
from viewmatch.media.labels import clean_label
from viewmatch.media.limits import refuse_tiny
from viewmatch.media.picture import Picture
from viewmatch.media.poses import clean_pose
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.media.transform import shrink, trim
from viewmatch.recognition.method import TAUGHT_SIDE, Kind, View, ViewCamera, Zone
from viewmatch.recognition.results import Pose

WORTH_A_COPY = 1.25
"""A picture gets a detailed copy only if it is at least this many times as large as the stored view."""


class Lesson(NamedTuple):
    """The arguments of one `Gallery.teach`, for `Gallery.teach_many`."""

    picture: PictureLike
    label: str
    pose: Mapping[str, float] | None = None
    box: Sequence[float] | None = None
    kind: Kind | None = None
    bgr: bool = False
    clip: str | None = None
    frame: int | None = None
    scale: float | None = None
    """The size of the original over that of `picture`, where that is a reduced copy, as in an exported gallery."""
    size: float | None = None
    point: Sequence[float] | None = None
    """In pixels of the whole of `picture`, as `box` is or, with a mesh, in its coordinates."""
    zone: str | Zone | None = None
    """With a name, `picture` is the whole frame. With a `Zone`, it is already cropped, and needs `frame_copy`."""
    frame_copy: PictureLike | None = None
    """The zone's whole frame, at the low resolution at which it is to be stored."""
    mesh: bytes | None = None
    """The packed mesh of which `picture` is a rendering. The gallery stores it without parsing it."""
    camera: ViewCamera | None = None
    """The camera that rendered the mesh, in pixels of the uncropped `picture`."""
    detailed: PictureLike | None = None
    """The same view with more pixels, where `picture` is a reduced copy, as in an exported gallery."""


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
    kind: Kind | None
    pose: Pose | None
    clip: str | None
    frame: int | None
    extras: dict[str, Any]
    """As `View.extras`."""
    attachments: dict[str, bytes]
    detailed: Callable[[], bytes]
    """Makes the detailed copy, which is empty for a small picture. Only a new view of an object needs it."""


def prepare(lesson: Lesson) -> NewView:
    if lesson.kind not in (None, *get_args(Kind)):
        raise UsageError(f"there is no kind {lesson.kind!r}; choose from {', '.join(get_args(Kind))}")
    label, pose = clean_label(lesson.label), clean_pose(lesson.pose)
    read = trim(read_picture(lesson.picture, bgr=lesson.bgr, box=lesson.box, side=TAUGHT_SIDE))
    # Shrinking can wipe out a thin rim of the mask. Without the second trim, an exported view would teach differently.
    picture = visible_part(shrink(read, TAUGHT_SIDE))
    given, attached = _extras(lesson, picture)
    digest = records.digest(picture, given.get("zone"), given.get("mesh"), given.get("camera"))
    picture = Picture(picture.pixels, picture.mask, picture.scale * (lesson.scale or 1.0))
    # A file's name need not be valid Unicode, which SQLite's text must be.
    clip = None if lesson.clip is None else str(lesson.clip).encode(errors="backslashreplace").decode()
    frame = None if lesson.frame is None else int(lesson.frame)
    return NewView(
        picture, digest, label, lesson.kind, pose, clip, frame, given, attached, partial(_detailed, lesson, read)
    )


def _detailed(lesson: Lesson, read: Picture) -> bytes:
    """Encode the detailed copy. A JPEG is decoded again for it, since `read` may have been decoded too small."""
    if lesson.zone is not None or lesson.mesh is not None:
        return b""
    if lesson.detailed is not None:
        read = read_picture(lesson.detailed)
        if isinstance(lesson.detailed, Path) and max(read.pixels.shape) <= records.DETAILED_SIDE:
            file = lesson.detailed.read_bytes()
            if records.is_detailed_file(file):
                return file  # Encoding it again would lose a little with each export.
    elif read.scale > 1 and max(read.pixels.shape) < records.DETAILED_SIDE:
        read = read_picture(lesson.picture, bgr=lesson.bgr, box=lesson.box, side=records.DETAILED_SIDE)
    if max(read.pixels.shape) < WORTH_A_COPY * TAUGHT_SIDE:
        return b""
    return records.pack_detailed(trim(shrink(trim(read), records.DETAILED_SIDE)))


def _extras(lesson: Lesson, kept: Picture) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The lesson's extras as a view has them, and the attachments that they refer to."""
    if (lesson.mesh is None) != (lesson.camera is None):
        raise UsageError("a rendered view needs both its mesh and its camera")
    if lesson.frame_copy is not None and lesson.zone is None:
        raise UsageError("only the view of a zone keeps a copy of the frame")
    if lesson.frame_copy is None and lesson.zone is not None:
        raise UsageError("give the zone by its name, with the whole frame as the picture")
    given: dict[str, Any] = {}
    attached: dict[str, bytes] = {}

    def attach(data: bytes) -> str:
        attached[key := attachments.key_of(data)] = data
        return key

    if lesson.size is not None:
        given["size"] = extras.clean_size(lesson.size)
    if (point := lesson.point) is not None:
        given["point"] = extras.point_in(kept, point) if lesson.mesh is None else extras.clean_mesh_point(point)
    if isinstance(lesson.zone, Zone):
        given["zone"] = extras.clean_zone(lesson.zone)
    if lesson.frame_copy is not None:
        given["frame_copy"] = attach(records.pack_picture(shrink(read_picture(lesson.frame_copy), TAUGHT_SIDE)))
    if lesson.mesh is not None and lesson.camera is not None:
        given["mesh"], given["camera"] = attach(lesson.mesh), extras.camera_of(kept, lesson.camera)
    return given, attached


def visible_part(picture: Picture) -> Picture:
    picture = trim(picture)
    height, width = picture.pixels.shape[:2]
    refuse_tiny(width, height, "the visible part of the picture")
    return picture
