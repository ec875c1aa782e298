"""Measurements of a hypothesis that compare no pixels: how it lies in the picture, and what else was taught."""

import math

import numpy as np

from viewmatch.features.cutout import Cutout
from viewmatch.features.salience import PLACES
from viewmatch.geometry.transforms import nearest_similarity, transformed
from viewmatch.recognition.proposers.protocol import Hypothesis, Query


def context(query: Query, hypothesis: Hypothesis, cutout: Cutout) -> dict[str, float]:
    """`views` and `labels` count those of its label and of the gallery, in logarithms. With many views of a thing, a
    closer match is to be expected; with many labels, fewer strangers."""
    views, (_, _, radius, angle) = query.views, nearest_similarity(hypothesis.matrix)
    own = views.labels[views[hypothesis.view].label].keys()
    left_out = {views[view].label for view in query.exclude if view in views.views}
    gone = sum(not views.labels[label].keys() - query.exclude for label in left_out)
    found = {
        "masked": float(cutout.masked),
        "radius": math.log(min(radius, 100)),
        "upright": 1 / (1 + (angle / 12) ** 2),
        "views": math.log(min(len(own - query.exclude) if left_out else len(own), 16) or 1),
        "labels": math.log(min(max(len(views.labels) - gone, 6), 30)),
    }
    return found if query.search else found | _prominence(query, hypothesis, cutout)


def _prominence(query: Query, hypothesis: Hypothesis, cutout: Cutout) -> dict[str, float]:
    """`salience` is how much of what stands out in the picture it covers. `upstaged` is how much more it leaves to
    something else, if it is not in the middle itself."""
    features, (x, y, _, _) = query.features, nearest_similarity(hypothesis.matrix)
    width, height = features.width, features.height
    places = transformed(np.linalg.inv(hypothesis.matrix), PLACES * (width, height))
    inside = cutout.opacity(places / 1.15) > 0.5
    own, other = float(features.salience @ inside), float(features.salience @ ~inside)
    # The middle of the picture or, on a plain backdrop, of what stands on it.
    off_centre = min(
        math.hypot(x - features.from_cutout[0, 2], y - features.from_cutout[1, 2]) / (width * height) ** 0.5, 1
    )
    return {
        "off_centre": off_centre,
        "salience": own,
        "upstaged": max(other - 0.1 - own, 0) * min(off_centre / 0.25, 1),
    }
