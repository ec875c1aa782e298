"""Exhaustive searches by correlation in the Fourier domain, which need no print on the part."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from viewmatch.arrays import Doubles, Floats
from viewmatch.geometry.transforms import similarity, stretch
from viewmatch.image.filters import smoothed
from viewmatch.image.pyramid import SHOWN, build_pyramid
from viewmatch.recognition.inspection.layout import Layout, Photo, SampleGrid, grid_over

AREA, MOST_AREA = 20**2, 320**2
"""The part's area in pixels during the edge search, and the largest area of the whole picture at that scale."""
ANGLES, PEAKS = 32, 3
RINGS, TURNS = 32, 360
SYMMETRIC = 0.7
"""A part whose correlation with a rotated copy of itself exceeds this needs a search for its exact angle."""


class EdgeSearch:
    """Searches for the edges of a view at every position and angle."""

    def __init__(self, layout: Layout, view: Photo, placement: Doubles) -> None:
        bounds = layout.bounds
        self._spacing, self._centring = math.sqrt(bounds.width * bounds.height / AREA), layout.centring
        self._side = side = math.ceil(math.hypot(bounds.width, bounds.height) / self._spacing)
        upright = grid_over(bounds, self._spacing / 2, 4)
        weights = layout.on_part(upright) * layout.prior(upright) * upright.sample(view.pyramid, placement)[SHOWN]
        pyramid = build_pyramid(np.dstack([(255 * weights).astype(np.uint8)] * 3))
        patterns = np.empty((ANGLES, side, side), np.float32)
        for step in range(ANGLES):
            turn = similarity(0, 0, self._spacing, -360 * step / ANGLES) @ stretch(1, 1, -side / 2, -side / 2)
            grid = SampleGrid(np.linalg.inv(self._centring) @ turn, side, side)
            edges, counts = (
                _edges(view, placement, grid),
                grid.sample(pyramid, np.linalg.inv(upright.matrix).astype(float)),
            )
            counts = counts[0] * counts[SHOWN]
            pattern = counts * (edges - (counts * edges).sum() / (counts.sum() + 1e-9))
            patterns[step] = pattern / (np.linalg.norm(pattern) + 1e-9)
        self._spectra = lru_cache(3)(lambda shape: fft.rfft2(patterns[:, ::-1, ::-1], shape))

    def placements(self, picture: Photo, size: float) -> Iterator[Doubles]:
        """The best placements, at the scale at which one unit of the part's coordinates is `size` pixels."""
        step, half = size * self._spacing, self._side // 2
        columns, rows = math.ceil(picture.width / step), math.ceil(picture.height / step)
        if columns * rows > MOST_AREA or min(columns, rows) < 4:
            return
        edges = _edges(picture, np.eye(3), SampleGrid(stretch(step, step), columns, rows))
        shape = tuple(fft.next_fast_len(max(count + half, self._side), real=True) for count in (rows, columns))
        scores = fft.irfft2(self._spectra(shape) * fft.rfft2(edges - edges.mean(), shape), shape)
        scores = scores[:, half : half + rows, half : half + columns]
        for _ in range(PEAKS):
            angle, y, x = map(int, np.unravel_index(scores.argmax(), scores.shape))
            left, top = ((place + half + 1 - self._side / 2) * step for place in (x, y))
            yield similarity(left, top, size, 360 * angle / ANGLES) @ self._centring
            scores[(angle + np.arange(-2, 3)) % ANGLES, max(y - 4, 0) : y + 5, max(x - 4, 0) : x + 5] = -np.inf


class AngleSearch:
    """Searches for the angle of a nearly symmetric part, such as a gear with a keyway, once its centre is known."""

    def __init__(self, layout: Layout, view: Photo, placement: Doubles) -> None:
        radius = 1.0 if layout.is_cut_out else min(layout.bounds[2:]) / 2
        self._grid = SampleGrid(stretch(radius / RINGS, radius / RINGS, -radius, -radius), 2 * RINGS, 2 * RINGS)
        turns, radii = np.radians(np.arange(TURNS) * 360 / TURNS), np.arange(RINGS)[:, None] + 0.5
        self._places = RINGS - 0.5 + np.array([-radii * np.sin(turns), radii * np.cos(turns)])
        self._view = self._rings(view, placement)
        own = self._correlation(self._view)
        self.is_needed = bool(own[TURNS // 12 : -TURNS // 12].max() > SYMMETRIC * own[0])

    def placement(self, picture: Photo, placement: Doubles) -> Doubles:
        turn = int(self._correlation(self._rings(picture, placement)).argmax())
        return placement @ similarity(0, 0, 1, 360 * turn / TURNS)

    def _rings(self, picture: Photo, placement: Doubles) -> NDArray[np.complex64]:
        grey = self._grid.sample(picture.layers, placement)[:3].mean(axis=0)
        return fft.rfft(ndimage.map_coordinates(grey - grey.mean(), self._places, order=1, mode="nearest"))

    def _correlation(self, rings: NDArray[np.complex64]) -> Floats:
        return fft.irfft((rings * self._view.conj()).sum(axis=0), TURNS)


def _edges(picture: Photo, placement: Doubles, grid: SampleGrid) -> Floats:
    """The smoothed gradient magnitude. Square roots make faint edges, as in dark glass, count beside bold print."""
    roots = np.sqrt(grid.finer(2).sample(picture.layers, placement)[:3] + np.float32(0.01))
    across, down = np.diff(roots, axis=2, append=roots[:, :, -1:]), np.diff(roots, axis=1, append=roots[:, -1:])
    slopes = np.sqrt(np.sqrt((across * across + down * down).sum(axis=0)) + np.float32(0.02))
    return smoothed(slopes[::2, ::2] + slopes[1::2, ::2] + slopes[::2, 1::2] + slopes[1::2, 1::2])
