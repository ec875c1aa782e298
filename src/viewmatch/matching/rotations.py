"""Products of two ring-shaped layouts at every rotation, by the convolution theorem.

A layout is (RINGS, SECTORS, CHANNELS). Its Fourier coefficients are (BANDS, 2, RINGS × CHANNELS), flattened: the cosine
and the sine part of each frequency around the rings. The first band is the mean. It needs more precision than one byte,
so its unused sine part holds a second, finer digit. The highest frequency, a hundredth of a layout, is dropped to make
room.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats, Integers
from viewmatch.density.layout import CHANNELS, LENGTH, RINGS, SECTORS
from viewmatch.instructions import fetch_row, short_product
from viewmatch.jit import kernel
from viewmatch.matching.approximate import as_shorts

BANDS = SECTORS // 2
BAND = LENGTH // BANDS
LOW_BANDS, IN_PHASE = 4, 0.85
"""The number of bands that hold nearly all of a layout, and a discount because they are seldom all in phase."""


def _cosines_and_sines() -> Floats:
    """(BANDS × 2, SECTORS)"""
    phases = 2 * np.pi * np.outer(np.arange(BANDS), np.arange(SECTORS)) / SECTORS
    table = np.stack([np.cos(phases), np.sin(phases)], axis=1)
    return table.reshape(SECTORS, SECTORS).astype(np.float32)


_SYNTHESIS = _cosines_and_sines()
# The mean is not scaled up like the other bands, since it would then leave them only a few levels of a byte.
_MEAN_SHRINKS, _FINER = np.float32(SECTORS**0.5), np.float32(1 / 128)
_ANALYSIS = _SYNTHESIS * np.float32((2 / SECTORS) ** 0.5)
_ANALYSIS[0] = 1 / SECTORS


def to_fourier(layouts: Floats) -> Floats:
    """The (layouts, LENGTH) Fourier coefficients."""
    return (_ANALYSIS @ layouts.reshape(-1, RINGS, SECTORS, CHANNELS)).swapaxes(1, 2).reshape(-1, LENGTH)


def round_coefficients(coefficients: Floats) -> Floats:
    """Round to whole numbers, and store the rounding error of the means in their finer digit."""
    rounded, means = np.round(coefficients), BAND // 2
    rounded[means:BAND] = np.round((coefficients[:means] - rounded[:means]) / _FINER)
    return rounded


def rotation_invariants(coefficients: Floats) -> Floats:
    """The rotation invariants: the means, and the magnitudes of the low frequencies.

    The product of two would bound that of the layouts at their best rotation, if all bands came into phase at once.
    """
    bands = coefficients.reshape(len(coefficients), BANDS, 2, -1)[:, : LOW_BANDS + 1]
    invariants = np.hypot(bands[:, :, 0], bands[:, :, 1]) * (np.float32(IN_PHASE) / _MEAN_SHRINKS)
    invariants[:, 0] = bands[:, 0, 0]
    return invariants.reshape(len(coefficients), -1)


def products_at_rotations(codes: NDArray[np.int8], steps: Floats, rows: Integers, coefficients: Floats) -> Floats:
    """The (rows, windows × SECTORS) products of packed layouts with each window's layout, at every rotation."""
    shorts, unit = as_shorts(_in_and_out_of_phase(coefficients.reshape(len(coefficients), BANDS, 2, -1)))
    products = _band_products(codes, steps, rows, shorts.reshape(-1, BAND)) @ (unit * _SYNTHESIS)
    return products.reshape(len(rows), len(coefficients) * SECTORS)


@kernel
def _in_and_out_of_phase(bands: Floats) -> Floats:
    """Two rows for each band. Their products with a taught band weigh the cosine and the sine of the turn."""
    rows = np.zeros((len(bands), BANDS, 2, 2, bands.shape[3]), np.float32)
    for window in range(len(bands)):
        for i in range(bands.shape[3]):
            rows[window, 0, 0, 0, i] = bands[window, 0, 0, i] * _MEAN_SHRINKS**2
            rows[window, 0, 0, 1, i] = rows[window, 0, 0, 0, i] * _FINER
            for band in range(1, BANDS):
                cosine, sine = bands[window, band, 0, i], bands[window, band, 1, i]
                rows[window, band, 0, 0, i], rows[window, band, 0, 1, i] = cosine, sine
                rows[window, band, 1, 0, i], rows[window, band, 1, 1, i] = sine, -cosine
    return rows


_product = short_product(BAND)


@kernel
def _band_products(codes: NDArray[np.int8], steps: Floats, rows: Integers, asked: NDArray[np.int16]) -> Floats:
    windows = len(asked) // SECTORS
    products = np.empty((len(rows) * windows, SECTORS), np.float32)
    for n, row in enumerate(rows):
        fetch_row(codes, rows, n)
        for window in range(windows):
            for k in range(SECTORS):
                total = _product(codes, row * BANDS + k // 2, asked, window * SECTORS + k)
                products[n * windows + window, k] = np.float32(total) * steps[row]
    return products
