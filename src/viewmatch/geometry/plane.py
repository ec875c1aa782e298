"""The pose of a flat rectangle: the two that fit its corners, and the one that fits its pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from viewmatch.arrays import Doubles
from viewmatch.geometry.appearance_fitting import compare
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.close_up import CloseUp, apparent_size, close_up, sampled
from viewmatch.geometry.rendering import Surface
from viewmatch.geometry.rigid import Fit, RigidPose, degrees_between, facing, fit_to_rays
from viewmatch.media.picture import Picture

COARSE_SPAN, FINE_SPAN = 96, 288
"""The pixels that the diagonal spans in the first fit, and at most in the last."""
STEPS = 6
PLAUSIBLE = 0.03
"""A second pose is tried if it misses the corners by less than this share of the diagonal more than the first."""
IMPOSSIBLE = 0.1
"""Corners that the best pose misses by this share of the diagonal are not those of a flat, rigid thing."""
SAME_POSE = 3.0
"""Degrees."""
CLEARLY_BETTER = 0.02
"""The likeness by which the other of the two poses must beat the one that the thing had a moment ago."""


class Plane(NamedTuple):
    """A picture that was taken from straight ahead. Its origin is its centre, with x right and y down."""

    picture: Picture
    width: float
    """Millimetres."""

    @property
    def corners(self) -> Doubles:
        height, width = self.picture.pixels.shape[:2]
        return self.points(np.array([(0, 0), (width, 0), (width, height), (0, height)]))

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.corners[0]))

    def points(self, places: NDArray) -> Doubles:
        """The (n, 3) points that (n, 2) places in the picture show."""
        height, width = self.picture.pixels.shape[:2]
        return np.column_stack([(places - (width / 2, height / 2)) * self.width / width, np.zeros(len(places))])


def plane_poses(points: Doubles, rays: Doubles) -> list[tuple[RigidPose, float]]:
    """The two poses of four or more points at z = 0 around the origin, each with its error, the better first.

    They are mirror images about the line of sight, found from the homography's derivative at the origin (Collins and
    Bartoli, Infinitesimal Plane-based Pose Estimation, 2014), and then fitted to the rays.
    """
    unit = np.abs(points).max()
    source, target = np.column_stack([points[:, :2] / unit, np.ones(len(points))]), rays[:, :2] / rays[:, 2:]
    rows = [
        np.hstack([*np.eye(2)[axis, :, None, None] * source, -target[:, [axis]] * source[:, :2]]) for axis in (0, 1)
    ]
    homography = np.append(np.linalg.lstsq(np.vstack(rows), target.T.ravel())[0], 1).reshape(3, 3)
    turn = facing(homography[:, 2])
    homography = turn @ homography
    derivative = homography[:2, :2] / homography[2, 2] / unit
    _, (nearness, foreshortened), axes = np.linalg.svd(derivative)
    depths = np.sqrt(max(1 - (foreshortened / nearness) ** 2, 0)) * axes[1]
    fits = []
    for sign in (1, -1):
        x, y = np.vstack([derivative / nearness, sign * depths]).T
        pose = RigidPose(np.column_stack([x, y, np.cross(x, y)]), np.array([0, 0, 1 / nearness]))
        fits.append(fit_to_rays(pose.turned(turn.T), points, rays))
    return sorted(fits, key=lambda fit: fit[1])


def fit_plane(
    plane: Plane, corners: Doubles, frame: Picture, camera: Camera, previous: RigidPose | None = None
) -> Fit | None:
    """From where a detection has the corners. Where the pixels cannot choose, the pose nearer to `previous` wins.

    None if no pose of the plane has its corners there.
    """
    (first, error), (second, other_error) = plane_poses(plane.corners, camera.rays(corners))
    if not first.apply(plane.corners)[:, 2].min() > 0:
        return None
    diagonal, starts = 2 * plane.radius / first.translation[2], [first]
    if not error < IMPOSSIBLE * diagonal:
        return None
    if other_error - error < PLAUSIBLE * diagonal:
        starts += [second] * (degrees_between(first.rotation, second.rotation) > SAME_POSE)
    size = apparent_size(frame, camera, first.translation, plane.radius)
    for span in (COARSE_SPAN, float(np.clip(size, 1.25 * COARSE_SPAN, FINE_SPAN))):
        view = close_up(frame, camera, first.translation, plane.radius, span, round(1.1 * span))
        texture = _texture(plane.picture, min(span, max(size, 16)))
        fits = [_aligned(plane, texture, start, view) for start in starts]
        starts = [fit.pose for fit in fits]
    best = max(fits, key=lambda fit: fit.score)
    if previous is None:
        return best
    rivals = [fit for fit in fits if fit.score >= best.score - CLEARLY_BETTER]
    return min(rivals, key=lambda fit: degrees_between(fit.pose.rotation, previous.rotation))


def _texture(picture: Picture, diagonal: float) -> NDArray[np.float32]:
    """RGB and opacity, as blurred as a picture in which the diagonal has so many pixels."""
    opacity = np.ones(picture.pixels.shape[:2]) if picture.mask is None else picture.mask
    blur = 0.5 * np.sqrt(max((np.hypot(*opacity.shape) / diagonal) ** 2 - 1, 0))
    return ndimage.gaussian_filter(np.dstack([picture.pixels, opacity]).astype(np.float32), (blur, blur, 0))


def _aligned(plane: Plane, texture: NDArray[np.float32], start: RigidPose, view: CloseUp) -> Fit:
    """Gauss-Newton steps, for as long as the picture grows more alike."""
    pose, best = start.turned(view.turn), Fit(start, -np.inf)
    # A thing with little print keeps the pose that its corners gave.
    stiffness = np.diag(1 / (0.05 * np.array([1, 1, 1, plane.radius, plane.radius, pose.translation[2]])) ** 2)
    for _ in range(STEPS):
        agreement = compare(_surface(plane, texture, pose, view), view.pixels, view.camera, pose.translation)
        if agreement.likeness < best.score - 0.002:
            break
        best = Fit(pose.turned(view.turn.T), agreement.likeness)
        step = np.linalg.solve(agreement.hessian + stiffness, agreement.gradient)
        if np.abs(step[:3]).max() < 3e-4 and np.abs(step[3:]).max() < 1e-3 * plane.radius:
            break
        pose = pose.stepped(step, pose.translation)
    return best


def _surface(plane: Plane, texture: NDArray[np.float32], pose: RigidPose, view: CloseUp) -> Surface:
    (height, width), side = texture.shape[:2], len(view.pixels)
    steps = (np.arange(side) - view.camera.cx) / view.camera.fx
    inverse = np.linalg.pinv(np.column_stack([pose.rotation[:, :2], pose.translation]))
    x, y, nearness = (row[0] * steps + row[1] * steps[:, None] + row[2] for row in inverse)
    depth = 1 / np.maximum(nearness, 1e-12)
    zoom = depth * width / plane.width
    albedo = sampled(texture, x * zoom + (width - 1) / 2, y * zoom + (height - 1) / 2)
    depth = np.where((albedo[..., 3] > 0.99) & (nearness > 1e-12), depth, 0).astype(np.float32)
    return Surface(depth, np.zeros((side, side, 3), np.float32), np.ascontiguousarray(albedo[..., :3]))
