"""A colour model that separates an object from its surroundings, and survives rotation, deformation and blur."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from viewmatch.arrays import Doubles, Floats
from viewmatch.image.pyramid import ALPHA
from viewmatch.recognition.extraction import Features
from viewmatch.tracking.patches import AROUND, CORE, OFFSETS, RADII, REACH, Patch, RotatedBox

_LEVELS = 12
_SPREAD = np.eye(_LEVELS) + 0.3 * (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1))
_RING = ((REACH > 1.05) & (REACH < 1.8)).astype(np.float32)
_NEAR = 1 / (1 + np.exp(8 * (RADII - 1.45)))
_WEIGHTS = [np.kron(cells, np.ones((2, 2))).ravel() for cells in (CORE, AROUND)]
_RATE, _FIRST_SHARE = 0.025, 0.2
_UNSEEN = 0.3
"""The probability of the object that is assumed for pixels outside the picture."""


class ColourModel:
    """Histograms of the box and of what lies around it, as in Bertinetto et al.'s Staple (2016)."""

    def __init__(self, patch: Patch) -> None:
        bins = _bins(patch)
        self._first = self._inside = _histogram(bins, _WEIGHTS[0])
        self._around = _histogram(bins, _WEIGHTS[1])
        self._settle(bins)
        self._first_moments = self._moments(self.ownership(patch))

    def learn(self, patch: Patch, verified: bool) -> None:
        bins = _bins(patch)
        inside, around = (_histogram(bins, weights) for weights in _WEIGHTS)
        if verified:
            self._first = self._first + 4 * _RATE * (inside - self._first)
        self._inside = self._inside + _RATE * (inside + _FIRST_SHARE * (self._first - inside) - self._inside)
        self._around = self._around + 2 * _RATE * (around - self._around)
        self._settle(bins)

    def ownership(self, patch: Patch) -> Floats:
        """For each cell, the probability that it belongs to the object, judging by its colours."""
        return _cells(self._posterior[_bins(patch)])

    def terms(self, owned: Floats) -> dict[str, float]:
        inside, ring = _inside_and_ring(owned)
        return {
            "colour": math.log(min(inside / (self._usual + 1e-6), 1) + 0.05),
            "contrast": inside - ring,
        }

    def deformation(self, owned: Floats) -> Doubles:
        """The shift and the stretch of the object's colours, relative to how they lay in the first box.

        They are weighted by the contrast with the surroundings. Unlike changes from frame to frame, they do not drift.
        """
        inside, ring = _inside_and_ring(owned)
        return (self._moments(owned) - self._first_moments).clip(-0.3, 0.3) * max(inside - ring, 0)

    def likely_place(self, frame: Features, region: RotatedBox, rank: int) -> RotatedBox:
        """The region of this size, anywhere in the frame, that has most of the colours.

        `rank` 1 gives the next best.
        """
        scale, (left, top) = frame.picture.scale, frame.picture.origin
        area = 16 * frame.width * frame.height * scale**2 / (region.width * region.height)
        pixels = frame.pyramid.level_of(min(area, 160**2))
        owned = self._posterior[_bins_of(np.moveaxis(pixels[..., :ALPHA], 2, 0) * np.float32(1 / 255))]
        pixel = scale * frame.width / owned.shape[1]
        size = max(round(region.height / pixel), 1), max(round(region.width / pixel), 1)
        owned = ndimage.uniform_filter(owned, size, mode="constant")
        for _ in range(rank + 1):
            row, column = divmod(int(owned.argmax()), owned.shape[1])
            rows, columns = (slice(max(at - 2 * n, 0), at + 2 * n) for at, n in zip((row, column), size, strict=True))
            owned[rows, columns] = 0
        return region._replace(x=left + (column + 0.5) * pixel, y=top + (row + 0.5) * pixel)

    def _settle(self, bins: NDArray[np.int32]) -> None:
        self._posterior = np.append(self._inside / (self._inside + self._around + 1e-4), _UNSEEN).astype(np.float32)
        self._usual, ring = _inside_and_ring(_cells(self._posterior[bins]))
        self._level = (self._usual + ring) / 2

    def _moments(self, owned: Floats) -> Doubles:
        """The mean and the log standard deviation of the object's cells, in x and in y."""
        mass = np.maximum(owned - self._level, 0) * _NEAR
        profiles = np.array([mass.sum(axis=0), mass.sum(axis=1)], np.float64) / (mass.sum() + 1e-6)
        means = profiles @ OFFSETS
        return np.concatenate([means, np.log(profiles @ OFFSETS**2 - means**2 + 0.01) / 2])


def _bins_of(colours: Floats) -> NDArray[np.int32]:
    red, green, blue = (colours * np.float32(_LEVELS - 0.01)).astype(np.int32)
    return (red * _LEVELS + green) * _LEVELS + blue


def _bins(patch: Patch) -> NDArray[np.int32]:
    return np.where(patch.shown > 0.5, _bins_of(patch.colours), _LEVELS**3)


def _histogram(bins: NDArray[np.int32], weights: Doubles) -> Doubles:
    """A colour histogram, smoothed across neighbouring bins because the light changes as the object moves."""
    counts: NDArray = np.bincount(bins.ravel(), weights, _LEVELS**3 + 1)[:-1]
    for _ in range(3):
        counts = _SPREAD @ counts.reshape(-1, _LEVELS).T
    return counts.ravel() / (counts.sum() + 1e-9)


def _cells(pixels: Floats) -> Floats:
    rows = pixels[::2] + pixels[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * np.float32(0.25)


def _inside_and_ring(owned: Floats) -> tuple[float, float]:
    return float(np.vdot(owned, CORE)), float(np.vdot(owned, _RING) / _RING.sum())
