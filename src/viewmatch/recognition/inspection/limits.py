"""How far a good part may deviate at each place, from how far each good view is from the others."""

import json
import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from viewmatch.arrays import Floats

LOCAL, VERY_LOCAL = 0.5, 0.95
"""The share of a place's limit that comes from what varied there. The rest comes from the worst place."""
TIGHTER = 1.5
"""The higher share is taken if it makes the limits so much tighter: where the views differ only at some places."""
ODD = 1.3
"""The worst view counts as no more than so many times the second worst."""


class Allowance(NamedTuple):
    floor: float
    """The distance that another photograph of the very same part stays below. No limit is lower."""
    margin: float
    """From the root of a poor good part's distance to that of the limit, if there are many views."""


@cache
def allowance(level: str) -> Allowance:
    """As `benchmarks.calibration.inspection` has fitted it."""
    fitted = json.loads(files("viewmatch.recognition").joinpath("weights", "inspection.json").read_text())
    return Allowance(fitted["floors"][level], fitted["margin"])


def limits(left_out: Sequence[Floats], allowed: Allowance) -> Floats | np.float32:
    """For each cell. `left_out` holds each view's distances from the others, and is empty if there is only one."""
    if not left_out:
        return np.float32(allowed.floor)
    return widened(poor_distances(left_out), len(left_out), allowed)


def widened(poor: Floats, views: int, allowed: Allowance) -> Floats:
    """Few views show little of what may vary, and so get a wider margin.

    It is added to the root of the distance. A factor would give too little to parts that vary little, and too much to
    those that vary a lot.
    """
    margin = allowed.margin * math.sqrt(1 + 8 / views)
    return np.maximum((np.sqrt(poor) + np.float32(margin)) ** 2, np.float32(allowed.floor))


def poor_distances(left_out: Sequence[Floats]) -> Floats:
    """For each cell, the distance that the worst third of the views reach somewhere, on average.

    The best views say nothing, as they may be twins. The very worst is clipped, so that one odd view, such as a false
    alarm that was taught as good, does not blunt the limit.
    """
    maps = np.array(left_out) + np.float32(1e-4)
    usual = np.median(maps.max(axis=(1, 2)))
    nearby = ndimage.gaussian_filter(ndimage.maximum_filter(maps, (1, 3, 3)), (0, 1.5, 1.5))
    nearby = np.minimum(nearby, 1.5 * usual) ** 2
    others = (nearby.sum(axis=0) - nearby) / (len(maps) - 1)

    def bound(share: float) -> Floats:
        scale, own = (np.sqrt(share * local + (1 - share) * usual**2) for local in (nearby.mean(axis=0), others))
        peaks = np.sort((maps / own).max(axis=(1, 2)))
        worst = np.minimum(peaks[-math.ceil(len(peaks) / 3) :], ODD * peaks[-2])
        return scale * np.exp(np.log(worst).mean())

    even, local = bound(LOCAL), bound(VERY_LOCAL)
    return local if np.log(even / local / TIGHTER)[np.any(left_out, axis=0)].sum() > 0 else even
