"""What a mesh shows from each viewpoint, as a few points, so that fitting a pose renders nothing.

This is the sparse viewpoint model of Stoiber's SRT3D (2022), with inner edges and pairs of surface points. All is in
radii of the mesh, about its centre.
"""

from typing import NamedTuple

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy import ndimage

from viewmatch.arrays import Doubles, Flags, Floats
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import Surface, render
from viewmatch.geometry.rigid import RigidPose, facing
from viewmatch.jit import kernel

CREASE = 0.75
"""Neighbouring normals whose cosine is below this form a crease."""
GAP = 0.15
"""A jump in depth of this many radii is an occluding edge."""
PAIR = 5
"""The pixels between the two points of a pair. Their difference leaves out soft shadows and changes of exposure."""
GREY = np.array([0.3, 0.5, 0.2], np.float32)
GOLDEN = (5**0.5 - 1) / 2


class Samples(NamedTuple):
    """The sample points of several viewpoints. Any prefix of a list covers the object evenly. Unused rows are zero."""

    eyes: Doubles
    """(views, 3) directions toward the camera."""
    outline: Floats
    """(views, n, 6): a point, and the normal of the edge there, which points outward."""
    inner: Floats
    """(views, n, 6): the same for creases, and for edges at which the mesh occludes itself."""
    pairs: Floats
    """(views, n, 2, 7): a point, its albedo, and that times its normal. Every second pair is across a contrast."""


class Budget(NamedTuple):
    span: int
    """The pixels that the mesh's sphere spans in the rendering."""
    outline: int
    inner: int
    pairs: int
    hollow: float = 5
    """How much darker a point is taken to be for each radius that it lies behind its surroundings."""


def spread_eyes(count: int) -> Doubles:
    """Directions that cover the sphere evenly, on a Fibonacci spiral."""
    z, angles = 1 - (2 * np.arange(count) + 1) / count, 2 * np.pi * GOLDEN * np.arange(count)
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angles), np.sqrt(1 - z * z) * np.sin(angles), z])


def sample_views(mesh: Mesh, places: Doubles, budget: Budget) -> Samples:
    """Sample a mesh of radius 1, centred on the origin, as cameras at the (views, 3) `places` see it."""
    distances = np.linalg.norm(places, axis=1, keepdims=True)
    shapes = (budget.outline, 6), (budget.inner, 6), (budget.pairs, 2, 7)
    samples = Samples(places / distances, *(np.zeros((len(places), *shape), np.float32) for shape in shapes))
    for view, place in enumerate(places):
        surface, pose, camera = _seen(mesh, place, budget.span)
        found = _edge_pixels(surface.depth, surface.normals, GAP)
        for edges, own in ((samples.outline, found[found[:, 5] > 0]), (samples.inner, found[found[:, 5] == 0])):
            own = own[_spread(len(own), edges.shape[1])]
            points = _points(own[:, 0], own[:, 1], own[:, 4], pose, camera)
            edges[view, : len(own)] = np.hstack([points, own[:, 2:4] @ pose.rotation[:2]])
        grey = surface.albedo @ (GREY / 128) * _openness(surface.depth, budget.span, budget.hollow)
        rows, columns = pair_pixels(surface.depth > 0, grey, surface.normals, budget.pairs)
        albedo, normals = grey[rows, columns, None], surface.normals[rows, columns] @ pose.rotation
        points = _points(columns, rows, surface.depth[rows, columns], pose, camera)
        samples.pairs[view, : len(rows)] = np.concatenate([points, albedo, albedo * normals], axis=-1)
    return samples


def pair_pixels(mask: Flags, grey: NDArray, normals: Floats | None, count: int) -> tuple[NDArray, NDArray]:
    """The (n, 2) rows and columns of pairs inside a mask: in turn one from anywhere, and one across a contrast."""
    inside, width = np.zeros_like(mask), mask.shape[1]
    inside[2:-2, 2:-2] = mask[:-4, 2:-2] & mask[4:, 2:-2] & mask[2:-2, :-4] & mask[2:-2, 4:] & mask[2:-2, 2:-2]
    firsts = np.flatnonzero(inside)  # The outline's own pixels are mixed with the backdrop.
    firsts = firsts[_spread(len(firsts), 6 * count)]
    slant = round(PAIR * 0.7)
    seconds = firsts + np.resize([PAIR, PAIR * width, slant * (width + 1), slant * (width - 1), -PAIR], len(firsts))
    pairs = np.column_stack([firsts, seconds])[inside.take(seconds, mode="clip")]
    contrast = np.abs(np.diff(grey.ravel()[pairs]))[:, 0]
    if normals is not None:
        contrast += 0.5 * np.linalg.norm(np.diff(normals.reshape(-1, 3)[pairs], axis=1)[:, 0], axis=1)
    half = min(count, len(pairs)) // 2
    strong = half + np.sort(np.argsort(-contrast[half:], kind="stable")[:half])
    return np.divmod(pairs[np.column_stack([np.arange(half), strong]).ravel()], width)


def silhouette(mesh: Mesh, place: Doubles, span: int) -> list[Doubles]:
    """The silhouette that a camera at `place` sees, as closed lines of (n, 3) points on the mesh."""
    surface, pose, camera = _seen(mesh, place, span)
    lines = contour_generator(z=ndimage.gaussian_filter(np.float32(surface.depth > 0), 0.7)).lines(0.5)
    depth = ndimage.minimum_filter(np.where(surface.depth > 0, surface.depth, np.inf), 3)
    depth[np.isinf(depth)] = pose.translation[2]
    places = (np.asarray(line)[::2].T for line in lines if len(line) > 6)
    return [_points(x, y, depth[np.rint(y).astype(int), np.rint(x).astype(int)], pose, camera) for x, y in places]


def looking_from(place: Doubles) -> RigidPose:
    """The pose of a thing at the origin before a camera that looks at it from a place."""
    return RigidPose(facing(-place), np.array([0, 0, np.linalg.norm(place)]))


def _seen(mesh: Mesh, place: Doubles, span: int) -> tuple[Surface, RigidPose, Camera]:
    pose, side = looking_from(place), span + 8
    focal = span / 2 * np.sqrt(max(float(place @ place) - 1, 0.1))
    camera = Camera(focal, focal, (side - 1) / 2, (side - 1) / 2)
    return render(mesh, pose, camera, side, side), pose, camera


def _openness(depth: Floats, span: int, hollow: float) -> Floats:
    """Less light reaches a point that lies behind those around it (Luft et al., Unsharp Masking the Depth Buffer)."""
    around, shown = ndimage.uniform_filter(
        np.array([depth, depth > 0], np.float32), (0, span // 12 * 2 + 1, span // 12 * 2 + 1)
    )
    return 1 / (1 + hollow * np.maximum(depth - around / np.maximum(shown, 1e-6), 0))


def _points(columns: NDArray, rows: NDArray, depth: NDArray, pose: RigidPose, camera: Camera) -> Doubles:
    seen = np.stack([(columns - camera.cx) / camera.fx * depth, (rows - camera.cy) / camera.fx * depth, depth], axis=-1)
    return (seen - pose.translation) @ pose.rotation


def _spread(total: int, count: int) -> NDArray[np.intp]:
    """At most `count` of `total` indices, ordered so that every prefix covers the range evenly."""
    if total <= count:
        return np.argsort(np.arange(total) * GOLDEN % 1)
    return (np.arange(count) * GOLDEN % 1 * total).astype(np.intp)


@kernel
def _edge_pixels(depth: NDArray, normals: NDArray, gap: float) -> NDArray:
    """Rows of x, y, the normal's x and y, the depth, and 1 on the outline."""
    height, width = depth.shape
    found, count = np.empty((height * width, 6)), 0

    def beyond(row: int, column: int, y: int, x: int) -> int:
        """3 where the other pixel is empty, 2 where it is far behind, 1 where it is across a crease."""
        if depth[y, x] == 0:
            return 3
        if abs(depth[y, x] - depth[row, column]) > gap:
            return 2 if depth[y, x] > depth[row, column] else 0
        cosine = 0.0
        for k in range(3):
            cosine += normals[y, x, k] * normals[row, column, k]
        return 1 if cosine < CREASE else 0

    for row in range(2, height - 2):
        for column in range(2, width - 2):
            if depth[row, column] == 0:
                continue
            kind = 0
            for y, x in ((row, column + 1), (row + 1, column), (row, column - 1), (row - 1, column)):
                kind = max(kind, beyond(row, column, y, x))
            if kind == 0:
                continue
            across, down, others = 0.0, 0.0, 0
            for y in range(-2, 3):
                for x in range(-2, 3):
                    if abs(x * y) < 4 and beyond(row, column, row + y, column + x) >= kind:
                        across, down, others = across + x, down + y, others + 1
            length = np.hypot(across, down)
            # A straight edge gives about 11. A crease has two sides, of which one is enough.
            if length < 7 or (kind == 1 and across + 0.9 * down < 0):
                continue
            across, down = across / length, down / length
            half = 0.5 * max(abs(across), abs(down))  # From the pixel's centre to the edge, on average.
            found[count, 0], found[count, 1] = column + half * across, row + half * down
            found[count, 2], found[count, 3], found[count, 4], found[count, 5] = (
                across,
                down,
                depth[row, column],
                kind == 3,
            )
            count += 1
    return found[:count]
