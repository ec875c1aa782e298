"""COCO files: pictures with labelled boxes, in JSON."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from viewmatch.errors import SourceError, ViewmatchError
from viewmatch.media.items import Failure, Item
from viewmatch.media.labels import clean_label
from viewmatch.media.limits import MAX_COCO_BYTES
from viewmatch.media.manifest import as_on_disk, mirrored
from viewmatch.media.picture import Box
from viewmatch.media.reading import picture_size

KEYS = re.compile(rb'"(images|annotations|categories|licenses)"\s*:\s*\[')
"""One of these comes early in every COCO file."""


class NotCoco(SourceError):
    """The file is valid JSON, but not a COCO file."""


class CocoFile:
    """Reads `images`, `categories` and the `bbox` of `annotations`. Regions marked `iscrowd` are left out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        content = _parsed(path)
        try:
            self.categories = {row["id"]: clean_label(str(row["name"])) for row in content["categories"]}
            self._images = [(row["id"], os.fspath(row["file_name"]), row) for row in content["images"]]
            self._annotations = defaultdict(list)
            for row in content.get("annotations", ()):
                self._annotations[row["image_id"]].append(row)
            if len({image for image, _, _ in self._images}) < len(self._images):
                raise SourceError("two of its images have the same id")
        except (KeyError, TypeError) as error:
            lacking = f"an entry has no {error}" if isinstance(error, KeyError) else "an entry is of the wrong type"
            raise SourceError(f"this COCO file cannot be read: {lacking}") from None
        except ViewmatchError as error:
            raise SourceError(f"this COCO file cannot be read: {error}") from None

    def __iter__(self) -> Iterator[Item | Failure]:
        for image, path, row in self._listed:
            if os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises for a name that is too long)
                yield from self._boxes(Item(path, str(path), mirrored(self._folder, path.absolute())), image, row)
            else:
                yield Failure(str(path), f"image {image} of {self.path}: there is no such file")

    def image_id(self, picture: str | Path) -> Any:
        """None if the file does not list the picture."""
        return self._by_path.get(os.path.realpath(picture), (None,))[0]

    def zoom(self, picture: str | Path) -> float:
        """The size of a listed picture over the size that the file gives it."""
        return _zoom(Path(picture), self._by_path[os.path.realpath(picture)][1])

    def annotate(self, item: Item) -> Iterator[Item | Failure]:
        """An item for each box of a listed picture, or one without a label if it shows nothing."""
        return self._boxes(item, *self._by_path[os.path.realpath(item.path)])

    @cached_property
    def _folder(self) -> Path:
        """The folder of the pictures. The format does not name it, so the usual places are tried."""
        here, split = self.path.parent, self.path.stem.rpartition("_")[2]
        above = Path(os.path.normpath(here / ".."))
        roots = (here, above) if here.resolve().name.lower() == "annotations" else (here,)
        parts = (split, f"images/{split}", "", "images", "data")
        names = [name for _, name, _ in self._images[:: len(self._images) // 20 + 1]]
        return max(
            (root / part for root in roots for part in parts),
            key=lambda folder: (
                sum(os.path.lexists(folder / as_on_disk(folder, name)) for name in names),
                folder == here,
            ),
        )

    @cached_property
    def _listed(self) -> list[tuple[Any, Path, Any]]:
        return [(image, self._folder / as_on_disk(self._folder, name), row) for image, name, row in self._images]

    @cached_property
    def _by_path(self) -> dict[str, tuple[Any, Any]]:
        return {os.path.realpath(path): (image, row) for image, path, row in self._listed if "\0" not in str(path)}

    def _boxes(self, item: Item, image: Any, stated: Any) -> Iterator[Item | Failure]:
        item = item._replace(label=None, is_annotated=True)
        if not (annotations := self._annotations.get(image)):
            yield item
            return
        try:
            zoom = _zoom(item.path, stated)
        except SourceError as error:
            yield Failure(item.name, str(error))
            return
        for row in annotations:
            if row.get("iscrowd"):
                continue
            try:
                label, box = self.categories[row["category_id"]], Box(*(zoom * float(n) for n in row["bbox"]))
                is_sound = math.isfinite(sum(box)) and min(box.width, box.height) > 0
            except (KeyError, TypeError, ValueError, OverflowError):
                is_sound = False
            if is_sound:
                yield item._replace(label=label, box=box)
            else:
                needs = "it needs a listed category_id, and a bbox with a width and a height"
                yield Failure(item.name, f"annotation {row.get('id')} of {self.path}: {needs}")


def _parsed(path: Path) -> dict[str, Any]:
    if (size := path.stat().st_size) > MAX_COCO_BYTES:
        raise SourceError(f"the file has {size / 1e6:.0f} MB; the limit is {MAX_COCO_BYTES // 10**6} MB")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SourceError(f"this is not valid JSON: {error}") from None
    if not isinstance(content, dict) or not {"images", "categories"} <= content.keys():
        raise NotCoco("this is not a COCO file, which lists `images` and `categories`")
    return content


def _zoom(path: Path, stated: Any) -> float:
    """The picture's size over the one that the boxes were drawn on."""
    width, height = picture_size(path)
    across, down = stated.get("width"), stated.get("height")
    if not (isinstance(across, int | float) and isinstance(down, int | float) and across > 0 and down > 0):
        return 1.0
    if abs(down * width / across - height) > 1 + width / across:
        raise SourceError(
            f"its boxes were drawn on {across} x {down} pixels, but upright it has {width} x {height}; "
            "it has been turned or cropped since"
        )
    return width / across
