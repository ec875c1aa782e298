"""The allowances of `viewmatch.recognition.inspection.limits`: `python -m benchmarks.calibration.inspection DATA`.

Both are quantiles of good parts, and no defect has a part in the fit.
"""

import json
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.parts import Parts, all_sets, photographed_again
from viewmatch.evaluation.roc import roc_curve
from viewmatch.media.picture import Picture
from viewmatch.media.transform import shrink
from viewmatch.recognition.inspection.layout import Photo
from viewmatch.recognition.inspection.limits import Allowance, poor_distances, widened
from viewmatch.recognition.inspection.part import learn_parts

ALARMS = 0.03
"""The share of good parts that may fail, as a mean over the sets."""
MARGINS = np.arange(301) / 1000
DEFAULT = ("layout", "detail")
TAUGHT, DRAWS = 8, 4
"""So many good parts are taught: first the set's own, and then others that are drawn from all its good ones."""
WEIGHTS = Path(str(files("viewmatch.recognition") / "weights" / "inspection.json"))


class Measured(NamedTuple):
    is_defective: bool
    levels: list[tuple[str, np.ndarray, np.ndarray]]
    """Each level's name, the part's distances, and those of a poor good part."""

    def deviation(self, floors: dict[str, float], margin: float, names: tuple[str, ...] = DEFAULT) -> float:
        return max(
            (distances / widened(poor, TAUGHT, Allowance(floors[name], margin))).max()
            for name, distances, poor in self.levels
            if name in names
        )


def calibrate(data: Path) -> None:
    """Without the extra `learned`, the network's floor stays as it is."""
    learned, sets = find_spec("onnxruntime") is not None, dict(all_sets(data))
    floors = json.loads(WEIGHTS.read_text())["floors"] | _floors(sets, learned)
    measured = {name: list(_draws(parts, learned)) for name, parts in sets.items()}
    # Sets that share their good parts count once, and are left out together.
    alarms = {id(sets[name].good): _alarms(draws, floors) for name, draws in measured.items()}
    print(f"{'left out':14}{'method':9}{'AUROC':>7}{'caught':>8}{'false alarms':>14}")
    for name, draws in measured.items():
        margin = _fit([curve for good, curve in alarms.items() if good != id(sets[name].good)])
        print(f"{name:14}{'robust':9}{_figures(draws, floors, margin, DEFAULT)}")
        if learned:
            print(f"{'  first draw':14}{'robust':9}{_figures(draws[:1], floors, margin, DEFAULT)}")
            print(f"{'':14}{'learned':9}{_figures(draws[:1], floors, margin, tuple(floors))}")
    WEIGHTS.write_text(json.dumps({"floors": floors, "margin": _fit(list(alarms.values()))}, indent=1) + "\n")


def _measure(parts: Parts, learned: bool) -> Iterator[Measured]:
    loaders = [lambda pixels=pixels: shrink(Picture(pixels), 1024) for pixels in parts.taught]
    part = learn_parts("part", loaders, learned)[0]
    poor = [poor_distances(maps) if maps else np.ones(1) for maps in part.left_out()]
    for is_defective, pictures in enumerate((parts.good, parts.defective)):
        for photo in (Photo(Picture(pixels)) for pixels in pictures):
            levels = zip(part.levels, part.distances(photo, part.find(photo)), poor, strict=True)
            yield Measured(bool(is_defective), [(level.comparing.name, found[0], one) for level, found, one in levels])


def _draws(parts: Parts, learned: bool) -> Iterator[list[Measured]]:
    """The network is slow, and sees only the first."""
    pool = parts.taught + parts.good
    for draw in range(DRAWS):
        good = [pool[number] for number in np.random.default_rng(draw).permutation(len(pool))] if draw else pool
        defective = parts.defective[draw - 1 :: DRAWS - 1] if draw else parts.defective
        yield list(_measure(Parts(good[:TAUGHT], good[TAUGHT:], defective), learned and not draw))


def _floors(sets: dict[str, Parts], learned: bool) -> dict[str, float]:
    """One picture is taught, and asked again as if it had been moved and lit anew."""
    random, worst = np.random.default_rng(0), defaultdict(list)
    for pixels in {id(parts.taught): parts.taught[0] for parts in sets.values()}.values():
        for found in _measure(Parts([pixels], [photographed_again(pixels, random) for _ in range(12)], []), learned):
            for name in dict.fromkeys(level[0] for level in found.levels):
                worst[name].append(max(distances.max() for other, distances, _ in found.levels if other == name))
    return {name: round(float(np.quantile(values, 1 - ALARMS / 2)), 3) for name, values in worst.items()}


def _alarms(draws: list[list[Measured]], floors: dict[str, float]) -> np.ndarray:
    """The share of a set's good parts that fail at each of `MARGINS`."""
    good = [found for draw in draws for found in draw if not found.is_defective]
    passing = [bisect_left(MARGINS, True, key=lambda margin: found.deviation(floors, margin) <= 1) for found in good]
    return np.mean(np.array(passing)[:, None] > np.arange(len(MARGINS)), axis=0)


def _fit(alarms: list[np.ndarray]) -> float:
    """The mean leaves out the best and the worst set, since one unlucky draw of a small set would decide it."""
    return float(MARGINS[np.argmax(np.sort(alarms, axis=0)[1:-1].mean(axis=0) <= ALARMS)])


def _figures(draws: list[list[Measured]], floors: dict[str, float], margin: float, names: tuple[str, ...]) -> str:
    rows = []
    for draw in draws:
        deviations = np.array([found.deviation(floors, margin, names) for found in draw])
        bad = np.array([found.is_defective for found in draw])
        rows.append([roc_curve(deviations, bad).integral, np.mean(deviations[bad] > 1), np.mean(deviations[~bad] > 1)])
    return "{:7.1f}{:8.1f}{:14.1f}".format(*100 * np.mean(rows, axis=0))


if __name__ == "__main__":
    calibrate(Path(sys.argv[1]))
