"""A taught view as alignment needs it: a small grid of colours, edges and weights, in a coarse and a fine size.

A view's own coordinates have their origin in the middle of its circle, and the circle's radius as their unit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid, add_edges
from viewmatch.features.reduction import reduce
from viewmatch.jit import kernel
from viewmatch.recognition.objects.subject import Subject

COARSE, FINE = 192, 1152
"""The most points of a grid."""
RED, GREEN, BLUE, EDGE, COVER, WEIGHT, COLUMN, ROW = range(8)
"""The rows of a template. COVER is the object's share of a point; WEIGHT is how much the point matters."""


class Template(NamedTuple):
    points: NDArray[np.uint8]
    """(8, COARSE or FINE), row by row. Points past the end of the grid have no weight."""
    grid: Floats
    """Where the first point lies (u, v), the steps across and down, and the numbers of columns and rows."""

    def solid_points(self) -> Floats:
        """(2, points): the places that are mostly object."""
        cover = self.points[COVER]
        return self.grid[:2, None] + self.grid[2:4, None] * self.points[COLUMN : ROW + 1, cover >= cover.max() // 2]

    def extent(self, placing: Floats) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of the object under a map."""
        return _extent(self.points, self.grid, placing)

    def covers(self, frames: Floats, points: Floats) -> NDArray[np.bool_]:
        """(frames, points): whether each of the (2, points) places, seen from each anchor frame, is on the object."""
        return _covers(self.points[COVER], self.grid, frames, points)


class Templates(NamedTuple):
    """Many of one size, by slot."""

    points: NDArray[np.uint8]
    grids: Floats
    grey: NDArray[np.bool_]


def cut_patch(subject: Subject, most: int) -> tuple[NDArray[np.uint8], Floats]:
    """The object as (rows, columns, 4) bytes of colour and cover, and the grid that they lie on."""
    pixels = subject.pyramid.level(0).copy()
    left, top, right, bottom = 0, 0, pixels.shape[1], pixels.shape[0]
    if subject.mask is None:
        pixels[..., 3] = 255
    else:
        # Weighted by cover, so that no backdrop bleeds into the object's rim. The margin shows the outline.
        pixels[..., 3] = 255
        pixels = (pixels * subject.mask[..., None] + 0.5).astype(np.uint8)
        rows, columns = np.flatnonzero(pixels[..., 3].any(1)), np.flatnonzero(pixels[..., 3].any(0))
        margin = round(1.6 * (len(rows) * len(columns) / most) ** 0.5) + 1
        pixels = np.pad(pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], [(margin,) * 2] * 2 + [(0, 0)])
        left, top, right, bottom = (
            columns[0] - margin,
            rows[0] - margin,
            columns[-1] + 1 + margin,
            rows[-1] + 1 + margin,
        )
    aspect = (right - left) / (bottom - top)
    fewer = max(round((most / max(aspect, 1 / aspect)) ** 0.5), 5)
    width, height = (min(most // fewer, 255), fewer)[:: 1 if aspect > 1 else -1]

    planes = _soften(reduce(pixels, width, height))
    planes[:3] /= np.maximum(planes[3], 1e-3)
    x, y, radius = subject.circle
    across, down = (right - left) / width, (bottom - top) / height
    grid = np.array([left + across / 2 - x, top + down / 2 - y, across, down, 0, 0], np.float32) / np.float32(radius)
    grid[4:] = width, height
    return np.ascontiguousarray((np.minimum(planes, 1) * 255 + 0.5).astype(np.uint8).transpose(1, 2, 0)), grid


def sample_patch(patch: NDArray[np.uint8], grid: Floats, windows: Floats, points: Floats) -> NDArray[np.uint8]:
    """(windows, points, 4) bytes of a patch on black, for maps into its view's own coordinates."""
    width, height = int(grid[4]), int(grid[5])
    colours = np.zeros((width * height + width + 2, 4), np.uint8)
    colours[: width * height] = pixels = patch.reshape(-1, 4)[: width * height]
    colours[: width * height, :3] = pixels[:, :3] * (pixels[:, 3:] / np.float32(255))
    maps = windows / grid[2:4, None]
    maps[:, :, 2] += 0.5 - grid[:2] / grid[2:4]
    return Pyramid(colours.view(np.uint32).ravel(), np.array([[0, width, height]])).sample(maps, points, 1.0)


def _soften(planes: Floats) -> Floats:
    """As much blur as a query gets from its pyramid and from interpolation."""
    padded = np.pad(planes, [(0, 0), (1, 1), (1, 1)], "edge")
    rows = 0.15 * (padded[:, :-2] + padded[:, 2:]) + 0.7 * padded[:, 1:-1]
    return 0.15 * (rows[:, :, :-2] + rows[:, :, 2:]) + 0.7 * rows[:, :, 1:-1]


def template_points(patch: NDArray[np.uint8], grid: Floats, cut_out: bool) -> NDArray[np.uint8]:
    """From the (points, 4) bytes of `cut_patch`, padded with zeros."""
    width, height = int(grid[4]), int(grid[5])
    edged = patch.copy()
    add_edges(edged.view(np.uint32).ravel()[: width * height], width)
    return _points(edged, patch[:, 3].copy(), width, height, cut_out)


@kernel
def _points(
    edged: NDArray[np.uint8], cover: NDArray[np.uint8], width: int, height: int, cut_out: bool
) -> NDArray[np.uint8]:
    points = np.zeros((8, len(cover)), np.uint8)
    for row in range(height):
        for column in range(width):
            i = row * width + column
            for channel in range(4):
                points[channel, i] = edged[i, channel]
            points[COVER, i], points[COLUMN, i], points[ROW, i] = cover[i], column, row
            if 0 < row < height - 1 and 0 < column < width - 1:
                # The outline is an edge against any backdrop.
                dx, dy = float(cover[i + 1]) - float(cover[i - 1]), float(cover[i + width]) - float(cover[i - width])
                outline = 255 * (dx * dx + dy * dy) / (dx * dx + dy * dy + 110**2)
                points[EDGE, i] = max(outline, edged[i, 3] if cover[i] > 128 else 0)
                off_centre = ((column + 0.5) / width - 0.5) ** 2 + ((row + 0.5) / height - 0.5) ** 2
                points[WEIGHT, i] = min(2.0 * cover[i], 255) if cut_out else 255 * np.exp(-off_centre / (2 * 0.27**2))
    return points


@kernel
def _covers(cover: NDArray[np.uint8], grid: Floats, frames: Floats, points: Floats) -> NDArray[np.bool_]:
    inside = np.zeros((len(frames), points.shape[1]), np.bool_)
    for n in range(len(frames)):
        x, y, cos, sin = frames[n]
        for i in range(points.shape[1]):
            column = (x + cos * points[0, i] - sin * points[1, i] - grid[0]) / grid[2] + 0.5
            row = (y + sin * points[0, i] + cos * points[1, i] - grid[1]) / grid[3] + 0.5
            if 0 <= column < grid[4] and 0 <= row < grid[5]:
                inside[n, i] = cover[int(row) * int(grid[4]) + int(column)] > 128
    return inside


@kernel
def _extent(points: NDArray[np.uint8], grid: Floats, m: Floats) -> tuple[float, float, float, float]:
    left, top, right, bottom, solid = np.inf, np.inf, -np.inf, -np.inf, max(points[COVER].max() // 2, 1)
    for i in range(points.shape[1]):
        if points[COVER, i] >= solid:
            u, v = grid[0] + grid[2] * points[COLUMN, i], grid[1] + grid[3] * points[ROW, i]
            x, y = m[0, 0] * u + m[0, 1] * v + m[0, 2], m[1, 0] * u + m[1, 1] * v + m[1, 2]
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    across, down = abs(m[0, 0]) * grid[2] + abs(m[0, 1]) * grid[3], abs(m[1, 0]) * grid[2] + abs(m[1, 1]) * grid[3]
    return left - across / 2, top - down / 2, right + across / 2, bottom + down / 2
