"""From the rendered views of a mesh, as they lie on a frame, to poses from which refinement can start."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.features.edges import EdgePyramid
from viewmatch.features.outlines import Templates, outline_template, stack_templates
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.close_up import close_up
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.refinement import Model
from viewmatch.geometry.rendering import render, surface_points
from viewmatch.geometry.rigid import RigidPose, carried, degrees_between
from viewmatch.geometry.transforms import transformed
from viewmatch.matching.outline_search import OutlineSearch, search_outlines
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import ViewCamera

SPAN, SIDE = 96, 144
"""The pixels of the mesh's sphere, and of the close-up in which its views are searched for."""
SIZES = (0.8, 1.3)
"""Of the detection's."""
SEARCH = OutlineSearch(peaks=1500, hypotheses=100)
OTHER_POSES, APART = 8, 15
"""How many further poses are offered, and by how many degrees they differ."""


class MeshViews:
    def __init__(self, mesh: Mesh, cameras: Sequence[ViewCamera], pictures: Sequence[Picture]) -> None:
        self.model, self._cameras, self._pictures = Model(mesh), cameras, pictures
        self._surfaces: dict[ViewCamera, tuple[Doubles, Doubles]] = {}

    @cached_property
    def _templates(self) -> Templates:
        return stack_templates([outline_template(picture.pixels, picture.mask) for picture in self._pictures])

    def pose(self, view: ViewCamera, homography: Doubles, camera: Camera) -> RigidPose:
        """The one that puts the surface that a view shows where the homography has it."""
        if view not in self._surfaces:
            self._surfaces[view] = self._surface(view)
        points, places = self._surfaces[view]
        return carried(pose_of(view), points, camera.rays(transformed(homography, places)))

    def other_poses(self, start: RigidPose, frame: Picture, camera: Camera) -> list[RigidPose]:
        """A search of the whole frame gets the place right more often than the side, so search the place again."""
        mesh, view = self.model.mesh, self._cameras[0]
        near = close_up(frame, camera, start.apply(mesh.centre), mesh.radius, SPAN, SIDE)
        scale = SPAN * pose_of(view).apply(mesh.centre)[2] / (2 * mesh.radius * view.focal)
        edges, scales = EdgePyramid(near.pixels[..., :3].astype(np.uint8)), (scale * SIZES[0], scale * SIZES[1])
        found, poses = search_outlines(edges, self._templates, scales=scales, settings=SEARCH), [start]
        for template, matrix in zip(found.templates[: 3 * OTHER_POSES], found.matrices, strict=False):
            pose = self.pose(self._cameras[template], matrix, near.camera).turned(near.turn.T)
            if all(degrees_between(pose.rotation, other.rotation) > APART for other in poses):
                poses.append(pose)
            if len(poses) > OTHER_POSES:
                break
        return poses[1:]

    def _surface(self, view: ViewCamera) -> tuple[Doubles, Doubles]:
        """Some points of the mesh that the view shows, and their places in it."""
        pose, pinhole = pose_of(view), pinhole_of(view)
        height, width = self._pictures[self._cameras.index(view)].pixels.shape[:2]
        depth = render(self.model.coarse, pose, pinhole, width, height).depth
        if np.count_nonzero(depth) < 16:  # It is too thin for the coarse mesh.
            depth = render(self.model.mesh, pose, pinhole, width, height).depth
        rows, columns = (places[:: len(places) // 60 + 1] for places in np.nonzero(depth))
        points = (surface_points(depth, pinhole, rows, columns) - pose.translation) @ pose.rotation
        return points, np.column_stack([columns, rows]).astype(float) + 0.5


def pose_of(view: ViewCamera) -> RigidPose:
    return RigidPose(np.array(view.rotation), np.array(view.translation))


def pinhole_of(view: ViewCamera) -> Camera:
    return Camera(view.focal, view.focal, view.centre[0] - 0.5, view.centre[1] - 0.5)
