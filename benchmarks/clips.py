"""Clips in which one thing's box is known: filmed ones from the public data, and drawn ones."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.staging import Stage, as_bytes, in_grey
from viewmatch.media.picture import Box, Picture
from viewmatch.media.video import read_video

_WIDTH, _HEIGHT, _MARGIN, _FRAMES = 400, 300, 60, 60


class Clip(NamedTuple):
    name: str
    frames: list[Picture]
    boxes: list[Box | None]
    """None where the thing is out of sight."""

    def played(self, step: int) -> "Clip":
        """Faster, or backwards, from the first frame that shows the thing."""
        frames, boxes = self.frames[::step], self.boxes[::step]
        first = next(number for number, box in enumerate(boxes) if box)
        return Clip(self.name, frames[first:], boxes[first:])


def filmed(folder: Path) -> Iterator[Clip]:
    """The videos that the folder's `test.csv` lists."""
    boxes: dict[str, dict[int, Box]] = {}
    with (folder / "test.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            if row["label"]:
                boxes.setdefault(row["path"], {})[int(row["frame"])] = Box(*(float(row[name]) for name in Box._fields))
    for path, known in boxes.items():
        frames = [frame.picture for frame in read_video(folder / path)]
        yield Clip(Path(path).stem, frames, [known.get(number) for number in range(len(frames))])


def drawn(stage: Stage, fate: str) -> Clip:
    """An object that turns, rolls, comes closer and blurs, before a camera that sways.

    Its `fate` is to "stay", to "pass" behind a post, to be slowly "covered", or to "vanish".
    """
    random, number, grey = stage.random, int(stage.random.integers(1, 101)), stage.chance(0.1)
    haste = random.choice([0.5, 1, 2])

    def wander(reach: float, smoothness: float) -> np.ndarray:
        path = ndimage.gaussian_filter1d(random.normal(size=_FRAMES + 200), smoothness / haste)
        return reach * np.tanh(0.7 * path / path.std())[100:-100]

    backdrop, cover = stage.backdrop(_WIDTH + 2 * _MARGIN, _HEIGHT + 2 * _MARGIN), stage.backdrop(_WIDTH, _HEIGHT)
    sway = np.int32(np.column_stack([wander(_MARGIN, 14), wander(_MARGIN, 14)]) * stage.chance(0.6)) + _MARGIN
    centres = np.column_stack([_WIDTH / 2 + wander(150, 11), _HEIGHT / 2 + wander(90, 11)])
    scales, light = random.uniform(0.3, 0.9) * np.exp(wander(0.45, 20)), np.exp(wander(0.3, 15))
    rolls, yaws = wander(random.choice([5, 20, 70]), 20), random.uniform(0, 360) + wander(random.choice([20, 120]), 20)
    start, frames, boxes = random.integers(12, 35), [], []
    for step, (left, top) in enumerate(sway):
        layer, rgba = np.zeros((_HEIGHT, _WIDTH, 4), np.float32), stage.cut_out(number, 5 * round(yaws[step] / 5))
        placement = cv2.getRotationMatrix2D((63.5, 63.5), rolls[step], scales[step])
        placement[:, 2] += centres[step] - 63.5
        if fate != "vanish" or step < start:
            sprite = cv2.GaussianBlur(np.float32(rgba), (0, 0), 0.35 / scales[step])
            sprite[..., :3] *= sprite[..., 3:] / 255
            layer = cv2.warpAffine(sprite, placement, (_WIDTH, _HEIGHT))
        shown = layer[..., 3] > 127
        layer = _smeared(layer, 0.5 * (centres[step] - centres[max(step - 1, 0)]))
        frame = backdrop[top : top + _HEIGHT, left : left + _WIDTH] * (1 - layer[..., 3:] / 255) + layer[..., :3]
        hidden, size = np.zeros(_WIDTH, bool), 128 * scales[start]
        if fate == "pass":
            hidden = abs(np.arange(_WIDTH) - centres[start, 0] - size / 4 * (step - start)) < 0.5 * size
        elif fate == "covered":
            hidden = np.arange(_WIDTH) < centres[step, 0] + size * (step - start) / 20
        if step:
            frame[:, hidden] = cover[:, hidden]
        pixels = as_bytes(light[step] * frame + 3 * random.standard_normal(frame.shape, np.float32))
        frames.append(Picture(in_grey(pixels) if grey else pixels))
        is_seen = shown[:, ~hidden].sum() > 0.2 * shown.sum()
        boxes.append(Box(*cv2.boundingRect(np.uint8(shown))) if is_seen or not step else None)
    return Clip(fate, frames, boxes)


def _smeared(layer: np.ndarray, motion: np.ndarray) -> np.ndarray:
    right, down = np.int32(np.round(motion / 2)).tolist()
    middle = max(abs(right), abs(down))
    line = np.zeros((2 * middle + 1,) * 2, np.float32)
    cv2.line(line, (middle - right, middle - down), (middle + right, middle + down), 1)
    return cv2.filter2D(layer, -1, line / line.sum())
