"""A gallery of 100,000 views beside small ones: a query, one more view, the start, and memory."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from PIL import Image

from benchmarks.staging import PAL, Stage, as_bytes
from benchmarks.timing import Figure, peak_megabytes, side_by_side
from benchmarks.workloads import YAWS, recoloured, taught, varied_frames
from viewmatch import Gallery, Lesson
from viewmatch.matching import index

VIEWS = 100_000


def made_up(data: Path, number: int, yaw: int) -> np.ndarray:
    """One of any number of distinct objects, as RGBA: one of COIL-100's, recoloured and painted with a backdrop."""
    stage, variant = Stage(data, number), number // 100
    rgba = stage.cut_out(number % 100 + 1, yaw)
    paint = cv2.GaussianBlur(stage.backdrop(128, 128), (0, 0), 2).astype(np.float32)
    paint = (paint - paint.mean((0, 1))) / (paint.std() + 4) * 0.25 + stage.random.uniform(0.6, 1.2, 3)
    colours = as_bytes(recoloured(rgba, variant) * paint)
    return np.dstack([colours, rgba[:, :: -1 if variant % 2 else 1, 3]])


def lessons(data: Path, views: int, first: int = 0) -> Iterator[Lesson]:
    every = ((number, yaw) for number in range(first, 10**6) for yaw in YAWS)
    return (Lesson(made_up(data, number, yaw), f"thing{number}", {"yaw": yaw}) for number, yaw in islice(every, views))


def questions(stage: Stage, objects: int, count: int) -> list[np.ndarray]:
    """The varied frames, with objects of the made-up gallery in place of COIL's own."""
    frames = varied_frames(stage, count)
    for number in (number for number in range(count) if number % 4 < 2):
        frame = np.full((PAL[1], PAL[0], 3), 26, np.uint8) if number % 4 else stage.backdrop(*PAL)
        thing = made_up(stage.data, stage.random.integers(objects), 5 * stage.random.integers(72))
        stage.paste(frame, thing, (360, 288), stage.random.uniform(3, 4.4), stage.random.normal(0, 20))
        frames[number] = stage.photograph(frame, 0.2)
    return frames


def growing(stage: Stage, folder: Path) -> Iterator[Figure]:
    for name, views in (("tiny", 10), ("small", 1200), ("large", VIEWS)):
        taught(folder / name, lessons(stage.data, views)).close()
    yield from compare_sizes(stage, folder)


def compare_sizes(stage: Stage, folder: Path) -> Iterator[Figure]:
    asked = list(zip(questions(stage, VIEWS // len(YAWS), 600), questions(stage, 100, 600), strict=True))
    with Gallery(folder / "small") as small, Gallery(folder / "large") as large:
        # Each frame is timed when it is first asked, so the large gallery has to read the views that come close.
        jobs = lambda pair: large.recognize(pair[0]), lambda pair: small.recognize(pair[1])
        at_large, at_small = np.median(side_by_side(asked[200:], *jobs, warm_up=asked[:200], rounds=1), axis=1)
        yield Figure("a query at 100,000 views / at 1,200", at_large, at_small, 3)

        labels = [large.recognize(frame).label for frame, _ in asked]
        with mock.patch.object(index, "FULL_SCAN", 2 * VIEWS), Gallery(folder / "large") as scanned:
            same = [scanned.recognize(frame).label == label for (frame, _), label in zip(asked, labels, strict=True)]
        yield Figure("the same label as a full scan", 100 * np.mean(same), 100, 0.99, "%", at_least=True)

        more = list(lessons(stage.data, 70, first=50_000))
        jobs = (
            lambda lesson, gallery=gallery: gallery.teach(lesson.picture, lesson.label) for gallery in (large, small)
        )
        at_large, at_small = np.median(side_by_side(more[10:], *jobs, warm_up=more[:10], rounds=1), axis=1)
        yield Figure("teaching one more view at 100,000 / at 1,200", at_large, at_small, 2)

    (folder / "asked").mkdir(exist_ok=True)
    for number, (frame, _) in enumerate(asked):
        Image.fromarray(frame).save(folder / "asked" / f"{number}.jpg")
    command = [sys.executable, "-m", "viewmatch", "recognize", "--json"]

    def seconds(name: str) -> float:
        began = time.perf_counter()
        answer = subprocess.run([*command, folder / name, folder / "asked" / "2.jpg"], capture_output=True, check=True)
        assert json.loads(answer.stdout)["candidates"]
        return time.perf_counter() - began

    at_large, at_tiny = np.median([[seconds("large"), seconds("tiny")] for _ in range(6)][1:], axis=0)
    yield Figure("start to first answer at 100,000 views / at 10", at_large, at_tiny, 3, "s")
    peak = peak_megabytes([*command, folder / "large", folder / "asked"])
    yield Figure("peak memory over 600 pictures at 100,000 views", peak, 2000, 1, "MB")
