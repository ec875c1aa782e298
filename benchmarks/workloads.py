"""The galleries and the frames on which speed is measured."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.staging import PAL, Stage
from viewmatch import Gallery
from viewmatch.gallery.lessons import Lesson

YAWS = range(0, 360, 30)


def taught(path: Path, lessons: Iterable[Lesson]) -> Gallery:
    gallery = Gallery(path)
    for result in gallery.teach_many(lessons):
        if isinstance(result, Exception):
            raise result
    return gallery


def coil_lessons(stage: Stage, numbers: Iterable[int] = range(1, 101)) -> list[Lesson]:
    return [Lesson(stage.view(number, yaw), f"obj{number}", {"yaw": yaw}) for number in numbers for yaw in YAWS]


def recoloured(pixels: np.ndarray, variant: int) -> np.ndarray:
    """Another object, made of this one: mirrored in odd variants, and with its hues turned."""
    hsv = cv2.cvtColor(np.ascontiguousarray(pixels[:, :: -1 if variant % 2 else 1, :3]), cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(variant * 99 % 256)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


def varied_frames(stage: Stage, count: int) -> list[np.ndarray]:
    """PAL frames in turn: a COIL object on a real backdrop, one on a plain backdrop, a shop photo, and a bare place."""
    photos, frames = [photo for photos in stage.groceries.values() for photo in photos], []
    for number in range(count):
        kind = number % 4
        if kind == 2:
            frame = cv2.resize(photos[stage.random.integers(len(photos))], PAL, interpolation=cv2.INTER_CUBIC)
        else:
            frame = np.full((PAL[1], PAL[0], 3), 26, np.uint8) if kind == 1 else stage.backdrop(*PAL)
        if kind < 2:
            thing = stage.cut_out(stage.random.integers(1, 101), 5 * stage.random.integers(72))
            stage.paste(frame, thing, (360, 288), stage.random.uniform(3, 4.4), stage.random.normal(0, 20))
        frames.append(stage.photograph(frame, 0.2))
    return frames


def moving_objects(stage: Stage, numbers: Sequence[int], count: int) -> list[np.ndarray]:
    """A PAL clip in which up to four objects drift and turn before a real backdrop."""
    backdrop, frames = stage.backdrop(*PAL), []
    for step in range(count):
        frame = backdrop.copy()
        for place, number in enumerate(numbers):
            drift = 50 * np.array([np.sin(step / 15 + place), np.cos(step / 20 + place)])
            centre = np.array([180 + 360 * (place % 2), 144 + 288 * (place // 2)]) + drift
            stage.paste(frame, stage.cut_out(number, 5 * (step // 2)), centre, 1.1, 0.5 * step)
        frames.append(frame)
    return frames
