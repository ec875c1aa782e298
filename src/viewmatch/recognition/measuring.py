"""The stage after detection: where each thing is in millimetres, and where its marked point lies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from viewmatch.arrays import Doubles
from viewmatch.geometry import refinement, transforms
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.outline import outline_of
from viewmatch.geometry.packing import PackedMesh
from viewmatch.geometry.plane import Plane, fit_plane
from viewmatch.geometry.rigid import Fit, RigidPose
from viewmatch.geometry.steadying import steadied
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.mesh_views import MeshViews, pinhole_of, pose_of
from viewmatch.recognition.method import View, ViewCamera
from viewmatch.recognition.results import Detection, PoseFit

KEPT_MESHES, KEPT_PICTURES = 32, 64
AXIS_LENGTH = 0.6
"""Of the axes that are drawn, in radii of the thing."""
SAME_PLACE = 0.7
"""Two detections of one mesh whose refined boxes overlap by more than this are one thing."""


class Source(Protocol):
    def view(self, view: int) -> View: ...

    def views_of_mesh(self, key: str) -> list[View]: ...

    def picture(self, view: int) -> Picture: ...

    def mesh(self, key: str) -> bytes: ...


class Measurer:
    """Any number of threads may share it. What it keeps is under keys that a gallery never uses twice."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._picture = lru_cache(KEPT_PICTURES)(source.picture)
        self._mesh = lru_cache(KEPT_MESHES)(self._read_mesh)

    def measure(
        self, found: Detection, frame: Picture, camera: Camera | None, before: Sequence[Detection] = ()
    ) -> Detection:
        """`before` are those of the frame before. If this is one of them, its pose is followed and steadied."""
        view = self._source.view(found.view)
        if camera is not None and view.mesh is not None and view.camera is not None:
            return self._posed_mesh(found, view, view.camera, frame, camera, _previous(found, view.mesh, before))
        if camera is not None and view.size is not None:
            plane = Plane(self._picture(view.id), view.size)
            return _posed_plane(found, view, plane, frame, camera, _previous(found, view.id, before))
        if view.point is None:
            return found
        place: ArrayLike = view.point
        if view.camera is not None:
            place = pinhole_of(view.camera).project(pose_of(view.camera).apply(view.point))
        return replace(found, point=_tuples(transforms.transformed(self._homography(found), place)))

    def _posed_mesh(
        self, found: Detection, view: View, rendered: ViewCamera, frame: Picture, camera: Camera, previous: Fit | None
    ) -> Detection:
        views = self._mesh(view.mesh)
        model, mesh, start = views.model, views.model.mesh, views.pose(rendered, self._homography(found), camera)
        if not np.linalg.norm(start.apply(mesh.centre)) > mesh.radius:  # The camera would be inside it.
            return found
        if previous is None:
            fit = refinement.refine(model, start, frame, camera, views.other_poses(start, frame, camera))
        else:
            fit = refinement.follow(
                model, start, previous, frame, camera, lambda: views.other_poses(start, frame, camera)
            )
            fit = fit._replace(pose=steadied(fit.pose, previous.pose, mesh.centre, mesh.radius))
        if not (outline := outline_of(model.coarse, fit.pose, camera)):
            return found
        around = np.concatenate(outline)
        limits = np.add(frame.origin, np.multiply([(0, 0), frame.pixels.shape[1::-1]], frame.scale))
        low, high = around.min(axis=0).clip(*limits), around.max(axis=0).clip(*limits)
        box = Box(*low.tolist(), *(high - low).tolist()) if (high > low).all() else found.box
        # A part's origin may lie far outside it, as in an assembly. The axes are then drawn at its centre.
        origin = mesh.centre * (np.linalg.norm(mesh.centre) > 1.5 * mesh.radius)
        drawn = PoseFit(str(view.mesh), fit.score, _axes(fit.pose, origin, mesh.radius, camera), _tuples(outline))
        return _posed(replace(found, box=box), fit.pose, view.point, camera, drawn)

    def _read_mesh(self, key: str) -> MeshViews:
        mesh = PackedMesh(self._source.mesh(key)).mesh()
        views = self._source.views_of_mesh(key)
        pictures = [self._source.picture(view.id) for view in views]
        return MeshViews(mesh, [view.camera for view in views if view.camera], pictures)

    def _homography(self, found: Detection) -> Doubles:
        height, width = self._picture(found.view).pixels.shape[:2]
        return transforms.through_points(transforms.corners(0, 0, width, height), np.array(found.corners))


def distinct(detections: Sequence[Detection]) -> list[Detection]:
    """Without those of a mesh that refinement has brought to the place of an earlier one."""
    kept: list[Detection] = []
    for found in detections:
        rivals = (other for other in kept if found.fit and other.fit and other.fit.model == found.fit.model)
        if not (found.fit and found.fit.outline and any(other.box.overlap(found.box) > SAME_PLACE for other in rivals)):
            kept.append(found)
    return kept


def _posed_plane(
    found: Detection, view: View, plane: Plane, frame: Picture, camera: Camera, previous: Fit | None
) -> Detection:
    if (fit := fit_plane(plane, np.array(found.corners), frame, camera, previous.pose if previous else None)) is None:
        return found
    pose, score = fit
    if previous is not None:
        pose = steadied(pose, previous.pose, np.zeros(3), plane.radius)
    point = None if view.point is None else plane.points(np.array([view.point]))[0]
    return _posed(found, pose, point, camera, PoseFit(view.id, score, _axes(pose, np.zeros(3), plane.radius, camera)))


def _posed(found: Detection, pose: RigidPose, point: ArrayLike | None, camera: Camera, fit: PoseFit) -> Detection:
    found = replace(found, rotation=_tuples(pose.rotation), translation=_tuples(pose.translation), fit=fit)
    if point is None:
        return found
    return replace(found, point=_tuples(camera.project(pose.apply(point))), point_mm=_tuples(pose.apply(point)))


def _previous(found: Detection, model: str | int, before: Sequence[Detection]) -> Fit | None:
    fits = [
        (old.box.overlap(found.box), Fit(RigidPose(np.array(old.rotation), np.array(old.translation)), old.fit.score))
        for old in before
        if old.fit and old.fit.model == model
        if (old.box.overlap(found.box) > 0.3 if found.id is None else old.id == found.id)
    ]
    return max(fits, key=lambda pair: pair[0])[1] if fits else None


def _axes(pose: RigidPose, origin: Doubles, radius: float, camera: Camera) -> Any:
    return _tuples(camera.project(pose.apply(origin + AXIS_LENGTH * radius * np.eye(4, 3, -1))))


def _tuples(values: Any) -> Any:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    return tuple(map(_tuples, values)) if isinstance(values, list) else values
