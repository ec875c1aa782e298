"""An aligned view in the pixels of the user's picture."""

from typing import NamedTuple

import numpy as np

from viewmatch.features.pyramid import Floats
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.objects.checking import angles, sizes
from viewmatch.recognition.objects.description import Model
from viewmatch.recognition.objects.proposals import rotated
from viewmatch.recognition.results import Corners

_UNIT_SQUARE = np.array([[0, 1, 1, 0], [0, 0, 1, 1]], np.float32)


class Placement(NamedTuple):
    angle: float
    scale: float
    corners: Corners


def to_user(picture: Picture, frame: tuple[float, float, float, float]) -> Floats:
    """The 3×3 map out of a pyramid in which the whole picture lies at `frame`."""
    rows, columns, _ = picture.pixels.shape
    across, down = picture.scale * columns / frame[2], picture.scale * rows / frame[3]
    left, top = picture.origin[0] - frame[0] * across, picture.origin[1] - frame[1] * down
    return np.array([[across, 0, left], [0, down, top], [0, 0, 1]], np.float32)


def followed_by(placing: Floats, onward: Floats) -> Floats:
    """A 2×3 map, then a 3×3 one."""
    combined = onward[:2, :2] @ placing
    combined[:, 2] += onward[:2, 2]
    return combined


def levelled(maps: Floats, fits: Floats) -> Floats:
    """The first map, turned to the angle on which the views of its label agree.

    A side between two taught views looks tilted one way against the first and the other way against the second.
    """
    tilts = (angles(maps) - angles(maps[0]) + 180) % 360 - 180
    weights = (abs(tilts) < 30) / (1.01 - fits) ** 2
    return rotated(maps[:1], np.radians([-(weights @ tilts) / weights.sum()]))[0]


def placement(model: Model, placing: Floats) -> Placement:
    xs, ys = (placing[:, :2] @ frame_corners(model) + placing[:, 2:]).tolist()
    return Placement(float(angles(placing)), float(sizes(placing)) / model.radius, tuple(zip(xs, ys, strict=True)))


def frame_corners(model: Model) -> Floats:
    """(2, 4) in the view's own coordinates."""
    return model.frame[:2, None] + model.frame[2:, None] * _UNIT_SQUARE


def bounds(model: Model, placing: Floats, picture: Picture) -> Box:
    """Around the object itself, not its taught picture, and inside the frame."""
    points = placing[:, :2] @ model.fine.solid_points() + placing[:, 2:]
    reach = abs(placing[:, :2]) @ model.fine.grid[2:4] / 2
    start = np.array(picture.origin)
    end = start + picture.scale * np.array(picture.pixels.shape[1::-1])
    low, high = np.clip(points.min(axis=1) - reach, start, end), np.clip(points.max(axis=1) + reach, start, end)
    return Box(*low.tolist(), *(high - low).tolist())
