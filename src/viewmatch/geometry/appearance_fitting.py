"""Lay the looks of a surface on a picture, under a light that is not known.

Brightness is taken to be the albedo times a linear function of the normal, whose four numbers are fitted anew each
time. Only a band of fine detail is compared, which leaves out soft shadows and changes of exposure.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.rendering import Surface, surface_points
from viewmatch.geometry.rigid import motion
from viewmatch.jit import kernel

WINDOW = 4
"""The radius of the squares whose mean is taken away, and in which the two are correlated."""
NOISE = 2.0
"""The variance, in grey levels, below which a window counts as blank."""
FEWEST_PIXELS, MOST_PIXELS = 50, 5000


class Agreement(NamedTuple):
    """The normal equations of a step, in units of the residuals' spread, and the mean local correlation."""

    hessian: Doubles
    gradient: Doubles
    likeness: float


def compare(surface: Surface, pixels: NDArray[np.float32], camera: Camera, pivot: Doubles) -> Agreement:
    """`pixels` are those of a close-up. A step turns about `pivot`."""
    covered = (surface.depth > 0) & (pixels[..., 3] > 0)
    if covered.sum() < FEWEST_PIXELS:
        return Agreement(np.zeros((6, 6)), np.zeros(6), 0.0)
    rows, columns = np.flatnonzero(covered.any(axis=1)), np.flatnonzero(covered.any(axis=0))
    top, left, bottom, right = rows[0], columns[0], rows[-1] + 1, columns[-1] + 1
    # The outline's pixels are mixed with the backdrop, and a gradient needs one more pixel on either side.
    mask = _eroded(covered[top:bottom, left:right])
    rows, columns = np.nonzero(_eroded(mask))
    if len(rows) < FEWEST_PIXELS:
        return Agreement(np.zeros((6, 6)), np.zeros(6), 0.0)
    stride = len(rows) // MOST_PIXELS + 1
    rows, columns = rows[::stride], columns[::stride]
    planes = _planes(pixels, surface.albedo, surface.normals, mask, top, left)
    detail = _band(box_sums(planes, 1), box_sums(planes, WINDOW), mask)
    samples = detail[rows, columns].astype(float)
    light, residuals, weights = _fit_light(samples[:, 0], samples[:, 1:])

    seen, expected = detail[..., 0], detail[..., 1:] @ light.astype(np.float32)
    products = box_sums(np.dstack([seen * expected, seen * seen, expected * expected]), WINDOW)[rows, columns]
    both, first, second = products.T / (2 * WINDOW + 1) ** 2
    correlations = both / np.sqrt((first + NOISE) * (second + NOISE))
    weights *= correlations.clip(0)  # What is hidden does not correlate.

    across = expected[rows, columns + 1] - expected[rows, columns - 1]
    down = expected[rows + 1, columns] - expected[rows - 1, columns]
    points = surface_points(surface.depth, camera, rows + top, columns + left)
    jacobian = motion(points, np.column_stack([across, down]) * (-camera.fx / 2), pivot)
    weighted = jacobian.T * (weights * stride)
    return Agreement(weighted @ jacobian, weighted @ residuals, float(correlations.mean()))


def _eroded(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    result, rows = np.zeros(mask.shape, bool), mask[:-2] & mask[1:-1] & mask[2:]
    result[1:-1, 1:-1] = rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]
    return result


def _fit_light(seen: Doubles, basis: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Least squares under Cauchy's loss: the light, the residuals, and each one's inverse variance."""
    residuals, spread = seen, 1.0
    weights = 1 / (1 + np.square(seen / (1.5 * np.abs(seen).mean() + 1)))
    for _ in range(3):
        weighted = basis.T * weights
        light = np.linalg.solve(weighted @ basis + 1e-4 * weights.sum() * np.eye(4), weighted @ seen)
        residuals = seen - basis @ light
        spread = 1.5 * np.partition(np.abs(residuals), len(seen) // 2)[len(seen) // 2] + 0.5
        weights = 1 / (1 + np.square(residuals / (2 * spread)))
    return light, residuals, weights / spread**2


@kernel
def box_sums(planes: NDArray, radius: int) -> NDArray:
    """Of (height, width, n) planes, over the square around each pixel. Beyond the edge is zero."""
    height, width, count = planes.shape
    flat, sums = planes.reshape(height, width * count), np.zeros((height, width * count), np.float32)
    columns = np.zeros((width + 2 * radius) * count, np.float32)
    inner = columns[radius * count : (radius + width) * count]
    for row in range(height):
        inner[:] = 0
        for other in range(max(row - radius, 0), min(row + radius + 1, height)):
            for i in range(width * count):
                inner[i] += flat[other, i]
        for shift in range(2 * radius + 1):
            shifted = columns[shift * count :]
            for i in range(width * count):
                sums[row, i] += shifted[i]
    return sums.reshape(height, width, count)


@kernel
def _planes(pixels: NDArray, albedo: NDArray, normals: NDArray, mask: NDArray, top: int, left: int) -> NDArray:
    """The picture's brightness, the albedo, the albedo times each part of the normal, and the mask."""
    planes = np.zeros((*mask.shape, 6), np.float32)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if mask[row, column]:
                y, x = row + top, column + left
                grey = (0.3 * albedo[y, x, 0] + 0.5 * albedo[y, x, 1] + 0.2 * albedo[y, x, 2]) / 128
                planes[row, column, 0] = 0.3 * pixels[y, x, 0] + 0.5 * pixels[y, x, 1] + 0.2 * pixels[y, x, 2]
                planes[row, column, 1], planes[row, column, 5] = grey, 1
                for k in range(3):
                    planes[row, column, 2 + k] = grey * normals[y, x, k]
    return planes


@kernel
def _band(near: NDArray, far: NDArray, mask: NDArray) -> NDArray:
    """The difference of two means within the mask, whose sums are in the last plane."""
    band = np.zeros((*mask.shape, 5), np.float32)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if mask[row, column]:
                few, many = 1 / near[row, column, 5], 1 / far[row, column, 5]
                for k in range(5):
                    band[row, column, k] = near[row, column, k] * few - far[row, column, k] * many
    return band
