"""A frame as a grid of cells, each with channels for the direction of its edges and for its colour."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.jit import inline, summing_kernel
from viewmatch.media.picture import Picture
from viewmatch.recognition.scenes.frame import Planes, small_frame

ROWS, COLUMNS = 16, 20
DIRECTIONS = 8
CHANNELS = DIRECTIONS + 3
"""The directions, then log brightness and two log opponent colours."""

_CELL = 4
_CLEAR_EDGE = 0.15
"""The gradient of log brightness at which a pixel counts half."""
_FAINT = 0.15
"""A cell with less contrast than this is mostly noise, and is not raised to full length."""
_LEAST_ENERGY = 0.2
"""Likewise for a whole frame."""
_BRIGHTNESS_GAIN, _COLOUR_GAIN = 0.3, 4.0
_ODD_COLOUR = 0.3
_STRONG_COLOUR = 0.3
"""Colour contrast levels off here, so that it never drowns the edges."""


def encode_cells(picture: Picture) -> Planes:
    """(CHANNELS + 1, ROWS, COLUMNS), blind to exposure. The last plane is how much of a cell shows the scene."""
    return _pool(*small_frame(picture, COLUMNS * _CELL, ROWS * _CELL))


def layout(cells: Planes) -> Planes:
    """How each cell differs from its wide surroundings. It survives a step aside, so it finds the closest views."""
    return _contrast(cells, 6.0)


def texture(cells: Planes) -> Planes:
    """How each cell differs from the cells next to it.

    That leaves out the sky, floor and horizon that most places share, so it tells a taught place from a similar one.
    """
    return _contrast(cells, 1.5)


@summing_kernel
def blur(planes: Planes, sigma: float) -> Planes:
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


@inline
def _direction(dx: float, dy: float) -> tuple[int, int, float]:
    """The axis and the diagonal that a gradient lies between, in eighths of a turn, and the diagonal's share."""
    axis = (0 if dx > 0 else 4) if abs(dx) > abs(dy) else (2 if dy > 0 else 6)
    diagonal = (1 if dx > 0 else 3) if dy > 0 else (7 if dx > 0 else 5)
    slope = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + 1e-9)
    return axis, diagonal, slope * (1.35 - 0.35 * slope)  # 4 / pi * arctan(slope), to within 0.006


@summing_kernel
def _pool(planes: Planes, shown: NDArray[np.bool_]) -> Planes:
    height, width = shown.shape
    grey = (planes[0] + planes[1] + planes[2]) / np.float32(3)
    # Tied to the exposure, so that the logarithm stays blind to it and yet does not blow up the noise in shadows.
    floor = np.float32(0.15 * (grey * shown).sum() / max(shown.sum(), 1) + 0.01)
    light = np.log(grey + floor)
    sums = np.zeros((ROWS + 2, COLUMNS + 2, CHANNELS + 2), np.float32)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        row, down = divmod(y + _CELL // 2, _CELL)
        for x in range(width):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            if not (shown[y, x] and shown[above, x] and shown[below, x] and shown[y, left] and shown[y, right]):
                continue
            dx, dy = (light[y, right] - light[y, left]) / 2, (light[below, x] - light[above, x]) / 2
            magnitude = np.sqrt(dx * dx + dy * dy)
            certainty = magnitude / (magnitude + _CLEAR_EDGE)
            axis, diagonal, share = _direction(dx, dy)
            column, across = divmod(x + _CELL // 2, _CELL)
            for i in range(2):
                for j in range(2):
                    weight = abs(1 - i - (down + 0.5) / _CELL) * abs(1 - j - (across + 0.5) / _CELL)
                    cell = sums[row + i, column + j]
                    cell[axis] += weight * certainty * (1 - share)
                    cell[diagonal] += weight * certainty * share
                    # Colours relative to the brightness, or a lamp would outweigh the rest of its cell.
                    cell[DIRECTIONS] += weight * light[y, x]
                    relative = weight / (grey[y, x] + floor)
                    cell[DIRECTIONS + 1] += relative * (planes[0, y, x] - planes[1, y, x])
                    cell[DIRECTIONS + 2] += relative * ((planes[0, y, x] + planes[1, y, x]) / 2 - planes[2, y, x])
                    cell[CHANNELS] += weight
    cells = np.empty((CHANNELS + 1, ROWS, COLUMNS), np.float32)
    for y in range(ROWS):
        for x in range(COLUMNS):
            cell = sums[y + 1, x + 1]
            for channel in range(CHANNELS):
                mean = cell[channel] / (cell[CHANNELS] + 1e-6)
                cells[channel, y, x] = np.sqrt(mean) if channel < DIRECTIONS else mean
            cells[CHANNELS, y, x] = cell[CHANNELS] / _CELL**2
    return cells


@summing_kernel
def _contrast(cells: Planes, sigma: float) -> Planes:
    """(CHANNELS, ROWS, COLUMNS), in which the mean square length of a cell is one, unless the frame is nearly flat."""
    shown = cells[CHANNELS]
    # A bright coat would tint the surroundings of every cell, so a colour far from the frame's own has less say.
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
