"""A frame as a grid of cells, each with channels for the direction of its edges and for its colour."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.density.orientations import DIRECTIONS
from viewmatch.density.patch_codes import HARMONICS
from viewmatch.image.local_contrast import pooled
from viewmatch.jit import summing_kernel

ROWS, COLUMNS = 16, 20
CHANNELS = DIRECTIONS + 3
"""The directions, then log brightness and two log opponent colours."""

_FAINT = 0.15
"""A cell with less contrast than this is mostly noise, and is not raised to full length."""
_LEAST_ENERGY = 0.2
"""The same bound for the mean energy of a whole frame."""
_BRIGHTNESS_GAIN, _COLOUR_GAIN = 0.3, 4.0
_ODD_COLOUR = 0.3
_STRONG_COLOUR = 0.3
"""Colour contrast levels off here, so that it never drowns the edges."""


def layout_cells(orientations: Floats, colours: Floats, light: Floats, shown: Floats) -> Floats:
    """(CHANNELS + 1, ROWS, COLUMNS), of any shape of frame. The last plane is how much of a cell shows the scene.

    `orientations` are the cells of the pixels that the other planes hold.
    """
    # Colours relative to the brightness, or a lamp would outweigh the rest of its cell.
    red, green, blue = colours * (shown * np.exp(-light))
    pixels = light * shown, red - green, (red + green) / 2 - blue, shown
    fine = np.concatenate([orientations**2, [pooled(plane) for plane in pixels]])
    cells = _tents(fine.shape[1], ROWS) @ fine @ _tents(fine.shape[2], COLUMNS).T
    cells[:CHANNELS] /= cells[CHANNELS] + np.float32(1e-6)
    cells[:DIRECTIONS] = np.sqrt(cells[:DIRECTIONS])
    return cells


def layout_vectors(cells: Floats, shifts: Sequence[int]) -> Floats:
    """For each sideways shift, a unit vector of how the cells differ from their wide surroundings.

    It survives a step aside, so it finds the closest views. Each kind of channel is scaled by its spread over the
    frame, or the few strong ones, which the light changes most, would decide alone.
    """
    shown = cells[CHANNELS:]
    around = blur(np.concatenate([cells[:CHANNELS] * shown, shown]), 4.0)
    planes = (cells[:CHANNELS] - around[:CHANNELS] / (around[CHANNELS] + np.float32(1e-6))) * shown
    edges, light, colours = planes[:DIRECTIONS], planes[DIRECTIONS], planes[DIRECTIONS + 1 :]
    edges[:] = (HARMONICS @ edges.reshape(DIRECTIONS, -1)).reshape(edges.shape)
    edges /= (edges.std(axis=(1, 2), keepdims=True) + 1e-4) ** 0.7
    for part, size, least in ((edges, 1, 1e-4), (light, 0.5, 0.01), (colours, 1.5, 0.01)):
        part *= size / (part.std() + least)
    planes /= np.sqrt((planes * planes).sum(axis=0) + 4)
    padded = np.zeros((CHANNELS, ROWS // 2, 3 * COLUMNS), np.float32)
    padded[..., COLUMNS:-COLUMNS] = blur(planes, 1.0)[:, ::2]
    vectors = np.array([padded[..., COLUMNS + shift : 2 * COLUMNS + shift : 2] for shift in shifts])
    vectors = vectors.reshape(len(shifts), -1)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-6))


@lru_cache(32)
def _tents(old: int, new: int) -> Floats:
    """(new, old) weights of overlapping cells."""
    offsets = (np.arange(old) + 0.5) / old - (np.arange(new)[:, None] + 0.5) / new
    weights = np.maximum(1 - abs(offsets) * min(old, new), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def texture(cells: Floats) -> Floats:
    """How each cell differs from the cells next to it.

    It is sharp enough to align two frames by, and a passer-by changes only the cells that they hide.
    """
    return _contrast(cells, 1.5)


@summing_kernel
def blur(planes: Floats, sigma: float) -> Floats:
    """A Gaussian blur of (planes, ROWS, COLUMNS), with nothing beyond the frame."""
    bell = np.exp(-0.5 * (np.arange(1 - COLUMNS, COLUMNS) / sigma) ** 2)
    # Tails that are too small for float32 would take the processor's slow path.
    taps = np.where(bell > 1e-6, bell / bell.sum(), 0).astype(np.float32)
    across = np.empty((COLUMNS, COLUMNS), np.float32)
    for x in range(COLUMNS):
        across[x] = taps[COLUMNS - 1 - x : 2 * COLUMNS - 1 - x]
    down, blurred = across[:ROWS, :ROWS].copy(), np.empty_like(planes)
    for plane in range(len(planes)):
        blurred[plane] = down @ planes[plane] @ across
    return blurred


@summing_kernel
def _contrast(cells: Floats, sigma: float) -> Floats:
    """(CHANNELS, ROWS, COLUMNS), in which the mean square length of a cell is one, unless the frame is nearly flat."""
    shown = cells[CHANNELS]
    # A bright coat would tint every cell's surroundings, so colours far from the frame's median weigh less.
    usual, inside = shown.copy(), shown.ravel() > 0
    if inside.any():
        for channel in range(DIRECTIONS + 1, CHANNELS):
            usual /= 1 + ((cells[channel] - np.median(cells[channel].ravel()[inside])) / _ODD_COLOUR) ** 2
    weighted = cells * usual
    weighted[CHANNELS] = usual
    around = blur(weighted, sigma)
    contrast = cells[:CHANNELS] - around[:CHANNELS] / (around[CHANNELS] + np.float32(1e-6))
    energy = 0.0
    for y in range(ROWS):
        for x in range(COLUMNS):
            edges = colours = 0.0
            for channel in range(DIRECTIONS):
                edges += contrast[channel, y, x] ** 2
            for channel in range(DIRECTIONS, CHANNELS):
                contrast[channel, y, x] *= _BRIGHTNESS_GAIN if channel == DIRECTIONS else _COLOUR_GAIN
                colours += contrast[channel, y, x] ** 2
            damping = 1 / np.sqrt(1 + colours / _STRONG_COLOUR**2)
            square = edges + colours * damping**2
            gain = shown[y, x] / np.sqrt(square + _FAINT**2)
            for channel in range(CHANNELS):
                contrast[channel, y, x] *= gain if channel < DIRECTIONS else gain * damping
            energy += square * gain**2
    contrast /= np.float32(np.sqrt(max(energy, _LEAST_ENERGY * max(shown.sum(), shown.size / 4)) / shown.size))
    return contrast
