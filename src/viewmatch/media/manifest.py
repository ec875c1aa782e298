"""Manifests: tables that give each picture its label, kind, box and pose.

An export adds columns of its own: `viewmatch_scale`, the size of the original over that of the exported picture;
`viewmatch_frame` with its width and height, for a zone's copy of the frame; and `viewmatch_file_N`, for the materials
and textures of a mesh. `viewmatch_detailed` is the copy of a large view that inspection uses.
"""

import csv
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Literal, NamedTuple, TypeVar

from viewmatch.errors import SourceError, ViewmatchError
from viewmatch.media.items import ExportedZone, Failure, Item, Measures, is_mesh, is_video
from viewmatch.media.labels import clean_label
from viewmatch.media.limits import MAX_POSE_AXES, MAX_POSE_VALUE
from viewmatch.media.picture import Box
from viewmatch.media.poses import STANDARD_AXES, clean_axis
from viewmatch.media.tables import Table

Value = TypeVar("Value")

POSE_PREFIX = "pose_"
SCALE_COLUMN = "viewmatch_scale"
POINT_COLUMNS, ELEVATION_COLUMNS = ("point_x", "point_y", "point_z"), ("elevation_low", "elevation_high")
FRAME_COLUMNS = "viewmatch_frame", "viewmatch_frame_width", "viewmatch_frame_height"
COLUMNS = ("path", "label", "zone", "kind", *Box._fields, "size", *POINT_COLUMNS, SCALE_COLUMN)
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first. Labels that have apostrophes of
# their own there get one more, so that taking one away always gives the label back.
FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")


class ManifestRow(NamedTuple):
    """A row to write. `path` is absolute, or relative to the manifest."""

    path: str | PurePath
    label: str | None
    kind: str | None = None
    pose: dict[str, float] | None = None
    scale: float = 1.0
    box: Box | None = None
    measures: Measures = Measures()
    files: tuple[str, ...] = ()
    """The materials and textures of an exported mesh, listed so that the next export knows them for its own."""
    zone: str | None = None
    exported_zone: ExportedZone | None = None
    detailed: Path | None = None


def write_manifest(path: Path, rows: Iterable[ManifestRow | Item]) -> None:
    """Write what `read_manifest` gives back unchanged, and in which a spreadsheet finds nothing to run."""
    records = [_record(row) for row in rows]
    columns = dict.fromkeys(["path", "label", *(column for record in records for column in record)])
    # Without the byte-order mark, Excel takes UTF-8 for the local code page.
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(columns), quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(records)


def _record(row: ManifestRow | Item) -> dict[str, str | float]:
    path, label = PurePath(row.path).as_posix(), row.label or ""
    record: dict[str, str | float] = {
        "path": f"./{path}" if FORMULA.match(path) or path[0].isspace() else path,
        "label": f"'{label}" if FORMULA.match(label) else label,
        "kind": row.kind or "",
        SCALE_COLUMN: float(row.scale),
    }
    if row.zone:
        record["zone"] = f"'{row.zone}" if FORMULA.match(row.zone) else row.zone
    if row.detailed:
        record["viewmatch_detailed"] = row.detailed.as_posix()
    if frame := row.exported_zone:
        record |= zip(FRAME_COLUMNS, (frame.frame_copy.as_posix(), *frame.frame_size), strict=True)
    pose = {axis if axis in STANDARD_AXES else POSE_PREFIX + axis: value for axis, value in (row.pose or {}).items()}
    return record | (row.box._asdict() if row.box else {}) | pose | _metric_cells(row)


def _metric_cells(row: ManifestRow | Item) -> dict[str, str | float]:
    size, point, units, up, elevation, *_ = row.measures
    cells = {"size": size, "units": units, "up": f"'{up}" if up and FORMULA.match(up) else up}
    for columns, values in ((POINT_COLUMNS, point), (ELEVATION_COLUMNS, elevation)):
        cells |= zip(columns, values or (), strict=False)
    cells |= {f"viewmatch_file_{number}": name for number, name in enumerate(getattr(row, "files", ()), 1)}
    return {column: value for column, value in cells.items() if value is not None}


def read_manifest(path: Path) -> Iterator[Item | Failure]:
    """A bad row is a `Failure` that names its row and column. A manifest that cannot be read at all raises."""
    table = Table(path, key="path")
    table.columns = [_known_name(column) for column in table.columns]
    axes = _pose_columns(table.columns)
    for number, cells in table.rows():
        try:
            item = _Cells(table, number, cells).item(path.parent, axes)
        except ViewmatchError as error:
            yield Failure(str(path), str(error))
            continue
        if os.path.isfile(item.path):  # noqa: PTH113 (`Path.is_file` raises for a name that is too long)
            yield item
        else:
            yield Failure(item.name, f"row {number}, column path of {path}: there is no such file")


def _known_name(column: str) -> str:
    """People write "Point X" or "PointX" for point_x."""
    known = {name.replace("_", ""): name for name in (*COLUMNS, *ELEVATION_COLUMNS)}
    return known.get(re.sub(r"[\s_.-]", "", column), column)


def _pose_columns(columns: list[str]) -> dict[str, str]:
    """The axis that each pose column gives, after checking the header."""
    axes = {}
    for column in columns:
        if column in STANDARD_AXES or column.startswith(POSE_PREFIX):
            try:
                axes[column] = clean_axis(column.removeprefix(POSE_PREFIX))
            except ViewmatchError as error:
                raise SourceError(f"the header, column {column[:40]!r}: {error}") from None
        repeated = column in axes and list(axes.values()).count(axes[column]) > 1
        if repeated or ((column in COLUMNS or column in axes) and columns.count(column) > 1):
            raise SourceError(f"the header gives the column {column} twice")
        if len(axes) > MAX_POSE_AXES:
            raise SourceError(f"the header has too many pose columns; the limit is {MAX_POSE_AXES}")
    return axes


class _Cells:
    """One row, read cell by cell so that every error can name its column."""

    def __init__(self, table: Table, number: int, cells: list[str]) -> None:
        self.table, self.number = table, number
        self.cells = dict(zip(table.columns, cells, strict=False))
        if any(cells[len(table.columns) :]):
            raise self.error(
                str(len(table.columns) + 1), "the row is longer than the header; quote a cell that holds the separator"
            )

    def item(self, folder: Path, axes: dict[str, str]) -> Item:
        written = self.read("path", lambda text: as_on_disk(folder, text))
        if written is None:
            raise self.error("path", "the cell is empty")
        path = folder / written
        pose = {axis: value for column, axis in axes.items() if (value := self.read(column, self.finite)) is not None}
        return Item(
            path,
            str(path),
            mirrored(folder, written),
            is_video(path),
            self.read("label", _label),
            self.read("kind", _kind),
            self.box(),
            pose or None,
            self.read(SCALE_COLUMN, self.positive) or 1.0,
            measures=self.measures(path),
            zone=self.read("zone", _label),
            exported_zone=self.exported_zone(folder),
            detailed=self.read("viewmatch_detailed", lambda text: folder / as_on_disk(folder, text)),
            defect=self.cells.get("defect", "") if "defect" in self.table.columns else None,
        )

    def exported_zone(self, folder: Path) -> ExportedZone | None:
        if (copy := self.read(FRAME_COLUMNS[0], lambda text: as_on_disk(folder, text))) is None:
            return None
        width, height = (self.read(column, self.positive) for column in FRAME_COLUMNS[1:])
        if not (width and height and self.cells.get("zone") and self.box()):
            raise self.error(FRAME_COLUMNS[0], "the copy of a frame needs the frame's size, a zone and a box")
        return ExportedZone(folder / copy, (math.ceil(width), math.ceil(height)))

    def read(self, column: str, parse: Callable[[str], Value]) -> Value | None:
        text = self.cells.get(column)
        try:
            return parse(text) if text else None
        except ViewmatchError as error:
            raise self.error(column, str(error)) from None

    def error(self, column: str, message: str) -> SourceError:
        return SourceError(f"row {self.number}, column {column}: {message}")

    def box(self) -> Box | None:
        # Many tables give the size of each picture as `width` and `height`, which alone are no box.
        if not {"left", "top"} & set(self.table.columns) or not any(map(self.cells.get, Box._fields)):
            return None
        numbers = []
        for column, parse in zip(Box._fields, (self.finite, self.finite, self.positive, self.positive), strict=True):
            if (number := self.read(column, parse)) is None:
                raise self.error(column, "a box needs all of left, top, width and height")
            numbers.append(number)
        return Box(*numbers)

    def measures(self, path: Path) -> Measures:
        measures = Measures(self.read("size", self.positive), self.numbers(POINT_COLUMNS[: 3 if is_mesh(path) else 2]))
        if is_mesh(path):
            units, up = (self.read(column, lambda text: text.lower().removeprefix("'")) for column in ("units", "up"))
            return measures._replace(units=units, up=up, elevation=self.numbers(ELEVATION_COLUMNS))
        # A column `rotation` on its own may well be an angle of the user's.
        if self.cells.get("rotation") and self.cells.get("translation"):
            rotation, translation = self.read("rotation", _listed(9)), self.read("translation", _listed(3))
            return measures._replace(rotation=rotation, translation=translation)
        return measures

    def numbers(self, columns: tuple[str, ...]) -> tuple[float, ...] | None:
        """The numbers in these columns, which must be all filled or all empty."""
        numbers = tuple(number for column in columns if (number := self.read(column, self.finite)) is not None)
        if 0 < len(numbers) < len(columns):
            raise self.error(columns[0], f"give all of {', '.join(columns)}, or none")
        return numbers or None

    def finite(self, text: str) -> float:
        if abs(number := self.table.number(text)) > MAX_POSE_VALUE:
            raise SourceError(f"{text[:40]} is too large")
        return number

    def positive(self, text: str) -> float:
        if (number := self.finite(text)) <= 0:
            raise SourceError(f"{text[:40]} must be above 0")
        return number


def _listed(count: int) -> Callable[[str], tuple[float, ...]]:
    def parse(text: str) -> tuple[float, ...]:
        with suppress(ValueError):
            numbers = tuple(map(float, re.findall(r"[^][\s,]+", text)))
            if len(numbers) == count and all(abs(number) <= MAX_POSE_VALUE for number in numbers):
                return numbers
        raise SourceError(f"it needs {count} numbers, as in [1, 0, ...]")

    return parse


def _label(text: str) -> str:
    return clean_label(text.removeprefix("'") if FORMULA.match(text) else text)


def _kind(text: str) -> Literal["object", "scene"]:
    if text.lower() not in ("object", "scene"):
        raise SourceError(f"the kind must be object or scene, not {text[:40]!r}")
    return "object" if text.lower() == "object" else "scene"


def as_on_disk(folder: Path, text: str) -> Path:
    """Find the spelling of a path that exists. Other systems may write other slashes or Unicode forms."""
    slashed = text.replace("\\", "/")
    spellings = (text, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    return Path(next((spelling for spelling in spellings if os.path.lexists(folder / spelling)), slashed))


def mirrored(folder: Path, written: Path) -> Path:
    if written.is_relative_to(folder.absolute()):
        written = written.relative_to(folder.absolute())
    return Path(*(part for part in written.parts if part not in (written.anchor, "..")))
