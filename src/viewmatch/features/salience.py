"""Saliency: the colours that are more common near the centre of a picture than along its border."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.geometry.transforms import stretch
from viewmatch.image.pyramid import Pyramid

SIDE = 32
_STEPS = (np.arange(SIDE) + 0.5) / SIDE
PLACES = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)
"""(SIDE², 2) as shares of the picture's width and height."""
_MIDDLE = np.exp(-((PLACES - 0.5) ** 2).sum(axis=1) / (2 * 0.2**2))
_MIDDLE /= _MIDDLE.sum()
_BORDER = (abs(PLACES - 0.5).max(axis=1) > 0.4).astype(float)
_BORDER /= _BORDER.sum()


def salience(pyramid: Pyramid) -> Floats:
    """The saliency at each of PLACES. The sum is near 1 for a large central object with distinct colours."""
    red, green, blue, *_ = pyramid.warp(stretch(pyramid.width / SIDE, pyramid.height / SIDE), SIDE, SIDE)
    light = red + green + blue + 0.2
    axes = np.array([light / light.max() * 4.99, 14 * (red - green) / light + 3.5, 14 * (green - blue) / light + 3.5])
    bins = np.array([49, 7, 1]) @ axes.clip(0, 6).astype(np.int64)
    middle, border = (np.bincount(bins, weights)[bins] for weights in (_MIDDLE, _BORDER))
    return (_MIDDLE * (middle / (middle + 3 * border)) ** 2).astype(np.float32)
