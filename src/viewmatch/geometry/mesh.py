"""A surface of triangles, with its colours."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Bytes, Doubles, Floats

CREASE = np.cos(np.radians(30))
"""A face that leans further than this from the mean normal at a corner is shaded flat there."""
PLAIN_GREY = 200
"""The colour of a mesh that has none."""
FEW_FACES = 2000
"""A mesh with no more is quick to render as it is."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Colours belong to the corners of faces, so that faces share a vertex across a seam."""

    vertices: Doubles
    """(n, 3) millimetres. A part of an assembly may lie so far from the origin that single precision would not do."""
    faces: NDArray[np.int32]
    """(m, 3) indices of vertices, in either winding."""
    colours: Bytes | None = None
    """(m, 3, 3) RGB at each corner; None where the colour is not known."""
    textures: Bytes | None = None
    """(count, side, side, 3). A texture is multiplied by `colours`."""
    face_textures: NDArray[np.int32] | None = None
    """(m,) indices of textures, or -1."""
    uv: Floats | None = None
    """(m, 3, 2): right and down in the texture, which repeats beyond 0 to 1."""

    @cached_property
    def extent(self) -> Doubles:
        """The sides of the bounding box."""
        return np.ptp(self.vertices, axis=0).astype(float)

    @cached_property
    def centre(self) -> Doubles:
        return self.vertices.min(axis=0) + self.extent / 2

    @cached_property
    def radius(self) -> float:
        """The radius of the bounding sphere around `centre`."""
        return float(np.linalg.norm(self.vertices - self.centre, axis=1).max())

    @cached_property
    def normals(self) -> Floats:
        """(m, 3, 3) at each corner: smooth over a curved surface, and sharp at a crease."""
        a, b, c = self.vertices[self.faces.T].astype(float)
        areas = np.cross(b - a, c - a)
        flat = _unit(areas)[:, None]
        smooth = _unit(_sums(self.faces.ravel(), areas.repeat(3, axis=0), len(self.vertices)))[self.faces]
        return np.where((smooth * flat).sum(axis=2, keepdims=True) > CREASE, smooth, flat)

    def simplified(self, cells: int) -> "Mesh":
        """The mesh with only the detail that is visible at a size of `cells` pixels, by vertex clustering."""
        textures = self.textures
        if textures is not None and textures.shape[1] > 4 * cells:
            size = (4 * cells, 4 * cells)
            textures = np.array([Image.fromarray(layer).resize(size, Image.Resampling.BOX) for layer in textures])
        if len(self.faces) <= FEW_FACES:
            return replace(self, textures=textures)
        places = ((self.vertices - self.centre) / (2 * self.radius) * cells + (cells + 1) / 2).astype(np.int64)
        _, cluster, counts = np.unique(places @ (cells + 2) ** np.arange(3), return_inverse=True, return_counts=True)
        vertices = _sums(cluster, self.vertices, len(counts)) / counts[:, None]
        faces = cluster[self.faces].astype(np.int32)
        kept = (faces != faces[:, [1, 2, 0]]).all(axis=1)
        if kept.sum() < FEW_FACES // 10:  # A wire is thinner than a cell, and would vanish.
            return replace(self, textures=textures)
        colours, layers, uv = (None if a is None else a[kept] for a in (self.colours, self.face_textures, self.uv))
        return Mesh(vertices, faces[kept], colours, textures, layers, uv)


def _sums(groups: NDArray[np.integer], rows: NDArray[np.floating], count: int) -> Doubles:
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


def _unit(vectors: NDArray[np.floating]) -> Floats:
    return (vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)).astype(np.float32)
