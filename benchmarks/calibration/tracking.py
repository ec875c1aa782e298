"""The confidence that a followed box is on its thing: `python -m benchmarks.calibration.tracking DATA`.

What the tracker learns, and so what it sees later, depends on this confidence. So the first round of examples comes
from a tracker that believes nearly all that it sees, and each further round from the fit to the rounds before it.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.logistic import fit_logistic, save
from benchmarks.clips import Clip, drawn, filmed
from benchmarks.staging import Stage
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.tracking.box_tracker import HELD, BoxTracker

CREDULOUS = Logistic(-1.0, (("likeness", 10.0),))
ROUNDS, FRAMES = 2, 100
ON, OFF = 0.4, 0.2
"""Overlaps with the true box from which a box is on the thing, and up to which it is not. Between them it is neither."""


class Example(NamedTuple):
    source: str
    terms: dict[str, float]
    right: bool


def clips(data: Path, seed: int) -> Iterator[Clip]:
    for folder in ("following", "tracks"):
        for clip in filmed(data / folder):
            yield from (clip.played(step) for step in (1 + seed, -2 - seed))
    stage = Stage(data, 100 + seed)
    yield from (drawn(stage, fate) for fate in ("stay", "pass", "covered", "vanish") * 8)


def examples(clip: Clip, model: Logistic) -> Iterator[Example]:
    tracker = BoxTracker(clip.frames[0], clip.boxes[0], model)
    for picture, truth in zip(clip.frames[1:FRAMES], clip.boxes[1:FRAMES], strict=True):
        frame = Features(picture)
        seen = tracker.look(frame)
        if seen.confidence >= HELD:
            tracker.move(frame, seen)
        else:
            tracker.miss(seen)
        overlap = seen.region.box.overlap(truth) if truth else 0
        if not OFF < overlap < ON:
            yield Example(clip.name, seen.terms, overlap >= ON)


def fit(found: list[Example], left_out: str | None = None) -> Logistic:
    terms = {name: np.array([one.terms[name] for one in found]) for name in found[0].terms}
    weights = np.array([float(one.source != left_out) for one in found])
    return fit_logistic(terms, np.array([one.right for one in found]), weights)


def calibrate(data: Path) -> None:
    model, found = CREDULOUS, []
    for seed in range(ROUNDS):
        found += [one for clip in clips(data, seed) for one in examples(clip, model)]
        model = fit(found)
    save("tracking", {"on_the_thing": model})
    print(f"{'left out':12}{'on it':>7}{'kept':>7}{'off it':>8}{'kept':>7}")
    for source in dict.fromkeys(one.source for one in found):
        without, own = fit(found, source), [one for one in found if one.source == source]
        kept = np.array([without.probability(one.terms) >= MIN_CONFIDENCE for one in own])
        right = np.array([one.right for one in own])
        print(f"{source:12}{right.sum():7}{kept[right].sum():7}{(~right).sum():8}{kept[~right].sum():7}")


if __name__ == "__main__":
    calibrate(Path(sys.argv[1]))
