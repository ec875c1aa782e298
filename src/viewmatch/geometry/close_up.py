"""A part of a frame, as an ideal camera would see it if it turned toward a thing and zoomed to a chosen size.

Fitting there needs no thought of distortion, of the frame's resolution, or of how far off the axis the thing is.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Doubles
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.rigid import facing
from viewmatch.jit import kernel
from viewmatch.media.picture import Picture

GRID = 8
"""The lens is computed at every so many pixels, and interpolated between them."""


class CloseUp(NamedTuple):
    pixels: NDArray[np.float32]
    """(side, side, 4): RGB, and 1 where the frame has pixels or else 0."""
    camera: Camera
    turn: Doubles
    """From the real camera's coordinates to this one's."""


def close_up(frame: Picture, camera: Camera, centre: Doubles, radius: float, span: float, side: int) -> CloseUp:
    """A square of `side` pixels, in the middle of which a sphere before the camera spans `span`."""
    turn, focal, middle = facing(centre), span / 2 * float(np.linalg.norm(centre)) / radius, (side - 1) / 2
    steps = (np.arange(0, side + GRID, GRID) - middle) / focal
    rays = np.stack(np.broadcast_arrays(steps, steps[:, None], 1.0), axis=-1) @ turn
    places = (camera.project(rays) - frame.origin) / frame.scale
    pixels, zoom = frame.pixels, int(apparent_size(frame, camera, centre, radius) / span + 0.4)
    limits = pixels.shape[1::-1]
    low, high = (places.min(axis=(0, 1)) - 2).clip(0, limits), (places.max(axis=(0, 1)) + 2).clip(0, limits)
    if zoom > 1 and (high - low).min() > 2 * zoom:  # Or the samples would skip pixels, and alias.
        (left, top), (right, bottom) = low.astype(int), high.astype(int)
        pixels = np.array(Image.fromarray(pixels[top:bottom, left:right]).reduce(zoom))
        places = (places - (left, top)) / zoom
    return CloseUp(_resample(pixels, places - 0.5, side), Camera(focal, focal, middle, middle), turn)


def apparent_size(frame: Picture, camera: Camera, centre: Doubles, radius: float) -> float:
    """About how many of the frame's pixels a sphere spans."""
    return 2 * radius * camera.fx / float(np.linalg.norm(centre)) / frame.scale


@kernel
def _resample(pixels: NDArray, grid: NDArray, side: int) -> NDArray:
    height, width = pixels.shape[:2]
    result = np.zeros((side, side, 4), np.float32)
    for row in range(side):
        i, down = row // GRID, row % GRID / GRID
        for column in range(side):
            j, across = column // GRID, column % GRID / GRID
            a, b, c, d = (1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across
            x = a * grid[i, j, 0] + b * grid[i, j + 1, 0] + c * grid[i + 1, j, 0] + d * grid[i + 1, j + 1, 0]
            y = a * grid[i, j, 1] + b * grid[i, j + 1, 1] + c * grid[i + 1, j, 1] + d * grid[i + 1, j + 1, 1]
            result[row, column, 3] = -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5
            # The frame's edge is drawn out, so that it does not look like the edge of a thing.
            x, y = min(x, width - 1.0) if x > 0 else 0.0, min(y, height - 1.0) if y > 0 else 0.0
            left, top = int(x), int(y)
            right, bottom, x, y = min(left + 1, width - 1), min(top + 1, height - 1), x - left, y - top
            for k in range(3):
                upper = (1 - x) * pixels[top, left, k] + x * pixels[top, right, k]
                lower = (1 - x) * pixels[bottom, left, k] + x * pixels[bottom, right, k]
                result[row, column, k] = (1 - y) * upper + y * lower
    return result


@kernel
def sampled(planes: NDArray, columns: NDArray, rows: NDArray) -> NDArray:
    """Bilinear values at (height, width) places, which count from the first pixel's centre. Zero outside."""
    result = np.zeros((*columns.shape, planes.shape[2]), np.float32)
    for i in range(columns.shape[0]):
        for j in range(columns.shape[1]):
            x, y = columns[i, j], rows[i, j]
            if 0 <= x < planes.shape[1] - 1 and 0 <= y < planes.shape[0] - 1:
                left, top = int(x), int(y)
                x, y = x - left, y - top
                for k in range(planes.shape[2]):
                    upper = (1 - x) * planes[top, left, k] + x * planes[top, left + 1, k]
                    lower = (1 - x) * planes[top + 1, left, k] + x * planes[top + 1, left + 1, k]
                    result[i, j, k] = (1 - y) * upper + y * lower
    return result
