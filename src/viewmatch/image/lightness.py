"""The grey plane in which keypoints are found."""

import numpy as np

from viewmatch.arrays import Floats, Words
from viewmatch.jit import summing_kernel


def luma(words: Words) -> Floats:
    """The luma from 0 to 1 of (height, width) pixels, packed as in a pyramid."""
    return _luma(np.ascontiguousarray(words).ravel()).reshape(words.shape)


@summing_kernel
def _luma(words: Words) -> Floats:
    grey = np.empty(len(words), np.float32)
    for i in range(len(words)):
        word = words[i]
        total = np.int32(3 * (word & 255) + 5 * (word >> 8 & 255) + 2 * (word >> 16 & 255))
        grey[i] = np.float32(total) * np.float32(1 / 2550)
    return grey
