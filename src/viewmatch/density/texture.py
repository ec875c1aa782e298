"""The receptive field histogram of the default method, which is invariant to position and rotation.

Its axes are hue, the strength of the lightness gradient, how two opponent colours change along that gradient, and the
sign of the Laplacian, at two scales.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats
from viewmatch.image.filters import soften
from viewmatch.jit import inline, summing_kernel

HUES = 8
BINS = (HUES + 1) * 3**4
SCALES = 2
LENGTH = BINS * SCALES
REACH = 3


@summing_kernel
def texture_histogram(colours: Floats, weights: Floats, width: int) -> Floats:
    """The square roots of one scale's histogram, from (3, pixels) colours row by row, and a weight for each pixel."""
    planes, white = np.empty((3, len(weights)), np.float32), np.float32(0.1)
    for i in range(len(weights)):
        white = max(white, colours[0, i], colours[1, i], colours[2, i])
    for i in range(len(weights)):
        red, green, blue = colours[0, i] / white, colours[1, i] / white, colours[2, i] / white
        unit = np.float32(127) / (red + green + blue + np.float32(0.18))
        planes[0, i] = np.float32(255) * np.sqrt(
            np.float32(0.3) * red + np.float32(0.59) * green + np.float32(0.11) * blue
        )
        planes[1, i], planes[2, i] = (red - green) * unit, (np.float32(0.5) * (red + green) - blue) * unit
    for channel in range(3):
        soften(planes[channel], width)
        soften(planes[channel], width)
    bins, counts, total = _bins(planes, width), np.zeros(BINS, np.float32), np.float32(1e-9)
    for start in range(0, len(bins), width):
        row, shares = bins[start:], weights[start + REACH * width :]
        for x in range(REACH, width - REACH):
            counts[row[x]] += shares[x]
            total += shares[x]
    for i in range(BINS):
        counts[i] = np.sqrt(counts[i] / (SCALES * total))
    return counts


@inline
def _third(value: np.float32, low: float, high: float) -> np.int32:
    return np.int32(value > np.float32(low)) + np.int32(value > np.float32(high))


@summing_kernel
def _bins(planes: Floats, width: int) -> NDArray[np.uint16]:
    """The bin of each pixel from row REACH on."""
    middle, light, red, yellow = REACH * width, planes[0], planes[1], planes[2]
    bins = np.empty(max(len(light) - 2 * middle, 0), np.uint16)
    for place in range(np.uint64(len(bins))):
        i, one, row, far = place + np.uint64(middle), np.uint64(1), np.uint64(width), np.uint64(REACH)
        unit = np.float32(1) / (light[i] + np.float32(40))
        dx, dy = light[i + one] - light[i - one], light[i + row] - light[i - row]
        slope = np.sqrt(dx * dx + dy * dy + np.float32(0.25))
        d_red = ((red[i + one] - red[i - one]) * dx + (red[i + row] - red[i - row]) * dy) / slope
        d_yellow = ((yellow[i + one] - yellow[i - one]) * dx + (yellow[i + row] - yellow[i - row]) * dy) / slope
        ring = light[i - far] + light[i + far] + light[place] + light[i + far * row]

        # The hue's octant needs only signs, after a small turn that takes red and yellow off the borders.
        a, b = np.float32(1.15) * red[i], yellow[i]
        u, v = np.float32(0.98) * a + np.float32(0.2) * b, np.float32(0.98) * b - np.float32(0.2) * a
        hue = np.int32(1) + np.int32(u > 0) + 2 * np.int32(v > 0) + 4 * np.int32(abs(u) > abs(v))
        cell = hue if a * a + b * b > np.float32(17**2) else np.int32(0)
        cell = cell * 3 + _third(slope * unit, 0.016, 0.065)
        cell = (cell * 3 + _third(d_red, -2.2, 2.2)) * 3 + _third(d_yellow, -2.2, 2.2)
        bins[place] = cell * 3 + _third((light[i] - np.float32(0.25) * ring) * unit, -0.025, 0.025)
    return bins
