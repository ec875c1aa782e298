"""The keypoints of a picture that are inliers to an aligned view.

A keypoint counts if its best match in the view lies at the predicted position, and is clearly better than any match
elsewhere in the view. Long edges and repeated patterns thus count little, and other views do not affect the result.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.keypoints import BITS, Keypoints
from viewmatch.instructions import popcount
from viewmatch.jit import kernel
from viewmatch.matching.correspondences import FARTHEST

TOLERANCE = 0.05
"""The tolerance of an inlier's position, in the view's units. Half of the keypoint's σ is added."""
LEAST_MARGIN, CLEAR_MARGIN = 6, 30
"""The margins in bits over the best match elsewhere at which an inlier starts to count, and counts in full."""


def inliers(taught: Keypoints, seen: Keypoints, matrix: Doubles) -> tuple[Floats, Floats]:
    """For each of the picture's keypoints: its weight from 0 to 1, and its place in the view's coordinates."""
    frames, codes = np.ascontiguousarray(taught.frames.T), np.ascontiguousarray(taught.codes.T)
    return _inliers(frames, codes, seen.frames, np.ascontiguousarray(seen.codes), np.linalg.inv(matrix).astype(float))


@kernel
def _inliers(
    frames: Floats, codes: NDArray[np.uint64], seen: Floats, seen_codes: NDArray[np.uint64], back: Doubles
) -> tuple[Floats, Floats]:
    weights, places = np.zeros(len(seen), np.float32), np.empty((len(seen), 2), np.float32)
    us, vs, reaches = frames[0], frames[1], np.empty(frames.shape[1], np.float32)
    furthest, far = np.float32(0), np.int32(BITS)
    for i in range(len(us)):
        reaches[i] = (TOLERANCE + 0.5 * np.sqrt(frames[2, i] ** 2 + frames[3, i] ** 2)) ** 2
        furthest = max(furthest, us[i] * us[i] + vs[i] * vs[i])
    for n in range(len(seen)):
        x, y = seen[n, 0], seen[n, 1]
        depth = back[2, 0] * x + back[2, 1] * y + back[2, 2]
        u = places[n, 0] = np.float32((back[0, 0] * x + back[0, 1] * y + back[0, 2]) / depth)
        v = places[n, 1] = np.float32((back[1, 0] * x + back[1, 1] * y + back[1, 2]) / depth)
        if not u * u + v * v < 1.2 * furthest:
            continue
        a, b, c, d = seen_codes[n, 0], seen_codes[n, 1], seen_codes[n, 2], seen_codes[n, 3]
        here, elsewhere = far, np.int32(FARTHEST + CLEAR_MARGIN // 2)
        for i in range(len(us)):
            bits = popcount(codes[0, i] ^ a) + popcount(codes[1, i] ^ b)
            distance = np.int32(bits + popcount(codes[2, i] ^ c) + popcount(codes[3, i] ^ d))
            is_near = (us[i] - u) * (us[i] - u) + (vs[i] - v) * (vs[i] - v) < reaches[i]
            here, elsewhere = min(here, distance if is_near else far), min(elsewhere, far if is_near else distance)
        if here < FARTHEST:
            weights[n] = min(max((elsewhere - here - LEAST_MARGIN) / (CLEAR_MARGIN - LEAST_MARGIN), 0), 1)
    return weights, places
