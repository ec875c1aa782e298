"""Which part of an uncropped photo is the thing: the part that its label's other views show too."""

from collections.abc import Sequence

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.features.keypoints import Keypoints
from viewmatch.geometry.ransac import find_homographies
from viewmatch.matching.correspondences import mutual_matches

FEWEST_INLIERS = 10
MIDDLE = 0.6
"""A backdrop may recur too, but a photographer aims at the thing: the deviation of that belief, in the view's units."""
PATCH = 0.08


def common_region(view: Keypoints, others: Sequence[Keypoints]) -> Doubles | None:
    """An ellipse around the keypoints that recur under one homography, or None if too few do.

    It is the 2×3 affine map that takes the ellipse to the unit circle. Coordinates are each view's own.
    """
    recurring = []
    for other in others:
        rows, matches = mutual_matches(view, other).T
        own, theirs = view.frames[rows], other.frames[matches]
        central = np.exp(-(own[:, :2] ** 2 + theirs[:, :2] ** 2).sum(axis=1) / (2 * MIDDLE**2))
        found = find_homographies(np.zeros(len(rows), np.int64), own, theirs, central, 2)
        if len(found.support) and np.count_nonzero(inliers := found.owners == found.support.argmax()) >= FEWEST_INLIERS:
            recurring.append(np.unique(np.round(own[inliers, :2] / PATCH), axis=0))
    if not recurring:
        return None
    # By area, not by number: keypoints crowd on a logo, which is just what a sister product shares.
    patches, counts = np.unique(np.vstack(recurring), axis=0, return_counts=True)
    places = patches * PATCH
    weights = np.minimum(counts, 3) * np.exp(-(places**2).sum(axis=1) / (2 * MIDDLE**2))
    say = weights
    for _ in range(3):
        centre = np.average(places, axis=0, weights=say)
        spread = np.cov(places.T, aweights=say, bias=True) + (PATCH / 2) ** 2 * np.eye(2)
        # Points that fill an ellipse reach two deviations from its centre, and keypoints stop short of a rim.
        inward = np.linalg.inv(np.linalg.cholesky(spread)) / 2.2
        say = weights * (np.linalg.norm((places - centre) @ inward.T, axis=1) < 1.15)
    return np.column_stack([inward, -inward @ centre])
