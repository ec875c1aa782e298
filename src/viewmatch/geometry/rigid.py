"""Rigid poses, and the small steps by which they are fitted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from viewmatch.arrays import Doubles


class RigidPose(NamedTuple):
    """A point p of the object lies at `rotation @ p + translation`: x right, y down, z forward, in millimetres."""

    rotation: Doubles
    translation: Doubles

    def apply(self, points: ArrayLike) -> Doubles:
        return np.asarray(points) @ self.rotation.T + self.translation

    def turned(self, rotation: Doubles) -> "RigidPose":
        """The same pose before a camera whose coordinates are `rotation` times these."""
        return RigidPose(rotation @ self.rotation, rotation @ self.translation)

    def stepped(self, step: Doubles, pivot: Doubles) -> "RigidPose":
        """Turned by the rotation vector `step[:3]` about `pivot`, then moved by `step[3:]`, all before the camera."""
        turn = rotation_about(step[:3])
        return RigidPose(turn @ self.rotation, turn @ (self.translation - pivot) + pivot + step[3:])


class Fit(NamedTuple):
    """A pose, and how well it explains a picture. Scores compare only between poses of one thing."""

    pose: RigidPose
    score: float


def rotation_about(vector: ArrayLike) -> Doubles:
    """By the vector's length in radians (Rodrigues' formula)."""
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
    return rotation_about(np.array([y, -x, 0]) / aside * np.arctan2(aside, z))


def motion(points: Doubles, directions: Doubles, pivot: Doubles) -> Doubles:
    """(n, 6): how far the images of points at z = 1 move along 2-D directions, for each part of a step."""
    x, y, z = points.T
    u, v = directions[..., 0] / z, directions[..., 1] / z
    w = -(u * x + v * y) / z
    x, y, z = (points - pivot).T
    return np.stack([y * w - z * v, z * u - x * w, x * v - y * u, u, v, w], axis=-1)


def fit_to_rays(pose: RigidPose, points: Doubles, rays: Doubles, steps: int = 10) -> tuple[RigidPose, float]:
    """The pose near `pose` that projects the points closest to their rays, and its root mean square error at z = 1."""

    def errors(pose: RigidPose) -> Doubles:
        seen = pose.apply(points)
        return (rays[:, :2] / rays[:, 2:] - seen[:, :2] / seen[:, 2:]).T.ravel()

    damping, error = 1e-4, errors(pose)
    for _ in range(steps):
        seen = pose.apply(points)
        pivot = seen.mean(axis=0)
        jacobian = np.vstack([motion(seen, direction, pivot) for direction in np.eye(2)])
        hessian = jacobian.T @ jacobian
        step = np.linalg.solve(hessian + damping * np.diag(hessian.diagonal() + 1e-18), jacobian.T @ error)
        moved = pose.stepped(step.astype(float), pivot)
        if (after := errors(moved)) @ after < error @ error:
            pose, error, damping = moved, after, damping / 10
        else:
            damping *= 30
    return pose, float(np.sqrt(error @ error / len(points)))


def carried(pose: RigidPose, points: Doubles, rays: Doubles) -> RigidPose:
    """A pose that shows points along the rays, given one that shows the same side of them on the optical axis.

    It is turned about that axis, moved along it and swung toward the rays, and then fitted to them.
    """
    turn = facing(rays.mean(axis=0))
    source, target = ((seen[:, 0] + 1j * seen[:, 1]) / seen[:, 2] for seen in (pose.apply(points), rays @ turn.T))
    source, target = source - source.mean(), target - target.mean()
    zoom = np.vdot(source, target) / np.vdot(source, source)
    middle, rotation = points.mean(axis=0), rotation_about((0, 0, np.angle(zoom))) @ pose.rotation
    similar = RigidPose(rotation, (0, 0, pose.apply(middle)[2] / abs(zoom)) - rotation @ middle)
    return fit_to_rays(similar.turned(turn.T), points, rays, steps=5)[0]
