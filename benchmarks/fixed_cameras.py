"""Fixed cameras with zones: photographed ones, and trays, doors and lamps that are staged. Both get bad weather."""

import csv
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.staging import Stage, as_bytes, in_grey, read_rgb
from viewmatch.media.picture import Box

SIZE = 640, 480
KINDS = "tray", "parts", "door", "lamp", "signal"
PHOTOGRAPHED = "bays", "ostrava", "pins"


class Shot(NamedTuple):
    frame: np.ndarray
    labels: dict[str, str | None]
    """By zone; None where it is hidden."""
    condition: str = "as it is"


class Setup(NamedTuple):
    boxes: dict[str, Box]
    taught: list[Shot]
    asked: Iterator[Shot]


class Weather:
    """What happens to a fixed camera's picture while no zone changes its state."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._random = stage, stage.random
        self.conditions: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "as it is": lambda frame: frame,
            "shadow": self.shadow,
            "rain": self.rain,
            "night mode": self.night_mode,
            "nudged": self.nudged,
        }

    def exposed(self, frame: np.ndarray) -> np.ndarray:
        gains = np.float32(self._random.uniform(0.65, 1.15) * self._random.uniform(0.94, 1.06, 3))
        return self._noisy(frame * gains, 2)

    def shadow(self, frame: np.ndarray) -> np.ndarray:
        """Bluish patches with a narrow penumbra, over about a third of the frame."""
        field = cv2.resize(
            self._random.standard_normal((4, 5), np.float32), frame.shape[1::-1], None, 0, 0, cv2.INTER_CUBIC
        )
        return as_bytes(frame * (1 - np.clip(12 * (field - 0.4), 0, 1)[..., None] * np.float32([0.45, 0.42, 0.36])))

    def rain(self, frame: np.ndarray) -> np.ndarray:
        drops = cv2.blur(np.float32(self._random.random(frame.shape[:2]) < 0.004), (1, 15))[..., None]
        return as_bytes(0.65 * cv2.GaussianBlur(frame, (0, 0), 1.1) + np.float32(25) + 350 * drops)

    def night_mode(self, frame: np.ndarray) -> np.ndarray:
        """Grey, noisy, and lit from the camera."""
        y, x = np.ogrid[-1 : 1 : frame.shape[0] * 1j, -1 : 1 : frame.shape[1] * 1j]
        beam = np.float32(np.exp(-0.45 * (x**2 + y**2)))[..., None]
        return in_grey(self._noisy(230 * (in_grey(frame) / np.float32(255)) ** 0.85 * beam, 5))

    def nudged(self, frame: np.ndarray) -> np.ndarray:
        height, width, _ = frame.shape
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), self._random.uniform(-1.5, 1.5), 1)
        matrix[:, 2] += self._random.uniform(-0.025, 0.025, 2) * (width, height)
        return cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)

    def hide(self, shot: Shot, boxes: dict[str, Box]) -> Shot:
        """Something plain, blurred or sharp before one zone in six. Zones that it only touches are not asked about."""
        frame, labels = shot.frame.copy(), dict(shot.labels)
        hidden = self._random.choice(list(labels), max(len(labels) // 6, 1), replace=False)
        for zone in hidden:
            left, top, width, height = boxes[zone]
            before, above, after, below = self._random.uniform(0.05, 0.6, 4)
            cover = Box(
                max(left - before * width, 0),
                max(top - above * height, 0),
                width * (1 + before + after),
                height * (1 + above + below),
            )
            window = _window(frame, cover)
            thing = self._stage.backdrop(*window.shape[1::-1])
            plain = np.full_like(thing, self._random.integers(10, 230) * self._random.uniform(0.7, 1.1, 3))
            window[:] = self._noisy((plain, cv2.GaussianBlur(thing, (0, 0), 4), thing)[self._random.integers(3)], 2)
            labels = {name: label for name, label in labels.items() if not boxes[name].overlap(cover)}
        return Shot(frame, labels | dict.fromkeys(map(str, hidden)), "hidden")

    def variations(self, shot: Shot, boxes: dict[str, Box]) -> Iterator[Shot]:
        for condition, change in self.conditions.items():
            yield Shot(change(shot.frame), shot.labels, condition)
        yield self.hide(shot, boxes)
        yield self.hide(shot, boxes)

    def _noisy(self, frame: np.ndarray, sigma: float) -> np.ndarray:
        return as_bytes(frame + sigma * self._random.standard_normal((*frame.shape[:2], 1), np.float32))


def photographed(stage: Stage, folder: str, step: int = 5) -> Setup:
    """Every frame is asked as it is, and one in `step` also in each weather."""
    boxes: dict[str, Box] = {}
    parts: list[dict[str, dict[str, str | None]]] = [{}, {}]
    for frames, name in zip(parts, ("teach.csv", "test.csv"), strict=True):
        for row in csv.DictReader((stage.data / folder / name).read_text().splitlines()):
            if "left" in row:
                boxes[row["zone"]] = Box(*(float(row[key]) for key in Box._fields))
            frames.setdefault(row["path"], {})[row["zone"]] = row["label"]
    taught, asked = (
        [Shot(_read(stage.data / folder / path), labels) for path, labels in part.items()] for part in parts
    )
    weather = Weather(stage)
    varied = (one for shot in asked[::step] for one in islice(weather.variations(shot, boxes), 1, None))
    return Setup(boxes, taught, chain(asked, varied))


def staged(stage: Stage, kind: str) -> Setup:
    """Six zones on a backdrop, with two views of each state. `kind` says what their states are:

    - "tray": empty, or full of any of COIL-100's objects
    - "parts": empty, or one of two objects
    - "door": shut, or open on another place
    - "lamp": a lamp, or the whole zone, is dark or lit
    - "signal": a lamp is red or green
    """
    random, weather, backdrop = stage.random, Weather(stage), stage.backdrop(*SIZE)
    boxes = {
        f"zone{n}": Box(40 + 200 * (n % 3), 50 + 220 * (n // 3), *random.integers(60, 130, 2).tolist())
        for n in range(6)
    }
    states = {"tray": ("empty", "full"), "parts": ("empty", "one", "other"), "door": ("shut", "open")}
    names = (states | {"lamp": ("off", "on"), "signal": ("red", "green")})[kind]
    things = {zone: random.choice(np.arange(1, 101), 3, replace=False) for zone in boxes}
    rooms = {zone: stage.backdrop(160, 160) for zone in boxes}

    def draw(frame: np.ndarray, zone: str, state: int) -> None:
        window = _window(frame, boxes[zone])
        height, width, _ = window.shape
        if kind in ("tray", "parts") and state:
            number = random.integers(1, 101) if kind == "tray" else things[zone][state]
            rgba = np.roll(stage.cut_out(number, 5 * random.integers(4)), random.integers(-5, 6, 2), (0, 1))
            rgba = cv2.resize(rgba, (width, height), interpolation=cv2.INTER_AREA)
            window[:] = as_bytes(window + (rgba[..., :3] - np.float32(window)) * (rgba[..., 3:] / 255))
        elif kind == "door" and state:
            window[8:-8, 8:-8] = rooms[zone][: height - 16, : width - 16]
        elif kind == "lamp" and things[zone][0] % 2:
            window[:] = as_bytes(window * (0.4, 1.1)[state])
        elif kind in ("lamp", "signal"):
            colours = ((70, 60, 50), (250, 235, 170)) if kind == "lamp" else ((230, 50, 40), (30, 150, 60))
            cv2.circle(window, (width // 2, height // 2), min(width, height) // 4, colours[state], -1, cv2.LINE_AA)

    def shot(chosen: list[int]) -> Shot:
        frame = backdrop.copy()
        for zone, state in zip(boxes, chosen, strict=True):
            draw(frame, zone, state)
        labels: dict[str, str | None] = {zone: names[state] for zone, state in zip(boxes, chosen, strict=True)}
        return Shot(weather.exposed(frame), labels)

    taught = [shot([(number + n) % len(names) for n in range(6)]) for number in range(2 * len(names))]
    asked = (
        varied
        for _ in range(2)
        for varied in weather.variations(shot(random.integers(len(names), size=6).tolist()), boxes)
    )
    return Setup(boxes, taught, asked)


def _window(frame: np.ndarray, box: Box) -> np.ndarray:
    left, top, width, height = map(round, box)
    return frame[top : top + height, left : left + width]


@cache
def _read(path: Path) -> np.ndarray:
    return read_rgb(path)
