"""Any mix of pictures, videos, folders and manifests, as one lazy stream of items."""

import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from viewmatch.errors import SourceError, UsageError
from viewmatch.media.addresses import without_secrets
from viewmatch.media.coco import CocoFile
from viewmatch.media.datasets import with_boxes
from viewmatch.media.folders import walk_folder
from viewmatch.media.items import MANIFEST_SUFFIXES, Failure, Item, is_video
from viewmatch.media.labels import normal_label
from viewmatch.media.manifest import read_manifest
from viewmatch.media.reading import describe_failure

__all__ = ["Failure", "Item", "walk"]

SPREADSHEET_SUFFIXES = frozenset({".xlsx", ".xls", ".ods", ".numbers"})


def walk(
    sources: Iterable[str | Path],
    label_level: int | None = None,
    *,
    labelled: bool = False,
    label_from_name: bool = False,
) -> Iterator[Item | Failure]:
    """Every picture and video that the sources name, in order. No fault ends the walk.

    With `label_from_name`, each file's label is its name without the extension. Otherwise, with `labelled` and no
    `label_level`, the pictures of a folder get the boxes that a labelling tool has left near them.
    """
    if label_from_name and label_level is not None:
        raise UsageError("a label comes from the file's name or from a folder; give --label-from-name or --label-level")
    boxed = labelled and label_level is None and not label_from_name
    if label_level is not None and label_level < 0:
        raise UsageError(f"the label level must be 0 or more, not {label_level}")
    for source in sources:
        try:
            is_empty = True
            for found in _walk_one(source, label_level, boxed):
                is_empty = False
                if label_from_name and isinstance(found, Item):
                    found = found._replace(label=normal_label(found.path.stem) or None)
                yield found
            if is_empty:
                yield Failure(str(source), "it holds no pictures or videos")
        except (SourceError, OSError) as error:
            yield Failure(without_secrets(str(source)), describe_failure(error))


def _walk_one(source: str | Path, label_level: int | None, boxed: bool) -> Iterable[Item | Failure]:
    if source == "" or "\0" in str(source):  # An empty name, as from an unset variable, would mean the current folder.
        raise FileNotFoundError
    path = Path(source)
    mode, suffix = path.stat().st_mode, path.suffix.lower()
    if stat.S_ISDIR(mode):
        return with_boxes(walk_folder(path)) if boxed else walk_folder(path, label_level)
    if not stat.S_ISREG(mode):
        raise SourceError("this is a pipe or a device, not a file")
    if suffix in SPREADSHEET_SUFFIXES:
        raise SourceError("a manifest is a CSV file; save the spreadsheet as CSV")
    if suffix == ".json":
        return CocoFile(path)
    if suffix in (".yaml", ".yml"):
        raise SourceError("for a YOLO data set, give its folder, or that of one split")
    if suffix == ".xml":
        raise SourceError("boxes in XML, as of Pascal VOC or CVAT, are not read; convert them to COCO or YOLO")
    if suffix in MANIFEST_SUFFIXES:
        return read_manifest(path)
    return [Item(path, str(source), Path(path.name), is_video(path))]
