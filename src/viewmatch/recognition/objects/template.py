"""A taught view as alignment needs it: a small grid of colours, edges and weights, in a coarse and a fine size.

A view's own coordinates have their origin in the middle of its circle, and the circle's radius as their unit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid, add_edges
from viewmatch.features.reduction import reduce
from viewmatch.jit import inline, kernel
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

    def covers(self, places: Floats) -> NDArray[np.bool_]:
        """Whether each of the (2, places) is on the object."""
        return covered(self.points[None], self.grid[None], np.array([[[0, 0, 1, 0]]], np.float32), places)[0, 0]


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


def template_points(patches: NDArray[np.uint8], grids: Floats, cut_out: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """(views, 8, points), from the (views, points, 4) bytes of `cut_patch`, padded with zeros."""
    edged, cover = patches.copy(), patches[..., 3].copy()
    for words, (width, height) in zip(edged.view(np.uint32)[..., 0], grids[:, 4:].astype(int).tolist(), strict=True):
        add_edges(words[: width * height], width)
    return _points(edged, cover, grids, cut_out)


@kernel
def _points(
    edged: NDArray[np.uint8], covers: NDArray[np.uint8], grids: Floats, cut_out: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    templates = np.zeros((len(covers), 8, covers.shape[1]), np.uint8)
    for n in range(len(covers)):
        points, cover, width, height = templates[n], covers[n], int(grids[n, 4]), int(grids[n, 5])
        for channel in range(4):
            for i in range(width * height):
                points[channel, i] = edged[n, i, channel]
        across, down = _bell(width), _bell(height)
        for row in range(height):
            for column in range(width):
                i = row * width + column
                points[COVER, i], points[COLUMN, i], points[ROW, i] = cover[i], column, row
                if 0 < row < height - 1 and 0 < column < width - 1:
                    # The outline is an edge against any backdrop.
                    dx, dy = (
                        float(cover[i + 1]) - float(cover[i - 1]),
                        float(cover[i + width]) - float(cover[i - width]),
                    )
                    outline = 255 * (dx * dx + dy * dy) / (dx * dx + dy * dy + 110**2) if dx or dy else 0.0
                    points[EDGE, i] = max(outline, points[EDGE, i] if cover[i] > 128 else 0)
                    points[WEIGHT, i] = min(2.0 * cover[i], 255) if cut_out[n] else 255 * across[column] * down[row]
    return templates


@inline
def _bell(count: int) -> NDArray[np.float64]:
    """Where no outline is known, the middle of a view matters most."""
    weights = np.empty(count)
    for i in range(count):
        weights[i] = np.exp(-(((i + 0.5) / count - 0.5) ** 2) / (2 * 0.27**2))
    return weights


@kernel
def covered(points: NDArray[np.uint8], grids: Floats, frames: Floats, places: Floats) -> NDArray[np.bool_]:
    """(views, frames, places): whether each of the (2, places), seen from each anchor frame, is on the object."""
    inside, cells = np.empty((*frames.shape[:2], places.shape[1]), np.bool_), np.empty(places.shape[1], np.int32)
    for n in range(len(frames)):
        left, top, width, height, cover = grids[n, 0], grids[n, 1], grids[n, 4], grids[n, 5], points[n, COVER]
        across, down, half = np.float32(1) / grids[n, 2], np.float32(1) / grids[n, 3], np.float32(0.5)
        for k in range(frames.shape[1]):
            x, y, cos, sin = frames[n, k, 0] - left, frames[n, k, 1] - top, frames[n, k, 2], frames[n, k, 3]
            for i in range(len(cells)):
                column = (x + cos * places[0, i] - sin * places[1, i]) * across + half
                row = (y + sin * places[0, i] + cos * places[1, i]) * down + half
                within = (column >= 0) & (column < width) & (row >= 0) & (row < height)
                cells[i] = np.int32(row) * np.int32(width) + np.int32(column) if within else -1
            for i in range(len(cells)):
                inside[n, k, i] = (cells[i] >= 0) & (cover[np.uint32(max(cells[i], 0))] > 128)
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
