"""The turns that leave a mesh as it is, in shape and in colour. Poses that differ by one of them are equal."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from viewmatch.arrays import Doubles
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rigid import RigidPose, facing, rotation_about

TOLERANCE = 0.01
"""How far a symmetry may move a point off the surface, in radii: more than a facet's sag, less than a keyway."""
SAME_COLOUR, OTHER_COLOURS = 40, 0.003
"""The grey levels within which colours agree, and the share of the surface on which they need not."""
SAMPLES, PROBES, MOST_TRIED = 60_000, 6000, 4000
SAME_TURN = np.cos(np.radians(2))


class Symmetry(NamedTuple):
    turns: Doubles
    """(n, 3, 3), the identity first."""
    axes: Doubles
    """The axes of continuous symmetry: (0, 3) for none, (1, 3) for a rod, or (3, 3) for a ball."""
    centre: Doubles
    """The point that all symmetries leave in place."""

    def nearest(self, pose: RigidPose, other: Doubles) -> RigidPose:
        """Of the poses that equal `pose`, the one whose rotation is nearest to `other`."""
        rotations = pose.rotation @ self.turns
        if not len(self.axes):
            rotation = rotations[(rotations * other).sum(axis=(1, 2)).argmax()]
        elif len(self.axes) == 1:
            wanted, ends = other @ self.axes[0], rotations @ self.axes[0]
            level = facing(wanted)
            rotation = level.T @ facing(level @ ends[(ends @ wanted).argmax()]).T @ level @ other
        else:
            rotation = other
        return RigidPose(rotation, pose.apply(self.centre) - rotation @ self.centre)

    def cosines(self, rotations: Doubles) -> Doubles:
        """(n, n): the cosine of the least angle between each pair of (n, 3, 3) rotations, allowing for symmetry."""
        turned = rotations[:, None] @ self.turns
        if len(self.axes) == 3:
            return np.ones((len(rotations),) * 2)
        if len(self.axes):
            return (turned @ self.axes[0] @ (rotations @ self.axes[0]).T).max(axis=1)
        return ((turned.reshape(len(rotations), -1, 9) @ rotations.reshape(-1, 9).T).max(axis=1) - 1) / 2


NO_SYMMETRY = Symmetry(np.eye(3)[None], np.zeros((0, 3)), np.zeros(3))


def find_symmetry(mesh: Mesh) -> Symmetry:
    surface = _SurfaceSamples(mesh)
    # Slippage analysis (Gelfand and Guibas, 2004): about a free axis, the surface moves only along itself.
    slips = np.cross(surface.points, surface.normals)
    axes = np.linalg.eigh(slips.T @ slips)[1].T
    moments = np.linalg.eigh(surface.moments)[1].T  # These are exact, wherever they are distinct.
    axes = np.array([next((m for m in moments if abs(m @ axis) > 0.999), axis) for axis in axes])
    free = axes[
        [len(surface.fitting(np.array([rotation_about(a * axis) for a in (0.4, 1, 2.2)]))) == 3 for axis in axes]
    ]
    if len(free) > 1:
        return Symmetry(np.eye(3)[None], np.eye(3), surface.centre)
    if len(free):
        tried = rotation_about(np.pi * facing(free[0])[0])[None]
    else:
        about_axes = [rotation_about(axis * np.pi) for axis in moments]
        tried = np.concatenate([about_axes, _corner_turns((mesh.vertices - surface.centre) / mesh.radius)])
    return Symmetry(np.array([np.eye(3), *surface.fitting(tried)]), free, surface.centre)


def _corner_turns(vertices: Doubles) -> Doubles:
    """A symmetry takes two outlying vertices to two that are as far from the centre, and from each other."""
    radii = np.linalg.norm(vertices, axis=1)
    a = vertices[radii.argmax()]
    b = vertices[np.linalg.norm(np.cross(vertices, a), axis=1).argmax()]
    gaps = [np.abs(radii - np.linalg.norm(anchor)) for anchor in (a, b)]
    firsts, seconds = (np.argsort(gap, kind="stable")[: min(np.count_nonzero(gap < TOLERANCE), 1000)] for gap in gaps)
    misfit = np.abs(vertices[firsts] @ vertices[seconds].T - a @ b) + gaps[0][firsts, None] + gaps[1][seconds]
    best = np.argsort(misfit, axis=None, kind="stable")[: min(np.count_nonzero(misfit < TOLERANCE), MOST_TRIED)]
    rows, columns = np.divmod(best, len(seconds))
    frames = _frames(np.vstack([a, vertices[firsts[rows]]]), np.vstack([b, vertices[seconds[columns]]]))
    return frames[1:] @ frames[0].T


def _frames(first: Doubles, second: Doubles) -> Doubles:
    axes = np.stack([first, across := np.cross(first, second), np.cross(first, across)], axis=2)
    return axes / (np.linalg.norm(axes, axis=1, keepdims=True) + 1e-30)


class _SurfaceSamples:
    """Points all over a mesh, in radii from the centre of its area."""

    def __init__(self, mesh: Mesh) -> None:
        corners, random = (mesh.vertices[mesh.faces] - mesh.centre) / mesh.radius, np.random.default_rng(0)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        areas = np.linalg.norm(normals, axis=1) + 1e-30
        middle = areas @ corners.mean(axis=1) / areas.sum()
        self.centre, corners = mesh.centre + middle * mesh.radius, corners - middle
        nodes = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
        self.moments = (nodes * areas[:, None, None]).reshape(-1, 3).T @ nodes.reshape(-1, 3)
        faces = np.searchsorted(areas.cumsum(), random.random(SAMPLES) * areas.sum()).clip(0, len(areas) - 1)
        # A small feature has little area, but many faces.
        faces[1:PROBES:2] = random.integers(len(areas), size=PROBES // 2)
        weights = random.dirichlet((1, 1, 1), SAMPLES)[:, None]
        self.points, self.normals = (weights @ corners[faces])[:, 0], (normals / areas[:, None])[faces]
        self._colours = np.zeros((SAMPLES, 3)) if mesh.colours is None else (weights @ mesh.colours[faces])[:, 0]
        if mesh.textures is not None and mesh.uv is not None and mesh.face_textures is not None:
            side, layers = mesh.textures.shape[1], mesh.face_textures[faces]
            across, down = np.floor((weights @ mesh.uv[faces])[:, 0] * side).astype(int).T % side
            self._colours *= np.where(layers[:, None] < 0, 1, mesh.textures[layers, down, across] / 255)
        self._tree, self._spacing = KDTree(self.points), np.sqrt(areas.sum() / 2 / SAMPLES)

    def fitting(self, turns: Doubles) -> list[Doubles]:
        """The distinct turns, other than the identity, that lay the surface on itself."""
        kept = [np.eye(3)]
        for turn in turns[self._fit(turns, 40)]:
            if (np.sum(kept * turn, axis=(1, 2)).max() - 1) / 2 < SAME_TURN and self._fit(turn[None], 400)[0]:
                kept += [turn] * int(self._fit(turn[None], PROBES)[0])
        return kept[1:]

    def _fit(self, turns: Doubles, count: int) -> np.ndarray:
        moved = self.points[:count] @ turns.transpose(0, 2, 1)
        distances, near = self._tree.query(moved, 8, distance_upper_bound=3 * self._spacing + TOLERANCE)
        near = near.clip(0, SAMPLES - 1)
        gaps = np.abs(((self.points[near] - moved[:, :, None]) * self.normals[near]).sum(axis=3))
        on_surface = (np.isfinite(distances) & (gaps < TOLERANCE)).any(axis=2)
        other = np.abs(self._colours[near] - self._colours[:count, None]).max(axis=3).min(axis=2) > SAME_COLOUR
        return on_surface.all(axis=1) & (other.sum(axis=1) <= 2 + OTHER_COLOURS * count)
