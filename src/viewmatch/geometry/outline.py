"""Where a posed mesh ends in the picture."""

import numpy as np
from contourpy import contour_generator
from scipy import ndimage

from viewmatch.arrays import Doubles
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import render
from viewmatch.geometry.rigid import RigidPose, facing

SIDE = 160


def outline_of(mesh: Mesh, pose: RigidPose, camera: Camera) -> list[Doubles]:
    """Closed lines of (n, 2) places in the picture: the silhouette, and any holes in it."""
    centre = pose.apply(mesh.centre)
    turn, middle = facing(centre), (SIDE - 1) / 2
    focal = (middle - 3) * np.sqrt(max(float(centre @ centre) / mesh.radius**2 - 1, 0.1))
    covered = render(mesh, pose.turned(turn), Camera(focal, focal, middle, middle), SIDE, SIDE).depth > 0
    lines = contour_generator(z=ndimage.gaussian_filter(covered.astype(np.float32), 0.7)).lines(0.5)
    rays = (np.column_stack([(np.asarray(line)[::2] - middle) / focal, np.ones(len(line))[::2]]) for line in lines)
    return [camera.project(line @ turn) for line in rays if len(line) > 3]
