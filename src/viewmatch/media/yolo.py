"""YOLO's labels: a text file for each picture, with a line for each box, and the classes' names in another file."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from viewmatch.errors import SourceError, ViewmatchError
from viewmatch.media.items import Failure, Item
from viewmatch.media.labels import clean_label
from viewmatch.media.picture import Box
from viewmatch.media.reading import describe_failure, picture_size
from viewmatch.media.tables import read_text

LINE = re.compile(r"\d{1,9}(\.0*)?(\s+[-+]?[\d.]+([eE][-+]?\d+)?){4,}")
NAME_FILES = ("data.yaml", "dataset.yaml", "classes.txt", "*.names", "*.yaml", "*.yml")
LEVELS_UP = 2
"""The names may lie so far above the labels, as data.yaml does above labels/train."""


class YoloLabels:
    """The label files in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names, self._keypoints = _classes(folder)

    def annotate(self, item: Item) -> Iterator[Item | Failure]:
        """An item for each box, or one without a label if the picture has none."""
        item, file = item._replace(label=None, is_annotated=True), self._folder / f"{item.path.stem}.txt"
        try:
            text = read_text(file) if os.path.lexists(file) else ""
            size = picture_size(item.path)
        except (SourceError, OSError) as error:
            yield Failure(item.name, describe_failure(error))
            return
        if not text.strip():
            yield item
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line:
                try:
                    label, box = self._read(line, *size)
                    yield item._replace(label=label, box=box)
                except ViewmatchError as error:
                    yield Failure(item.name, f"line {number} of {file}: {error}")

    def _read(self, line: str, width: int, height: int) -> tuple[str, Box]:
        """A polygon or a turned box counts as the upright box around it."""
        try:
            kind, *values = map(float, line.split() if LINE.fullmatch(line) else ())
        except ValueError:
            raise SourceError("a line is the number of a class, and then at least four numbers") from None
        if int(kind) not in self._names:
            raise SourceError(f"the class {int(kind)} has no name")
        if len(values) < 6 or self._keypoints:  # A fifth number is a confidence.
            x, y, across, down = values[:4]
            left, top = x - across / 2, y - down / 2
        else:
            xs, ys = values[:-1:2], values[1::2]
            left, top, across, down = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
        if not (math.isfinite(left + top) and 0 < across < 2 and 0 < down < 2 and max(left, top) < 1):
            raise SourceError("a box has a width and a height, and is given in shares of the picture, from 0 to 1")
        return clean_label(self._names[int(kind)]), Box(left * width, top * height, across * width, down * height)


def _classes(labels: Path) -> tuple[dict[int, str], bool]:
    """The names of the classes, and whether keypoints follow each box."""
    labels = labels.absolute()
    for folder in (labels, *labels.parents[:LEVELS_UP]):
        for file in (file for pattern in NAME_FILES for file in sorted(folder.glob(pattern)) if file.is_file()):
            if file.suffix in (".txt", ".names"):
                return dict(enumerate(read_text(file).rstrip().split("\n"))), False
            if found := _described(file):
                return found
    raise SourceError("it has YOLO labels, but no data.yaml, classes.txt or .names file gives the classes' names")


def _described(file: Path) -> tuple[dict[int, str], bool] | None:
    import yaml

    try:
        # This loader builds nothing but text, so that a class named `no` or `007` keeps its name.
        content = yaml.load(read_text(file), yaml.BaseLoader)
        if not isinstance(content, dict) or not isinstance(names := content.get("names"), dict | list):
            return None
        numbered = {int(key): name for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    except (yaml.YAMLError, ValueError, RecursionError):
        raise SourceError(f"the names of its YOLO classes cannot be read from {file}") from None
    return numbered, "kpt_shape" in content
