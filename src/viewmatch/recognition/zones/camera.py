"""A coarse model of a fixed camera's frame: whether a frame is from that camera, its shift, and its lighting."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import fft

from viewmatch.arrays import Doubles, Floats
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.density.zone_cells import FAINT, PLAIN
from viewmatch.features.borders import small_frame
from viewmatch.features.colourless import is_grey
from viewmatch.geometry.transforms import stretch
from viewmatch.image.filters import smoothed
from viewmatch.image.local_contrast import CELL, even_contrast, log_brightness, pooled
from viewmatch.media.picture import Picture
from viewmatch.verification.registration import Warp, register, resample

WIDTH, HEIGHT = 112, 80
SAME_CAMERA = 0.16
"""The correlation of edges from which two frames are taken to come from the same camera."""
GREATEST_SHIFT = 0.15
"""The largest camera shift that is compensated, as a fraction of the frame."""
KEPT_FRAMES = 16

Kept = TypeVar("Kept")


def thinned(items: Sequence[Kept], most: int) -> Sequence[Kept]:
    """At most `most` items: half are the newest, which hold the user's corrections, and half a sample of the rest."""
    if len(items) <= most:
        return items
    older = np.linspace(0, len(items) - most // 2 - 1, most - most // 2).round().astype(int)
    return [*(items[index] for index in older), *items[-(most // 2) :]]


class CoarseFrame:
    def __init__(self, picture: Picture) -> None:
        colours, visible = small_frame(picture, WIDTH, HEIGHT)
        self.is_grey, self.shown = is_grey(colours), visible.astype(np.float32)
        grey = colours.mean(axis=0)
        self.exposure = float(np.vdot(grey, self.shown) / max(self.shown.sum(), 1))
        self.logs, light = log_brightness(colours, self.exposure), log_brightness(grey, self.exposure)
        self.light = np.array([light, self.shown])
        self.contrast = np.array([10 * smoothed(even_contrast(light, self.shown)), self.shown])
        """Local contrast of about unit size, and its weight."""

    @cached_property
    def spectrum(self) -> np.ndarray:
        return fft.rfft2(self.contrast[0])

    @cached_property
    def edges(self) -> "Edgels":
        return _edgels(self.light)


class Edgels(NamedTuple):
    """Orientations without their sign, since a window is lighter than its wall by day and darker by night."""

    channels: Floats
    """(DIRECTIONS / 2, cells), with each cell's mean subtracted."""
    shown: Floats
    """(cells,)"""


def _edgels(light: Floats) -> Edgels:
    signed = orientation_cells(light[0], light[1], FAINT)[:DIRECTIONS].reshape(2, DIRECTIONS // 2, -1)
    channels = np.hypot(*signed)
    return Edgels(channels - channels.mean(axis=0), pooled(light[1]).ravel())


class Registration(NamedTuple):
    """A frame, registered with the first frame of its camera."""

    warp: Warp
    """The warp from the camera's first frame to this one. The coordinates of both run from -0.5 to 0.5."""
    likeness: float
    """The correlation of its edges with those of the most similar taught frame."""
    edges: Edgels


class FixedCamera:
    """The frames that were taught with the zones of one camera, all registered with the first."""

    def __init__(self, first: CoarseFrame) -> None:
        self.first = first
        self._keep([first.edges])

    def learn(self, placements: Sequence[Registration]) -> None:
        """Keep these registered frames as further references for how the scene can look."""
        self._keep([self.first.edges, *(one.edges for one in thinned(placements, KEPT_FRAMES))])

    def place(self, frame: CoarseFrame) -> Registration:
        """Register a frame by cross-correlation and an affine fit. If that does not improve the match, use no shift."""
        products = fft.irfft2(frame.spectrum * self.first.spectrum.conj(), (HEIGHT, WIDTH))
        down, across = (
            np.arange(-reach, reach + 1) for reach in (GREATEST_SHIFT * np.array(products.shape)).astype(int)
        )
        row, column = divmod(int(products[down[:, None], across].argmax()), len(across))
        shift = stretch(1, 1, across[column] / WIDTH, down[row] / HEIGHT)
        warp = register(self.first.contrast, frame.contrast, shift, 6)
        moved = _edgels(resample(frame.light, warp))
        shifted, still = self._likeness(moved), self._likeness(frame.edges)
        if shifted > max(still, SAME_CAMERA):
            return Registration(warp, shifted, moved)
        return Registration(np.eye(3), still, frame.edges)

    def lighting(self, frame: CoarseFrame) -> Floats:
        """The log gain of each colour since the first frame.

        It is a median, so that lamps and cars do not affect it.
        """
        sample = np.s_[..., 1::CELL, 1::CELL]
        gains = (frame.logs[sample] - self.first.logs[sample])[:, frame.shown[sample] * self.first.shown[sample] > 0]
        return np.sort(gains)[:, gains.shape[1] // 2] if gains.size else np.zeros(3, np.float32)

    def unchanged(self, edges: Edgels, around: Doubles) -> Doubles:
        """For each row of weights on the cells, the best correlation with a taught frame; 1 where both are plain."""
        products, energies = np.einsum("fkc,kc->fc", self._channels, edges.channels), (edges.channels**2).sum(axis=0)
        cells = ((2 * products + PLAIN) / (energies + self._energies + PLAIN)).max(axis=0)
        return around @ (cells * edges.shown) / (around @ edges.shown + 1e-6)

    def _keep(self, frames: Sequence[Edgels]) -> None:
        self._channels = np.array([one.channels for one in frames])
        self._energies = (self._channels**2).sum(axis=1)
        self._patterns = np.array([_pattern(one) for one in frames])
        self._pattern_energies = (self._patterns**2).sum(axis=1)

    def _likeness(self, edges: Edgels) -> float:
        pattern, plain = _pattern(edges), 0.01 * PLAIN * len(edges.shown)
        products = self._patterns.reshape(len(self._patterns), -1) @ pattern.ravel()
        energies = (self._pattern_energies @ edges.shown + plain) * (np.vdot(pattern, pattern) + plain)
        return float(((products + plain) / np.sqrt(energies)).max())


def _pattern(edges: Edgels) -> Floats:
    """The edges minus each orientation's local mean. All streets share the same coarse layout of orientations."""
    planes = edges.channels.reshape(-1, HEIGHT // CELL, WIDTH // CELL)
    return edges.channels - np.reshape([smoothed(smoothed(plane)) for plane in planes], edges.channels.shape)


def surroundings(places: Doubles) -> Doubles:
    """For (zones, 2, 2) rectangles, weights on the cells of a frame that lie just around each."""
    centres, halves = places.mean(axis=1), np.maximum((places[:, 1] - places[:, 0]) / 2, (CELL / WIDTH, CELL / HEIGHT))
    across, down = ((np.arange(side // CELL) + 0.5) * CELL / side - 0.5 for side in (WIDTH, HEIGHT))
    x, y = abs(across - centres[:, :1]) / halves[:, :1], abs(down - centres[:, 1:]) / halves[:, 1:]
    weights = np.exp(-(((np.maximum(x[:, None], y[:, :, None]) - 1.15) / 0.3) ** 2)).reshape(len(places), -1)
    return weights / weights.sum(axis=1, keepdims=True)
