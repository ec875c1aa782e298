"""The normalised responses of receptive fields (Schiele and Crowley 1996, equation 1 and section 3.2)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats
from viewmatch.errors import UsageError
from viewmatch.features.receptive_fields import GABORS, Field, Taps, dense
from viewmatch.jit import kernel

NORMALIZATIONS = ("none", "energy", "mean-variance")
ROUNDING = 1e-5
"""A response smaller than this is the rounding error of a zero."""


def grey_levels(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The BT.601 luma of (height, width, 3) RGB pixels."""
    grey = np.empty(pixels.shape[:2], np.uint8)
    flat = pixels.reshape(-1).view()
    flat.flags.writeable = False  # Numba would compile writable and read-only arrays separately.
    _luma(flat, grey.reshape(-1))
    return grey


def correlate(plane: NDArray[Any], down: Taps, along: Taps) -> NDArray[Any]:
    """Equation 1 for a separable mask with odd sides, on a plane of floats. Beyond the border its pixels repeat."""
    result = np.zeros(plane.shape, plane.dtype)
    _correlate(np.ascontiguousarray(plane), down.astype(plane.dtype), along.astype(plane.dtype), result)
    return result


def check_normalization(normalization: str) -> None:
    if normalization not in NORMALIZATIONS:
        raise UsageError(f"there is no normalization {normalization!r}; choose from {', '.join(NORMALIZATIONS)}")


class Responses:
    """The responses of one grey picture, with levels from 0 to 255: `Responses(grey)[field]` is a plane of its shape.

    Masks have unit norm, and the result is divided by the root of the neighbourhood's energy, or of its energy
    about its mean, so it lies between -1 and 1. With "none" it is divided by a constant, the root of the energy of
    a mid-grey neighbourhood. A direction is in degrees, from -180 to 180. Where the picture is flat or black every
    response is 0, direction too.

    Linear responses are kept, so that the fields of a vector share them, as do a derivative's rotations.
    """

    def __init__(self, grey: NDArray[Any], normalization: str = "energy") -> None:
        check_normalization(normalization)
        self._grey = grey.astype(np.float32)
        self._normalization = normalization
        self._planes: dict[Field, Floats] = {}
        self._gains: dict[bytes, Floats] = {}

    def __getitem__(self, field: Field) -> Floats:
        if field.kind == "gabor":
            return _length(self._linear(replace(field, kind="even")), self._linear(replace(field, kind="odd")))
        if field.kind in GABORS:
            return self._linear(field)
        if field.kind == "lap":
            return self._kept(Field("lap", field.size))
        dx, dy = self._kept(Field("dx", field.size)), self._kept(Field("dy", field.size))
        if field.kind == "mag":
            return _length(dx, dy)
        if field.angle:
            cos, sin = math.cos(math.radians(field.angle)), math.sin(math.radians(field.angle))
            dx, dy = cos * dx - sin * dy, sin * dx + cos * dy
        if field.kind == "dir":
            return np.arctan2(-dy, dx) * (_length(dx, dy) > ROUNDING) * np.float32(180 / np.pi)
        return dx if field.kind == "dx" else dy

    def _kept(self, field: Field) -> Floats:
        if field not in self._planes:
            self._planes[field] = self._linear(field)
        return self._planes[field]

    def _linear(self, field: Field) -> Floats:
        mask = field.masks()[field.kind]
        first, *others = (correlate(self._grey, down, along) for down, along in mask)
        response = sum(others, first)
        response *= self._gain(field.window())
        response *= 1 / float(np.linalg.norm(dense(mask)))
        return response

    def _gain(self, window: Taps) -> Floats | float:
        if self._normalization == "none":
            return 1 / (128 * float(window.sum()))
        if (key := window.tobytes()) not in self._gains:
            if self._normalization == "energy":
                energy = correlate(self._grey**2, window, window)
            else:  # The masks sum to zero, so subtracting the mean changes only the divisor.
                grey = self._grey.astype(np.float64)  # The difference below cancels all the digits of a float32.
                energy = correlate(grey**2, window, window) - (correlate(grey, window, window) / window.sum()) ** 2
            # One pixel that is one grey level off already has an energy near 1.
            self._gains[key] = ((energy > 0.1) / np.sqrt(np.maximum(energy, 0.1))).astype(np.float32, copy=False)
        return self._gains[key]


def _length(x: Floats, y: Floats) -> Floats:
    return np.sqrt(x * x + y * y)  # np.hypot guards against overflow, at the price of a call for each pixel.


@kernel
def _luma(rgb: NDArray[np.uint8], grey: NDArray[np.uint8]) -> None:
    for i in range(grey.size):
        grey[i] = (9798 * rgb[3 * i] + 19235 * rgb[3 * i + 1] + 3735 * rgb[3 * i + 2] + 16384) >> 15


@kernel
def _correlate(plane: NDArray[Any], down: NDArray[Any], along: NDArray[Any], result: NDArray[Any]) -> None:
    height, width = plane.shape
    margin = len(along) // 2
    padded = np.empty(width + 2 * margin, plane.dtype)
    inner = padded[margin : margin + width]
    for y in range(height):
        inner[:] = 0
        for tap in range(len(down)):
            source, weight = plane[min(max(y + tap - len(down) // 2, 0), height - 1)], down[tap]
            for x in range(width):
                inner[x] += weight * source[x]
        padded[:margin] = inner[0]
        padded[margin + width :] = inner[width - 1]
        row = result[y]
        for tap in range(len(along)):
            source, weight = padded[tap : tap + width], along[tap]
            for x in range(width):
                row[x] += weight * source[x]
