"""Galleries and questions from sets of real photographs, whole and with labels left untaught."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path

import cv2

from benchmarks.calibration.frames import Frame
from benchmarks.calibration.situations import Labelled, Situation, greyed
from benchmarks.staging import Stage
from viewmatch.gallery.lessons import Lesson, prepare
from viewmatch.media.picture import Box, Picture
from viewmatch.media.reading import read_picture


def _rows(folder: Path, part: str) -> list[dict[str, str]]:
    if not (folder / f"{part}.csv").exists():
        return [{"path": str(path), "label": path.parent.name} for path in sorted((folder / part).glob("*/*.jpg"))]
    with (folder / f"{part}.csv").open(newline="") as file:
        return [row | {"path": str(folder / row["path"])} for row in csv.DictReader(file)]


def _box(row: dict[str, str]) -> Box | None:
    return Box(*(float(row[key]) for key in Box._fields)) if row.get("left") else None


def taught_views(folder: Path) -> list[Labelled]:
    lessons = (Lesson(row["path"], row["label"], box=_box(row)) for row in _rows(folder, "teach"))
    return [(lesson.label, prepare(lesson).picture) for lesson in lessons]


def photographs(folder: Path) -> Situation:
    return Situation(taught_views(folder), [(row["label"], read_picture(row["path"])) for row in _rows(folder, "test")])


def boxed_frames(folder: Path) -> list[Frame]:
    return [
        Frame(read_picture(path), [(row["label"], _box(row)) for row in rows if row["label"]])
        for path, rows in groupby(_rows(folder, "test"), lambda row: row["path"])
    ]


def cropped(stage: Stage, frames: Sequence[Frame], count: int) -> list[Labelled]:
    """Things in loose boxes, as `recognize --box` gets them."""
    crops = []
    for picture, boxes in frames:
        for label, (left, top, width, height) in (one for one in boxes if min(one[1][2:]) >= 20):
            margin = stage.random.uniform(0.02, 0.18) * max(width, height)
            rows, columns = (
                slice(max(int(start - margin), 0), int(start + side + margin))
                for start, side in ((top, height), (left, width))
            )
            crops.append((label, Picture(picture.pixels[rows, columns].copy())))
    return _sample(stage, crops, count)


def _sample(stage: Stage, items: Sequence[Labelled], count: int) -> list[Labelled]:
    return [items[row] for row in sorted(stage.random.permutation(len(items))[:count])]


def part_of(stage: Stage, whole: Situation, labels: int, views: int, familiar: int, unknown: int) -> Situation:
    """So many labels with so many views each, and so many questions about them and about other things."""
    names = sorted({label for label, _ in whole.taught} & {label for label, _ in whole.asked})
    known = sorted(stage.random.permutation(names)[:labels].tolist())
    taught = [_sample(stage, [view for view in whole.taught if view[0] == label], views) for label in known]
    asked = [
        _sample(stage, [one for one in whole.asked if (one[0] in known) == is_known], count)
        for is_known, count in ((True, familiar), (False, unknown))
    ]
    return Situation(list(chain(*taught)), list(chain(*asked)))


def in_bursts(stage: Stage, taught: Sequence[Labelled]) -> list[Labelled]:
    """Each view three times, hardly moved, as when a thing is held before a camera."""
    copies = list(taught)
    for label, picture in [*taught, *taught]:
        height, width, _ = picture.pixels.shape
        angle, zoom = stage.random.normal(0, 1.5), stage.random.uniform(0.98, 1.03)
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle, zoom)
        copies.append(
            (label, Picture(cv2.warpAffine(picture.pixels, turn, (width, height), None, 1, cv2.BORDER_REPLICATE)))
        )
    return copies


WHOLE = {
    "dvds": 90,
    "paintings": 91,
    "catalogue": 180,
    "grocery": 200,
    "belongings": 112,
    "look-alikes": 200,
    "set-cards": 243,
    "bricks": 150,
    "beers": 123,
}
"""How many questions of each set are asked of its whole gallery."""
PARTS = {
    "31 cartons, 3 photos": ("grocery", 1, (31, 3, 220, 0)),
    "15 cartons": ("grocery", 2, (15, 14, 70, 70)),
    "6 cartons, 3 photos": ("grocery", 6, (6, 3, 14, 30)),
    "2 cartons": ("grocery", 10, (2, 6, 14, 10)),
    "half of the catalogue": ("catalogue", 1, (15, 1, 60, 70)),
}
"""The set, the number of galleries, and the arguments of `part_of`."""
BOXED = {"pills": 9, "boards": 3, "shelves": 6, "tabletop": 3}
"""The labels that are taught of each set of frames."""


def photographed_situations(stage: Stage) -> Iterator[tuple[str, str, Situation]]:
    sets = {name: photographs(stage.data / name) for name in WHOLE}
    # The catalogue's questions are the grocery's, so neither can stand for data that the other has not seen.
    groups = {name: name for name in sets} | dict.fromkeys(("catalogue", "grocery"), "cartons")
    for name, whole in sets.items():
        yield groups[name], name, whole._replace(asked=_sample(stage, whole.asked, WHOLE[name]))
        for _ in range(5):
            yield groups[name], "one label", part_of(stage, whole, 1, 12, 8, 8)
        taught, asked = part_of(stage, whole, 12, 4, 20, 10)
        yield groups[name], "in bursts", Situation(in_bursts(stage, taught), asked)
        yield groups[name], "in grey", Situation(taught, greyed(asked[::2]))
    for kind, (name, count, part) in PARTS.items():
        for _ in range(count):
            yield groups[name], kind, part_of(stage, sets[name], *part)
    for name, labels in BOXED.items():
        whole = Situation(taught_views(stage.data / name), cropped(stage, boxed_frames(stage.data / name), 80))
        yield name, name, part_of(stage, whole, labels, 99, 80, 80)
    crops = cropped(stage, boxed_frames(stage.data / "linemod"), 300)
    yield "linemod", "linemod", part_of(stage, Situation(crops[:160], crops[160:]), 5, 12, 70, 60)


def photographed_frames(stage: Stage) -> Iterator[tuple[str, str, list[Labelled], list[Frame]]]:
    for name, count in (
        ("linemod", 50),
        ("tabletop", 30),
        ("pills", 40),
        ("boards", 40),
        ("shelves", 15),
        ("perspective", 20),
    ):
        frames = boxed_frames(stage.data / name)
        yield name, name, taught_views(stage.data / name), frames[:: max(len(frames) // count, 1)]
        # Other people's scenes, in which nothing of this gallery is.
        others = [other for other in ("linemod", "tabletop", "pills", "shelves") if other != name]
        absent = [Frame(boxed_frames(stage.data / other)[n].picture, []) for other in others for n in (0, -1)]
        yield name, "absent", taught_views(stage.data / name), absent
    for name in ("paintings", "catalogue"):
        taught, asked = part_of(stage, photographs(stage.data / name), 20, 1, 22, 18)
        yield name, name, taught, [Frame(picture, [(label, None)]) for label, picture in asked]
