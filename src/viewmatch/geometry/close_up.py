"""A crop of a frame, as an ideal camera would see it if it turned towards an object and zoomed to a chosen size.

Pose fitting in such a close-up can ignore lens distortion, the frame's resolution, and the object's angle off axis.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Doubles, Floats
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.rigid import facing
from viewmatch.image.filters import blur, soften
from viewmatch.image.interpolation import bilinear
from viewmatch.jit import summing_kernel
from viewmatch.media.picture import Picture

GRID = 8
"""The lens model is evaluated on a grid with this spacing in pixels, and interpolated in between."""
DIRECTIONS = 8
"""The number of edge directions in half a turn."""
FAINT = 2.0
"""In grey levels per pixel. A gradient well below this is noise, even in flat surroundings."""
STRONGEST = 1.5
"""The upper bound of an edge's response, so that a strong edge in the clutter does not outweigh a weak true one."""
SHADES, TINTS = 12, 16
CELLS = SHADES * TINTS * TINTS
"""The number of bins in the colour histogram, whose axes are lightness and two opponent colours."""


class CloseUp(NamedTuple):
    grey: Floats
    """(side, side), and not a number where the frame has no pixels."""
    edges: Floats
    """(DIRECTIONS, side, side): the colour gradient along each direction, normalised by the local contrast."""
    cells: NDArray[np.uint16]
    """(side, side): each pixel's colour bin, or `CELLS` outside the frame."""
    camera: Camera
    turn: Doubles
    """The rotation from the real camera's coordinates to this camera's."""


def close_up(frame: Picture, camera: Camera, centre: Doubles, radius: float, span: float, side: int) -> CloseUp:
    """A square of `side` pixels, centred on a sphere in front of the camera, which spans `span` pixels in it."""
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
    planes = _resample(np.ascontiguousarray(pixels), places - 0.5, side)
    return CloseUp(*_features(planes, side), Camera(focal, focal, middle, middle), turn)


def apparent_size(frame: Picture, camera: Camera, centre: Doubles, radius: float) -> float:
    """About how many of the frame's pixels a sphere spans."""
    return 2 * radius * camera.fx / float(np.linalg.norm(centre)) / frame.scale


@summing_kernel
def _resample(pixels: NDArray, grid: NDArray, side: int) -> NDArray:
    """Flat planes of red, green and blue, and one that is 1 where the frame has pixels."""
    height, width = pixels.shape[:2]
    result = np.empty((4, side * side), np.float32)
    red, green, blue = pixels[:, :, 0], pixels[:, :, 1], pixels[:, :, 2]
    for row in range(side):
        i, down = row // GRID, row % GRID / GRID
        for column in range(side):
            j, across = column // GRID, column % GRID / GRID
            a, b, c, d = (1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across
            x = a * grid[i, j, 0] + b * grid[i, j + 1, 0] + c * grid[i + 1, j, 0] + d * grid[i + 1, j + 1, 0]
            y = a * grid[i, j, 1] + b * grid[i, j + 1, 1] + c * grid[i + 1, j, 1] + d * grid[i + 1, j + 1, 1]
            result[3, row * side + column] = -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5
            # The frame's border is replicated, so that it does not look like an object's edge.
            x, y = min(x, width - 1.001) if x > 0 else 0.0, min(y, height - 1.001) if y > 0 else 0.0
            place = row * side + column
            result[0, place], result[1, place] = bilinear(red, x, y), bilinear(green, x, y)
            result[2, place] = bilinear(blue, x, y)
    return result


@summing_kernel
def _features(planes: Floats, side: int) -> tuple[Floats, Floats, NDArray]:
    count, f = side * side, np.float32
    grey, cells = np.empty(count, f), np.empty(count, np.uint16)
    red, green, blue, shown = planes[0], planes[1], planes[2], planes[3]
    for i in range(count):
        grey[i] = f(0.3) * red[i] + f(0.5) * green[i] + f(0.2) * blue[i] if shown[i] else f(np.nan)
    for plane in (red, green, blue):  # The root makes an edge in the dark count about as much as one in the light.
        for i in range(count):
            plane[i] = np.sqrt(plane[i] + f(8))
    for i in range(count):
        shade = min(max((red[i] + green[i] + blue[i]) * f(0.25) - f(1.2), f(1)), f(SHADES - 2))
        first = min(max((red[i] - green[i]) * f(1.2) + f(TINTS / 2 + 0.5), f(1)), f(TINTS - 2))
        second = min(max((red[i] + green[i] - f(2) * blue[i]) * f(0.6) + f(TINTS / 2 + 0.5), f(1)), f(TINTS - 2))
        cells[i] = (np.int32(shade) * TINTS + np.int32(first)) * TINTS + np.int32(second) if shown[i] else CELLS
    tensor = np.zeros((4, count), f)
    xx, xy, yy = tensor[0, side:], tensor[1, side:], tensor[2, side:]
    for plane in (red, green, blue):
        soften(plane, side)
        left, right, below = plane[side - 1 :], plane[side + 1 :], plane[2 * side :]
        for i in range(count - 2 * side):
            across, down = f(8) * (right[i] - left[i]), f(8) * (below[i] - plane[i])
            xx[i], xy[i], yy[i] = xx[i] + across * across, xy[i] + across * down, yy[i] + down * down
    xx, xy, yy, contrast = tensor[0], tensor[1], tensor[2], tensor[3]
    for row in range(side):  # At the ends of a row, the filters have wrapped into the next row.
        for i in (row * side, row * side + 1, row * side + side - 2, row * side + side - 1):
            xx[i] = xy[i] = yy[i] = 0
    for i in range(count):
        contrast[i] = np.sqrt(xx[i] + yy[i])
    for _ in range(3):
        blur(contrast, contrast, side)
    edges = np.empty((DIRECTIONS, count), f)
    for direction in range(DIRECTIONS):
        x, y, plane = (
            f(np.cos(np.pi * direction / DIRECTIONS)),
            f(np.sin(np.pi * direction / DIRECTIONS)),
            edges[direction],
        )
        for i in range(count):
            along = x * x * xx[i] + f(2) * x * y * xy[i] + y * y * yy[i]
            agreement, usual = along / (xx[i] + yy[i] + f(1e-9)), contrast[i] + f(FAINT)
            plane[i] = along * agreement * agreement * agreement / (usual * usual + along * f(1 / STRONGEST))
    return grey.reshape(side, side), edges.reshape(DIRECTIONS, side, side), cells.reshape(side, side)
