"""Rigid poses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from viewmatch.arrays import Doubles

RIGHT_DEGREES, RIGHT_SHARE = 15, 0.1
"""A pose counts as right within this angle, and this share of its distance."""


class RigidPose(NamedTuple):
    """A point p of the object lies at `rotation @ p + translation`: x right, y down, z forward, in millimetres."""

    rotation: Doubles
    translation: Doubles

    def apply(self, points: ArrayLike) -> Doubles:
        return np.asarray(points) @ self.rotation.T + self.translation

    def turned(self, rotation: Doubles) -> "RigidPose":
        """The same pose in a camera whose coordinates are `rotation` times the present ones."""
        return RigidPose(rotation @ self.rotation, rotation @ self.translation)

    def matrix(self, centre: Doubles, radius: float) -> Doubles:
        """The pose as a (3, 4) matrix, for points that are measured from `centre` in units of `radius`."""
        return np.column_stack([self.rotation, self.apply(centre) / radius])

    @classmethod
    def of_matrix(cls, matrix: Doubles, centre: Doubles, radius: float) -> "RigidPose":
        return cls(matrix[:, :3], matrix[:, 3] * radius - matrix[:, :3] @ centre)

    def stepped(self, step: Doubles, pivot: Doubles) -> "RigidPose":
        """The pose rotated by the vector `step[:3]` about `pivot` and moved by `step[3:]`, in camera coordinates."""
        turn = rotation_about(step[:3])
        return RigidPose(turn @ self.rotation, turn @ (self.translation - pivot) + pivot + step[3:])


def rotation_about(vector: ArrayLike) -> Doubles:
    """The rotation about a vector, by its length in radians (Rodrigues' formula)."""
    x, y, z = np.asarray(vector, float).tolist()
    angle = (x * x + y * y + z * z) ** 0.5 + 1e-30
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / angle
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def degrees_between(first: Doubles, second: Doubles) -> float:
    """The angle of the turn from one rotation to the other."""
    return float(np.degrees(2 * np.arcsin(min(np.linalg.norm(first - second) / 8**0.5, 1))))


def facing(point: ArrayLike) -> Doubles:
    """The least rotation that brings a point onto the optical axis."""
    x, y, z = np.asarray(point, float)
    aside = np.hypot(x, y) + 1e-30
    return rotation_about(np.array([y, -x, 0] if x or y else [aside, 0, 0]) / aside * np.arctan2(aside, z))
