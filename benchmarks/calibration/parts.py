"""Sets of good and defective parts. `juice` and `cookies` have real defects, and the others drawn ones."""

import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw

from viewmatch.demo import circuit
from viewmatch.demo.rendering import render
from viewmatch.media.reading import read_picture

BLEMISHED = {(516, 139), (1242, 268), (151, 788), (879, 529), (1243, 656)}
"""About the corners of the LEDs that have a speck or a scratch of their own, model-labelled. They are left out."""


class Parts(NamedTuple):
    taught: list[np.ndarray]
    good: list[np.ndarray]
    defective: list[np.ndarray]


def photographed(folder: Path) -> Parts:
    tables = [list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines())) for name in ("teach", "test")]
    rows = tables[0], *([row for row in tables[1] if row["defect"] == defect] for defect in "01")
    return Parts(*([read_picture(folder / row["path"]).pixels for row in part] for part in rows))


def all_sets(data: Path) -> Iterator[tuple[str, Parts]]:
    random = np.random.default_rng(0)
    yield "juice", (juice := photographed(data / "juice"))
    yield "cookies", photographed(data / "cookies")
    yield "marked juice", juice._replace(defective=[_marked(one, random, (0.4, 0.25), 9) for one in juice.good[:40]])
    yield "leds", _leds(data.parent / "cases" / "leds", random)
    for name in ("duck", "teapot", "mug", "jar"):
        yield name, _toys(name, random)
    yield "board", _boards(random)


def photographed_again(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The very same part: moved, turned and zoomed, in a light that is uneven and tinted, with noise, as a JPEG."""
    (height, width), margin = pixels.shape[:2], max(pixels.shape) // 4
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(-25, 25), random.uniform(0.92, 1.1))
    matrix[:, 2] += margin * random.uniform(0.8, 1.2, 2)
    size = width + 2 * margin, height + 2 * margin
    moved = cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    across, down = (np.linspace(-1, 1, side) * random.uniform(-0.12, 0.12) for side in size)
    light = (1 + across + down[:, None])[..., None] * random.uniform(0.8, 1.1) * random.uniform(0.97, 1.03, 3)
    noisy = (moved * light + random.normal(0, 2, moved.shape)).clip(0, 255).astype(np.uint8)
    Image.fromarray(noisy).save(file := io.BytesIO(), "JPEG", quality=90)
    return read_picture(file.getvalue()).pixels


def _marked(pixels: np.ndarray, random: np.random.Generator, margins: tuple[float, float], width: int) -> np.ndarray:
    """A spot or a scratch, somewhere between the margins."""
    start = random.uniform(margins, 1 - np.array(margins)) * pixels.shape[1::-1]
    is_scratch, turn = random.random() < 0.5, random.uniform(0, 2 * np.pi)
    end = start + is_scratch * 4 * width * np.array([np.cos(turn), np.sin(turn)])
    return circuit.marked(pixels, tuple(start), tuple(end), width // 3 if is_scratch else width)


def _leds(folder: Path, random: np.random.Generator) -> Parts:
    board, rows = read_picture(folder / "board.jpg"), csv.DictReader((folder / "test.csv").read_text().splitlines())
    boxes = ([float(row[key]) for key in ("left", "top", "width", "height")] for row in rows)
    leds = [read_picture(board, box=box) for box in boxes if min(math.dist(box[:2], at) for at in BLEMISHED) > 20]
    leds = [leds[number].pixels for number in random.permutation(len(leds))]
    return Parts(leds[:8], leds[8:], [_marked(led, random, (0.2, 0.2), 7) for led in leds[8:]])


def _toys(name: str, random: np.random.Generator) -> Parts:
    """A solid thing, put down a little differently each time. A defect is a bite out of its outline, or a mark."""

    def photo(defective: bool) -> np.ndarray:
        toy = render(name, random.uniform(15, 45), pitch=random.uniform(12, 18), size=240)
        if defective:
            solid = toy[..., 3] > 127
            is_bite = random.random() < 0.6
            y, x = random.choice(np.argwhere(solid & ~np.roll(solid, random.choice([-1, 1]), 1) if is_bite else solid))
            ImageDraw.Draw(image := Image.fromarray(toy).copy()).circle((x, y), 20, (0, 0, 0, 0))
            toy = np.array(image) if is_bite else circuit.marked(toy, (x, y), (x + 6, y + 6), 8)
        return circuit.on_belt(toy, random, random.uniform(-10, 10), random.integers(-15, 16, 2))

    return Parts(*([photo(defective) for _ in range(n)] for n, defective in ((8, False), (24, False), (24, True))))


def _boards(random: np.random.Generator) -> Parts:
    board = circuit.board(1000)
    things = [board] * 20 + [_marked(board, random, (0.08, 0.08), 8) for _ in range(20)]
    photos = [circuit.on_belt(thing, random, random.uniform(0, 360)) for thing in things]
    return Parts(photos[:8], photos[8:20], photos[20:])
