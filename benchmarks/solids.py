"""Plain solid things in real clutter: `linemod` by object and by visible share, and the time of a frame."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.staging import Stage
from benchmarks.timing import Figure, side_by_side
from benchmarks.workloads import taught
from viewmatch import Gallery
from viewmatch.gallery.lessons import Lesson
from viewmatch.media.picture import Box
from viewmatch.media.reading import read_picture

Row = dict[str, str]
VISIBLE = {"over 90% visible": 0.9, "70 to 90% visible": 0.7, "50 to 70% visible": 0.5, "under 50% visible": -1}


def rows_of(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return [row | {"path": str(path.parent / row["path"])} for row in csv.DictReader(file)]


def box_of(row: Row) -> Box | None:
    return Box(*(float(row[key]) for key in Box._fields)) if row.get("left") else None


def gallery_of(folder: Path, path: Path) -> Gallery:
    return taught(path, (Lesson(row["path"], row["label"], box=box_of(row)) for row in rows_of(folder / "teach.csv")))


def frames_of(folder: Path) -> dict[str, list[Row]]:
    frames = groupby(rows_of(folder / "test.csv"), lambda row: row["path"])
    return {path: [row for row in rows if row["label"]] for path, rows in frames}


def outcomes(gallery: Gallery, frames: dict[str, list[Row]]) -> tuple[list[tuple[Row, bool]], list[str]]:
    """Whether each true thing is found, with an intersection over union of 0.5; and the labels of false detections."""
    things, false = [], []
    for path, rows in frames.items():
        left = gallery.locate(path)
        for row in rows:
            hit = next((one for one in left if one.label == row["label"] and one.box.overlap(box_of(row)) >= 0.5), None)
            left = [one for one in left if one is not hit]
            things.append((row, hit is not None))
        false += [one.label for one in left]
    return things, false


def solids(stage: Stage, folder: Path) -> Iterator[Figure]:
    frames = frames_of(stage.data / "linemod")
    with gallery_of(stage.data / "linemod", folder / "linemod.gallery") as gallery:
        things, false = outcomes(gallery, frames)
        pictures = [read_picture(path).pixels for path in list(frames)[::3]]
        ours, sift = np.median(side_by_side(pictures, gallery.locate, peers.sift_extraction, rounds=1), axis=1)
    yield Figure("locate on linemod, 480 views / SIFT's extraction", ours, sift, 1)
    shown, found = Counter(), Counter()
    for row, hit in things:
        share = next(name for name, least in VISIBLE.items() if float(row["visible"]) > least)
        shown.update(["all", row["label"], share])
        found.update(["all", row["label"], share] * hit)
    labels = sorted({row["label"] for row, _ in things})
    for name in ("all", *labels, *VISIBLE):
        yield Figure(f"linemod, found / shown: {name}", found[name], shown[name], None, "")
    for name, wrong in (("all", len(false)), *((label, false.count(label)) for label in labels)):
        yield Figure(f"linemod, right / reported: {name}", found[name], max(found[name] + wrong, 1), None, "")
