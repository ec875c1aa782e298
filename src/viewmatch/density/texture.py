"""The receptive field histogram of the default method, which is blind to position and to rotation.

Its axes are hue, the strength of the lightness gradient, how two opponent colours change along that gradient, and the
sign of the Laplacian, at two scales.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid, Words
from viewmatch.jit import inline, summing_kernel

HUES = 8
BINS = (HUES + 1) * 3**4
LEVELS = (0, 2)
LENGTH = BINS * len(LEVELS)
REACH = 3


def texture_histogram(smooth: Pyramid, weights: Floats) -> Floats:
    """Square roots of the histogram, of unit length. `weights` has the shape of the pyramid's largest level."""
    return _histogram(smooth.words, smooth.levels, weights)


@inline
def _byte(word: np.uint32, shift: int) -> np.float32:
    return np.float32(np.int32(word >> shift & 255))


@inline
def _third(value: np.float32, low: float, high: float) -> np.int32:
    return np.int32(value > np.float32(low)) + np.int32(value > np.float32(high))


@summing_kernel
def _histogram(words: Words, levels: NDArray[np.int64], weights: Floats) -> Floats:
    counts = np.zeros((len(LEVELS), BINS), np.float32)
    for scale, level in enumerate(LEVELS):
        start, width, height = levels[min(level, len(levels) - 1)]
        bins, out = _bins(words[start : start + width * height], width), counts[scale]
        across = (weights.shape[1] << 16) // width
        for y in range(REACH, height - REACH):
            row, shares = bins[(y - REACH) * width :], weights[y * len(weights) // height]
            for x in range(REACH, width - REACH):
                out[row[x]] += shares[x * across >> 16]
        total = np.float32(len(LEVELS)) * out.sum() + np.float32(1e-9)
        for i in range(BINS):
            out[i] = np.sqrt(out[i] / total)
    return counts.ravel()


@summing_kernel
def _bins(words: Words, width: int) -> NDArray[np.uint16]:
    """The bin of each pixel from row REACH on."""
    middle = REACH * width
    bins = np.empty(max(len(words) - 2 * middle, 0), np.uint16)
    for place in range(np.uint64(len(bins))):
        i, one, row, far = place + np.uint64(middle), np.uint64(1), np.uint64(width), np.uint64(REACH)
        centre, left, right, up, down = words[i], words[i - one], words[i + one], words[i - row], words[i + row]
        light = _byte(centre, 0)
        unit = np.float32(1) / (light + np.float32(40))
        dx, dy = _byte(right, 0) - _byte(left, 0), _byte(down, 0) - _byte(up, 0)
        slope = np.sqrt(dx * dx + dy * dy + np.float32(0.25))
        d_red = ((_byte(right, 8) - _byte(left, 8)) * dx + (_byte(down, 8) - _byte(up, 8)) * dy) / slope
        d_yellow = ((_byte(right, 16) - _byte(left, 16)) * dx + (_byte(down, 16) - _byte(up, 16)) * dy) / slope
        ring = _byte(words[i - far], 0) + _byte(words[i + far], 0)
        ring += _byte(words[place], 0) + _byte(words[i + far * row], 0)

        # The hue's octant needs only signs, after a small turn that takes red and yellow off the borders.
        a, b = np.float32(1.15) * (_byte(centre, 8) - np.float32(128)), _byte(centre, 16) - np.float32(128)
        u, v = np.float32(0.98) * a + np.float32(0.2) * b, np.float32(0.98) * b - np.float32(0.2) * a
        hue = np.int32(1) + np.int32(u > 0) + 2 * np.int32(v > 0) + 4 * np.int32(abs(u) > abs(v))
        cell = hue if a * a + b * b > np.float32(17**2) else np.int32(0)
        cell = cell * 3 + _third(slope * unit, 0.016, 0.065)
        cell = (cell * 3 + _third(d_red, -2.2, 2.2)) * 3 + _third(d_yellow, -2.2, 2.2)
        bins[place] = cell * 3 + _third((light - np.float32(0.25) * ring) * unit, -0.025, 0.025)
    return bins
