"""Where colours and edges lie in a round window: the channel density of the default method.

The cells are sectors of rings, and orientation is measured against the radius, so turning the window only rolls the
cells. Each cell holds three unit vectors (colour, lightness, orientation): the scalar product of two layouts is then
bounded in every cell, and a hidden cell can do only so much harm.
"""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats
from viewmatch.jit import summing_kernel

RINGS, SECTORS, CHANNELS = 3, 16, 8
LENGTH = RINGS * SECTORS * CHANNELS
COLOUR, LIGHTNESS, EDGES = slice(0, 3), slice(3, 5), slice(5, 8)
SHARES = (0.55, 0.1, 0.35)
"""The weights of colour, lightness and orientation in a score."""

SIDE = 26
WINDOW = SIDE / (SIDE - 2)
"""The samples are a square this much wider than the disc, so that gradients reach its rim."""
_RADII = (0.2, 0.5, 0.8)


def _pooling() -> Floats:
    """(cells, grid points): a Gaussian around each cell's centre."""
    turns = np.exp(2j * np.pi * np.arange(SECTORS) / SECTORS)
    steps = (2 * np.arange(SIDE) + 1 - SIDE) / (SIDE - 2)
    grid = (steps + 1j * steps[:, None]).ravel()
    centres = np.outer(_RADII, turns).reshape(-1, 1)
    weights = np.exp(-(abs(grid - centres) ** 2) / (2 * 0.125**2)) * (np.maximum(abs(grid.real), abs(grid.imag)) < 1)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


_POOLING = _pooling()
_AREAS = np.repeat(np.array([0.6, 1.0, 1.1], np.float32), SECTORS)
_CELL_TURNS = np.tile(np.exp(-4j * np.pi * np.arange(SECTORS) / SECTORS), RINGS).astype(np.complex64)


def layouts(samples: Floats, grey: bool) -> Floats:
    """(windows, RINGS, SECTORS, CHANNELS) from (windows, 3 or more, SIDE²) colours."""
    planes = _planes(samples)
    cells = (planes.reshape(-1, SIDE * SIDE) @ _POOLING.T).reshape(len(samples), 5, RINGS * SECTORS)
    layout = _embed(cells, _CELL_TURNS, _AREAS).reshape(-1, RINGS, SECTORS, CHANNELS)
    if grey:
        layout[..., COLOUR] = 0
    return layout


def taught_layout(samples: Floats, inside: Floats, grey: bool) -> Floats:
    """The layout of a view, weighted so that its product with a picture's is at most 1.

    `inside` says how far each sample belongs to the object. Colour counts only there; edges count at its rim too.
    """
    planes = _planes(samples[None])[0]
    cover = _POOLING @ inside
    cells = planes @ _POOLING.T
    cells[:3] = (planes[:3] * inside) @ _POOLING.T / (cover + 1e-4)
    within, rim = _AREAS * cover**2 + 1e-6, _AREAS * np.minimum(2 * cover, 1) + 1e-6
    layout = _embed(cells[None], _CELL_TURNS, within)[0]
    for channels, share, weights in zip((COLOUR, LIGHTNESS, EDGES), SHARES, (within, within, rim), strict=True):
        layout[:, channels] *= share * (weights / weights.sum())[:, None]
    if grey:  # Lightness and orientation take over the share of colour.
        layout[:, COLOUR] = 0
        layout /= 1 - SHARES[0]
    return layout.ravel()


@summing_kernel
def _planes(samples: Floats) -> Floats:
    """(windows, 5, points): red, green, blue, and the gradient's double-angle vector, whose length is its certainty."""
    planes = np.zeros((len(samples), 5, SIDE * SIDE), np.float32)
    for n in range(len(samples)):
        plane, white = planes[n], np.float32(0.25)
        for i in range(SIDE * SIDE):
            white = max(white, samples[n, 0, i], samples[n, 1, i], samples[n, 2, i])
        for c in range(3):
            for i in range(SIDE * SIDE):
                plane[c, i] = samples[n, c, i] * (np.float32(240) / white)
        for i in range(SIDE, SIDE * (SIDE - 1)):
            xx = yy = xy = light = np.float32(0)
            for c in range(3):
                dx, dy = plane[c, i + 1] - plane[c, i - 1], plane[c, i + SIDE] - plane[c, i - SIDE]
                xx, yy, xy, light = xx + dx * dx, yy + dy * dy, xy + dx * dy, light + plane[c, i]
            doubt = np.float32(0.1) * light + np.float32(10)
            unit = np.float32(1) / (xx + yy + doubt * doubt)
            plane[3, i], plane[4, i] = (xx - yy) * unit, np.float32(2) * xy * unit
    return planes


@summing_kernel
def _embed(cells: Floats, turns: NDArray[np.complex64], weights: Floats) -> Floats:
    count = cells.shape[2]
    layout = np.empty((len(cells), count, CHANNELS), np.float32)
    for n in range(len(cells)):
        red, green, blue = cells[n, 0], cells[n, 1], cells[n, 2]
        usual = total = np.float32(0)
        for i in range(count - SECTORS):  # The outer ring is often backdrop.
            usual, total = usual + weights[i] * (red[i] + green[i] + blue[i] + 30), total + weights[i]
        for i in range(count):
            light, out = red[i] + green[i] + blue[i] + 30, layout[n, i]
            a, b = (red[i] - green[i]) / light, ((red[i] + green[i]) / 2 - blue[i]) / light
            unit = 1 / np.sqrt(a * a + b * b + 0.22**2)
            out[0], out[1], out[2] = a * unit, b * unit, 0.22 * unit
            contrast = (light - usual / total) / (light + usual / total)
            unit = 1 / np.sqrt(contrast * contrast + 0.2**2)
            out[3], out[4] = contrast * unit, 0.2 * unit
            edge = complex(cells[n, 3, i], cells[n, 4, i]) * turns[i]
            unit = 1 / np.sqrt(edge.real**2 + edge.imag**2 + 0.12**2)
            out[5], out[6], out[7] = edge.real * unit, edge.imag * unit, 0.12 * unit
    return layout
