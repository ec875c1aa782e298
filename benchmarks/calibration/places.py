"""Questions about places, with strangers that are as like the taught ones as the data allows."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.calibration.fitting import Question
from benchmarks.scene_paper import Fisheye
from benchmarks.staging import Stage, as_bytes, read_rgb
from viewmatch.gallery.lessons import Lesson, prepare
from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import View
from viewmatch.recognition.proposers.protocol import Query
from viewmatch.recognition.scenes import Scenes

NEAR, FAR = 5, 8
"""Frames along a route: a view within the first is right, and the route is untaught beyond the second."""


class Sight(NamedTuple):
    pixels: np.ndarray
    label: str | None
    position: float | None = None


class _Places:
    """A gallery without a file."""

    def __init__(self, method: Scenes, taught: Sequence[Sight]) -> None:
        self._taught = taught
        self._descriptors = [method.describe(prepare(Lesson(sight.pixels, "place")).picture) for sight in taught]
        self._matcher = method.matcher(self)
        poses = [None if sight.position is None else {"position": sight.position} for sight in taught]
        views = [View(number, sight.label, "scene", poses[number]) for number, sight in enumerate(taught)]
        self._matcher.add(views, [descriptor.summary for descriptor in self._descriptors])

    def details(self, views: Sequence[int]) -> list[bytes]:
        return [self._descriptors[view].detail for view in views]

    def picture(self, view: int) -> Picture:
        return Picture(self._taught[view].pixels)

    def ask(self, data_set: str, kind: str, asked: Sight, kept: Sequence[int]) -> Question:
        def is_right(view: int) -> bool:
            taught = self._taught[view]
            return taught.label == asked.label and (
                asked.position is None or abs(taught.position - asked.position) <= NEAR
            )

        left_out = frozenset(range(len(self._taught))) - set(kept)
        evidence = self._matcher.evidence(Query(Features(Picture(asked.pixels)), self._matcher.views, left_out))
        labels, right = [one.label for one in evidence], [is_right(one.hypothesis.view) for one in evidence]
        return Question(data_set, labels, right, [one.measurements for one in evidence], any(map(is_right, kept)), kind)


def places(stage: Stage, method: Scenes | None = None) -> Iterator[Question]:
    method = method or Scenes()
    # Both walks through Gardens Point are laid against one taught walk, so they are left out together.
    for name, data_set, step in (
        ("corridor", "corridor", 1),
        ("night", "gardens point", 2),
        ("gardens-point", "gardens point", 3),
    ):
        taught, asked = (
            [Sight(read_rgb(path), "route", n) for n, path in enumerate(sorted((stage.data / name / part).iterdir()))]
            for part in ("teach", "test")
        )
        gallery, middle = _Places(method, taught), len(taught) // 2
        for kept in (range(middle), range(middle, len(taught))):
            for sight in asked[::step]:
                if min(abs(view - sight.position) for view in kept) not in range(1, FAR + 1):
                    yield gallery.ask(data_set, name, sight, kept)
    yield from _buildings(method, stage.data / "buildings")
    yield from _rooms(method, stage)


def _buildings(method: Scenes, folder: Path) -> Iterator[Question]:
    tables = (csv.DictReader((folder / name).read_text().splitlines()) for name in ("teach.csv", "test.csv"))
    taught, asked = ([Sight(read_rgb(folder / row["path"]), row["label"] or None) for row in table] for table in tables)
    gallery = _Places(method, taught)
    for number, sight in enumerate(asked):
        yield gallery.ask("buildings", "buildings", sight, range(len(taught)))
        if number % 2:
            own = [view for view, other in enumerate(taught) if other.label == sight.label][: number % 4 // 2]
            yield gallery.ask("buildings", "buildings, few taught", sight, [*own, (7 * number) % len(taught)])


def _rooms(method: Scenes, stage: Stage) -> Iterator[Question]:
    """Half of the panoramas are taught. The camera rolls and zooms, and something hides a part of the frame."""
    lenses = {
        path.stem: Fisheye(read_rgb(path), (360, 288)) for path in sorted((stage.data / "panoramas").glob("*.jpg"))
    }
    taught = [Sight(lenses[name].look(yaw, 0), name) for name in list(lenses)[::2] for yaw in range(0, 360, 30)]
    gallery, random = _Places(method, taught), stage.random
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
