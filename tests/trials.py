"""Samples of the trials on public data, which guard what has been reached."""

import csv

from viewmatch import Box, Lesson


def rows(folder, part):
    if not (folder / f"{part}.csv").exists():
        return [{"path": path, "label": path.parent.name} for path in sorted((folder / part).glob("*/*.jpg"))]
    with (folder / f"{part}.csv").open(newline="") as file:
        return [row | {"path": folder / row["path"]} for row in csv.DictReader(file)]


def box_of(row):
    return Box(*(float(row[key]) for key in Box._fields)) if row.get("left") else None


def teach(gallery, taught):
    lessons = (Lesson(row["path"], row["label"], box=box_of(row), kind=row.get("kind")) for row in taught)
    assert not [result for result in gallery.teach_many(lessons) if isinstance(result, Exception)]
