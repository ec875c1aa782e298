"""Questions about places, with untaught ones that are as like the taught ones as the data allows."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.calibration.fitting import Question
from benchmarks.calibration.questions import Source, asked
from benchmarks.scene_paper import Fisheye
from benchmarks.staging import Stage, as_bytes, read_rgb
from viewmatch.gallery.lessons import Lesson, prepare
from viewmatch.media.picture import Picture
from viewmatch.recognition.decision import Decision
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.method import View
from viewmatch.recognition.pipeline import Pipeline
from viewmatch.recognition.scenes import Scenes

NEAR, FAR = 5, 8
"""Frames along a route: a view within the first is right, and the route is untaught beyond the second."""


class Sight(NamedTuple):
    pixels: np.ndarray
    label: str | None
    position: float | None = None


class _Places:
    def __init__(self, pipeline: Pipeline, taught: Sequence[Sight]) -> None:
        source = Source(pipeline, [prepare(Lesson(sight.pixels, "place")).picture for sight in taught])
        self._taught = taught
        self._index = Scenes(pipeline, decision=Decision(Logistic(0, ()), ())).matcher(source).index
        poses = [None if sight.position is None else {"position": sight.position} for sight in taught]
        views = [View(number, sight.label, "scene", poses[number]) for number, sight in enumerate(taught)]
        self._index.add(views, [descriptor.summary for descriptor in source.descriptors])

    def ask(self, data_set: str, kind: str, sight: Sight, kept: Sequence[int]) -> Question:
        def is_right(view: int) -> bool:
            taught = self._taught[view]
            is_near = sight.position is None or abs(taught.position - sight.position) <= NEAR
            return taught.label == sight.label and is_near

        query = self._index.query(Features(Picture(sight.pixels)), set(range(len(self._taught))) - set(kept))
        return asked(self._index, Scenes.stages, query, is_right, data_set, kind)


def places(stage: Stage, pipeline: Pipeline = Scenes.pipeline) -> Iterator[Question]:
    # Both walks through Gardens Point are laid against one taught walk, so they are left out together.
    for name, data_set, step in (
        ("corridor", "corridor", 1),
        ("night", "gardens point", 2),
        ("gardens-point", "gardens point", 3),
    ):
        taught, sights = (
            [Sight(read_rgb(path), "route", n) for n, path in enumerate(sorted((stage.data / name / part).iterdir()))]
            for part in ("teach", "test")
        )
        gallery, middle = _Places(pipeline, taught), len(taught) // 2
        for kept in (range(middle), range(middle, len(taught))):
            for sight in sights[::step]:
                if min(abs(view - sight.position) for view in kept) not in range(1, FAR + 1):
                    yield gallery.ask(data_set, name, sight, kept)
    for name in ("buildings", "loop", "storeys", "months"):
        yield from _labelled(pipeline, stage, stage.data / name)
    yield from _rooms(pipeline, stage)


def _labelled(pipeline: Pipeline, stage: Stage, folder: Path) -> Iterator[Question]:
    """Of the whole gallery, and of two or three of its views, as a new user has them."""
    tables = (csv.DictReader((folder / name).read_text().splitlines()) for name in ("teach.csv", "test.csv"))
    taught, sights = (
        [
            Sight(
                read_rgb(folder / row["path"]),
                row["label"] or None,
                float(row["position"]) if row.get("position") else None,
            )
            for row in table
        ]
        for table in tables
    )
    gallery = _Places(pipeline, taught)
    for number, sight in enumerate(sights):
        yield gallery.ask(folder.name, folder.name, sight, range(len(taught)))
        own = [view for view, one in enumerate(taught) if one.label == sight.label]
        if number % 4 == 0 and len(own) <= 1:
            others = stage.random.permutation(np.setdiff1d(range(len(taught)), own))[:2].tolist()
            yield gallery.ask(folder.name, folder.name, sight, own + others)


def _rooms(pipeline: Pipeline, stage: Stage) -> Iterator[Question]:
    """Half of the panoramas are taught. The camera rolls and zooms, and something hides a part of the frame."""
    lenses = {
        path.stem: Fisheye(read_rgb(path), (360, 288)) for path in sorted((stage.data / "panoramas").glob("*.jpg"))
    }
    taught = [Sight(lenses[name].look(yaw, 0), name) for name in list(lenses)[::2] for yaw in range(0, 360, 30)]
    gallery, random = _Places(pipeline, taught), stage.random
    for name, lens in lenses.items():
        for number in range(16):
            pixels = lens.look(random.uniform(0, 360), random.uniform(-10, 10))
            if number % 2:
                turn = cv2.getRotationMatrix2D((180, 144), random.uniform(0, 360), random.uniform(1.3, 2))
                pixels = cv2.warpAffine(pixels, turn, (360, 288))
            left, top = random.integers((300, 138))
            pixels[top : top + 150, left : left + 60] = stage.backdrop(60, 150)
            pixels = as_bytes(pixels * random.uniform(0.6, 1.2) + random.normal(0, 3, pixels.shape))
            yield gallery.ask("panoramas", "panoramas", Sight(pixels, name), range(len(taught)))
