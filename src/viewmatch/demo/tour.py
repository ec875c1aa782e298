"""The demonstration: teach rendered objects, recognise new views of them, and locate them in a cluttered scene."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from viewmatch.arrays import Bytes
from viewmatch.demo.rendering import OBJECTS, clutter, on_backdrop, paste, render
from viewmatch.drawing.annotate import annotate, caption
from viewmatch.drawing.sheet import Cell, contact_sheet
from viewmatch.gallery import Gallery
from viewmatch.media.picture import Box
from viewmatch.media.transform import to_image
from viewmatch.recognition.results import Detection, Match

GALLERY, QUERIES, SHEET, SCENE, LOCATED = "demo.gallery", "queries", "contact-sheet.png", "scene.png", "located.png"

STRANGER = "teapot"
"""Never taught, so the right answer to it is "unknown"."""
TAUGHT = tuple(name for name in OBJECTS if name != STRANGER)
TAUGHT_YAWS = range(0, 360, 30)
SIDE = 160
SCENE_SIZE = (720, 480)
# Object, yaw, centre, scale, and angle in the picture plane.
SCENE_LAYOUT = (
    ("mug", 20, (135, 140), 1.1, 0),
    ("box", 320, (365, 150), 1.25, 0),
    ("can", 100, (590, 125), 0.9, 35),
    ("duck", 40, (120, 365), 0.85, 0),
    (STRANGER, 10, (345, 365), 1.1, 0),
    ("jar", 5, (585, 345), 1.15, -12),
)


class DemoQuery(NamedTuple):
    """A query, what it really shows, and what the gallery said."""

    path: Path
    name: str
    yaw: int
    condition: str
    match: Match

    @property
    def is_right(self) -> bool:
        return self.match.label == (None if self.name == STRANGER else self.name)


def unused_folder(folder: Path) -> Path:
    """The folder itself if it is new or empty, or else a new one inside it, so that nothing is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        return folder
    inner = next(path for number in count(2) if not (path := folder / f"run-{number}").exists())
    inner.mkdir()
    return inner


def teach_objects(gallery: Gallery) -> Iterator[str]:
    """Yields the label of each view as it is taught."""
    for name in TAUGHT:
        for yaw in TAUGHT_YAWS:
            gallery.teach(on_backdrop(render(name, yaw, size=SIDE)), name, pose={"yaw": yaw})
            yield name


def recognise_queries(gallery: Gallery, folder: Path) -> list[DemoQuery]:
    """Render queries whose yaw lies between two taught views, save them, and recognise the saved files."""
    (folder / QUERIES).mkdir()
    random = np.random.default_rng(0)
    answers = []
    for name in (*TAUGHT, STRANGER):
        for condition, photograph in (("plain", _plain), ("dim", _dim), ("cluttered", _cluttered)):
            yaw = int(random.choice(TAUGHT_YAWS) + random.integers(8, 23))
            path = folder / QUERIES / f"{name}-{condition}.png"
            Image.fromarray(photograph(render(name, yaw, size=SIDE), random)).save(path)
            answers.append(DemoQuery(path, name, yaw, condition, gallery.recognize(path)))
    return answers


def draw_sheet(gallery: Gallery, answers: Sequence[DemoQuery], folder: Path) -> None:
    """A row for each object: its queries with their answers, then some of its taught views."""
    rows = (
        chain((_query_cell(answer) for answer in answers if answer.name == name), _taught_cells(gallery, name))
        for name in (*TAUGHT, STRANGER)
    )
    contact_sheet(rows, SIDE).save(folder / SHEET)


def cluttered_scene() -> tuple[Bytes, dict[str, Box]]:
    """The scene, and where each object really is."""
    scene = clutter(*SCENE_SIZE, seed=1)
    boxes = {
        name: paste(scene, render(name, yaw, size=round(SIDE * scale)), centre, angle=angle)
        for name, yaw, centre, scale, angle in SCENE_LAYOUT
    }
    return scene, boxes


def locate_objects(gallery: Gallery, folder: Path) -> list[Detection]:
    scene, _ = cluttered_scene()
    Image.fromarray(scene).save(folder / SCENE)
    detections = gallery.locate(scene)
    annotate(scene, detections).save(folder / LOCATED)
    return detections


def _plain(thing: Bytes, random: np.random.Generator) -> Bytes:
    return on_backdrop(thing)


def _dim(thing: Bytes, random: np.random.Generator) -> Bytes:
    """Little light, of a warm colour, and the noise that comes with it."""
    pixels = on_backdrop(thing) * np.array([0.62, 0.56, 0.5])
    return random.normal(pixels, 5).clip(0, 255).astype(np.uint8)


def _cluttered(thing: Bytes, random: np.random.Generator) -> Bytes:
    frame = clutter(SIDE, SIDE, seed=int(random.integers(1000)))
    paste(frame, thing, (SIDE / 2, SIDE / 2), scale=0.9, angle=random.uniform(-25, 25))
    return frame


def _query_cell(answer: DemoQuery) -> Cell:
    truth = "never taught" if answer.name == STRANGER else f"really {answer.name}, yaw {answer.yaw}°"
    with Image.open(answer.path) as image:
        return image.copy(), f"{caption(answer.match)}\n({truth})"


def _taught_cells(gallery: Gallery, name: str) -> Iterator[Cell]:
    for view in gallery.views(name)[::4]:
        yield to_image(gallery.picture(view.id)), f"taught: {name}, yaw {(view.pose or {})['yaw']:g}°"
