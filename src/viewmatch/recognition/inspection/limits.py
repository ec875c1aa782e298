"""The limit of the deviation at each place, estimated from the leave-one-out distances of the good views."""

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
"""The fraction of a cell's limit that comes from the variation around that cell. The rest is from the worst place."""
TIGHTER = 1.5
"""`VERY_LOCAL` is used if it tightens the limits by this factor, as it does if the views differ in few places."""
ODD = 1.3
"""The worst view's distance is clipped to this multiple of the second worst."""


class Allowance(NamedTuple):
    floor: float
    """The distance that another photograph of the very same part stays below. No limit is lower."""
    margin: float
    """What is added to the square root of a poor good part's distance to get that of the limit, given many views."""


@cache
def allowance(level: str) -> Allowance:
    """The allowance of a level, as fitted by `benchmarks.calibration.inspection`."""
    fitted = json.loads(files("viewmatch.recognition").joinpath("weights", "inspection.json").read_text())
    return Allowance(fitted["floors"][level], fitted["margin"])


def limits(left_out: Sequence[Floats], allowed: Allowance) -> Floats | np.float32:
    """The limit for each cell. `left_out` holds each view's distances from the others, and is empty for one view."""
    if not left_out:
        return np.float32(allowed.floor)
    return widened(poor_distances(left_out), len(left_out), allowed)


def widened(poor: Floats, views: int, allowed: Allowance) -> Floats:
    """Add the margin, which is wider for few views because they show less of what may vary.

    It is added to the square root of the distance. A factor would give too little to parts that vary little, and too
    much to those that vary a lot.
    """
    margin = allowed.margin * math.sqrt(1 + 8 / views)
    return np.maximum((np.sqrt(poor) + np.float32(margin)) ** 2, np.float32(allowed.floor))


def poor_distances(left_out: Sequence[Floats]) -> Floats:
    """For each cell, the mean of the peak distances of the worst third of the views, scaled to that cell.

    The best views are ignored, since they may be near-duplicates. The very worst is clipped, so that one outlier, such
    as a false alarm that was taught as good, does not raise the limit much.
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
