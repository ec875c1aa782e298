"""How far a good part may deviate at each place, from how far each good view is from the others."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from viewmatch.arrays import Floats

LOCAL = 0.5
"""The share of a place's limit that comes from what varied there. The rest comes from the worst place."""
PRIOR_VIEWS = 6
"""The usual spread counts as much as that of so many views."""


class Allowance(NamedTuple):
    floor: float
    """The distance that another photograph of the very same part stays below."""
    spread: float
    """The usual deviation of the logarithm of a good part's worst distance."""
    margin: float
    """So many deviations lie between the usual good part and the limit, if there are many views."""


@cache
def allowance(level: str) -> Allowance:
    """As `python -m benchmarks.calibration inspection` has fitted it."""
    return Allowance(
        **json.loads(files("viewmatch.recognition").joinpath("weights", "inspection.json").read_text())[level]
    )


def limits(left_out: Sequence[Floats], allowed: Allowance) -> Floats | np.float32:
    """For each cell. `left_out` holds each view's distances from the others, and is empty if there is only one.

    The limit is a prediction bound for the logarithm of the worst cell. Its centre is a median, and its spread is
    clipped, so that one odd view, such as a false alarm that was taught as good, does not blunt it.
    """
    count = len(left_out)
    floor = np.float32(allowed.floor * (1 + 0.5 / max(count, 1)))
    if not count:
        return floor
    scale, peaks = scaled_peaks(left_out)
    centre = np.median(peaks)
    squares = np.minimum((peaks - centre) ** 2, (2 * allowed.spread) ** 2).sum()
    spread = np.sqrt((PRIOR_VIEWS * allowed.spread**2 + squares) / (PRIOR_VIEWS + count - 1))
    return np.maximum(scale * np.float32(np.exp(centre + allowed.margin * spread * np.sqrt(1 + 1 / count))), floor)


def scaled_peaks(left_out: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The scale of each cell's distance, and the logarithm of each view's worst in the scale that the others give."""
    maps = np.array(left_out) + np.float32(1e-4)
    usual = np.median(maps.max(axis=(1, 2)))
    nearby = (
        np.minimum(ndimage.gaussian_filter(ndimage.maximum_filter(maps, (1, 3, 3)), (0, 1.5, 1.5)), 1.5 * usual) ** 2
    )
    others = (nearby.sum(axis=0) - nearby) / (len(maps) - 1)
    scale, own = (np.sqrt(LOCAL * local + (1 - LOCAL) * usual**2) for local in (nearby.mean(axis=0), others))
    return scale, np.log((maps / own).max(axis=(1, 2)))
