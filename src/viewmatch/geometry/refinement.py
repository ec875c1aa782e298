"""Estimating a mesh's pose: a search around a detection, and tracking from the previous frame's pose."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.close_up import CloseUp, apparent_size, close_up
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rigid import RigidPose, rotation_about
from viewmatch.geometry.scan import Scan
from viewmatch.geometry.solver import TERMS, Iteration, Solved, solve
from viewmatch.geometry.sparse_model import Budget, sample_views, silhouette, spread_eyes
from viewmatch.geometry.symmetry import Symmetry
from viewmatch.geometry.viewpoints import DISTANCE, Sides
from viewmatch.media.picture import Picture

VIEWPOINTS = 500
"""The number of precomputed viewpoints, which lie about 9° apart."""
SPARSE = Budget(span=96, outline=80, inner=48, pairs=320)
DENSE = Budget(span=96, outline=160, inner=96, pairs=1200)
SEARCH_SIDE, FOLLOWING_SIDE = 168, 136
"""The sides of the close-ups, in pixels. In them, the mesh's bounding sphere spans `SPARSE.span`."""
FINEST_SPAN = 224
SIZES = np.array([0.88, 1.02, 1.2, 1.42])
"""The sizes that are scanned, relative to the detection, which is too small if the part is occluded."""
ROUNDS = (96, 32, 10, 5)
"""How many poses the scan gives, and how many go on after each round."""
FIRST = (Iteration(2, 1.5, 0.3), Iteration(1.5, 1.5, 0.3, 0.2))
ROUGH = (Iteration(1.5, 2, 0.5), Iteration(1.5, 1.5, 0.5), Iteration(1, 1.5, 0.5, 0.2))
CLOSE = (Iteration(1, 2, 1, 0.5), Iteration(1, 1.5, 1, 0.5), Iteration(1, 1, 1, 0.5))
EXACT = tuple(step._replace(appearance=0.1) for step in CLOSE)
WIDE = (Iteration(3, 2.5, 0.5), Iteration(2, 2, 0.5))
TILT, TILTS = 20, 6
"""A silhouette changes little with tilt, so `TILTS` more starts are made `TILT` degrees around the best pose."""
PROMISE = np.array([1, 0.7, 0.2, 1, 0, 1])
"""The weights of `TERMS` by which poses go on to the next round."""
SAME_DEGREES, SAME_SHARE = 20, 0.1
"""Two poses count as the same if they differ by less than this angle and this fraction of their distance."""


class Fit(NamedTuple):
    pose: RigidPose
    terms: dict[str, float]
    """How well it agrees with the picture."""


class Model:
    """A mesh, and what is computed once for each viewpoint. Any number of threads may share it."""

    def __init__(self, mesh: Mesh, symmetry: Symmetry, sides: Sides) -> None:
        self.centre, self.radius, self.symmetry, self.sides = mesh.centre, mesh.radius, symmetry, sides
        unit = replace(mesh, vertices=(mesh.vertices - mesh.centre) / mesh.radius)
        self.fine, self.coarse, eyes = unit.simplified(128), unit.simplified(64), spread_eyes(VIEWPOINTS)
        self.samples = sample_views(self.coarse, DISTANCE * eyes[sides.allow(eyes)], SPARSE)
        self.scan = Scan(self.samples, DISTANCE, symmetry)
        self._silhouette = cache(lambda view: silhouette(self.coarse, DISTANCE * self.samples.eyes[view], 128))

    def eye(self, pose: RigidPose) -> Doubles:
        """Where the camera is, in radii from the centre."""
        return -pose.apply(self.centre) @ pose.rotation / self.radius

    def outline(self, pose: RigidPose, exact: bool) -> list[Doubles]:
        """The silhouette as closed lines in camera coordinates. Unless `exact`, it is the nearest viewpoint's."""
        eye = self.eye(pose)
        lines = silhouette(self.fine, eye, 128) if exact else self._silhouette((self.samples.eyes @ eye).argmax())
        return [pose.apply(line * self.radius + self.centre) for line in lines]

    def same(self, matrices: Doubles) -> np.ndarray:
        """(n, n): which pairs of (n, 3, 4) poses are the same, allowing for the mesh's symmetry."""
        places = matrices @ np.append((self.symmetry.centre - self.centre) / self.radius, 1)
        gaps = places[:, None] - places
        near = (np.abs(gaps[..., 2]) < SAME_SHARE * places[:, 2]) & (np.hypot(gaps[..., 0], gaps[..., 1]) < 0.3)
        return near & (self.symmetry.cosines(matrices[..., :3]) > np.cos(np.radians(SAME_DEGREES)))


def search(
    model: Model, starts: list[RigidPose], frame: Picture, camera: Camera, distance: tuple[float, float] = (0, np.inf)
) -> list[Fit]:
    """The best few distinct poses, from any side, at the place of the first start and within a range of millimetres."""
    view = _close_up(model, starts[0], frame, camera, SPARSE.span, SEARCH_SIDE)

    def stepped(poses: Doubles, *steps: Iteration) -> Solved:
        return solve(poses, model.samples, view, *steps)

    def best(count: int, *solved: Solved) -> Solved:
        poses, terms = np.concatenate([one.poses for one in solved]), np.concatenate([one.terms for one in solved])
        away = np.linalg.norm(poses[..., 3], axis=1)
        left = (away > max(distance[0] / model.radius, 1)) & (away < distance[1] / model.radius)
        left &= model.sides.allow(_eyes(poses) / away[:, None])
        same, kept = model.same(poses) if len(poses) else poses, list[int]()
        for number in np.argsort(-terms @ PROMISE, kind="stable"):
            if left[number] and len(kept) < count:
                kept.append(number)
                left &= ~same[number]
        return Solved(poses[kept], terms[kept], solved[0].colours)

    given = np.array([_matrix(model, pose, view) for pose in starts[::-1]])  # The colours are those of the last.
    first = stepped(given, *ROUGH)
    # A detection may cover only one face. Colours that also occur further out are more surely background.
    colours = (first.colours + stepped(given[-1:] / (1, 1, 1, 1.7), FIRST[0]).colours) / 2
    scanned = stepped(model.scan.poses(view, colours, given[-1], SIZES, ROUNDS[0]), *FIRST)
    scanned = stepped(best(ROUNDS[1], scanned).poses, *ROUGH[1:])
    heats = best(ROUNDS[2], stepped(best(ROUNDS[2], first, scanned).poses, *CLOSE))
    tilted = heats.poses[:1].repeat(TILTS, axis=0)
    for pose, angle in zip(tilted, 2 * np.pi * np.arange(TILTS) / TILTS, strict=False):
        pose[:, :3] = rotation_about(np.radians(TILT) * np.array([np.cos(angle), np.sin(angle), 0])) @ pose[:, :3]
    finalists = best(ROUNDS[3], heats, stepped(tilted, *ROUGH[:2], *CLOSE)).poses
    if not len(finalists):
        return []
    # The nearest viewpoint may be 6° off, which blurs the difference between rivals. So each is rendered once.
    own = sample_views(model.coarse, _eyes(finalists), DENSE)
    return _fits(model, best(ROUNDS[3], solve(finalists, own, view, *CLOSE)), view)


def follow(model: Model, start: RigidPose, frame: Picture, camera: Camera) -> Fit:
    """The pose within about a third of a radius of `start`."""
    view = _close_up(model, start, frame, camera, SPARSE.span, FOLLOWING_SIDE)
    solved = solve(_matrix(model, start, view)[None], model.samples, view, *WIDE, *ROUGH, *EXACT)
    return _fits(model, solved, view)[0]


def polished(model: Model, pose: RigidPose, frame: Picture, camera: Camera) -> RigidPose:
    """Refine a pose at a higher resolution, with points that are rendered for exactly its viewpoint."""
    size = apparent_size(frame, camera, pose.apply(model.centre), model.radius)
    if size <= DENSE.span:  # The search has seen all that there is.
        return pose
    span = int(np.clip(size, 128, FINEST_SPAN))
    view = _close_up(model, pose, frame, camera, span, span + 24)
    for _ in range(2):  # The shadow in a hollow is a guess, which tells sides apart but would bias the pose.
        samples = sample_views(model.fine, model.eye(pose)[None], Budget(span, 240, 120, 1000, hollow=0))
        pose = _fits(model, solve(_matrix(model, pose, view)[None], samples, view, *EXACT), view)[0].pose
    return pose


def _eyes(poses: Doubles) -> Doubles:
    return -np.einsum("ni,nij->nj", poses[..., 3], poses[..., :3])


def _close_up(model: Model, pose: RigidPose, frame: Picture, camera: Camera, span: int, side: int) -> CloseUp:
    return close_up(frame, camera, pose.apply(model.centre), model.radius, span, side)


def _matrix(model: Model, pose: RigidPose, view: CloseUp) -> Doubles:
    return view.turn @ pose.matrix(model.centre, model.radius)


def _fits(model: Model, solved: Solved, view: CloseUp) -> list[Fit]:
    return [
        Fit(RigidPose.of_matrix(view.turn.T @ matrix, model.centre, model.radius), dict(zip(TERMS, terms, strict=True)))
        for matrix, terms in zip(solved.poses, solved.terms.tolist(), strict=True)
    ]
