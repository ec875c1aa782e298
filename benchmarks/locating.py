"""How well `locate` finds objects that are turned freely and partly hidden, small or plain; and their poses."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.calibration.frames import Frame, parts, spots
from benchmarks.staging import PAL, Stage
from benchmarks.timing import Figure
from benchmarks.workloads import YAWS, taught
from viewmatch import Gallery
from viewmatch.gallery.lessons import Lesson
from viewmatch.media.picture import Picture


def cluttered_frames(
    stage: Stage, known: Sequence[int], count: int, hidden: float, sizes: tuple[int, int] = (90, 218)
) -> list[Frame]:
    """PAL frames with three known objects and a stranger, at any angle, from sides between the taught ones."""
    random, strangers, frames = stage.random, sorted(set(range(1, 101)) - set(known)), []
    for _ in range(count):
        frame, boxes = stage.backdrop(*PAL), []
        for centre, number in zip(spots(stage), [*random.choice(known, 3), random.choice(strangers)], strict=True):
            thing = stage.cut_out(number, random.choice(YAWS) + 5 * random.integers(1, 6))
            box = stage.paste(frame, thing, centre, random.uniform(*sizes) / 128, random.uniform(0, 360), hidden)
            boxes += [(f"obj{number}", box)] * (number in known)
        frames.append(Frame(Picture(stage.photograph(frame, 0.1)), boxes))
    return frames


def f1(gallery: Gallery, frames: Sequence[Frame]) -> float:
    """In percent. A detection is right with the right label and an intersection over union of 0.5."""
    hits = total = 0
    for picture, boxes in frames:
        found = gallery.locate(picture)
        hits += sum(any(seen.label == label and seen.box.overlap(box) >= 0.5 for seen in found) for label, box in boxes)
        total += len(found) + len(boxes)
    return 200 * hits / total


def pose_errors(stage: Stage, gallery: Gallery, known: Sequence[int], frames: int) -> Iterator[tuple[float, float]]:
    """Degrees of yaw and of the angle in the picture, for each object that is found. Its side was not taught."""
    random = stage.random
    for _ in range(frames):
        frame, truths = stage.backdrop(*PAL), {}
        for centre, number in zip(spots(stage), random.choice(known, 4, replace=False), strict=True):
            yaw, angle = truths[f"obj{number}"] = (
                random.choice(YAWS) + 5 * random.integers(1, 6),
                random.uniform(0, 360),
            )
            stage.paste(frame, stage.cut_out(number, yaw), centre, random.uniform(0.7, 1.7), angle)
        for seen in gallery.locate(stage.photograph(frame, 0.1)):
            if seen.label in truths:
                yield tuple(abs((np.subtract((seen.pose["yaw"], seen.angle), truths[seen.label]) + 180) % 360 - 180))


def plain_parts(stage: Stage, folder: Path) -> float:
    """F1 on flat parts in two colours that differ in outline alone, some of them untaught."""
    scores = []
    for draw in range(20):
        shapes, frames = parts(stage)
        labels = {label for label, _ in shapes}
        frames = [Frame(picture, [box for box in boxes if box[0] in labels]) for picture, boxes in frames]
        with taught(folder / f"parts-{draw}.gallery", (Lesson(picture, label) for label, picture in shapes)) as gallery:
            scores += [f1(gallery, frames)] if any(frame.boxes for frame in frames) else []
    return float(np.mean(scores))


def finding(stage: Stage, folder: Path) -> Iterator[Figure]:
    """Every object of COIL-100 is taught once, twenty at a time, since some are far harder than others."""
    scores, errors = [], []
    for draw, known in enumerate((stage.random.permutation(100) + 1).reshape(5, 20).tolist()):
        lessons = (Lesson(stage.cut_out(number, yaw), f"obj{number}", {"yaw": yaw}) for number in known for yaw in YAWS)
        with taught(folder / f"{draw}.gallery", lessons) as gallery:
            hidden, small = cluttered_frames(stage, known, 60, 0.2), cluttered_frames(stage, known, 20, 0, (48, 64))
            scores.append((f1(gallery, hidden), f1(gallery, small)))
            errors += pose_errors(stage, gallery, known, 20)
    hidden_f1, small_f1 = (sum(column) / len(scores) for column in zip(*scores, strict=True))
    yield Figure("locate's F1, any angle, a fifth hidden", hidden_f1, 100, 0.9, "%", at_least=True)
    yield Figure("locate's F1, any angle, 48 to 64 pixels", small_f1, 100, 0.8, "%", at_least=True)
    yield Figure("locate's F1, plain parts", plain_parts(stage, folder), 100, None, "%")
    yaws, angles = np.transpose(errors)
    yield Figure("locate's yaw, within 10 degrees", 100 * np.mean(yaws <= 10), 100, None, "%")
    yield Figure("locate's yaw, over 30 degrees off", 100 * np.mean(yaws > 30), 100, None, "%")
    yield Figure("locate's angle, median error / 2 degrees", np.median(angles), 2, 1, "°")
