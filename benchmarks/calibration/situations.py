"""Galleries, and questions to them with known answers, of the kinds that users make."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.staging import Stage, in_grey
from viewmatch.media.picture import Box, Picture

Labelled = tuple[str, Picture]


class Situation(NamedTuple):
    taught: list[Labelled]
    asked: list[Labelled]
    """A label that was not taught is a stranger."""


def turntable(stage: Stage) -> Situation:
    """Objects taught on a plain backdrop or as cut-outs, and asked for anywhere."""
    random = stage.random
    numbers, step = random.permutation(100) + 1, random.choice([30, 30, 30, 45, 90])
    known, transparent = numbers[: random.choice([1, 3, 10, 30, 50, 50, 50, 70, 70, 85])], stage.chance(0.2)
    taught = [
        (str(number), stage.taught_cut_out(number, yaw) if transparent else Picture(stage.view(number, yaw)))
        for number in known
        for yaw in range(0, 360, step)
    ]
    asked = [("", Picture(stage.photograph(stage.nothing(128, 128), 0.2))) for _ in range(20)]
    asked += [("", Picture(stage.photograph(stage.painted_like(n, 128, 128), 0.2))) for n in random.choice(known, 12)]
    for _ in range(180):
        number = random.choice(known if stage.chance(0.45) else numbers[len(known) :])
        asked.append((str(number), Picture(_shown(stage, number, 5 * random.integers(72)))))
    return Situation(taught, asked)


def _shown(stage: Stage, number: int, yaw: int) -> np.ndarray:
    random, frame = stage.random, stage.view(number, yaw).copy()
    moved, cluttered = stage.chance(0.4), stage.chance(0.3)
    if moved or cluttered:
        frame = stage.backdrop(128, 128) if cluttered else np.full_like(frame, random.choice([26, 26, 120, 235]))
        scale = random.uniform(0.55, 1) if moved else 1
        centre = 63.5 + (1 - scale) * random.uniform(-40, 40, 2)
        stage.paste(
            frame, stage.elsewhere(number, yaw), centre, scale, random.uniform(0, 360) * (moved and stage.chance(0.5))
        )
    if stage.chance(0.08 if moved or cluttered else 0.45):
        stage.hide(frame, Box(0, 0, 128, 128), random.uniform(0.05, 0.15) if moved else random.uniform(0.12, 0.3))
    if stage.chance(0.1):
        frame = cv2.resize(frame, (random.integers(100, 200), 128))
    return stage.photograph(frame, random.choice([0, 0.1, 0.4]))


def desk(stage: Stage) -> Situation:
    """Objects taught and asked for before one busy backdrop, which therefore must not count. Half have a box."""
    random, backdrop, boxed = stage.random, stage.backdrop(208, 168), stage.chance(0.5)
    numbers, count = random.permutation(100) + 1, random.choice([1, 2, 4, 10])

    def shot(number: int, yaw: int, crop: bool) -> Picture:
        left, top = random.integers(9, size=2)
        frame = (
            stage.backdrop(200, 160)
            if boxed and stage.chance(0.5)
            else backdrop[top : top + 160, left : left + 200].copy()
        )
        if number:
            centre = np.array([100, 80]) + random.normal(0, 7, 2)
            box = stage.paste(
                frame, stage.elsewhere(number, yaw), centre, random.uniform(0.7, 1.1), random.normal(0, 6)
            )
            if crop:
                frame = frame[int(box.top) : int(box.top + box.height), int(box.left) : int(box.left + box.width)]
        return Picture(stage.photograph(frame, 0.2))

    taught = [(str(number), shot(number, yaw, boxed)) for number in numbers[:count] for yaw in range(0, 360, 30)]
    shown = [*random.choice(numbers[:count], 30), *random.choice(numbers[count:], 20), 0, 0, 0, 0]
    return Situation(taught, [(str(n), shot(n, 5 * random.integers(72), boxed and stage.chance(0.4))) for n in shown])


def posters(stage: Stage) -> Situation:
    """Flat printed things, each taught by one tight crop and seen at a slant."""
    random = stage.random
    prints = [stage.backdrop(*random.integers(110, 200, 2)) for _ in range(60)]
    prints = [pixels for pixels in prints if cv2.Laplacian(cv2.pyrDown(pixels), cv2.CV_32F).std() > 15]
    count, asked = random.choice([1, 5, len(prints) // 2]), []
    for _ in range(60):
        number = random.integers(count) if stage.chance(0.6) else random.integers(count, len(prints))
        height, width, _ = prints[number].shape
        corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
        slant = cv2.getPerspectiveTransform(corners, corners + np.float32(random.normal(0, 6, (4, 2))))
        rgba = cv2.warpPerspective(cv2.cvtColor(prints[number], cv2.COLOR_RGB2RGBA), slant, (width, height))
        frame, angle = stage.backdrop(200, 160), random.uniform(0, 360) if stage.chance(0.3) else random.normal(0, 8)
        stage.paste(frame, rgba, np.array([100, 80]) + random.normal(0, 10, 2), random.uniform(0.6, 1.2), angle)
        asked.append((str(number), Picture(stage.photograph(frame, 0.4))))
    return Situation([(str(number), Picture(prints[number])) for number in range(count)], asked)


def conveyor(stage: Stage) -> Situation:
    """Plain parts that differ in outline alone."""
    random, parts = stage.random, stage.parts(10)
    count, belt = random.choice([1, 2, 4, 6]), random.choice([20, 245])

    def shot(number: int, asked: bool) -> Picture:
        frame = stage.backdrop(128, 128) if asked and stage.chance(0.4) else np.full((128, 128, 3), belt, np.uint8)
        if not asked:
            stage.paste(frame, parts[number], (63.5, 63.5), 1)
            return Picture(frame)
        part, hidden = stage.relit(parts[number]) if stage.chance(0.15) else parts[number], 0.15 * stage.chance(0.1)
        stage.paste(frame, part, 64 + random.normal(0, 3, 2), random.uniform(0.75, 1), random.uniform(0, 360), hidden)
        return Picture(stage.photograph(frame, 0.15))

    shown = [*random.integers(count, size=20), *random.integers(count, len(parts), 20)]
    return Situation([(str(n), shot(n, False)) for n in range(count)], [(str(n), shot(n, True)) for n in shown])


def shop(stage: Stage) -> Situation:
    """Real hand-held photos of products that look alike."""
    random, names = stage.random, stage.random.permutation(list(stage.groceries))
    known, each = set(names[: random.choice([1, 5, 15, 15, 15, 25, 31])]), random.choice([1, 3, 3, 8, 12, 12])
    taught, familiar, strange = [], [], []
    for name, photos in stage.groceries.items():
        shuffled = [(name, Picture(photos[row])) for row in random.permutation(len(photos))]
        taught += shuffled[:each] if name in known else []
        familiar += shuffled[each:] if name in known else []
        strange += [] if name in known else shuffled
    asked = [photos[row] for photos in (familiar, strange) for row in random.permutation(len(photos))[:45]]
    asked += [("", Picture(stage.nothing(200, 200))) for _ in range(6)]
    return Situation(taught, [(name, Picture(_another_day(stage, photo.pixels))) for name, photo in asked])


def _another_day(stage: Stage, photo: np.ndarray) -> np.ndarray:
    """These photos come from one visit, so they are more alike than what a user teaches and later asks."""
    random, (height, width, _) = stage.random, photo.shape
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    slant = cv2.getPerspectiveTransform(corners, corners + np.float32(random.normal(0, 0.08 * width, (4, 2))))
    moved = cv2.warpPerspective(photo, slant, (width, height), borderMode=cv2.BORDER_REFLECT)
    if stage.chance(0.6):
        moved = stage.relit(cv2.cvtColor(moved, cv2.COLOR_RGB2RGBA))[..., :3]
    return stage.photograph(moved, 0.3)


KINDS: dict[Callable[[Stage], Situation], int] = {turntable: 90, desk: 50, posters: 16, conveyor: 70, shop: 60}


def situations(stage: Stage) -> Iterator[tuple[str, Situation]]:
    """Many of each kind, some with a grey camera on one side or both."""
    for kind, count in KINDS.items():
        for number in range(count):
            taught, asked = kind(stage)
            grey = number % 15
            yield (
                kind.__name__ + " in grey" * (grey < 3),
                Situation(greyed(taught) if grey in (0, 1) else taught, greyed(asked) if grey in (1, 2) else asked),
            )


def greyed(pictures: list[Labelled]) -> list[Labelled]:
    return [(label, Picture(in_grey(picture.pixels), picture.mask)) for label, picture in pictures]
