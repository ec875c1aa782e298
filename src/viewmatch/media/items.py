"""What a walk over files, folders and manifests finds."""

from pathlib import Path
from typing import Literal, NamedTuple

from viewmatch.media.picture import Box

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm", ".pbm", ".pnm", ".pfm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".3gp"}
    | {".ts", ".mts", ".m2ts", ".mjpeg", ".mjpg", ".h264", ".y4m"}
)
MESH_SUFFIXES = (".ply", ".obj", ".stl", ".gltf", ".glb", ".step", ".stp")
MANIFEST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})


class Measures(NamedTuple):
    """The metric columns of a manifest's row. All but the last two are arguments of teaching."""

    size: float | None = None
    point: tuple[float, ...] | None = None
    units: str | None = None
    up: str | None = None
    elevation: tuple[float, ...] | None = None
    rotation: tuple[float, ...] | None = None
    """With `translation`, the true pose in a test picture: nine numbers, row by row."""
    translation: tuple[float, ...] | None = None


class ExportedZone(NamedTuple):
    """What an export says of a zone's view, whose picture is already cut to the box."""

    frame_copy: Path
    frame_size: tuple[int, int]


class Item(NamedTuple):
    """A picture or a video, not yet opened, with what its folder or manifest says about it."""

    path: Path
    name: str
    """As it is printed."""
    relative: Path
    """Its place in an output folder that mirrors the input: never absolute, and without `..`."""
    is_video: bool = False
    label: str | None = None
    kind: Literal["object", "scene"] | None = None
    box: Box | None = None
    pose: dict[str, float] | None = None
    scale: float = 1.0
    """For an exported view, the `Picture.scale` at which its gallery kept it."""
    measures: Measures = Measures()
    zone: str | None = None
    exported_zone: ExportedZone | None = None
    detailed: Path | None = None
    """For an exported view, its detailed copy."""
    defect: str | None = None
    """The cell of a manifest's column `defect`, if it has that."""
    is_annotated: bool = False
    """It comes from a COCO file or YOLO labels. Without a label, it is then known to show nothing."""
    every: float | None = None
    """For a video, the seconds between the frames that are wanted. None means every frame."""


class Failure(NamedTuple):
    """A source, or a row of a manifest, that cannot be used. The walk goes on after it."""

    name: str
    message: str


def is_mesh(path: Path) -> bool:
    return path.suffix.lower() in MESH_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES
