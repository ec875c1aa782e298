"""Fits the confidence of zones, and prints each set's figures under a fit that left it out."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks import fixed_cameras
from benchmarks.calibration.logistic import fit_logistic, save
from benchmarks.fixed_cameras import Setup
from benchmarks.staging import Stage
from viewmatch.gallery.lessons import Lesson, prepare
from viewmatch.gallery.zones import coarse_copy
from viewmatch.media.picture import Picture
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.method import View, Zone
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.recognition.zones.camera import CoarseFrame
from viewmatch.recognition.zones.matcher import learn_cameras

TERMS = {
    "state": ("margin",),
    "alone": ("nearness",),
    "visible": ("surroundings", "agreement"),
}
TEACHINGS = {"shared": 2, "lone, 2 views": 2, "lone, 1 view": 1, "one label": 2}
"""Each with its views of a state. Lone zones have labels of their own, and so learn nothing from each other."""
HIDDEN = 0.05
"""The share of the time for which a zone is taken to be hidden."""
_RESTING = "free", "down", "empty", "shut", "off", "red"

Table = dict[str, np.ndarray]


class _TaughtCamera:
    """A gallery's views in memory."""

    def __init__(self, setup: Setup, teaching: str) -> None:
        self._teaching, self._pictures, views, counts = teaching, [], [], Counter()
        self._frames = [coarse_copy(Picture(shot.frame)) for shot in setup.taught]
        for number, shot in enumerate(setup.taught):
            for name, label in shot.labels.items():
                counts[name, label] += 1
                if counts[name, label] <= TEACHINGS[teaching] and (taught := self.as_taught(name, label)):
                    zone = Zone(name, setup.boxes[name], shot.frame.shape[1::-1])
                    views.append(View(len(views), taught, "scene", None, zone=zone, frame_copy=str(number)))
                    self._pictures.append(prepare(Lesson(shot.frame, taught, box=zone.box)).picture)
        self.cameras = learn_cameras(views, self)

    def picture(self, view: int) -> Picture:
        return self._pictures[view]

    def frame_copy(self, key: str) -> Picture:
        return self._frames[int(key)]

    def as_taught(self, zone: str, label: str | None) -> str | None:
        if label is None or (self._teaching == "one label" and label not in _RESTING):
            return None
        return label if self._teaching == "shared" else f"{zone} {label}"


def answers(name: str, setup: Setup) -> Iterator[dict]:
    galleries = {teaching: _TaughtCamera(setup, teaching) for teaching in TEACHINGS}
    for shot in setup.asked:
        frame = CoarseFrame(picture := Picture(shot.frame))
        for teaching, gallery in galleries.items():
            for zones, camera in gallery.cameras:
                for rows, scored in camera.examine(picture, frame)[1]:
                    for row in (row for row in rows if zones[row] in shot.labels):
                        truth = gallery.as_taught(zones[row], shot.labels[zones[row]])
                        yield {term: values[row] for term, values in scored.terms.items()} | {
                            "set": name,
                            "teaching": teaching,
                            "condition": shot.condition,
                            "hidden": shot.labels[zones[row]] is None,
                            "has_rival": scored.has_rival[row],
                            "taught": truth is not None,
                            "right": scored.labels[row] == truth,
                        }


def measured(data: Path) -> Table:
    stage = Stage(data, 0)
    setups = [(name, fixed_cameras.photographed(stage, name)) for name in fixed_cameras.PHOTOGRAPHED]
    setups += [(kind, fixed_cameras.staged(stage, kind)) for kind in fixed_cameras.KINDS for _ in range(3)]
    rows = [row for name, setup in setups for row in answers(name, setup)]
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def fit(table: Table, used: np.ndarray) -> dict[str, Logistic]:
    """Each set weighs the same, except that the photographed ones count three times."""
    sets, hidden, has_rival = table["set"], table["hidden"], table["has_rival"]
    weights = np.zeros(len(sets))
    for name in set(sets[used]):
        for rows, share in (((sets == name) & hidden, HIDDEN), ((sets == name) & ~hidden, 1 - HIDDEN)):
            weights[rows] = share * (3 if name in fixed_cameras.PHOTOGRAPHED else 1) / rows.sum()
    questions = {
        "state": (table["right"], ~hidden & has_rival),
        "alone": (table["right"], ~hidden & ~has_rival),
        "visible": (~hidden, hidden | table["right"]),
    }
    return {
        name: fit_logistic({term: table[term] for term in TERMS[name]}, outcome, weights * rows)
        for name, (outcome, rows) in questions.items()
    }


def accepted(table: Table, models: Mapping[str, Logistic]) -> np.ndarray:
    state, alone, visible = (models[name].probability(table) for name in TERMS)
    return np.where(table["has_rival"], state, alone) * visible >= MIN_CONFIDENCE


def report(table: Table) -> None:
    print(f"{'accepted / wrong':18}" + "".join(f"{teaching:>15}" for teaching in TEACHINGS), "  hidden, yet named")
    for name in dict.fromkeys(table["set"]):
        named, own = accepted(table, fit(table, table["set"] != name)), table["set"] == name
        parts = {name: own}
        if name in fixed_cameras.PHOTOGRAPHED:
            plain = table["condition"] == "as it is"
            parts = {name: own & plain, "  in bad weather": own & ~plain}
        for title, part in parts.items():
            line = f"{title:18}"
            for teaching in TEACHINGS:
                rows = part & ~table["hidden"] & (table["teaching"] == teaching)
                right, wrong = (named & table["right"])[rows & table["taught"]], (named & ~table["right"])[rows]
                line += f"{100 * right.mean():8.0f} / {100 * wrong.mean():4.1f}"
            print(line, f"{100 * named[hidden].mean():8.0f}" if (hidden := part & table["hidden"]).any() else "")


def calibrate(data: Path) -> None:
    table = measured(data)
    report(table)
    save("zones", fit(table, np.ones(len(table["set"]), bool)))


if __name__ == "__main__":
    calibrate(Path(sys.argv[1]))
