"""Galleries and questions from sets of real photographs, whole and with labels left untaught."""

import csv
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from benchmarks.calibration.frames import Frame
from benchmarks.calibration.situations import Labelled, Situation, greyed
from benchmarks.staging import Stage
from viewmatch.gallery.lessons import Lesson, prepare
from viewmatch.media.picture import Box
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


def _sample(stage: Stage, items: Sequence[Labelled], count: int) -> list[Labelled]:
    return [items[row] for row in sorted(stage.random.permutation(len(items))[:count])]


def part_of(stage: Stage, whole: Situation, labels: int, views: int, asked: int) -> Situation:
    """So many labels, with so many views each. About half of the questions are strangers, if there are enough."""
    known = set(stage.random.permutation(sorted({label for label, _ in whole.taught}))[:labels].tolist())
    groups = (list(group) for label, group in groupby(whole.taught, lambda view: view[0]) if label in known)
    familiar = _sample(stage, [one for one in whole.asked if one[0] in known], asked // 2)
    strange = _sample(stage, [one for one in whole.asked if one[0] not in known], len(familiar) + 4)
    return Situation([view for group in groups for view in _sample(stage, group, views)], familiar + strange)


PARTS = {
    "dvds": [(1, 1, 8)] * 6 + [(8, 1, 30)],
    "paintings": [(1, 1, 8)] * 6 + [(10, 1, 30), (30, 1, 60)],
    "belongings": [(1, 2, 8)] * 6 + [(6, 2, 40), (12, 1, 60)],
    "catalogue": [(1, 1, 10)] * 8 + [(5, 1, 40), (15, 1, 120)],
    "grocery": [(1, 3, 10), (1, 14, 10)] * 4
    + [(5, 3, 40), (5, 14, 40), (31, 1, 160), (31, 3, 500), (15, 3, 160)]
    + [(15, 14, 200)] * 2,
}


def photographed_situations(stage: Stage) -> Iterator[tuple[str, str, Situation]]:
    for name, parts in PARTS.items():
        # The catalogue's questions are the grocery's, so neither can stand for data that the other has not seen.
        whole, data_set = photographs(stage.data / name), "cartons" if name in ("catalogue", "grocery") else name
        yield data_set, name, whole
        for part in parts:
            yield data_set, f"{name}, {part[0]} labels of {part[1]}", part_of(stage, whole, *part)
        taught, asked = part_of(stage, whole, 20, 3, 30)
        yield data_set, f"{name} in grey", Situation(taught, greyed(asked))
    # Three photos of each of many look-alikes is where most wrong answers come from, and they vary much with the draw.
    whole, draws = photographs(stage.data / "grocery"), Stage(stage.data, 5)
    for part in [(31, 3, 400)] * 3 + [(15, 3, 200)] * 2:
        yield "cartons", f"grocery, {part[0]} labels of {part[1]}", part_of(draws, whole, *part)


def photographed_frames(stage: Stage) -> Iterator[tuple[str, str, list[Labelled], list[Frame]]]:
    for name, count in (("perspective", 20), ("linemod", 20)):
        frames = boxed_frames(stage.data / name)
        yield name, name, taught_views(stage.data / name), frames[:: max(len(frames) // count, 1)]
    taught, asked = part_of(stage, photographs(stage.data / "paintings"), 30, 1, 44)
    yield "paintings", "paintings", taught, [Frame(picture, [(label, None)]) for label, picture in asked]
