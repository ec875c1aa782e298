"""Guesses at which taught view lies where in a picture, and choosing among them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats
from viewmatch.jit import kernel

Ids = NDArray[np.int64]


class Proposals(NamedTuple):
    views: Ids
    labels: Ids
    """A number for each label."""
    maps: Floats
    """(proposals, 2, 3), from each view's own coordinates into the picture's pyramid."""
    scores: Floats

    @property
    def size(self) -> int:
        return len(self.views)

    def take(self, rows: Ids | slice) -> "Proposals":
        return Proposals(self.views[rows], self.labels[rows], self.maps[rows], self.scores[rows])

    def best(self, groups: Ids, each: int, most: int) -> "Proposals":
        """The `most` highest scores in order, with no more than `each` of one group."""
        return self.take(spread((-self.scores).argsort(), groups, each, most))

    def best_apart(self, each: int, most: int) -> "Proposals":
        """The same with no more than `each` on one thing, and no view twice in one place."""
        return self.take(_apart((-self.scores).argsort(), self.views, self.maps, each, most))


def joined(*parts: Proposals) -> Proposals:
    return Proposals(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def spread(order: Ids, groups: Ids, each: int, most: int) -> Ids:
    """The first `most` rows in this order, with no more than `each` of one group."""
    rows, taken, count = np.empty(len(order), np.int64), np.empty(len(order), np.int64), 0
    for row in order:
        group, before = groups[row], 0
        for i in range(count):
            before += taken[i] == group
        if before < each and count < most:
            rows[count], taken[count] = row, group
            count += 1
    return rows[:count]


@kernel
def _apart(order: Ids, views: Ids, maps: Floats, each: int, most: int) -> Ids:
    rows, circles, count = np.empty(len(order), np.int64), np.empty((len(order), 3), np.float32), 0
    for row in order:
        m = maps[row]
        x, y, area, crowd = m[0, 2], m[1, 2], abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]), 0
        for i in range(count):
            gap = (circles[i, 0] - x) ** 2 + (circles[i, 1] - y) ** 2
            # What is much larger is another thing; what is smaller may well be a part of this one.
            if gap < 0.3 * circles[i, 2] and area < 1.8 * circles[i, 2]:
                other = maps[rows[i]]
                moved = gap + (other[0, 0] - m[0, 0]) ** 2 + (other[1, 0] - m[1, 0]) ** 2
                crowd += each if views[rows[i]] == views[row] and moved < 0.01 * area else 1
        if crowd < each:
            rows[count], circles[count, 0], circles[count, 1], circles[count, 2] = row, x, y, area
            count += 1
            if count == most:
                break
    return rows[:count]


@kernel
def distinct(first: Ids, second: Ids) -> Ids:
    """The numbers of both, in order, each once."""
    both = np.concatenate((first, second))
    return both[spread(np.arange(len(both)), both, 1, len(both))]


@kernel
def at_best_turn(products: Floats, windows: Floats) -> tuple[Floats, Floats]:
    """For each row of (rows, windows, turns) products, the best window turned to its peak, and the peak.

    `windows` is (1 or rows, windows, 2, 3).
    """
    count, _, turns = products.shape
    maps, peaks = np.empty((count, 2, 3), np.float32), np.empty(count, np.float32)
    for n in range(count):
        best = np.argmax(products[n])
        around, window, turn = products[n, best // turns], windows[n % len(windows), best // turns], best % turns
        before, after, peaks[n] = around[turn - 1], around[(turn + 1) % turns], around[turn]
        angle = (turn + 0.5 * (after - before) / (2 * peaks[n] - before - after + 1e-6)) * 2 * np.pi / turns
        cos, sin = np.cos(angle), np.sin(angle)
        for row in range(2):
            u, v, maps[n, row, 2] = window[row]
            maps[n, row, 0], maps[n, row, 1] = cos * u + sin * v, cos * v - sin * u
    return maps, peaks


@kernel
def frame_to_frame(frames: Floats, slots: Ids, left: float, top: float, width: float, height: float) -> Floats:
    """The maps that put each view's picture on this frame: the object is where it was, as before a fixed camera."""
    maps = np.zeros((len(slots), 2, 3), np.float32)
    for n, slot in enumerate(slots):
        maps[n, 0, 0], maps[n, 1, 1] = width / frames[slot, 2], height / frames[slot, 3]
        maps[n, 0, 2], maps[n, 1, 2] = left - frames[slot, 0] * maps[n, 0, 0], top - frames[slot, 1] * maps[n, 1, 1]
    return maps
