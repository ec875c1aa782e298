"""The initial pose for refinement, from the placement of a rendered view of a mesh in a frame."""

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.rigid import RigidPose, facing, rotation_about
from viewmatch.recognition.method import ViewCamera


def rough_pose(view: ViewCamera, centre: Doubles, places: Doubles, rays: Doubles) -> RigidPose:
    """The view's pose, rotated and translated so that its (n, 2) points `places` project onto the (n, 3) rays."""
    turn, rendered = facing(rays.mean(axis=0)), pose_of(view)
    seen = rays @ turn.T
    source, target = (places - view.centre) @ (1, 1j) / view.focal, seen[:, :2] @ (1, 1j) / seen[:, 2]
    zoom = np.vdot(source - source.mean(), target) / np.vdot(source - source.mean(), source) + 1e-12
    shift, rotation = target.mean() - zoom * source.mean(), rotation_about((0, 0, np.angle(zoom))) @ rendered.rotation
    place = np.array([shift.real, shift.imag, 1]) * rendered.apply(centre)[2] / abs(zoom)
    return RigidPose(rotation, place - rotation @ centre).turned(turn.T)


def pose_of(view: ViewCamera) -> RigidPose:
    return RigidPose(np.array(view.rotation), np.array(view.translation))


def pinhole_of(view: ViewCamera) -> Camera:
    return Camera(view.focal, view.focal, view.centre[0] - 0.5, view.centre[1] - 0.5)
