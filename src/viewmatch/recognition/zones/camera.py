"""The whole frame of a fixed camera, coarsely: how far the camera was nudged, how it is lit, and what is unchanged."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.colourless import is_grey
from viewmatch.geometry.transforms import stretch
from viewmatch.image.local_contrast import CELL, even_contrast, log_brightness, pooled, smoothed
from viewmatch.image.reduction import reduce
from viewmatch.media.picture import Picture
from viewmatch.verification.registration import Warp, agreement, register, resample

WIDTH, HEIGHT = 112, 80
ALIGNED = 0.5
"""The correlation from which two frames are of one camera, and the warp between them is believed."""
NUDGE = 0.15
"""The furthest that a camera is followed, as a share of its frame."""
KEPT_FRAMES = 6


class Nudge(NamedTuple):
    warp: Warp
    """From the camera's first frame into this one. Both run from -0.5 to 0.5."""
    correlation: float


class Overview:
    def __init__(self, picture: Picture) -> None:
        colours = reduce(picture.pixels, WIDTH, HEIGHT)
        self.is_grey = is_grey(colours)
        grey, shown = colours.mean(axis=0), np.ones((HEIGHT, WIDTH), np.float32)
        self.exposure = float(grey.mean())
        light = log_brightness(grey, self.exposure)
        self.planes = np.array([10 * smoothed(even_contrast(light, shown)), shown])
        """Local contrast of about unit size, and its weight."""
        self.colours = np.array([pooled(plane) / pooled(shown) for plane in log_brightness(colours, self.exposure)])

    @cached_property
    def spectrum(self) -> np.ndarray:
        return fft.rfft2(self.planes[0])


class Camera:
    """The frames that were taught with some zones, all laid over the first."""

    def __init__(self, first: Overview) -> None:
        self.first, self._contrasts = first, [first.planes[0]]
        self._energies = [pooled(first.planes[0] ** 2)]

    def add(self, frame: Overview, nudge: Nudge) -> None:
        """The first frame is kept, and the latest few."""
        self._contrasts.append(resample(frame.planes, nudge.warp)[0])
        self._energies.append(pooled(self._contrasts[-1] ** 2))
        del self._contrasts[1:-KEPT_FRAMES], self._energies[1:-KEPT_FRAMES]

    def nudge(self, frame: Overview) -> Nudge:
        """By cross-correlation, then an affine fit. If that explains little, the camera is taken to be where it was."""
        products = fft.irfft2(frame.spectrum * self.first.spectrum.conj(), (HEIGHT, WIDTH))
        down, across = (np.arange(-round(NUDGE * side), round(NUDGE * side) + 1) for side in (HEIGHT, WIDTH))
        row, column = divmod(int(products[down[:, None], across].argmax()), len(across))
        warp = register(self.first.planes, frame.planes, stretch(1, 1, across[column] / WIDTH, down[row] / HEIGHT), 6)
        correlation = agreement(self.first.planes, frame.planes, warp)
        return Nudge(warp if correlation >= ALIGNED else np.eye(3), correlation)

    def lighting(self, frame: Overview) -> Floats:
        """The log of each colour's gain since the first frame. A median, so that lamps and cars have no say."""
        return np.median((frame.colours - self.first.colours).reshape(3, -1), axis=1)

    def unchanged(self, frame: Overview, nudge: Nudge) -> Floats:
        """For each cell of the first frame, the best correlation with a taught frame; near 1 where both are plain."""
        seen = resample(frame.planes, nudge.warp)[0]
        energy, plain = pooled(seen * seen), np.float32(0.05)
        pairs = zip(self._contrasts, self._energies, strict=True)
        return np.max(
            [(2 * pooled(seen * taught) + plain) / (energy + other + plain) for taught, other in pairs], axis=0
        )


def surroundings(places: Doubles) -> Doubles:
    """For (zones, 2, 2) rectangles, weights on the cells of `Camera.unchanged` that lie just around each."""
    centres, halves = places.mean(axis=1), np.maximum((places[:, 1] - places[:, 0]) / 2, (CELL / WIDTH, CELL / HEIGHT))
    across, down = ((np.arange(side // CELL) + 0.5) * CELL / side - 0.5 for side in (WIDTH, HEIGHT))
    x, y = abs(across - centres[:, :1]) / halves[:, :1], abs(down - centres[:, 1:]) / halves[:, 1:]
    weights = np.exp(-(((np.maximum(x[:, None], y[:, :, None]) - 1.15) / 0.3) ** 2)).reshape(len(places), -1)
    return weights / weights.sum(axis=1, keepdims=True)
