"""A thing's present looks, by which it is followed while no taught view fits it.

As in Bertinetto et al.'s Staple, a correlation filter on orientation channels finds the shift, and colours that tell
the thing from its surroundings help. The filter adapts in every frame. The colours are learnt only where a taught view
was verified, so they cannot drift onto the backdrop or a hand.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.media.picture import Box, Picture

Singles = NDArray[np.float32]

_CELLS, _CELL, _INNER = 32, 3, 14
"""Cells across a patch, pixels across a cell, and cells across the thing's box in the middle of the patch."""
_BOX = np.s_[..., (_CELLS - _INNER) // 2 : (_CELLS + _INNER) // 2, (_CELLS - _INNER) // 2 : (_CELLS + _INNER) // 2]
_ORIENTATIONS, _LEVELS = 8, 12
_RATE, _VERIFIED_RATE = 0.05, 0.15
_ZOOM, _TURN, _DAMPING = 0.06, 6.0, 0.6
_COLOUR_WEIGHT = 0.3
_OFFSETS = np.fft.fftfreq(_CELLS, 1 / _CELLS)
_WINDOW = np.outer(*[np.hanning(_CELLS + 2)[1:-1]] * 2).astype(np.float32)
_PEAK = np.fft.rfft2(np.exp(-(_OFFSETS[:, None] ** 2 + _OFFSETS**2) / 2.4)).astype(np.complex64)
_CELL_OF_PIXEL = np.add.outer(*(np.arange(_CELLS * _CELL) // _CELL * step for step in (_CELLS, 1))).ravel()
_FROM_MIDDLE = (np.arange(_CELLS) - (_CELLS - 1) / 2) / (_INNER / 2)
_CORE = np.maximum(1.1 - _FROM_MIDDLE[:, None] ** 2 - _FROM_MIDDLE**2, 0)
_AROUND = np.maximum.outer(abs(_FROM_MIDDLE), abs(_FROM_MIDDLE)) > 1


class Region(NamedTuple):
    """A rectangle in the user's pixels, by its middle, turned anticlockwise by `angle` degrees."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def of(cls, box: Box) -> "Region":
        return cls(box.left + box.width / 2, box.top + box.height / 2, box.width, box.height)

    @property
    def box(self) -> Box:
        """Round the ellipse within it, since few things fill their corners."""
        cosine, sine = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        width, height = (
            math.hypot(self.width * cosine, self.height * sine),
            math.hypot(self.width * sine, self.height * cosine),
        )
        return Box(float(self.x - width / 2), float(self.y - height / 2), width, height)

    def changed(self, log_zoom: float, turn: float) -> "Region":
        zoom = math.exp(log_zoom)
        return Region(self.x, self.y, zoom * self.width, zoom * self.height, self.angle + turn)


class Sighting(NamedTuple):
    region: Region
    likeness: float
    """The correlation of what is in the box with the thing's recent looks."""
    colour: float
    """How much of the thing's own colour is in the box, as a share of what there was when it was verified."""


class _Patch(NamedTuple):
    channels: Singles
    """(channels, cells, cells)."""
    colours: NDArray[np.int64]
    """The histogram bin of each pixel."""

    @property
    def spectrum(self) -> NDArray[np.complexfloating]:
        return np.fft.rfft2(self.channels * _WINDOW)


class Appearance:
    def __init__(self, picture: Picture, region: Region) -> None:
        nothing: NDArray = np.zeros(())
        self._numerator = self._denominator = self._looks = self._inside = self._around = nothing
        self._learn(_patch(picture, region), 1.0, 1.0)

    def learn(self, picture: Picture, region: Region, verified: bool) -> None:
        self._learn(_patch(picture, region), _VERIFIED_RATE if verified else _RATE, _VERIFIED_RATE * verified)

    def find(self, picture: Picture, guesses: list[Region]) -> Sighting:
        """The likeliest region within about half its size of one of the guesses."""
        _, region = max(self._shifted(picture, guess) for guess in set(guesses))
        peak, region = self._shifted(picture, region)
        changes = []
        for zoom, turn in ((_ZOOM, 0), (0, _TURN)):
            less, more = (self._shifted(picture, region.changed(sign * zoom, sign * turn))[0] for sign in (-1, 1))
            changes.append(
                _DAMPING * (more - less) / max(2 * (2 * peak - less - more), abs(more - less), 0.05 * peak, 1e-9)
            )
        region = region.changed(changes[0] * _ZOOM, changes[1] * _TURN)
        patch = _patch(picture, region)
        now, before = (_centred(channels[_BOX]) for channels in (patch.channels, self._looks))
        likeness = float(np.vdot(now, before) / np.sqrt(np.vdot(now, now) * np.vdot(before, before) + 1e-3))
        colour = (self._ownership(patch) * _CORE).sum() / _CORE.sum() / max(self._own @ self._inside, 1e-3)
        return Sighting(region, likeness, float(colour))

    def likely_places(self, picture: Picture, region: Region, count: int) -> list[Region]:
        """The regions of this size, anywhere in the picture, that hold most of the thing's own colours."""
        step = max(round(min(region.width, region.height) / picture.scale / 8), 1)
        owned = self._own[_colour_bins(np.moveaxis(picture.pixels[step // 2 :: step, step // 2 :: step], 2, 0))]
        pixel, places = step * picture.scale, []
        for axis, length in enumerate((region.height, region.width)):
            offsets = np.arange(owned.shape[axis]) * (4 * pixel / length)
            owned = np.moveaxis(
                np.tensordot(np.exp(-0.5 * np.subtract.outer(offsets, offsets) ** 2), owned, (1, axis)), 0, axis
            )
        for _ in range(count if owned.size else 0):
            row, column = map(int, np.unravel_index(owned.argmax(), owned.shape))
            owned[max(row - 6, 0) : row + 7, max(column - 6, 0) : column + 7] = 0
            places.append(
                region._replace(x=picture.origin[0] + (column + 0.5) * pixel, y=picture.origin[1] + (row + 0.5) * pixel)
            )
        return places

    def _learn(self, patch: _Patch, rate: float, colour_rate: float) -> None:
        spectrum = patch.spectrum
        self._numerator = (1 - rate) * self._numerator + rate * _PEAK * spectrum.conj()
        self._denominator = (1 - rate) * self._denominator + rate * (abs(spectrum) ** 2).sum(axis=0)
        self._looks = (1 - 2 * rate) * self._looks + 2 * rate * patch.channels if rate < 1 else patch.channels
        self._inside = (1 - colour_rate) * self._inside + colour_rate * _histogram(patch, _CORE)
        self._around = (1 - colour_rate) * self._around + colour_rate * _histogram(patch, _AROUND)
        self._own = self._inside / (self._inside + self._around + 1e-4)

    def _ownership(self, patch: _Patch) -> NDArray[np.floating]:
        """For each cell, the probability by its colours that it is of the thing."""
        return np.bincount(_CELL_OF_PIXEL, self._own[patch.colours]).reshape(_CELLS, _CELLS) / _CELL**2

    def _shifted(self, picture: Picture, region: Region) -> tuple[float, Region]:
        patch = _patch(picture, region)
        filtered = (self._numerator * patch.spectrum).sum(axis=0) / (self._denominator + 1)
        owned = np.fft.rfft2(self._ownership(patch)) * np.fft.rfft2(_CORE / _CORE.sum()).conj()
        response = np.fft.irfft2((1 - _COLOUR_WEIGHT) * filtered + _COLOUR_WEIGHT * owned)
        row, column = np.unravel_index(response.argmax(), response.shape)
        down = _OFFSETS[row] + _vertex(response[:, column], int(row))
        right = _OFFSETS[column] + _vertex(response[row], int(column))
        shift = complex(right * region.width, down * region.height) / _INNER * np.exp(-1j * np.radians(region.angle))
        return float(response[row, column]), region._replace(x=region.x + shift.real, y=region.y + shift.imag)


def _patch(picture: Picture, region: Region) -> _Patch:
    """Of a region and its surroundings. The picture's border is repeated."""
    side, pixels = _CELLS * _CELL, picture.pixels
    turn = np.exp(-1j * np.radians(region.angle)) / picture.scale
    # Two samples a pixel, along its diagonal.
    steps = (np.arange(side) + np.array([[0.25], [0.75]]) - side / 2) / (_CELL * _INNER)
    middle = (complex(region.x, region.y) - complex(*picture.origin)) / picture.scale
    places = (middle + steps * region.width * turn)[:, None] + (1j * steps * region.height * turn)[..., None]
    rows, columns = (
        places.imag.astype(int).clip(0, len(pixels) - 1),
        places.real.astype(int).clip(0, pixels.shape[1] - 1),
    )
    first, second = pixels.reshape(-1, 3).take(rows * pixels.shape[1] + columns, axis=0)
    pixels = (first >> 1) + (second >> 1) + (first & 1)
    from viewmatch.features.edges import HALF_TURN, find_edges  # Looking after a gallery needs no Numba.

    edges = find_edges(np.moveaxis(pixels, 2, 0), 255)
    position, strength = edges.orientation.ravel() * (_ORIENTATIONS / HALF_TURN), edges.strength.ravel() / 128
    lower = position.astype(int)
    oriented = sum(
        np.bincount(bins % _ORIENTATIONS * _CELLS**2 + _CELL_OF_PIXEL, weights * strength**2, _ORIENTATIONS * _CELLS**2)
        for bins, weights in ((lower, lower + 1 - position), (lower + 1, position - lower))
    )
    oriented = np.reshape(oriented, (_ORIENTATIONS, _CELLS, _CELLS))
    oriented = np.sqrt(oriented / (oriented.sum(axis=0) + oriented.sum(axis=0).mean() + 0.1))
    red, green, blue = np.log(edges.colours[:, 1::_CELL, 1::_CELL] + np.float32(30))
    channels = np.concatenate(
        [oriented, [0.2 * (red + green + blue), 0.5 * (red - green), 0.25 * (red + green - 2 * blue)]]
    )
    return _Patch(_centred(channels).astype(np.float32), _colour_bins(edges.colours).ravel())


def _colour_bins(planes: NDArray[np.uint8]) -> NDArray[np.int64]:
    red, green, blue = planes.astype(np.int64) * _LEVELS >> 8
    return (red * _LEVELS + green) * _LEVELS + blue


def _centred(channels: NDArray[np.floating]) -> NDArray[np.floating]:
    return channels - channels.mean(axis=(1, 2), keepdims=True)


def _histogram(patch: _Patch, weights: NDArray) -> NDArray[np.floating]:
    """Spread to the neighbouring bins, since the light changes as the thing moves."""
    counts: NDArray = np.bincount(patch.colours, weights.ravel()[_CELL_OF_PIXEL], _LEVELS**3).reshape((_LEVELS,) * 3)
    spread = np.eye(_LEVELS) + 0.3 * (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1))
    for _ in range(3):
        counts = np.moveaxis(counts @ spread, 2, 0)
    return counts.ravel() / counts.sum()


def _vertex(values: NDArray[np.floating], peak: int) -> float:
    before, here, after = values.take([peak - 1, peak, peak + 1], mode="wrap")
    return float(0.5 * (after - before) / (2 * here - before - after + 1e-9))
