"""Homographies as 3×3 matrices. They act on points (x, y) whose coordinates run along pixel edges."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viewmatch.arrays import Doubles


def similarity(x: float, y: float, size: float, angle: float = 0) -> Doubles:
    """Takes the origin to x, y, scales by `size`, and turns by `angle` degrees anticlockwise as one looks at it."""
    cos, sin = size * math.cos(math.radians(angle)), size * math.sin(math.radians(angle))
    return np.array([[cos, sin, x], [-sin, cos, y], [0, 0, 1]])


def stretch(across: float, down: float, x: float = 0, y: float = 0) -> Doubles:
    return np.array([[across, 0, x], [0, down, y], [0, 0, 1]], np.float64)


def corners(left: float, top: float, width: float, height: float) -> Doubles:
    """The (4, 2) corners of a rectangle, clockwise from the top left."""
    return np.array([[left, top], [left + width, top], [left + width, top + height], [left, top + height]], np.float64)


def transformed(matrix: NDArray[np.floating], points: ArrayLike) -> Doubles:
    """Apply a homography to (points, 2)."""
    lifted = np.asarray(points) @ matrix[:, :2].T + matrix[:, 2]
    return lifted[..., :2] / lifted[..., 2:]


def through_points(sources: Doubles, targets: Doubles) -> Doubles:
    """The homography that takes four points to four others, or more points as nearly as it can."""
    equations = [
        row
        for (x, y), (u, v) in zip(sources.tolist(), targets.tolist(), strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    return np.append(np.linalg.lstsq(np.array(equations), targets.ravel())[0], 1).reshape(3, 3)


def nearest_similarity(matrix: Doubles) -> tuple[float, float, float, float]:
    """The arguments of the `similarity` that does most nearly the same around the origin."""
    x, y, a, b, c, d = _linearised(matrix)
    return x, y, math.sqrt(abs(a * d - b * c)) + 1e-9, math.degrees(math.atan2(b - c, a + d))


def distortion(matrix: Doubles) -> float:
    """How far the unit disc is from staying round: 0 under a similarity, and 1 or more if it is flattened or folded."""
    _, _, a, b, c, d = _linearised(matrix)
    slant = math.hypot(a - d, b + c) / (math.hypot(a + d, b - c) + 1e-9)
    return math.hypot(slant, math.hypot(matrix[2, 0], matrix[2, 1]) / matrix[2, 2])


def _linearised(matrix: Doubles) -> tuple[float, float, float, float, float, float]:
    """Where the origin lands, and the derivatives there."""
    (a, b, x), (c, d, y), (g, h, w) = matrix.tolist()
    x, y = x / w, y / w
    return x, y, (a - x * g) / w, (b - x * h) / w, (c - y * g) / w, (d - y * h) / w
