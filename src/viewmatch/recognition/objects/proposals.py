"""Three guesses at which taught view lies where in a picture, each strong where the others are weak."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.density import layout
from viewmatch.features.anchors import Anchors
from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.matching.index import VectorIndex
from viewmatch.matching.votes import spans_of, vote
from viewmatch.recognition.objects.description import Model
from viewmatch.recognition.objects.subject import Subject

WINDOW_SIZES = (1.3, 1.1, 0.88)
"""Radii at which an object is sought in the middle of the frame, in half frames."""


class Proposals(NamedTuple):
    views: list[int]
    maps: Floats
    """(proposals, 2, 3), from each view's own coordinates into the picture's pyramid."""
    scores: Floats

    def take(self, rows: Sequence[int]) -> "Proposals":
        chosen = np.array(rows, np.int64)
        return Proposals([self.views[row] for row in rows], self.maps.take(chosen, axis=0), self.scores[chosen])

    def best(self, groups: Sequence[Hashable], each: int, most: int) -> "Proposals":
        return self.take(spread(np.argsort(-self.scores).tolist(), groups, each, most))


def joined(*parts: Proposals) -> Proposals:
    views = [view for part in parts for view in part.views]
    return Proposals(views, np.concatenate([p.maps for p in parts]), np.concatenate([p.scores for p in parts]))


def spread(order: Iterable[int], groups: Sequence[Hashable], each: int, most: int) -> list[int]:
    """The first `most` rows in this order, with no more than `each` of one group."""
    taken: dict[Hashable, int] = {}
    rows: list[int] = []
    for row in order:
        count = taken.get(groups[row], 0)
        if count < each:
            taken[groups[row]] = count + 1
            rows.append(row)
            if len(rows) == most:
                break
    return rows


def windows_of(subject: Subject) -> Floats:
    """Where the object may be: inside its own outline, if it has one, or filling most of the frame."""
    left, top, width, height = subject.frame
    x, y, half = left + width / 2, top + height / 2, (width * height) ** 0.5 / 2
    windows = [(x, y, half * size, half * size) for size in WINDOW_SIZES]
    if subject.mask is not None:
        windows[-1] = (*subject.circle, subject.circle[2])
    if abs(np.log(width / height)) > 0.15:  # The picture may have been stretched to this shape.
        windows[0] = (x, y, 0.58 * width, 0.58 * height)
    return np.array([[[across, 0, x], [0, down, y]] for x, y, across, down in windows], np.float32)


def by_layout(
    index: VectorIndex, pyramid: Pyramid, windows: Floats, grey: bool, count: int, exclude: Collection[int]
) -> Proposals:
    """The views whose colours and edges lie as in one of the windows, at any rotation. Good for plain things."""
    ids, products = index.search(layout.turned(layout.layouts(pyramid, windows, grey)), count, exclude)
    products = products.reshape(len(ids), len(windows), layout.SECTORS)
    best = products.reshape(len(ids), len(windows) * layout.SECTORS).argmax(axis=1) // layout.SECTORS
    return at_best_turn(ids, windows[best], products[np.arange(len(ids)), best])


def at_best_turn(ids: NDArray[np.int64], windows: Floats, products: Floats) -> Proposals:
    """Each view in its window, turned to the peak of its (views, SECTORS) products."""
    rows, turn = np.arange(len(ids)), products.argmax(axis=1)
    before, peak, after = (products[rows, (turn + step) % layout.SECTORS] for step in (-1, 0, 1))
    angles = (turn + 0.5 * (after - before) / (2 * peak - before - after + 1e-6)) * (2 * np.pi / layout.SECTORS)
    return Proposals(ids.tolist(), rotated(windows, angles), peak)


def rotated(maps: Floats, angles: Floats) -> Floats:
    cos, sin, turned = np.cos(angles)[:, None], np.sin(angles)[:, None], maps.copy()
    turned[..., 0], turned[..., 1] = cos * maps[..., 0] + sin * maps[..., 1], cos * maps[..., 1] - sin * maps[..., 0]
    return turned


def in_place(views: list[int], models: Sequence[Model], subject: Subject) -> Proposals:
    """Each view just where it was in its own picture, as before a fixed camera. That holds when much is hidden."""
    taught, seen = np.frombuffer(b"".join([model.frame.data for model in models]), np.float32).reshape(-1, 4), np.array(subject.frame, np.float32)
    maps, factors = np.zeros((len(views), 2, 3), np.float32), seen[2:] / taught[:, 2:]
    maps[:, 0, 0], maps[:, 1, 1] = factors.T
    maps[:, :, 2] = seen[:2] - taught[:, :2] * factors
    return Proposals(views, maps, np.zeros(len(views), np.float32))


def by_anchors(views: Sequence[int], models: Sequence[Model], seen: Anchors, grey: bool) -> Proposals:
    """Each view where most of its anchors agree. Good for printed things, anywhere in the frame."""
    spans = spans_of([len(model.anchor_frames) for model in models])
    frames, bits = np.concatenate([m.anchor_frames for m in models]), np.concatenate([m.anchor_bits for m in models])
    placed = vote(frames, bits, spans, seen, grey, most=1)
    return Proposals([views[row] for row in placed.views.tolist()], placed.maps, placed.support)
