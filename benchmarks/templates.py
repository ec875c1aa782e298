"""Template matching: how exactly a rigid part is placed, and how fast one template is found on a screen."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.calibration.screens import on_paper, widgets
from benchmarks.staging import Stage, as_bytes
from benchmarks.timing import Figure, side_by_side
from benchmarks.workloads import taught
from viewmatch import Lesson

FINE = 8
"""Parts are drawn this many times as large, so that their places are known to a small fraction of a pixel."""


def _drawn(outline: np.ndarray, size: tuple[int, int], colour: np.ndarray, paper: int) -> np.ndarray:
    """`outline` is complex, in coordinates along pixel edges."""
    points = np.round(16 * (FINE * np.column_stack([outline.real, outline.imag]) - 0.5)).astype(np.int32)
    cover = cv2.fillPoly(np.zeros((FINE * size[1], FINE * size[0]), np.uint8), [points], 255, shift=4)
    alpha = cv2.resize(cover, size, interpolation=cv2.INTER_AREA)[..., None] / 255
    return alpha * colour + (1 - alpha) * paper


def placement_errors(stage: Stage, folder: Path, parts: int, frames: int) -> np.ndarray:
    """(2, frames that were answered): pixels and degrees, for flat parts at any angle, with noise of σ = 4."""
    random, errors = stage.random, []
    for number in range(parts):
        outline = random.uniform(25, 60, 7) * np.exp(2j * np.pi * (np.arange(7) + random.uniform(-0.3, 0.3, 7)) / 7)
        colour = random.integers(20, 150, 3)
        picture = as_bytes(_drawn(outline + 70 + 70j, (140, 140), colour, 225))
        with taught(folder / f"part-{number}.gallery", [Lesson(picture, "part")]) as gallery:
            for _ in range(frames):
                centre, angle = complex(*random.uniform(80, (240, 160))), random.uniform(-180, 180)
                frame = _drawn(outline * np.exp(-1j * np.radians(angle)) + centre, (320, 240), colour, 225)
                for found in gallery.locate(as_bytes(frame + random.normal(0, 4, frame.shape)), limit=1):
                    place = complex(*np.mean(found.corners, axis=0))
                    errors.append((abs(place - centre), abs((found.angle - angle + 180) % 360 - 180)))
    return np.transpose(errors)


def _screen(stage: Stage) -> tuple[np.ndarray, np.ndarray]:
    """A desktop with a wallpaper and a window full of buttons and icons, and one of those."""
    screen = cv2.resize(stage.backdrop(960, 540), (1920, 1080))
    screen[100:1000, 200:1500] = 240
    things = [on_paper(thing, 240, 4) for _ in range(6) for thing in widgets(stage, 5)]
    for place, thing in enumerate(things):
        screen[130 + 140 * (place // 5) :, 230 + 250 * (place % 5) :][: thing.shape[0], : thing.shape[1]] = thing
    return screen, things[12]


def matching(stage: Stage, folder: Path) -> Iterator[Figure]:
    places, angles = placement_errors(stage, folder, 10, 6)
    yield Figure("rigid parts, found", len(places), 60, None, "")
    yield Figure("rigid parts, median error of place / 0.1 pixel", np.median(places), 0.1, 1, "px")
    yield Figure("rigid parts, median error of angle / 0.1 degree", np.median(angles), 0.1, 1, "°")
    times, found = [], 0
    for number in range(5):
        screen, template = _screen(stage)
        with taught(folder / f"screen-{number}.gallery", [Lesson(template, "template")]) as gallery:
            jobs = (
                lambda frame: gallery.locate(frame, angles=0, scales=1),
                lambda frame: gallery.locate(frame, scales=1),
                lambda frame, template=template: cv2.minMaxLoc(
                    cv2.matchTemplate(frame, template, cv2.TM_CCOEFF_NORMED)
                ),
            )
            times.append(side_by_side([screen], *jobs, rounds=2))
            found += len(jobs[0](screen)) == len(jobs[1](screen)) == 1
    fixed, turning, peer = np.median(np.hstack(times), axis=1)
    yield Figure("one template on a screen, found once", found, 5, None, "")
    yield Figure("one template on a screen / matchTemplate", fixed, peer, 1)
    yield Figure("the same at any angle / matchTemplate", turning, peer, 3)
