"""Whether a view accounts for the whole of what a picture shows."""

import math

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.cutout import Cutout
from viewmatch.features.salience import PLACES
from viewmatch.geometry.transforms import nearest_similarity, similarity, stretch, transformed
from viewmatch.verification.photometric import sharpened

SIDE, MARGIN = 48, 0.1
"""Foregrounds are compared on a SIDE×SIDE grid over the picture's cut-out, with this share as a margin on each side."""


def overlap(view: Cutout, seen: Cutout, matrix: Doubles) -> float:
    """The intersection over union of the two foregrounds. `matrix` leads from the view into the picture's cut-out.

    Only the nearest similarity is used, since a homography can stretch any rectangle onto any other.
    """
    left, top, width, height = seen.bounds
    step = (1 + 2 * MARGIN) / SIDE
    grid = stretch(step * width, step * height, left - MARGIN * width, top - MARGIN * height)
    shown = seen.foreground_at(grid, SIDE)
    taught = view.foreground_at(np.linalg.inv(similarity(*nearest_similarity(matrix))) @ grid, SIDE)
    return sharpened(float(np.minimum(taught, shown).sum() / (np.maximum(taught, shown).sum() + 1e-6)))


def prominence(view: Cutout, seen: Cutout, salience: Floats, matrix: Doubles) -> float:
    """At most 0: a penalty for an off-centre view that leaves most of the picture's `salience` uncovered."""
    places = transformed(np.linalg.inv(matrix), PLACES * seen.frame[2:] + seen.frame[:2])
    own = float(salience @ (view.opacity(places / 1.15) > 0.5))
    off_centre = math.hypot(*nearest_similarity(matrix)[:2]) / math.sqrt(seen.frame.width * seen.frame.height)
    return -max(float(salience.sum()) - 2 * own - 0.1, 0) * min(off_centre / 0.25, 1)
