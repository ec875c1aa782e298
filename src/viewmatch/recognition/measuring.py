"""The stage after detection: each object's metric pose, and the position of its marked point."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from viewmatch.arrays import Doubles
from viewmatch.geometry import refinement, transforms
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.packing import PackedMesh
from viewmatch.geometry.plane import PlanarTarget, fit_plane
from viewmatch.geometry.refinement import Model
from viewmatch.geometry.rigid import RigidPose
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition import confirmation
from viewmatch.recognition.confirmation import Estimate
from viewmatch.recognition.mesh_views import pinhole_of, pose_of, rough_pose
from viewmatch.recognition.method import View, ViewCamera
from viewmatch.recognition.results import Detection, PoseFit
from viewmatch.recognition.search import Range

KEPT_MESHES, KEPT_PICTURES = 32, 64
AXIS_LENGTH = 0.6
"""The length of the drawn axes, in radii of the object."""
SAME_PLACE = 0.7
"""Two detections of one mesh whose refined boxes overlap by more than this are one thing."""
ANY_DISTANCE = (0.0, np.inf)
ROUGHLY = 1.4
"""The factor by which a distance estimated from a detection's size may be wrong, through slant or viewpoint."""


class Source(Protocol):
    def view(self, view: int) -> View: ...

    def picture(self, view: int) -> Picture: ...

    def mesh(self, key: str) -> bytes: ...


class Shot(NamedTuple):
    """A frame, with the camera and the limits for the poses in it."""

    frame: Picture
    camera: Camera | None
    min_confidence: float
    distance: Range = ANY_DISTANCE
    before: Sequence[Detection] = ()
    """The detections of the previous frame, whose poses are tracked and smoothed."""


class Measurer:
    """Adds metric poses to detections. Threads may share it, and its caches use keys that a gallery never reuses."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._picture = lru_cache(KEPT_PICTURES)(source.picture)
        self._centre = lru_cache(None)(lambda key: PackedMesh(source.mesh(key)).mesh().centre)
        self.model = lru_cache(KEPT_MESHES)(self._read_model)

    def measure(self, found: Detection, shot: Shot) -> Detection | None:
        """The detection with its pose and marked point, or None if it lies outside the range of distances."""
        view = self._source.view(found.view)
        found = replace(
            found, rotation=None, translation=None, point_mm=None, fit=None, pose_confidence=None, estimate=None
        )
        if view.point is not None:
            place = (
                view.point
                if view.camera is None
                else pinhole_of(view.camera).project(pose_of(view.camera).apply(view.point))
            )
            homography = transforms.through_points(self._corners(view), np.array(found.corners))
            found = replace(found, point=_tuples(transforms.transformed(homography, place)))
        if shot.camera is not None and view.mesh is not None and view.camera is not None:
            return _posed_mesh(found, view, self.model(view.mesh), self.start(found, shot.camera), shot, shot.camera)
        if shot.camera is not None and view.size is not None:
            return _posed_plane(found, view, PlanarTarget(self._picture(view.id), view.size), shot, shot.camera)
        return found

    def start(self, found: Detection, camera: Camera) -> RigidPose:
        """The pose that the detection of a mesh suggests."""
        view = self._source.view(found.view)
        rendered = cast(ViewCamera, view.camera)
        return rough_pose(rendered, self._centre(view.mesh), self._corners(view), camera.rays(found.corners))

    def scales(self, views: Sequence[View], camera: Camera, distance: Range) -> Range | None:
        """The sizes at which the views appear within a range of distances, or None if one has no known size."""
        pixels = []  # The millimetres that a pixel of each view covers.
        for view in {view.mesh or view.id: view for view in views}.values():
            if view.camera is not None:
                pixels.append(pose_of(view.camera).apply(self._centre(view.mesh))[2] / view.camera.focal)
            elif view.size is not None:
                picture = self._picture(view.id)
                pixels.append(view.size / picture.pixels.shape[1] / picture.scale)
            elif view.kind == "object":
                return None
        if not pixels:
            return None
        return camera.fx * min(pixels) / distance[1] / ROUGHLY, camera.fx * max(pixels) / distance[0] * ROUGHLY

    def _read_model(self, key: str) -> Model:
        packed = PackedMesh(self._source.mesh(key))
        return Model(packed.mesh(), packed.symmetry(), packed.sides)

    def _corners(self, view: View) -> Doubles:
        return transforms.corners(0, 0, *self._picture(view.id).pixels.shape[1::-1])


def distinct(detections: Sequence[Detection]) -> list[Detection]:
    """Drop each detection of a mesh that refinement has moved onto an earlier one."""
    kept: list[Detection] = []
    for found in detections:
        rivals = (other for other in kept if found.fit and other.fit and other.fit.model == found.fit.model)
        if not (found.fit and found.fit.outline and any(other.box.overlap(found.box) > SAME_PLACE for other in rivals)):
            kept.append(found)
    return kept


def _posed_mesh(
    found: Detection, view: View, model: Model, start: RigidPose, shot: Shot, camera: Camera
) -> Detection | None:
    away, before = float(np.linalg.norm(start.apply(model.centre))), _before(found, shot, view.mesh)
    if before is None and not shot.distance[0] / ROUGHLY <= away <= shot.distance[1] * ROUGHLY:
        return None
    if not model.radius < away < 1e4 * model.radius:  # The camera would be inside it, or see less than a pixel.
        return replace(found, pose_confidence=0.0)
    if before is None:
        estimate = confirmation.fresh(model, start, shot.frame, camera, shot.distance)
    else:
        confirmed = confirmation.mesh_confidence(before) >= shot.min_confidence
        estimate = confirmation.followed(model, start, before, shot.frame, camera, shot.distance, confirmed)
    if (
        estimate is None
        or not shot.distance[0] <= np.linalg.norm(estimate.pose.apply(model.centre)) <= shot.distance[1]
    ):
        return replace(found, pose_confidence=0.0) if shot.distance[0] <= away <= shot.distance[1] else None
    confidence, pose = min(confirmation.mesh_confidence(estimate), found.confidence), estimate.pose
    found = replace(found, pose_confidence=confidence, estimate=(view.mesh, estimate))
    if confidence < shot.min_confidence:
        return found if shot.distance[0] <= away <= shot.distance[1] else None
    if before is None:
        # Of poses that are equal by symmetry, choose a canonical one, whichever view was matched.
        pose = model.symmetry.nearest(refinement.polished(model, pose, shot.frame, camera), np.eye(3))
        found = replace(found, estimate=(view.mesh, estimate._replace(pose=pose)))
    if outline := [camera.project(line) for line in model.outline(pose, exact=before is None)]:
        around, frame = np.concatenate(outline), shot.frame
        limits = np.add(frame.origin, np.multiply([(0, 0), frame.pixels.shape[1::-1]], frame.scale))
        low, high = around.min(axis=0).clip(*limits), around.max(axis=0).clip(*limits)
        found = replace(found, box=Box(*low.tolist(), *(high - low).tolist())) if (high > low).all() else found
    # A part's origin may lie far outside it, as in an assembly. The axes are then drawn at its centre.
    origin = model.centre * (np.linalg.norm(model.centre) > 1.5 * model.radius)
    lines = tuple(tuple(map(tuple, line.tolist())) for line in outline)
    return _posed(
        found, pose, view.point, camera, PoseFit(str(view.mesh), _axes(pose, origin, model.radius, camera), lines)
    )


def _posed_plane(found: Detection, view: View, plane: PlanarTarget, shot: Shot, camera: Camera) -> Detection | None:
    if not (fits := fit_plane(plane, np.array(found.corners), shot.frame, camera)):
        return replace(found, pose_confidence=0.0)
    estimate = confirmation.flat(fits, plane.radius, _before(found, shot, view.id))
    confidence, pose = min(confirmation.flat_confidence(estimate), found.confidence), estimate.pose
    if not shot.distance[0] <= np.linalg.norm(pose.translation) <= shot.distance[1]:
        return None
    found = replace(found, pose_confidence=confidence, estimate=(view.id, estimate))
    if confidence < shot.min_confidence:
        return found
    point = None if view.point is None else plane.points(np.array([view.point]))[0]
    return _posed(found, pose, point, camera, PoseFit(view.id, _axes(pose, np.zeros(3), plane.radius, camera)))


def _posed(found: Detection, pose: RigidPose, point: ArrayLike | None, camera: Camera, fit: PoseFit) -> Detection:
    found = replace(found, rotation=_tuples(pose.rotation), translation=_tuples(pose.translation), fit=fit)
    if point is None:
        return found
    return replace(found, point=_tuples(camera.project(pose.apply(point))), point_mm=_tuples(pose.apply(point)))


def _before(found: Detection, shot: Shot, model: str | int | None) -> Estimate | None:
    """The previous estimate of the same track or, without tracks, of the same model at the same location."""
    same = [
        old
        for old in shot.before
        if old.estimate and old.estimate[0] == model
        if (old.box.overlap(found.box) > 0.3 if found.id is None else old.id == found.id)
    ]
    return max(same, key=lambda old: old.box.overlap(found.box)).estimate[1] if same else None


def _axes(pose: RigidPose, origin: Doubles, radius: float, camera: Camera) -> Any:
    return _tuples(camera.project(pose.apply(origin + AXIS_LENGTH * radius * np.eye(4, 3, -1))))


def _tuples(values: Any) -> Any:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    return tuple(map(_tuples, values)) if isinstance(values, list) else values
