"""Refine the pose of a mesh against a picture: along its edges, and by its looks."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.geometry import edge_fitting, steadying
from viewmatch.geometry.appearance_fitting import compare
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.close_up import apparent_size, close_up
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import render
from viewmatch.geometry.rigid import Fit, RigidPose, degrees_between, motion
from viewmatch.media.picture import Picture


class Step(NamedTuple):
    """One rendering, and the move that follows from it."""

    stride: float
    """The pixels between the places on an edge's normal."""
    spread: float
    """Within how many of those the edge is expected."""
    looks: bool = False


class Detail(NamedTuple):
    cells: int
    """Of the simplified mesh."""
    spans: tuple[int, int]
    """The pixels that its sphere spans in the close-up, at least and at most."""


WIDE, NEAR, LAST = Step(1.5, 3), Step(1, 2), Step(1, 1.5, looks=True)
ROUGH = (WIDE, Step(1.5, 2), NEAR, Step(1, 1.5))
CLOSE = (Step(1, 2, looks=True), LAST, Step(1, 1, looks=True), Step(1, 1, looks=True))
COARSE, MEDIUM, FINE = Detail(40, (80, 80)), Detail(64, (112, 128)), Detail(128, (128, 224))
"""For searching, for following, and for the last fit of a search."""

TILT, TILTS = 20, 6
"""A silhouette changes little with a tilt, so the search also starts from a ring of so many degrees and poses."""
FINALISTS = 3
LOOKS_IN_STEP, LOOKS_IN_SCORE = 0.2, 3.0
"""The weight of the looks against the edges. In a step it is small, as neighbouring pixels share their errors."""
USUAL_STEP = 0.05
"""Radians, or radii. It holds back a step in a direction about which the picture says little."""
SETTLED = 1.5
"""Pixels. In following, wide steps go on until one moves the edges by less."""
SLOW = 0.25
"""Radii. A thing that seems to have moved by less is first looked for where it was."""
LOST, CLEARLY_BETTER = 0.4, 0.15
"""The fall of the score from one frame to the next that starts a new search, and the gain for which a pose may jump."""

_score = attrgetter("score")


class Model:
    """A mesh, and what refinement needs of it."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.simplified = mesh, cache(mesh.simplified)

    @property
    def coarse(self) -> Mesh:
        return self.simplified(COARSE.cells)

    @cached_property
    def free_turns(self) -> tuple[Doubles, Doubles]:
        return steadying.free_turns(self.mesh)


def refine(model: Model, start: RigidPose, frame: Picture, camera: Camera, others: Sequence[RigidPose] = ()) -> Fit:
    """The best pose within some 30° of `start`, or near one of the `others` at the same place."""
    search = _Fitter(model, COARSE, start, frame, camera)
    turns = np.arange(TILTS) * 2 * np.pi / TILTS
    tilts = np.radians(TILT) * np.column_stack([np.cos(turns), np.sin(turns)])
    starts = [start, *(search.tilted(start, tilt) for tilt in tilts), *others]
    fits = sorted((search.fit(pose, *ROUGH, LAST) for pose in starts), key=_score, reverse=True)
    search.forget_colours()
    best = max((search.fit(fit.pose, *CLOSE) for fit in fits[:FINALISTS]), key=_score)
    return _Fitter(model, FINE, best.pose, frame, camera).fit(best.pose, *CLOSE)


def follow(
    model: Model,
    start: RigidPose,
    previous: Fit,
    frame: Picture,
    camera: Camera,
    others: Callable[[], Sequence[RigidPose]] = tuple,
) -> Fit:
    """From the pose of a moment ago. Of equal poses, it keeps the one it had.

    That pose is tried where it was, and moved to where `start` has the thing: a view from a wrong side misplaces it.
    """
    before, now = previous.pose.apply(model.mesh.centre), start.apply(model.mesh.centre)
    shift = now * before[2] / now[2] - before
    tries = [previous.pose, RigidPose(previous.pose.rotation, previous.pose.translation + shift)]
    first, second = tries if np.linalg.norm(shift) < SLOW * model.mesh.radius else tries[::-1]
    fitter = _Fitter(model, MEDIUM, first, frame, camera)
    fit = fitter.settled(first)
    if fit.score < previous.score - CLEARLY_BETTER:
        other = _Fitter(model, MEDIUM, second, frame, camera)
        if (again := other.settled(second)).score > fit.score:
            fitter, fit = other, again
    doubted = fit.score < previous.score - LOST
    if not doubted and degrees_between(start.rotation, fit.pose.rotation) > 2 * TILT:
        # Without this test, a pose that was wrong once would stay wrong for as long as its score held.
        doubted = fitter.fit(start, WIDE, WIDE, NEAR, LAST).score > fit.score + CLEARLY_BETTER
    if doubted:
        fresh = fitter.fit(refine(model, start, frame, camera, others()).pose, LAST)
        fit = fresh if fresh.score > fit.score + CLEARLY_BETTER else fit
    return Fit(steadying.unspun(fit.pose, previous.pose, *model.free_turns), fit.score)


class _Fitter:
    """Fits poses in one close-up. It takes and gives them before the real camera."""

    def __init__(self, model: Model, detail: Detail, pose: RigidPose, frame: Picture, camera: Camera) -> None:
        self._mesh, self._centre, self._radius = model.simplified(detail.cells), model.mesh.centre, model.mesh.radius
        sphere = pose.apply(self._centre), self._radius
        span = float(np.clip(apparent_size(frame, camera, *sphere), *detail.spans))
        self._side = round(span) + 32
        self._pixels, self._camera, self._turn = close_up(frame, camera, *sphere, span, self._side)
        self._tensor = edge_fitting.gradient_tensor(self._pixels)
        self._sides: Floats | None = None
        self.moved = 0.0
        """The root mean square of the pixels by which the last step moved the edges."""

    def forget_colours(self) -> None:
        """Those of the thing and its surroundings are learnt from the next pose, and serve all that follow."""
        self._sides = None

    def tilted(self, pose: RigidPose, tilt: Doubles) -> RigidPose:
        pose = pose.turned(self._turn)
        return pose.stepped(np.array([*tilt, 0, 0, 0, 0]), pose.apply(self._centre)).turned(self._turn.T)

    def fit(self, pose: RigidPose, *steps: Step) -> Fit:
        """The score is that of the last rendering."""
        fit = Fit(pose.turned(self._turn), -np.inf)
        for step in steps:
            fit = self._stepped(fit.pose, step)
        return Fit(fit.pose.turned(self._turn.T), fit.score)

    def settled(self, pose: RigidPose) -> Fit:
        for _ in range(4):
            pose = self.fit(pose, WIDE).pose
            if self.moved < SETTLED:
                break
        return self.fit(pose, NEAR, LAST)

    def _stepped(self, pose: RigidPose, step: Step) -> Fit:
        surface, pivot = render(self._mesh, pose, self._camera, self._side, self._side), pose.apply(self._centre)
        edges = edge_fitting.model_edges(surface, self._camera, 0.15 * self._radius)
        if not len(edges.points):
            return Fit(pose, -np.inf)
        if self._sides is None:
            self._sides = edge_fitting.foreground(self._pixels, surface.depth > 0)
        likelihoods = edge_fitting.likelihoods(edges, self._tensor, self._sides, float(step.stride))
        usual = USUAL_STEP * np.array([1, 1, 1, self._radius, self._radius, pivot[2] / 2])
        hessian, gradient, score = np.diag(1 / usual**2), np.zeros(6), edge_fitting.edge_score(likelihoods)
        if step.looks:
            agreement = compare(surface, self._pixels, self._camera, pivot)
            hessian, gradient = hessian + LOOKS_IN_STEP * agreement.hessian, LOOKS_IN_STEP * agreement.gradient
            score += LOOKS_IN_SCORE * agreement.likeness
        jacobian, move = motion(edges.points, edges.normals, pivot) * (self._camera.fx / step.stride), np.zeros(6)
        for _ in range(4):  # Expectation and maximisation in turn, which need no new rendering.
            shifts, weights = edge_fitting.expected_shifts(likelihoods, jacobian @ move, float(step.spread))
            weighted = jacobian.T * weights
            move = np.linalg.solve(hessian + weighted @ jacobian, gradient + weighted @ shifts)
        self.moved = step.stride * float(np.sqrt(np.mean(np.square(jacobian @ move))))
        return Fit(pose.stepped(move.clip(-8 * usual, 8 * usual), pivot), score)
