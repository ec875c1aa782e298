"""Affine maps as 2×3 matrices, singly or stacked."""

import math

import numpy as np

from viewmatch.features.pyramid import Floats


def angles(maps: Floats) -> Floats:
    """The rotation nearest to each map, in degrees anticlockwise as one looks at the picture."""
    return np.degrees(np.arctan2(maps[..., 0, 1] - maps[..., 1, 0], maps[..., 0, 0] + maps[..., 1, 1]))


def sizes(maps: Floats) -> Floats:
    """How long the unit of a view's coordinates becomes. Never quite zero, so that one may divide by it."""
    return np.sqrt(abs(maps[..., 0, 0] * maps[..., 1, 1] - maps[..., 0, 1] * maps[..., 1, 0]) + 1e-6)


def similarity(x: float, y: float, size: float, angle: float = 0) -> Floats:
    """The map with this origin, size and angle."""
    cos, sin = size * math.cos(math.radians(angle)), size * math.sin(math.radians(angle))
    return np.array([[cos, sin, x], [-sin, cos, y]], np.float32)


def frame_window(left: float, top: float, width: float, height: float) -> Floats:
    """The map from the square between -1 and 1 onto a frame."""
    return np.array([[width / 2, 0, left + width / 2], [0, height / 2, top + height / 2]], np.float32)


def applied(placing: Floats, points: Floats) -> Floats:
    """Where (2, points) land."""
    return placing[:, :2] @ points + placing[:, 2:]


def followed_by(first: Floats, second: Floats) -> Floats:
    combined = second[:, :2] @ first
    combined[:, 2] += second[:, 2]
    return combined


def inverse(placing: Floats) -> Floats:
    (a, b, x), (c, d, y) = placing.tolist()
    return np.array([[d, -b, b * y - d * x], [-c, a, c * x - a * y]], np.float32) / np.float32(a * d - b * c or 1e-6)
