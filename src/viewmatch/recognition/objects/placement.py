"""An aligned view in the pixels of the user's picture."""

from typing import NamedTuple

import numpy as np

from viewmatch.features.pyramid import Floats
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.objects.maps import angles, applied, followed_by, similarity, sizes
from viewmatch.recognition.objects.proposals import Proposals
from viewmatch.recognition.objects.shelf import Model
from viewmatch.recognition.results import Corners

UNIT_SQUARE = np.array([[0, 1, 1, 0], [0, 0, 1, 1]], np.float32)


class Placement(NamedTuple):
    angle: float
    scale: float
    corners: Corners


def to_user(picture: Picture, frame: tuple[float, float, float, float]) -> Floats:
    """The map out of a pyramid in which the whole picture lies at `frame`."""
    rows, columns, _ = picture.pixels.shape
    across, down = picture.scale * columns / frame[2], picture.scale * rows / frame[3]
    left, top = picture.origin[0] - frame[0] * across, picture.origin[1] - frame[1] * down
    return np.array([[across, 0, left], [0, down, top]], np.float32)


def levelled(fitting: Proposals) -> Floats:
    """The first map, turned to the angle on which all agree. They are views of one label, scored by their fit.

    A side between two taught views looks tilted one way against the first and the other way against the second.
    """
    turns = angles(fitting.maps)
    tilts = (turns - turns[0] + 180) % 360 - 180
    weights = (abs(tilts) < 30) / (1.01 - fitting.scores) ** 2
    return followed_by(similarity(0, 0, 1, weights @ tilts / weights.sum()), fitting.maps[0])


def placement(model: Model, placing: Floats) -> Placement:
    xs, ys = applied(placing, frame_corners(model)).tolist()
    return Placement(float(angles(placing)), float(sizes(placing)) / model.radius, tuple(zip(xs, ys, strict=True)))


def frame_corners(model: Model) -> Floats:
    """(2, 4) in the view's own coordinates."""
    return model.frame[:2, None] + model.frame[2:, None] * UNIT_SQUARE


def bounds(model: Model, placing: Floats, picture: Picture) -> Box:
    """Around the object itself, not its taught picture, and inside the frame."""
    left, top, right, bottom = model.fine.extent(placing)
    (x, y), (rows, columns, _) = picture.origin, picture.pixels.shape
    left, right = (min(max(side, x), x + picture.scale * columns) for side in (left, right))
    top, bottom = (min(max(side, y), y + picture.scale * rows) for side in (top, bottom))
    return Box(left, top, right - left, bottom - top)
