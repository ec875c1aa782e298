"""A correlation filter that tells a thing from its surroundings.

It is the spatially regularised filter of Danelljan et al. (SRDCF, 2015): ridge regression over all shifts of the
patches so far, with a penalty that grows away from the box, so that the filter holds the thing and not its backdrop.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from viewmatch.arrays import Floats
from viewmatch.tracking.patches import CELLS, RADII

_WINDOW = np.sqrt(np.outer(*[np.hanning(CELLS + 2)[1:-1]] * 2)).astype(np.float32)
_PENALTY = (0.008 + 0.02 * RADII**2) ** 2
_EDGE_PENALTY = 0.028**2
_TAPER = 1 / np.sqrt(1 + _PENALTY / (200 * _EDGE_PENALTY))
_FIRST_SHARE = 0.15
"""The weight that the first patch keeps for good, since it alone is known to show the object."""
_FIRST_ITERATIONS, _ITERATIONS = 16, 3


@cache
def shifts(cells: int) -> Floats:
    """The shift that each row or column of a response stands for."""
    return np.fft.fftfreq(cells, 1 / cells).astype(np.float32)


_PEAK = fft.rfft2(np.exp(-(shifts(CELLS) ** 2 + shifts(CELLS)[:, None] ** 2) / 2)).real


class CorrelationFilter:
    def __init__(self, channels: Floats) -> None:
        self._covariances, self._targets = _normal_equations(channels)
        self._first = _FIRST_SHARE * self._covariances, _FIRST_SHARE * self._targets
        self._filter = np.zeros_like(channels)
        self._spectra: dict[int, NDArray[np.complex64]] = {}
        self._iterations = _FIRST_ITERATIONS

    def learn(self, channels: Floats, rate: float) -> None:
        for mean, new, first in zip(
            (self._covariances, self._targets), _normal_equations(channels), self._first, strict=True
        ):
            mean += rate * ((1 - _FIRST_SHARE) * new + first - mean)
        self._iterations = min(self._iterations + _ITERATIONS, _FIRST_ITERATIONS)  # Solved only when needed.

    def response(self, channels: Floats) -> Floats:
        """The response at each shift of a patch of any size. It is about 1 where the object looks as it was learnt."""
        if self._iterations:
            self._solve()
        cells = channels.shape[1]
        if cells not in self._spectra:
            margin = (cells - CELLS) // 2
            self._spectra[cells] = fft.rfft2(np.pad(self._filter, ((0, 0), (margin,) * 2, (margin,) * 2))).conj()
        return fft.irfft2((_spectrum(channels) * self._spectra[cells]).sum(axis=0))

    def _solve(self) -> None:
        """Preconditioned conjugate gradients, from the last solution."""

        def applied(weights: Floats) -> Floats:
            spectrum = fft.rfft2(weights)
            return fft.irfft2((self._covariances * spectrum).sum(axis=1)) + _PENALTY * weights

        powers = np.einsum("ccyx->cyx", self._covariances).real
        gains = 1 / (0.7 * powers + 0.3 * powers.mean(axis=0) + _EDGE_PENALTY)
        residual, direction, before = fft.irfft2(self._targets) - applied(self._filter), np.zeros_like(self._filter), 1
        for _ in range(self._iterations):
            eased = _TAPER * fft.irfft2(fft.rfft2(_TAPER * residual) * gains)
            size = np.vdot(residual, eased) + 1e-20
            direction, before = eased + size / before * direction, size
            change = applied(direction)
            step = size / (np.vdot(direction, change) + 1e-12)
            self._filter += step * direction
            residual -= step * change
        self._iterations, self._spectra = 0, {}


def _spectrum(channels: Floats) -> NDArray[np.complex64]:
    centred = (channels - channels.mean(axis=(1, 2), keepdims=True)) / CELLS
    return fft.rfft2(centred * _WINDOW if channels.shape[1] == CELLS else centred)


def _normal_equations(channels: Floats) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    """For each frequency, the products of all pairs of channels, and of each with the wanted response."""
    spectrum = _spectrum(channels)
    return spectrum[:, None] * spectrum.conj(), spectrum * _PEAK
