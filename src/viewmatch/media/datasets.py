"""The boxes that labelling tools keep in files near the pictures.

Such a picture shows more than one thing, and its folder's name is no label. So its boxes are read if they are in the
format of COCO or YOLO, and it is refused if they are in another.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby, islice
from pathlib import Path

from viewmatch.errors import SourceError
from viewmatch.media import coco, yolo
from viewmatch.media.items import Failure, Item
from viewmatch.media.reading import describe_failure

LEVELS_UP = 2
"""A file about many pictures may lie so far above their folder, or in a folder `annotations` there."""
SNIFFED_BYTES = 2**16
SNIFFED_FILES = 50

FILES_OF_A_PICTURE = (
    ("Pascal VOC", ".xml", rb"<annotation[\s>]"),
    ("LabelMe", ".json", rb'"shapes"\s*:'),
    ("KITTI", ".txt", rb"\A[A-Za-z_]\S*( -?[\d.]+){14}"),
    ("DOTA", ".txt", rb"(?m)^(-?[\d.]+ ){8}[A-Za-z]"),
)
FOLDERS_OF_SUCH_FILES = ("Annotations", "annotations", "labels", "label_2", "labelTxt")
FILES_OF_MANY = (
    ("CVAT XML", ".xml", rb"<annotations>"),
    ("Create ML", ".json", rb'"coordinates"\s*:\s*\{'),
    ("VGG Image Annotator", ".json", rb'"shape_attributes"\s*:'),
    ("Label Studio JSON", ".json", rb'"rectanglelabels"\s*:'),
    ("TensorFlow CSV", ".csv", rb"\A[^\n]*xmin,ymin,xmax,ymax"),
)


def with_boxes(items: Iterable[Item | Failure]) -> Iterator[Item | Failure]:
    """The items of a folder. A picture that has boxes is replaced by them."""
    nearby = _Nearby()
    for folder, run in groupby(items, lambda item: item.path.parent if isinstance(item, Item) else None):
        try:
            yield from _of_folder(folder, run, nearby)
        except (SourceError, OSError) as error:
            yield Failure(str(folder), describe_failure(error))


def _of_folder(folder: Path | None, items: Iterable[Item | Failure], nearby: "_Nearby") -> Iterator[Item | Failure]:
    if folder is None:
        yield from items
        return
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (a link to the pictures stays beside their labels)
    labels = _yolo_folder(folder)
    lines = None if labels is None else yolo.YoloLabels(labels)
    files = [] if lines else [file for place in _places(folder) for file in nearby.coco_files(place)]
    has_listed = False
    unlisted = []
    for item in items:
        if isinstance(item, Failure) or item.is_video:
            yield item
        elif lines:
            yield from lines.annotate(item)
        elif listing := [file for file in files if file.image_id(item.path) is not None]:
            if len(listing) > 1:
                raise SourceError(
                    f"both {listing[0].path} and {listing[1].path} describe it; give one of these instead"
                )
            has_listed = True
            yield from listing[0].annotate(item)
        elif name := nearby.other_format(folder, item.path):
            raise SourceError(
                f"its boxes are in the {name} format, which is not read; convert them to COCO or YOLO, or use"
                " --label-level to take the whole pictures"
            )
        elif files:
            unlisted.append(item)
        else:
            yield item
    for item in unlisted:
        yield Failure(item.name, "the COCO file of its folder does not list it") if has_listed else item


def _places(folder: Path) -> list[Path]:
    return [place for above in (folder, *folder.parents[:LEVELS_UP]) for place in (above, above / "annotations")]


def _twins(folder: Path, names: Iterable[str]) -> list[Path]:
    """Where the labels of the pictures in `images` or in `images/train` would be."""
    parts = folder.parts
    depth = max((at for at, part in enumerate(parts) if part.lower() == "images"), default=len(parts) - 1)
    return [Path(*parts[:depth], name, *parts[depth + 1 :]) for name in names]


def _yolo_folder(folder: Path) -> Path | None:
    """The folder of the label files: `labels` in place of `images`, or the pictures' own."""
    if "images" in map(str.lower, folder.parts) and (twin := _twins(folder, ["labels"])[0]).is_dir():
        lines = _first_lines(_files(twin, ".txt"))
        if any(map(yolo.LINE.fullmatch, lines)) or lines == [""]:
            return twin
    # Beside the pictures, only a file of a picture's name counts, and no other table of numbers.
    texts = {file.stem: file for file in _files(folder, ".txt")}
    named = (texts[file.stem] for file in _files(folder, "") if file.stem in texts and file.suffix != ".txt")
    return folder if texts and any(map(yolo.LINE.fullmatch, _first_lines(named))) else None


def _first_lines(files: Iterable[Path]) -> list[str]:
    """The distinct first lines of the first few files. A picture without objects has an empty file."""
    lines: set[str] = set()
    for file in files:
        lines.add(_start(file).decode("utf-8-sig", "replace").strip().partition("\n")[0].strip())
        if len(lines) == SNIFFED_FILES:
            break
    return list(lines)


class _Nearby:
    """Finds annotation files in the folders around the pictures. Each folder is read once."""

    def __init__(self) -> None:
        self.coco_files, self._lists = cache(self._coco_files), cache(self._other_lists)

    def other_format(self, folder: Path, picture: Path) -> str | None:
        for place in (folder, *_twins(folder, FOLDERS_OF_SUCH_FILES)):
            for name, suffix, pattern in FILES_OF_A_PICTURE:
                if re.search(pattern, _start(place / (picture.stem + suffix))):
                    return name
        lists = (found for place in _places(folder) for found in self._lists(place))
        return next((name for name, content in lists if os.fsencode(picture.name) in content), None)

    @staticmethod
    def _coco_files(folder: Path) -> list[coco.CocoFile]:
        paths = sorted(path for path in _files(folder, ".json") if coco.KEYS.search(_start(path)))
        found = []
        # COCO itself describes the same pictures once more with captions, and with people's keypoints.
        for path in [path for path in paths if path.name.startswith("instances")] or paths:
            try:
                found.append(coco.CocoFile(path))
            except coco.NotCoco:
                continue
            except SourceError as error:
                raise SourceError(f"{path}: {error}") from None
        return found

    @staticmethod
    def _other_lists(folder: Path) -> list[tuple[str, bytes]]:
        return [
            (name, file.read_bytes())
            for name, suffix, pattern in FILES_OF_MANY
            for file in islice(_files(folder, suffix), SNIFFED_FILES)
            if re.search(pattern, _start(file))
        ]


def _files(folder: Path, suffix: str) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (Path(entry) for entry in entries if entry.name.endswith(suffix) and entry.name[0] != ".")


def _start(file: Path) -> bytes:
    """The first bytes of a regular file. Anything else gives none, since reading a pipe could block for ever."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(SNIFFED_BYTES)
    return b""
