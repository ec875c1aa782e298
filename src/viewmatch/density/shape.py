"""Channels of orientation, lightness and silhouette over an 8×8 grid of places.

They overlap widely, so they change smoothly as an object turns: a side between two views is close to their mixture.
"""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.jit import summing_kernel

SIDE, PLACES, ORIENTATIONS = 32, 8, 8
EDGES, LIGHTNESS, COVER = slice(0, ORIENTATIONS), ORIENTATIONS, ORIENTATIONS + 1

_CENTRES = (np.arange(PLACES) + 0.5) * SIDE / PLACES - 0.5
_POOLING = (np.exp(-((np.arange(SIDE) - _CENTRES[:, None]) ** 2) / (2 * 2.8**2)) / 7).astype(np.float32)
_TURNS = np.array([wave(2 * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS) for wave in (np.cos, np.sin)], np.float32)


def shape_channels(samples: Floats) -> Floats:
    """(windows, places, channels) square roots, from (windows, 4, SIDE²) colours and opacity."""
    planes = _planes(samples, _TURNS).reshape(-1, SIDE) @ _POOLING.T
    cells = _POOLING @ planes.reshape(-1, SIDE, PLACES)
    return np.ascontiguousarray(np.sqrt(cells).reshape(len(samples), -1, PLACES**2).swapaxes(1, 2))


@summing_kernel
def _planes(samples: Floats, turns: Floats) -> Floats:
    count = SIDE * SIDE
    planes = np.zeros((len(samples), ORIENTATIONS + 2, count), np.float32)
    colours, cos, sin = np.empty((3, count), np.float32), np.zeros(count, np.float32), np.zeros(count, np.float32)
    certainty = np.zeros(count, np.float32)
    for n in range(len(samples)):
        light, cover = planes[n, LIGHTNESS], planes[n, COVER]
        total, area = np.float32(0.004), np.float32(1)
        for i in range(count):
            colours[0, i], colours[1, i], colours[2, i] = samples[n, 0, i], samples[n, 1, i], samples[n, 2, i]
            light[i], cover[i] = colours[0, i] + colours[1, i] + colours[2, i], samples[n, 3, i]
            total, area = total + light[i] * cover[i], area + cover[i] * cover[i]
        usual = total / area
        for i in range(count):
            light[i], cover[i] = np.float32(0.6) * light[i] / usual, np.float32(0.2) * cover[i]
        for i in range(SIDE, count - SIDE):
            xx = yy = xy = np.float32(1e-8)
            for c in range(3):
                dx, dy = colours[c, i + 1] - colours[c, i - 1], colours[c, i + SIDE] - colours[c, i - SIDE]
                xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
            unit, slope = (
                np.float32(1) / np.sqrt((xx - yy) * (xx - yy) + np.float32(4) * xy * xy + np.float32(1e-16)),
                np.sqrt(xx + yy),
            )
            cos[i], sin[i], certainty[i] = (
                (xx - yy) * unit,
                np.float32(2) * xy * unit,
                slope / (slope + np.float32(0.13) * usual),
            )
        for row in range(SIDE):
            certainty[row * SIDE] = certainty[row * SIDE + SIDE - 1] = 0
        for k in range(ORIENTATIONS):
            plane, c, s = planes[n, k], turns[0, k], turns[1, k]
            for i in range(count):
                plane[i] = np.float32(4) * certainty[i] * max(cos[i] * c + sin[i] * s - np.float32(0.6), np.float32(0))
    return planes
