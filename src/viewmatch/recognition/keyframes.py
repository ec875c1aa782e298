"""Choosing the frames of a clip to teach: those that are sharp and differ from the ones already kept."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.media.frames import Frame
from viewmatch.media.transform import shrink
from viewmatch.recognition.method import TAUGHT_SIDE, Kind

_SCENE_NOVELTY, _OBJECT_NOVELTY = 0.3, 0.4
"""The difference from the last kept frame that makes a frame new. Unrelated pictures differ by about 1."""
_SIDE_NOVELTY = 0.45
_SLIGHT_NOVELTY = 0.05
"""The difference needed by a frame that is wanted for its pose: the clip's last, or one that ends a long gap."""
_REVISITED = 0.45
_NEIGHBOURHOOD = 75
"""Blur is judged against this many frames on either side. Only these are held in memory at the taught size."""
_BLURRED = 0.5
_SHARP_ENOUGH = 0.35
"""Sharpness runs from 1/16 for a smear to 1 for a drawing. Above this, it depends on how edges fall on the pixels."""
_REMEMBERED = 300
"""The number of kept frames that a later one is compared with."""
_SMALL_SIDE, _OUTLINE_SIDE, _LEAST_REGION = 192, 16, 12
_CHANGED_LEVELS = 16
_SHIFT = 0.03
"""A scene that has shifted by only this share of the frame is not new, since alignment compensates for that."""
_SHIFTS = list(product((-_SHIFT, 0, _SHIFT), (-_SHIFT, 0, _SHIFT)))


class _FrameAppearance(NamedTuple):
    frame: Frame
    small: Image.Image
    outline: NDArray[np.float32]
    sharpness: float


class _Kept(NamedTuple):
    small: Image.Image
    outlines: NDArray[np.float32]
    """One for each of the shifts."""


def keyframes(
    frames: Iterable[Frame],
    kind: Kind,
    longest_gap: float = np.inf,
    place: Callable[[Frame], float] = attrgetter("index"),
) -> Iterator[Frame]:
    """The frames to teach, at the taught size. While the picture changes at all, they are `longest_gap` apart at most.

    The gap is in the units of `place`, and is closed by the first frame that reaches it.

    A scene is compared as a whole, so that a passer-by is not news. For an object only the part that has changed is
    compared, so that a small thing on a large, still backdrop counts as much as one that fills the frame.
    """
    kept: deque[_Kept] = deque(maxlen=_REMEMBERED)

    def is_new(seen: _FrameAppearance, novelty: float) -> bool:
        if not kept:
            return True
        if _difference(seen, kept[-1], kind) < novelty:
            return False
        # A camera that revisits a place is at most halfway between two kept frames. A larger difference suggests a new
        # place that only looks similar, as in a corridor.
        nearest = min(kept, key=lambda old: _distance(old.outlines, seen.outline))
        return _difference(seen, nearest, kind) >= novelty * _REVISITED

    last, due = None, np.inf
    for last in _sharp(map(_appearance, frames)):
        overdue = place(last.frame) >= due and _difference(last, kept[-1], kind) >= _SLIGHT_NOVELTY
        if overdue or is_new(last, _SCENE_NOVELTY if kind == "scene" else _OBJECT_NOVELTY):
            kept.append(_Kept(last.small, np.array([_outline(last.small, shift) for shift in _SHIFTS])))
            due = place(last.frame) + longest_gap - 1e-6  # The margin absorbs rounding for a frame exactly at the gap.
            yield last.frame
    if last is not None and is_new(last, _SLIGHT_NOVELTY):
        yield last.frame


def new_sides(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The frames to teach from a box that tracks an object: those that differ from all that were kept before.

    The box jitters and its backdrop moves, so the threshold for novelty is higher than in `keyframes`.
    """
    kept: deque[NDArray[np.float32]] = deque(maxlen=_REMEMBERED)
    for seen in _sharp(map(_appearance, frames)):
        if all(_distance(outlines, seen.outline) >= _SIDE_NOVELTY for outlines in kept):
            kept.append(np.array([_outline(seen.small, shift) for shift in _SHIFTS]))
            yield seen.frame


def _appearance(frame: Frame) -> _FrameAppearance:
    picture = shrink(frame.picture, TAUGHT_SIDE)
    image = Image.fromarray(picture.pixels)
    small = Image.fromarray(shrink(picture, _SMALL_SIDE).pixels)
    return _FrameAppearance(frame._replace(picture=picture), small, _outline(small), _sharpness(image))


def _sharp(appearances: Iterable[_FrameAppearance]) -> Iterator[_FrameAppearance]:
    """Drop blank frames, and those that are much less sharp than the better frames around them."""
    waiting: deque[_FrameAppearance] = deque()
    around: deque[float] = deque(maxlen=2 * _NEIGHBOURHOOD + 1)

    def judge_oldest() -> Iterator[_FrameAppearance]:
        seen = waiting.popleft()
        if seen.sharpness >= _BLURRED * sorted(around)[len(around) * 7 // 8]:
            yield seen

    for seen in appearances:
        if seen.sharpness > 0:
            waiting.append(seen)
            around.append(seen.sharpness)
        if len(waiting) > _NEIGHBOURHOOD:
            yield from judge_oldest()
    while waiting:
        yield from judge_oldest()


def _sharpness(image: Image.Image) -> float:
    """How steep the edges are for their height, or 0 for a blank picture. Content and exposure have little effect."""
    grey = np.asarray(image.convert("L"), np.float32)
    if min(grey.shape) < 8 or max(np.ptp(image.getextrema(), axis=1)) < 12:
        return 0.0
    # Motion blurs one direction only, so the worse of the two counts.
    return min(_SHARP_ENOUGH, *(_steps(rows, 1) / _steps(rows, 4) for rows in (grey, grey.T)))


def _steps(rows: NDArray[np.float32], apart: int) -> float:
    """The root mean square of the squared differences between rows. Edges dominate it, and noise does not."""
    squares = np.square(rows[apart:] - rows[:-apart])
    # The constant makes a direction without any edge count as sharp.
    return float(np.sqrt(np.mean(np.square(squares)))) + 0.01 * apart


def _difference(seen: _FrameAppearance, old: _Kept, kind: Kind) -> float:
    if kind == "scene" or old.small.size != seen.small.size:
        return _distance(old.outlines, seen.outline)
    region = _changed_region(seen.small, old.small)
    return 0.0 if region is None else _distance(_outline(old.small.crop(region)), _outline(seen.small.crop(region)))


def _changed_region(first: Image.Image, second: Image.Image) -> tuple[int, int, int, int] | None:
    now, then = np.asarray(first, np.float32), np.asarray(second, np.float32)
    exposure = np.median((now[::4, ::4] + 1) / (then[::4, ::4] + 1))
    changed = np.abs(now - exposure * then).max(axis=2) > _CHANGED_LEVELS
    rows, columns = np.nonzero(changed)
    if len(rows) < 4:
        return None
    (top, bottom), (left, right) = (_widened(*ends) for ends in zip((rows, columns), changed.shape, strict=True))
    return left, top, right, bottom


def _widened(places: NDArray[np.intp], size: int) -> tuple[int, int]:
    """The range of the coordinates without outliers, widened so that a few flickering pixels get some context."""
    outliers = len(places) // 50
    low, high = (np.sort(places)[[outliers, -1 - outliers]] + (0, 1)).tolist()
    margin = max(_LEAST_REGION - (high - low) + 1, 0) // 2
    return max(low - margin, 0), min(high + margin, size)


def _outline(image: Image.Image, shift: tuple[float, float] = (0, 0)) -> NDArray[np.float32]:
    """The coarse edges of each colour. Strong ones saturate, or a fisheye's black border would outweigh the view."""
    (width, height), (right, down), margin = image.size, shift, _SHIFT + 0.001
    box = (margin + right) * width, (margin + down) * height, (1 - margin + right) * width, (1 - margin + down) * height
    coarse = np.asarray(image.resize((_OUTLINE_SIDE, _OUTLINE_SIDE), Image.Resampling.BILINEAR, box), np.float32)
    edges = np.concatenate([np.diff(coarse, axis=axis).ravel() for axis in (0, 1)])
    edges /= np.abs(edges) + np.abs(edges).mean() + 1
    return edges / max(float(np.linalg.norm(edges)), 1e-6)


def _distance(outlines: NDArray[np.float32], outline: NDArray[np.float32]) -> float:
    """The distance to the nearest of one or more outlines."""
    return float(np.sum((outlines - outline) ** 2, axis=-1).min()) / 2
