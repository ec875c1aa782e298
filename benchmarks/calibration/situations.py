"""Galleries, and questions to them with known answers, of the kinds that users make."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.calibration.screens import compressed, on_paper, shades, widgets
from benchmarks.staging import Stage, as_bytes, in_grey
from viewmatch.demo.rendering import OBJECTS, on_backdrop, render
from viewmatch.media.picture import Box, Picture
from viewmatch.media.reading import read_picture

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
    asked = [("", Picture(stage.photograph(stage.nothing(128, 128), 0.2))) for _ in range(6)]
    asked += [("", Picture(stage.photograph(stage.painted_like(n, 128, 128), 0.2))) for n in random.choice(known, 4)]
    for _ in range(80):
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
    if stage.chance(0.04):
        frame = as_bytes(frame * random.uniform(0.15, 0.5) + random.uniform(50, 120))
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


def far_off(stage: Stage) -> Situation:
    """A thing that is small in a large photo: alone, or beside a larger one that decides the answer."""
    random, names = stage.random, stage.random.permutation(list(stage.groceries))[:12]
    if stage.chance(0.6):
        things = [cv2.cvtColor(stage.groceries[name][0][50:300, 95:255], cv2.COLOR_RGB2RGBA) for name in names]
    else:
        things = [stage.cut_out(number, 0) for number in random.permutation(100)[:12] + 1]
    asked = []
    for _ in range(16):
        frame, (small, large) = stage.backdrop(800, 600), random.choice(len(things), 2, replace=False)
        small = small % 6 if stage.chance(0.7) and small % 6 != large else small
        centre, is_alone = random.uniform(0.12, 0.88, 2) * (800, 600), stage.chance(0.6)
        if not is_alone:
            centre[0] = random.choice([90, 710])
            middle, size = random.normal((400, 300), 25), random.uniform(330, 520) / len(things[large])
            stage.paste(frame, things[large], middle, size, random.normal(0, 10))
        stage.paste(frame, things[small], centre, random.uniform(90, 190) / len(things[small]), random.normal(0, 25))
        asked.append((str(small if is_alone else large), Picture(stage.photograph(frame, 0.3))))
    return Situation([(str(number), read_picture(things[number])) for number in range(6)], asked)


def look_alikes(stage: Stage) -> Situation:
    """Buttons that differ in their words, or parts in their shade."""
    things, paper = (widgets if stage.chance(0.6) else shades)(stage, 4), stage.random.integers(215, 250)
    taught = [(str(n), Picture(on_paper(things[n], paper, 8))) for n in range(stage.random.integers(1, 4))]
    asked = [np.roll(on_paper(thing, paper, 14), stage.random.integers(-5, 6, 2), (0, 1)) for thing in things]
    return Situation(
        taught, [(str(n), Picture(compressed(one) if stage.chance(0.4) else one)) for n, one in enumerate(asked)]
    )


def reprints(stage: Stage) -> Situation:
    """Prints that differ in one small spot. Both are taught."""
    random = stage.random
    crops = (stage.backdrop(150, 200) for _ in itertools.count())
    base = next(pixels for pixels in crops if cv2.Laplacian(cv2.pyrDown(pixels), cv2.CV_32F).std() > 15)
    (left, top), prints, asked = random.integers(15, (115, 165)), [base.copy(), base.copy()], []
    for pixels in prints:
        side, mark = random.integers(6, 16), stage.view(random.integers(1, 101), 0)[30:98, 30:98]
        pixels[top : top + side, left : left + side] = cv2.resize(mark, (side, side), interpolation=cv2.INTER_AREA)
    for number in (0, 1) * 3:
        frame, rgba = stage.backdrop(320, 280), cv2.cvtColor(prints[number], cv2.COLOR_RGB2RGBA)
        stage.paste(frame, rgba, random.normal((160, 140), 10), random.uniform(0.7, 1.2), random.normal(0, 15))
        asked.append((str(number), Picture(stage.photograph(frame, 0.3))))
    return Situation([(str(number), Picture(pixels)) for number, pixels in enumerate(prints)], asked)


def rendered(stage: Stage) -> Situation:
    """The demo's objects, which are cleaner than any photograph."""
    random, names = stage.random, stage.random.permutation(list(OBJECTS)).tolist()
    yaws, asked = range(0, 360, 30) if stage.chance(0.5) else [30], []
    for _ in range(20):
        name, frame = (
            random.choice(names),
            stage.backdrop(160, 160) if stage.chance(0.3) else np.full((160, 160, 3), 228, np.uint8),
        )
        stage.paste(
            frame,
            _render(name, random.choice(yaws) + random.choice([0, 10])),
            (80, 80),
            1,
            random.uniform(0, 360) * stage.chance(0.3),
        )
        asked.append((name, Picture(stage.photograph(frame, 0.1))))
    return Situation(
        [(name, Picture(on_backdrop(_render(name, yaw)))) for name in names[: random.integers(1, 5)] for yaw in yaws],
        asked,
    )


_render = cache(render)

KINDS: dict[Callable[[Stage], Situation], tuple[str, int]] = {
    turntable: ("COIL-100", 8),
    desk: ("COIL-100", 8),
    reprints: ("staged prints", 16),
    far_off: ("staged prints", 8),
    rendered: ("drawn parts", 8),
    conveyor: ("drawn parts", 7),
    look_alikes: ("drawn look-alikes", 50),
}


def situations(stage: Stage) -> Iterator[tuple[str, str, Situation]]:
    """Many of each kind, with their data set and kind. Some have a grey camera on one side or both."""
    for kind, (data_set, galleries) in KINDS.items():
        for number in range(galleries):
            taught, asked = kind(stage)
            grey = (number + 15) % 20
            situation = Situation(
                greyed(taught) if grey in (0, 1) else taught, greyed(asked) if grey in (1, 2) else asked
            )
            yield data_set, "in grey" if grey < 3 else kind.__name__, situation


def greyed(pictures: list[Labelled]) -> list[Labelled]:
    return [(label, Picture(in_grey(picture.pixels), picture.mask)) for label, picture in pictures]
