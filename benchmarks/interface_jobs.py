"""The galleries and the pictures of the table of interfaces: real photographs, in three sizes of JPEG file."""

import csv
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image

from benchmarks import scale
from benchmarks.staging import Stage, read_rgb
from benchmarks.workloads import taught
from viewmatch import Archive, Gallery, Lesson
from viewmatch.media.picture import Box
from viewmatch.media.reading import read_picture
from viewmatch.tracking.box_tracker import BoxTracker

SIZES = {"thumbnail": 160 * 120, "PAL": 720 * 576, "12 MP": 4000 * 3000}
FEW, MANY = 3, 3000
ASKED = 4
FOLLOWED = Box(40, 30, 60, 50)

Pictures = dict[str, list[Path]]
"""For each size, the files that are asked in turn."""


class Job(NamedTuple):
    """One feature, and how each interface is asked for it. None where an interface lacks it."""

    name: str
    views: int | None
    file: Path
    pictures: Pictures
    python: Callable[[Any], Callable[[Path], object]]
    """Takes the opened file, and gives the call that answers one picture."""
    command: Sequence[str] | None = None
    http: tuple[str, dict[str, str]] | None = None
    socket: dict[str, Any] | None = None


def jobs(stage: Stage, folder: Path) -> Iterator[Job]:
    sets = _Sets(stage, folder)
    methods = [("robust", FEW), ("robust", MANY), *[("learned", FEW)] * bool(find_spec("onnxruntime"))]
    for name, data, action in (
        ("recognize objects", "dvds", "recognize"),
        ("recognize places", "buildings", "recognize"),
        ("recognize zones", "bays", "recognize"),
        ("locate", "shelves", "locate"),
        ("inspect", "juice", "inspect"),
    ):
        for method, views in methods[:2] if data == "bays" else methods:
            yield Job(
                name if method == "robust" else f"{name}, `{method}`",
                views,
                sets.gallery(data, views),
                sets.photos(data),
                lambda gallery, action=action, method=method: (
                    lambda path: getattr(gallery, action)(path, method=method)
                ),
                [action, "--method", method, "--jobs", "1"],
                (action, {"method": method}),
                {"method": method} | ({} if action == "recognize" else {action: True}),
            )
    for name, data, locate in (("watch", "dvds", False), ("watch and locate", "shelves", True)):
        for views in (FEW, MANY):
            yield Job(
                name,
                views,
                sets.gallery(data, views),
                sets.clip(data),
                lambda gallery, locate=locate: gallery.watcher(locate=locate).push,
                ["watch", *["--locate"] * locate],
                socket={"steady": True, "locate": locate},
            )
    following = {"follow": True, "box": ",".join(map(str, FOLLOWED))}
    yield Job("follow a box", None, sets.gallery("dvds", FEW), sets.clip("dvds"), _following, socket=following)
    for views in (FEW, MANY):
        yield Job("search", views, sets.index(views), sets.photos("dvds"), lambda archive: archive.search, ["search"])
    for views in (FEW, MANY):
        yield Job(
            "teach",
            views,
            sets.gallery("dvds", views),
            sets.new_photos(),
            lambda gallery: lambda path: gallery.teach(path, "new"),
            ["teach", "--label", "new"],
            ("teach", {"label": "new"}),
        )


def _following(gallery: Gallery) -> Callable[[Path], object]:
    trackers: list[BoxTracker] = []

    def follow(path: Path) -> object:
        picture = read_picture(path)
        return trackers[0].follow(picture) if trackers else trackers.append(BoxTracker(picture, FOLLOWED))

    return follow


class _Sets:
    """Makes each file once. A large gallery is the small one of a data set among unrelated views of the same kind."""

    def __init__(self, stage: Stage, folder: Path) -> None:
        self._stage, self._folder = stage, folder
        for name in ("gallery", "photos", "clip", "new_photos", "_unrelated_objects"):
            setattr(self, name, cache(getattr(self, name)))

    def gallery(self, data: str, views: int) -> Path:
        path, rows = self._folder / f"{data}-{views}.gallery", self._rows(data, "teach")
        if data == "bays":
            lessons = self._zones(rows, views)
        else:
            lessons = [Lesson(row["path"], row["label"], kind=row.get("kind")) for row in rows[:FEW]]
            if views > FEW and data == "buildings":
                backdrops = (self._stage.backdrop(320, 240) for _ in range(views - FEW))
                lessons += [Lesson(pixels, f"place {n // 12}", kind="scene") for n, pixels in enumerate(backdrops)]
            elif views > FEW:
                shutil.copy(self._unrelated_objects(), path)
        taught(path, lessons).close()
        return path

    def index(self, views: int) -> Path:
        (photos := self._folder / f"archive-{views}").mkdir()
        for row in self._rows("dvds", "teach")[:FEW]:
            shutil.copy(row["path"], photos)
        for number in range(views - FEW):
            Image.fromarray(self._stage.backdrop(240, 180)).save(photos / f"backdrop-{number}.jpg")
        Archive(path := photos.with_suffix(".index")).index(photos, jobs=1)
        return path

    def photos(self, data: str) -> Pictures:
        """Three photos of what is taught, and the set's last, which mostly shows something else."""
        known = {row["label"] for row in self._rows(data, "teach")[:FEW]}
        rows = self._rows(data, "test")
        paths = list(dict.fromkeys(row["path"] for row in rows if row["label"] in known))
        chosen = [*paths[:: max(len(paths) // FEW, 1)][: ASKED - 1], rows[-1]["path"]]
        return {size: self._files(data, size, [read_rgb(path) for path in chosen]) for size in SIZES}

    def clip(self, data: str) -> Pictures:
        """A camera that sways over the first photo."""
        photo = read_picture(self.photos(data)["PAL"][0]).pixels
        frames = [photo[:, shift : shift - 8] for shift in (0, 3, 6, 3)]
        return {size: self._files(f"{data}-clip", size, frames) for size in SIZES}

    def new_photos(self) -> Pictures:
        """All different, since a gallery skips pixels that it already has."""
        photos = [read_rgb(row["path"]) for row in self._rows("dvds", "test")]
        return {
            size: self._files("new", size, photos[:count]) for size, count in zip(SIZES, (100, 60, 12), strict=True)
        }

    def _unrelated_objects(self) -> Path:
        taught(path := self._folder / "objects.gallery", scale.lessons(self._stage.data, MANY - FEW)).close()
        return path

    def _zones(self, rows: list[dict[str, Any]], views: int) -> Iterator[Lesson]:
        """Three views of one zone, or all the zones at more and more exposures."""
        if views == FEW:
            own = [row for row in rows if row["zone"] == rows[0]["zone"]]
            rows = [*own[:2], next(row for row in own[2:] if row["label"] != own[0]["label"])]
        frames = {row["path"]: read_rgb(row["path"]) for row in rows}
        lessons = (
            Lesson(
                cv2.convertScaleAbs(frames[row["path"]], alpha=1 - step / 50),
                row["label"],
                box=[float(row[side]) for side in Box._fields],
                zone=row["zone"],
            )
            for step in range(views)
            for row in rows
        )
        return islice(lessons, views)

    def _rows(self, data: str, table: str) -> list[dict[str, Any]]:
        folder = self._stage.data / data
        rows = csv.DictReader((folder / f"{table}.csv").read_text().splitlines())
        return [row | {"path": folder / row["path"]} for row in rows]

    def _files(self, name: str, size: str, photos: Sequence[np.ndarray]) -> list[Path]:
        """Enlarged photos get a sensor's noise, and every other one is stored sideways, as phones often do."""
        paths = [self._folder / f"{name} {size} {number}.jpg" for number in range(len(photos))]
        for number, (path, photo) in enumerate(zip(paths, photos, strict=True)):
            factor, exif = (SIZES[size] / photo[..., 0].size) ** 0.5, Image.Exif()
            pixels = cv2.resize(photo, None, None, factor, factor, cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)
            if factor > 2:
                noise = self._stage.random.integers(12, size=pixels.shape[:2], dtype=np.uint8)
                pixels = cv2.add(pixels, cv2.merge([noise] * 3))
                if number % 2:
                    pixels, exif[ExifTags.Base.Orientation] = cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE), 6
            Image.fromarray(pixels).save(path, quality=90, exif=exif)
        return paths
