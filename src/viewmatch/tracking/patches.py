"""A thing and its surroundings as cells of orientation and colour channels, on a grid that moves with the thing."""

import math
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.image.local_contrast import CELL, log_brightness, pooled
from viewmatch.image.pyramid import ALPHA, SHOWN
from viewmatch.media.picture import Box
from viewmatch.recognition.extraction import Features

CELLS, INNER = 32, 10
"""Cells across a patch, and across the thing's box in the middle of it."""
OFFSETS = ((np.arange(CELLS) - (CELLS - 1) / 2) / (INNER / 2)).astype(np.float32)
"""The offset of each row or column from the centre. The box reaches from -1 to 1."""
RADII = np.hypot(OFFSETS, OFFSETS[:, None])
CORE = np.maximum(1.1 - RADII**2, 0) / np.maximum(1.1 - RADII**2, 0).sum()
"""The weights of the object's cells. They fall off with the radius, as few objects fill the corners of their box."""
REACH = np.maximum(abs(OFFSETS), abs(OFFSETS[:, None]))
AROUND = ((REACH > 1.05) & (REACH < 2.2)).astype(np.float32)
"""Weights of the surroundings."""
AROUND /= AROUND.sum()

_FAINT, _LIGHTNESS, _CHROMA = 0.03, 0.3, 0.6
_LEAST_SIDE = 4.0
_MIDDLE = np.s_[CELLS // 2 - INNER // 2 - 3 : CELLS // 2 + INNER // 2 + 3]
_FITTED = np.s_[CELLS // 2 - INNER // 2 - 2 : CELLS // 2 + INNER // 2 + 2]


class RotatedBox(NamedTuple):
    """A rectangle in the user's pixels, by its middle, turned anticlockwise by `angle` radians."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def of(cls, box: Box) -> "RotatedBox":
        return cls(box.left + box.width / 2, box.top + box.height / 2, max(box.width, 1), max(box.height, 1))

    @property
    def box(self) -> Box:
        """The upright box around the ellipse that is inscribed in this rectangle."""
        cosine, sine = math.cos(self.angle), math.sin(self.angle)
        width = math.hypot(self.width * cosine, self.height * sine)
        height = math.hypot(self.width * sine, self.height * cosine)
        return Box(self.x - width / 2, self.y - height / 2, width, height)

    @property
    def matrix(self) -> Doubles:
        """From the square between -1 and 1 into the user's pixels."""
        cosine, sine, across, down = math.cos(self.angle), math.sin(self.angle), self.width / 2, self.height / 2
        return np.array([[cosine * across, sine * down, self.x], [-sine * across, cosine * down, self.y], [0, 0, 1]])

    def changed(
        self, right: float, down: float, widen: float = 0, heighten: float = 0, turn: float = 0
    ) -> "RotatedBox":
        """A changed copy. The shifts are in half sides, the stretches are logarithms, and the turn is in radians."""
        x, y, _ = (self.matrix @ (right, down, 1)).tolist()
        width, height = self.width * math.exp(widen), self.height * math.exp(heighten)
        return RotatedBox(x, y, max(width, _LEAST_SIDE), max(height, _LEAST_SIDE), self.angle + float(turn))

    def distance(self, other: "RotatedBox") -> float:
        """The distance between the centres, in units of this box's mean side."""
        return math.hypot(self.x - other.x, self.y - other.y) / math.sqrt(self.width * self.height)


class Patch(NamedTuple):
    channels: Floats
    """(channels, cells, cells): orientations, then lightness and two of chroma."""
    colours: Floats
    """(3, 2 × cells, 2 × cells), from 0 to 1."""
    shown: Floats
    """(2 × cells, 2 × cells), 1 within the picture and 0 beyond it."""


def sample(frame: Features, region: RotatedBox, cells: int = CELLS) -> Patch:
    side, step = CELL * cells, 2 / (INNER * CELL)
    grid = np.array([[step, 0, -step * side / 2], [0, step, -step * side / 2], [0, 0, 1]])
    matrix = np.linalg.solve(frame.to_user, region.matrix @ grid)
    planes = frame.pyramid.warp(matrix, side, side).reshape(-1, side, side)
    grey = (planes[0] + planes[1] + planes[2]) * np.float32(1 / 3)
    box = np.s_[(side - INNER * CELL) // 2 : (side + INNER * CELL) // 2]
    mean = float(grey[box, box].mean())
    orientations = orientation_cells(log_brightness(grey, mean), planes[SHOWN], _FAINT)[:DIRECTIONS]
    red, green, blue = (log_brightness(pooled(plane), mean) for plane in planes[:ALPHA])
    lightness = (red + green + blue) / 3 - log_brightness(np.full(1, mean, np.float32), mean)
    colours = [_LIGHTNESS * lightness, _CHROMA * (red - green), _CHROMA * ((red + green) / 2 - blue)]
    return Patch(np.concatenate([orientations, colours]), planes[:ALPHA, ::2, ::2], planes[SHOWN, ::2, ::2])


def likeness(first: Floats, second: Floats, weights: Floats = CORE) -> float:
    """The correlation of two patches' channels, under weights that sum to 1."""
    one, other = (channels.reshape(len(channels), -1) for channels in (first, second))
    one, other = (part - part @ weights.reshape(-1, 1) for part in (one, other))
    weighted, other_weighted = one * weights.ravel(), other * weights.ravel()
    return float(np.vdot(weighted, other) / np.sqrt(np.vdot(weighted, one) * np.vdot(other_weighted, other) + 1e-8))


def deformation(channels: Floats, template: Floats, aspect: float) -> Doubles:
    """One robust Gauss-Newton step that lays the template on the channels.

    It is a shift right and down, a zoom, a change of aspect and a turn, in the units of `RotatedBox.changed`.
    """
    mean = (channels[:, _MIDDLE, _MIDDLE] + template[:, _MIDDLE, _MIDDLE]) * np.float32(INNER / 8)
    across, down = mean[:, 1:-1, 2:] - mean[:, 1:-1, :-2], mean[:, 2:, 1:-1] - mean[:, :-2, 1:-1]
    x, y, weights = OFFSETS[_FITTED], OFFSETS[_FITTED, None], np.clip(3 * (1.3 - RADII[_FITTED, _FITTED]), 0, 1)
    residuals = template[:, _FITTED, _FITTED] - channels[:, _FITTED, _FITTED]
    residuals -= (residuals * weights).sum(axis=(1, 2), keepdims=True) / weights.sum()
    squares = (residuals**2).sum(axis=0)
    weights = weights / (1 + squares / (np.median(squares[weights > 0]) + 1e-9))
    turning = across * y / aspect - down * x * aspect
    jacobian = np.array([across, down, across * x + down * y, across * x - down * y, turning])
    weighted = (jacobian * weights).reshape(len(jacobian), -1)
    hessian = weighted @ jacobian.reshape(weighted.shape).T
    damping = np.eye(len(hessian)) * (0.004 * np.trace(hessian) + 1e-6)
    return np.linalg.solve(hessian + damping, weighted @ residuals.ravel()).clip(-0.15, 0.15)
