"""A verified view in the pixels of the user's picture."""

from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.features.cutout import Cutout
from viewmatch.geometry.transforms import corners, nearest_similarity, through_points, transformed
from viewmatch.media.picture import Box
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.results import Corners

NEAREST = 0.25
"""The least depth of a corner of the taught picture, as a share of the object's own distance."""


class Placement(NamedTuple):
    angle: float
    scale: float
    corners: Corners


def placement(features: Features, cutout: Cutout, matrix: Doubles) -> Placement:
    matrix, frame = features.to_user @ matrix / matrix[2, 2], corners(*cutout.frame)
    _, _, radius, angle = nearest_similarity(matrix)
    # A small object constrains the perspective poorly, so its picture's corners could land beyond the horizon.
    if (nearest := (frame @ matrix[2, :2]).min()) < NEAREST - 1:
        change = matrix[2, :2] * ((NEAREST - 1) / nearest - 1)
        matrix = matrix + np.outer(matrix[:, 2], [*change, 0])
    return Placement(angle, radius / cutout.radius, tuple(map(tuple, transformed(matrix, frame).tolist())))


def matrix_of(features: Features, cutout: Cutout, placed: Corners) -> Doubles:
    """The inverse of `placement`: the matrix that puts the view on these corners."""
    return np.linalg.inv(features.to_user) @ through_points(corners(*cutout.frame), np.array(placed, np.float64))


def bounds(features: Features, cutout: Cutout, matrix: Doubles) -> Box:
    """The box around the object itself, not its taught picture, clipped to the frame."""
    points = transformed(features.to_user, transformed(matrix, cutout.hull).clip(0, (features.width, features.height)))
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return Box(left, top, right - left, bottom - top)
