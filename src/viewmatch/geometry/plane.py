"""The pose of a flat rectangle: the two that fit its corners, and how each fits its pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Doubles
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.close_up import apparent_size, close_up
from viewmatch.geometry.refinement import Fit
from viewmatch.geometry.rigid import RigidPose, facing
from viewmatch.geometry.solver import TERMS, Iteration, solve
from viewmatch.geometry.sparse_model import GREY, Samples, pair_pixels
from viewmatch.geometry.transforms import through_points
from viewmatch.media.picture import Picture

COARSE_SPAN, FINE_SPAN = 96, 288
"""The length of the diagonal in pixels during the first fit, and its upper bound during the last."""
PAIRS, STEPS = 3000, 6 * [Iteration(1, 1, appearance=1)]
IMPOSSIBLE = 0.1
"""If the best pose misses the corners by this fraction of the diagonal, the object is not flat and rigid."""


class PlanarTarget(NamedTuple):
    """A picture that was taken from straight ahead. Its origin is its centre, with x right and y down."""

    picture: Picture
    width: float
    """The picture's real width, in millimetres."""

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
    Bartoli, Infinitesimal Plane-based Pose Estimation, 2014). The error is the root mean square at z = 1.
    """
    unit = np.abs(points).max()
    target = rays[:, :2] / rays[:, 2:]
    homography = through_points(points[:, :2] / unit, target)
    turn = facing(homography[:, 2])
    homography = turn @ homography
    derivative = homography[:2, :2] / homography[2, 2] / unit
    _, (nearness, foreshortened), axes = np.linalg.svd(derivative)
    depths = np.sqrt(max(1 - (foreshortened / nearness) ** 2, 0)) * axes[1]
    fits = []
    for sign in (1, -1):
        x, y = np.vstack([derivative / nearness, sign * depths]).T
        pose = RigidPose(np.column_stack([x, y, np.cross(x, y)]), np.array([0, 0, 1 / nearness]))
        seen = (pose := pose.turned(turn.T)).apply(points)
        fits.append((pose, float(np.linalg.norm(seen[:, :2] / seen[:, 2:] - target)) / len(points) ** 0.5))
    return sorted(fits, key=lambda fit: fit[1])


def fit_plane(plane: PlanarTarget, corners: Doubles, frame: Picture, camera: Camera) -> list[Fit]:
    """The two poses that fit a detection's corners, each refined on the pixels. Empty if no pose fits."""
    (first, error), (second, _) = plane_poses(plane.corners, camera.rays(corners))
    if not (
        first.apply(plane.corners)[:, 2].min() > 0 and error < IMPOSSIBLE * 2 * plane.radius / first.translation[2]
    ):
        return []
    size, origin = apparent_size(frame, camera, first.translation, plane.radius), np.zeros(3)
    poses = np.array([pose.matrix(origin, plane.radius) for pose in (first, second)])
    for span in (COARSE_SPAN, float(np.clip(size, 1.25 * COARSE_SPAN, FINE_SPAN))):
        view = close_up(frame, camera, first.translation, plane.radius, span, round(1.1 * span))
        solved = solve(view.turn @ poses, _samples(plane, min(span, max(size, 32))), view, *STEPS)
        poses = view.turn.T @ solved.poses
    return [
        Fit(
            RigidPose.of_matrix(pose, origin, plane.radius),
            {"appearance": appearance, "size": np.log(min(size, FINE_SPAN))},
        )
        for pose, appearance in zip(poses, solved.terms[:, TERMS.index("appearance")].tolist(), strict=True)
    ]


def _samples(plane: PlanarTarget, diagonal: float) -> Samples:
    """Pairs of points, as blurred as a picture in which the diagonal has so many pixels."""
    whole = np.array(plane.picture.pixels.shape[1::-1])
    size = np.maximum(np.rint(whole * min(diagonal / np.hypot(*whole), 1)), 1).astype(int)
    opacity = np.ones(whole[::-1]) if plane.picture.mask is None else plane.picture.mask
    grey, opacity = (
        np.asarray(Image.fromarray(layer.astype(np.float32)).resize(tuple(size), Image.Resampling.BILINEAR))
        for layer in (plane.picture.pixels @ (GREY / 128), opacity)
    )
    rows, columns = pair_pixels(opacity > 0.99, grey, None, PAIRS)
    points = plane.points((np.column_stack([columns.ravel(), rows.ravel()]) + 0.5) * whole / size) / plane.radius
    pairs, no_edges = np.zeros((1, len(rows), 2, 7), np.float32), np.zeros((1, 0, 6), np.float32)
    pairs[0, ..., :3], pairs[0, ..., 3] = points.reshape(-1, 2, 3), grey[rows, columns]
    return Samples(np.array([[0.0, 0, -1]]), no_edges, no_edges, pairs)
