"""The confidence that a followed box is on its thing: `python -m benchmarks.calibration.tracking DATA`.

The tracker is told when it is right, so the examples do not depend on an earlier fit. Filmed things seldom leave, so
some frames are also shown with the thing painted over.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.logistic import fit_logistic, save
from benchmarks.clips import Clip, drawn, filmed
from benchmarks.staging import Stage
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.tracking.box_tracker import BoxTracker

UNFITTED = Logistic(0.0, ())
FRAMES = 100
ON, OFF = 0.4, 0.2
"""Overlaps with the true box from which a box is on the thing, and up to which it is not. Others are left out."""


class Example(NamedTuple):
    source: str
    terms: dict[str, float]
    right: bool


def clips(data: Path) -> Iterator[Clip]:
    for folder in ("following", "tracks"):
        for clip in filmed(data / folder):
            yield from (clip.played(step) for step in (1, 3, -2))
    stage = Stage(data, 100)
    yield from (drawn(stage, fate) for fate in ("stay", "pass", "covered", "vanish") * 8)


def examples(clip: Clip) -> Iterator[Example]:
    """The tracker moves only where it is right, and starts anew once it has missed the thing for long."""
    tracker = BoxTracker(clip.frames[0], clip.boxes[0], UNFITTED)
    for number, (picture, truth) in enumerate(zip(clip.frames[1:FRAMES], clip.boxes[1:FRAMES], strict=True)):
        if truth and number % 4 == 0:
            yield Example(clip.name, tracker.look(Features(without(picture, truth))).terms, False)
        frame = Features(picture)
        seen = tracker.look(frame)
        overlap = seen.region.box.overlap(truth) if truth else 0
        if not OFF < overlap < ON:
            yield Example(clip.name, seen.terms, overlap >= ON)
        tracker.settle(frame, seen._replace(confidence=float(overlap > OFF)))
        if truth and tracker.misses > 10:
            tracker = BoxTracker(frame, truth, UNFITTED)


def without(picture: Picture, box: Box) -> Picture:
    """The picture with a box and its margin painted over, by the mirror image of what lies beside it."""
    height, width, _ = picture.pixels.shape
    left, right = (round(min(max(box.left + share * box.width, 0), width)) for share in (-0.1, 1.1))
    top, bottom = (round(min(max(box.top + share * box.height, 0), height)) for share in (-0.1, 1.1))
    pixels, rows, gap = picture.pixels.copy(), np.s_[top:bottom], right - left
    if left > width - right:
        pixels[rows, :right] = np.pad(pixels[rows, :left], ((0, 0), (0, gap), (0, 0)), "symmetric")
    else:
        pixels[rows, left:] = np.pad(pixels[rows, right:], ((0, 0), (gap, 0), (0, 0)), "symmetric")
    return Picture(pixels)


def fit(found: list[Example], left_out: str | None = None) -> Logistic:
    terms = {name: np.array([one.terms[name] for one in found]) for name in found[0].terms}
    weights = np.array([float(one.source != left_out) for one in found])
    return fit_logistic(terms, np.array([one.right for one in found]), weights)


def calibrate(data: Path) -> None:
    found = [one for clip in clips(data) for one in examples(clip)]
    save("tracking", {"on_the_thing": fit(found)})
    print(f"{'left out':12}{'on it':>7}{'kept':>7}{'off it':>8}{'kept':>7}")
    for source in dict.fromkeys(one.source for one in found):
        model, own = fit(found, source), [one for one in found if one.source == source]
        kept = np.array([model.probability(one.terms) >= MIN_CONFIDENCE for one in own])
        right = np.array([one.right for one in own])
        print(f"{source:12}{right.sum():7}{kept[right].sum():7}{(~right).sum():8}{kept[~right].sum():7}")


if __name__ == "__main__":
    calibrate(Path(sys.argv[1]))
