"""From cues to probabilities.

A placement's log-odds against "a stranger" is the soft maximum of a few linear rules: there are several ways to be
right (an exact alignment, a half-hidden one, a photo with the same print), and one is enough. Vetoes, also linear, can
only subtract. `python -m benchmarks.calibration` fits both, and writes `calibration.json`.
"""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats
from viewmatch.recognition.objects import agreement

SHARPNESS = 3.0
"""Several views of one label add a little to its best view's odds: they are far from independent."""
LEAST_IN_FRAME, LEAST_STRUCTURE, BASELESS = 0.3, 0.25, 30
"""A view that is hardly in the frame, or a view or a picture as plain as a wall, proves nothing. It loses
so many log-odds."""
_IN_FRAME, _STRUCTURE = map(agreement.CUES.index, ("in_frame", "structure"))


@dataclass(frozen=True, eq=False)
class Rules:
    """(cues + 1, rules) each; the last row is the constant."""

    reasons: NDArray[np.float64]
    vetoes: NDArray[np.float64]

    def log_odds(self, cues: Floats) -> NDArray[np.float64]:
        reasons, vetoes = (cues @ rules[:-1] + rules[-1] for rules in (self.reasons, self.vetoes))
        baseless = (cues[:, _IN_FRAME] < LEAST_IN_FRAME) | (cues[:, _STRUCTURE] < LEAST_STRUCTURE)
        return np.logaddexp.reduce(reasons, axis=1) - np.logaddexp(vetoes, 0).sum(axis=1) - BASELESS * baseless


@cache
def rules_for(task: str, cues: tuple[str, ...]) -> Rules:
    table = json.loads(files(__package__).joinpath("calibration.json").read_text())[task]
    return Rules(*(np.array([table[part][cue] for cue in (*cues, "constant")]) for part in ("reasons", "vetoes")))


def chances(labels: Sequence[int], log_odds: NDArray[np.float64]) -> list[tuple[float, int]]:
    """Each label's probability, against the others and against a stranger, with its best row; the likeliest first."""
    values, groups = log_odds.tolist(), defaultdict(list)
    for row in sorted(range(len(values)), key=values.__getitem__, reverse=True):
        groups[labels[row]].append(row)
    odds = {rows[0]: _soft_maximum([values[row] for row in rows], SHARPNESS) for rows in groups.values()}
    total = _soft_maximum([0.0, *odds.values()], 1)
    return sorted(((math.exp(value - total), row) for row, value in odds.items()), key=lambda chance: -odds[chance[1]])


def _soft_maximum(values: list[float], sharpness: float) -> float:
    most = max(values)
    return most + math.log(sum(math.exp(sharpness * (value - most)) for value in values)) / sharpness
