"""Curved surfaces as (rows, columns, 3) grids of points. x runs to the right, y up, and z toward the camera.

Seen from outside, a grid's columns run to the right and its rows downward, as do those of its texture.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from viewmatch.arrays import Bytes, Floats


class TexturedSurface(NamedTuple):
    """A textured mesh of triangles."""

    points: Floats
    normals: Floats
    texels: Floats
    """The column and row of the texture at each point."""
    triangles: NDArray[np.intp]
    texture: Bytes
    gloss: float


def part(grid: NDArray[np.floating], paint: Image.Image | str, gloss: float = 0.5) -> TexturedSurface:
    """Cover a grid with a picture or a colour."""
    texture = Image.new("RGB", (1, 1), paint) if isinstance(paint, str) else paint
    rows, columns, _ = grid.shape
    normals = np.cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    # Rows are spaced unevenly, so the texture follows the distance along the surface.
    down = np.concatenate([[0], np.linalg.norm(np.diff(grid[:, 0], axis=0), axis=1).cumsum()])
    texels = np.stack(
        np.meshgrid(np.linspace(0, texture.width - 1, columns), down / down[-1] * (texture.height - 1)), 2
    )
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    triangles = (first + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3)
    return TexturedSurface(
        grid.reshape(-1, 3).astype(np.float32),
        normals.reshape(-1, 3).astype(np.float32),
        texels.reshape(-1, 2).astype(np.float32),
        triangles,
        np.asarray(texture),
        gloss,
    )


def lathe(profile: ArrayLike, columns: int = 49) -> NDArray[np.floating]:
    """Spin (radius, height) pairs, listed from the top down, about the y axis. The middle column faces front."""
    radius, height = np.asarray(profile, float).T[:, :, None]
    radius = np.maximum(radius, 1e-4)  # A point on the axis would have no normal.
    turn = np.linspace(-np.pi, np.pi, columns)
    return np.stack(np.broadcast_arrays(radius * np.sin(turn), height, radius * np.cos(turn)), axis=2)


def ellipsoid(centre: ArrayLike, radii: ArrayLike) -> NDArray[np.floating]:
    latitude = np.linspace(0, np.pi, 17)
    return lathe(np.column_stack([np.sin(latitude), np.cos(latitude)]), 29) * np.asarray(radii) + np.asarray(centre)


def tube(path: ArrayLike) -> NDArray[np.floating]:
    """A pipe through (x, y, radius) triples in the plane z = 0."""
    x, y, radius = rounded(path).T[:, :, None]
    heading = np.arctan2(np.gradient(y, axis=0), np.gradient(x, axis=0))
    turn = np.linspace(-np.pi, np.pi, 15)
    across = radius * np.sin(turn)
    return np.stack([x - across * np.sin(heading), y + across * np.cos(heading), radius * np.cos(turn)], axis=2)


def panel(top_left: Sequence[float], right: Sequence[float], down: Sequence[float]) -> NDArray[np.floating]:
    """A flat rectangle, in small pieces so that its texture follows the perspective."""
    steps = np.linspace(0, 1, 7)
    return np.array(top_left) + steps[None, :, None] * np.array(right) + steps[:, None, None] * np.array(down)


def rounded(corners: ArrayLike) -> NDArray[np.floating]:
    """A smooth curve with the ends of a polyline, by cutting its corners three times (Chaikin, 1974)."""
    points = np.asarray(corners, float)
    for _ in range(3):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], axis=1)
        points = np.concatenate([points[:1], cuts.reshape(-1, points.shape[1])[1:-1], points[-1:]])
    return points
