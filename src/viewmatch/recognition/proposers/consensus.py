"""Homographies from keypoint correspondences with a gallery, independent of the order of teaching."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.features.keypoints import Keypoints
from viewmatch.geometry.ransac import Consensus, find_homographies
from viewmatch.matching.correspondences import Correspondences
from viewmatch.recognition.views import ViewIndex


def homographies(
    views: ViewIndex, pairs: Correspondences, seen: Keypoints, weights: Floats, most: int, least_support: float
) -> Consensus:
    """Run RANSAC with the views numbered by their content, so that the many ties in support always break one way."""
    ids, rows = np.unique(pairs.views, return_inverse=True)
    order = np.argsort(np.fromiter(map(views.digests.__getitem__, ids.tolist()), np.uint64, len(ids)))
    ranks = np.argsort(order)[rows]
    found = find_homographies(ranks, pairs.frames, seen.frames[pairs.seen], weights, most, least_support)
    return found._replace(views=ids[order][found.views])
