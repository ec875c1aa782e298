"""What a picture's keypoints say of any hypothesis, whoever proposed it."""

from functools import cache, partial

import numpy as np

from viewmatch.arrays import Doubles, Floats, Integers
from viewmatch.jit import kernel, summing_kernel
from viewmatch.matching.correspondences import FARTHEST, Correspondences
from viewmatch.recognition.proposers.protocol import Hypothesis, Query

CLEAR_MARGIN = 20
"""A keypoint has its whole vote when every other label's nearest is this many bits further."""
TOLERANCE = 0.05
"""Of an inlier's place, in the view's units."""


class Tally:
    """Measures a hypothesis by its view's inliers, and by the votes for its label of the keypoints that it covers.

    A keypoint votes for the label of its nearest, if any view of that label has it as an inlier, and only as far as no
    other label has one nearly as near. So neither the print that sister products share counts, nor a common backdrop.
    """

    def __init__(self, query: Query, pairs: Correspondences, frames: Floats, is_inlier: np.ndarray) -> None:
        self._views = query.views
        labels = np.fromiter(map(query.views.numbers.__getitem__, pairs.views.tolist()), np.int64)
        votes = _votes(pairs.seen, labels, pairs.distances, is_inlier)
        voters = np.flatnonzero(votes)
        self._voters = labels[voters], np.column_stack([frames[voters, :2], votes[voters]])
        self._places = cache(partial(_places_in, pairs, frames))

    def __call__(self, hypothesis: Hypothesis) -> dict[str, float]:
        (cutout,), label = self._views.cutouts([hypothesis.view]), self._views.numbers[hypothesis.view]
        places, spread = self._places(hypothesis.view), np.inf if cutout.masked else 0.45
        inliers, votes, rivals = _count(hypothesis.matrix, places, *self._voters, label, spread)
        return {"inliers": np.log1p(inliers), "votes": np.log1p(votes), "lead": np.log1p(votes) - np.log1p(rivals)}


def _places_in(pairs: Correspondences, frames: Floats, view: int) -> Floats:
    """For each of this view's correspondences: its place there, its place in the picture, and its σ in the view."""
    rows = np.flatnonzero(pairs.views == view)
    places = np.empty((len(rows), 5), np.float32)
    taught = pairs.frames[rows]
    places[:, :2], places[:, 2:4], places[:, 4] = taught[:, :2], frames[rows, :2], np.hypot(taught[:, 2], taught[:, 3])
    return places


@kernel
def _votes(seen: Integers, labels: Integers, distances: Integers, is_inlier: np.ndarray) -> Floats:
    """Each keypoint's correspondences lie together, the nearest first. That one gets the vote."""
    votes, first = np.zeros(len(seen), np.float32), 0
    while first < len(seen):
        last, rival, verified = first, FARTHEST, False
        while last < len(seen) and seen[last] == seen[first]:
            if labels[last] == labels[first]:
                verified |= is_inlier[last]
            else:
                rival = min(rival, distances[last])
            last += 1
        votes[first], first = verified * min((rival - distances[first]) / CLEAR_MARGIN, 1), last
    return votes


@summing_kernel
def _count(
    m: Doubles, places: Floats, labels: Integers, voters: Floats, label: int, spread: float
) -> tuple[float, float, float]:
    """Inliers, votes for the label and votes for others, each less the further it is from the view's middle."""
    x, y = m[0, 2] / m[2, 2], m[1, 2] / m[2, 2]
    a, b, c, d = m[0, 0] - x * m[2, 0], m[0, 1] - x * m[2, 1], m[1, 0] - y * m[2, 0], m[1, 1] - y * m[2, 1]
    area, inliers, votes, rivals = abs(a * d - b * c) / m[2, 2] ** 2 + 1e-9, 0.0, 0.0, 0.0
    for i in range(len(places)):
        u, v = places[i, 0], places[i, 1]
        depth = m[2, 0] * u + m[2, 1] * v + m[2, 2]
        dx = (m[0, 0] * u + m[0, 1] * v + m[0, 2]) / depth - places[i, 2]
        dy = (m[1, 0] * u + m[1, 1] * v + m[1, 2]) / depth - places[i, 3]
        if dx * dx + dy * dy < area * (TOLERANCE + 0.5 * places[i, 4]) ** 2:
            inliers += 1 / (1 + (u * u + v * v) / (4 * spread**2)) ** 2
    for i in range(len(voters)):
        square = ((voters[i, 0] - x) ** 2 + (voters[i, 1] - y) ** 2) / area
        vote = voters[i, 2] / (1 + square / (4 * spread**2)) ** 2 if square < 1.2 else 0.0
        votes, rivals = votes + vote * (labels[i] == label), rivals + vote * (labels[i] != label)
    return inliers, votes, rivals
