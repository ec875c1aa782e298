"""The energy-normalised DxDy histogram from OpenCV's own filters and `calcHist`: the yardstick for our speed."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

BINS = 32
SPAN = 0.25
"""The axes run from -SPAN to SPAN, as ours do."""

_GAIN = 256 / (2 * SPAN * math.sqrt(6))
_FLAT = np.ones(3, np.float32)
_SLOPE = np.array([-1, 0, 1], np.float32)
# Conversion to bytes rounds, so half a level less makes it round down. The nudge keeps a zero in the upper bin.
_OFFSET = 128 - 0.5 + 1e-3 * 256 / BINS


def dxdy_histogram(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """What `viewmatch.encode(rgb, method="receptive-fields", filters="DxDy")` returns. For one thread at a time."""
    grey, x_levels, y_levels, root, response = _buffers(rgb.shape[:2])
    cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY, grey)
    cv2.sqrBoxFilter(grey, cv2.CV_32F, (3, 3), root, normalize=False, borderType=cv2.BORDER_REPLICATE)
    cv2.sqrt(cv2.max(root, 1.0, root), root)
    for along, down, levels in ((_SLOPE, _FLAT, x_levels), (_FLAT, _SLOPE, y_levels)):
        cv2.sepFilter2D(grey, cv2.CV_32F, along, down, response, borderType=cv2.BORDER_REPLICATE)
        cv2.divide(response, root, response)
        # calcHist is quickest on bytes. Saturation sends what lies beyond the axis to its end bins.
        cv2.addWeighted(response, _GAIN, response, 0, _OFFSET, levels, cv2.CV_8U)
    counts = cv2.calcHist([x_levels, y_levels], [0, 1], None, [BINS, BINS], [0, 256, 0, 256])
    return counts / grey.size


@cache
def _buffers(shape: tuple[int, int]) -> list[NDArray]:
    """Kept from frame to frame, as in a tuned video loop, so that OpenCV does not pay for fresh memory."""
    return [np.empty(shape, dtype) for dtype in (np.uint8, np.uint8, np.uint8, np.float32, np.float32)]
