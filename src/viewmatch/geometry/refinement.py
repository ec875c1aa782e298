"""Refine the pose of a mesh against a picture: along its edges, and by its looks."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.geometry import edge_fitting, steadying
from viewmatch.geometry.appearance_fitting import compare
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.close_up import apparent_size, close_up
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import Surface, render
from viewmatch.geometry.rigid import Fit, RigidPose, degrees_between, motion
from viewmatch.media.picture import Picture

Schedule = Sequence[tuple[float, float]]
"""For each rendering: the pixels between the places on a normal, and within how many of those an edge is expected."""
ROUGH: Schedule = ((1.5, 3), (1.5, 2), (1, 2), (1, 1.5))
CLOSE: Schedule = ((1, 2), (1, 1.5), (1, 1), (1, 1))

COARSE_SPAN, FINE_SPANS = 80, (128, 224)
"""The pixels that the mesh's sphere spans in the search, and at least and at most in the last fit."""
TILT, TILTS = 20, 6
"""A silhouette changes little with a tilt, so the search also starts from a ring of so many degrees and poses."""
FINALISTS = 3
LOOKS_IN_STEP, LOOKS_IN_SCORE = 0.2, 3.0
"""The weight of the looks against the edges. In a step it is small, as neighbouring pixels share their errors."""
USUAL_STEP = 0.05
"""Radians, or radii. It holds back a step in a direction about which the picture says little."""
LOST, CLEARLY_BETTER = 0.4, 0.15
"""The fall of the score from one frame to the next that starts a new search, and the gain for which a pose may jump."""

_score = attrgetter("score")


class Model:
    """A mesh, and what refinement needs of it."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    @cached_property
    def coarse(self) -> Mesh:
        return self.mesh.simplified(COARSE_SPAN // 2)

    @cached_property
    def fine(self) -> Mesh:
        return self.mesh.simplified(FINE_SPANS[0])

    @cached_property
    def free_turns(self) -> tuple[Doubles, Doubles]:
        return steadying.free_turns(self.mesh)


def refine(model: Model, start: RigidPose, frame: Picture, camera: Camera) -> Fit:
    """The best pose within some 30° of `start`."""
    search = _Fitter(model, start, frame, camera, fine=False)
    turns = np.arange(TILTS) * 2 * np.pi / TILTS
    tilts = np.radians(TILT) * np.column_stack([np.cos(turns), np.sin(turns)])
    starts = [start, *(search.tilted(start, tilt) for tilt in tilts)]
    fits = sorted((search.scored(search.fit(pose, ROUGH, looks=False)) for pose in starts), key=_score, reverse=True)
    search.learn_colours(fits[0].pose)
    best = max((search.scored(search.fit(fit.pose, CLOSE)) for fit in fits[:FINALISTS]), key=_score)
    return _finished(model, best.pose, frame, camera, CLOSE)


def follow(model: Model, start: RigidPose, previous: Fit, frame: Picture, camera: Camera) -> Fit:
    """From the pose of a moment ago, moved to where `start` has the thing. Of equal poses, it keeps the one it had."""
    centre = model.mesh.centre
    before, now = previous.pose.apply(centre), start.apply(centre)
    moved = RigidPose(previous.pose.rotation, previous.pose.translation + now * before[2] / now[2] - before)
    search = _Fitter(model, moved, frame, camera, fine=False)
    pose = search.fit(moved, ROUGH[1:], looks=False)
    fit = _finished(model, pose, frame, camera, CLOSE[1:3])
    doubted = fit.score < previous.score - LOST
    if not doubted and degrees_between(start.rotation, pose.rotation) > 2 * TILT:
        # Without this test, a pose that was wrong once would stay wrong for as long as its score held.
        doubted = (
            search.scored(search.fit(start, ROUGH, looks=False)).score > search.scored(pose).score + CLEARLY_BETTER
        )
    if doubted and (fresh := refine(model, start, frame, camera)).score > fit.score + CLEARLY_BETTER:
        fit = fresh
    return Fit(steadying.unspun(fit.pose, previous.pose, *model.free_turns), fit.score)


def _finished(model: Model, pose: RigidPose, frame: Picture, camera: Camera, schedule: Schedule) -> Fit:
    fitter = _Fitter(model, pose, frame, camera, fine=True)
    return fitter.scored(fitter.fit(pose, schedule))


class _Fitter:
    """Fits poses in one close-up. It takes and gives them before the real camera."""

    def __init__(self, model: Model, pose: RigidPose, frame: Picture, camera: Camera, *, fine: bool) -> None:
        self._mesh, self._centre, self._radius = (
            model.fine if fine else model.coarse,
            model.mesh.centre,
            model.mesh.radius,
        )
        sphere = pose.apply(self._centre), self._radius
        span = float(np.clip(apparent_size(frame, camera, *sphere), *FINE_SPANS)) if fine else COARSE_SPAN
        self._side = round(span) + 32
        self._pixels, self._camera, self._turn = close_up(frame, camera, *sphere, span, self._side)
        self._tensor = edge_fitting.gradient_tensor(self._pixels)
        self.learn_colours(pose)

    def learn_colours(self, pose: RigidPose) -> None:
        self._sides = edge_fitting.foreground(self._pixels, self._look(pose.turned(self._turn))[0].depth > 0)

    def tilted(self, pose: RigidPose, tilt: Doubles) -> RigidPose:
        pose = pose.turned(self._turn)
        return pose.stepped(np.array([*tilt, 0, 0, 0, 0]), pose.apply(self._centre)).turned(self._turn.T)

    def fit(self, pose: RigidPose, schedule: Schedule, *, looks: bool = True) -> RigidPose:
        pose = pose.turned(self._turn)
        for stride, spread in schedule:
            (surface, edges), pivot = self._look(pose), pose.apply(self._centre)
            usual = USUAL_STEP * np.array([1, 1, 1, self._radius, self._radius, pivot[2] / 2])
            hessian, gradient, step = np.diag(1 / usual**2), np.zeros(6), np.zeros(6)
            if looks:
                agreement = compare(surface, self._pixels, self._camera, pivot)
                hessian, gradient = hessian + LOOKS_IN_STEP * agreement.hessian, LOOKS_IN_STEP * agreement.gradient
            likelihoods = edge_fitting.likelihoods(edges, self._tensor, self._sides, float(stride))
            jacobian = motion(edges.points, edges.normals, pivot) * (self._camera.fx / stride)
            for _ in range(4):  # Expectation and maximisation in turn, which need no new rendering.
                shifts, weights = edge_fitting.expected_shifts(likelihoods, jacobian @ step, float(spread))
                weighted = jacobian.T * weights
                step = np.linalg.solve(hessian + weighted @ jacobian, gradient + weighted @ shifts)
            pose = pose.stepped(step.clip(-8 * usual, 8 * usual), pivot)
        return pose.turned(self._turn.T)

    def scored(self, pose: RigidPose) -> Fit:
        local = pose.turned(self._turn)
        surface, edges = self._look(local)
        if not len(edges.points):
            return Fit(pose, -np.inf)
        likeness = compare(surface, self._pixels, self._camera, local.apply(self._centre)).likeness
        likelihoods = edge_fitting.likelihoods(edges, self._tensor, self._sides, 1.0)
        return Fit(pose, edge_fitting.edge_score(likelihoods) + LOOKS_IN_SCORE * likeness)

    def _look(self, local: RigidPose) -> tuple[Surface, edge_fitting.Edges]:
        surface = render(self._mesh, local, self._camera, self._side, self._side)
        return surface, edge_fitting.model_edges(surface, self._camera, 0.15 * self._radius)
