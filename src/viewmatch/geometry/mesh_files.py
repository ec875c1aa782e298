"""A PLY, OBJ, STL, glTF or STEP file as one `Mesh` in millimetres."""

import io
import warnings
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
from mapbox_earcut import triangulate_float64
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Bytes, Doubles, Integers
from viewmatch.errors import SourceError, UsageError
from viewmatch.geometry.formats.gltf import read_gltf
from viewmatch.geometry.formats.obj import read_obj
from viewmatch.geometry.formats.parts import Polygons, Texture, refuse_many
from viewmatch.geometry.formats.ply import read_ply
from viewmatch.geometry.formats.step import read_step
from viewmatch.geometry.formats.stl import read_stl
from viewmatch.geometry.mesh import PLAIN_GREY, Mesh
from viewmatch.media.limits import MAX_MESH_BYTES, refuse_huge

FORMATS = {
    ".ply": (read_ply, None),
    ".obj": (read_obj, None),
    ".stl": (read_stl, None),
    ".gltf": (read_gltf, "m"),
    ".glb": (read_gltf, "m"),
    ".step": (read_step, "mm"),
    ".stp": (read_step, "mm"),
}
"""For each suffix, its reader and the unit of the reader's output, if the format defines one."""
MILLIMETRES = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
PLAUSIBLE = (2, 5000)
"""The range of a part's longest side, in millimetres, that is accepted if its unit is only assumed."""
TEXTURE_SIDE = 1024
"""All textures together keep about as many pixels as four of this side."""


class MeshFile(NamedTuple):
    """A mesh, and what it was read from."""

    mesh: Mesh
    files: dict[str, bytes]
    """The mesh's own file first, then its materials and textures, by their paths from its folder."""
    units: str
    missing: tuple[str, ...] = ()
    """Materials and textures that it names and that were not there."""


def read_mesh(path: Path, units: str | None = None) -> MeshFile:
    """Read a mesh. It may refer to other files in or below its own folder."""
    try:
        return _parse(_contents(path, MAX_MESH_BYTES), path.suffix, units, path.parent.resolve())
    except OSError as error:
        raise SourceError(f"the mesh cannot be read: {error.strerror}") from None


def parse_mesh(data: bytes, name: str, units: str | None = None) -> MeshFile:
    """Parse an uploaded mesh, whose `name` gives its format. No file that it refers to is opened."""
    if len(data) > MAX_MESH_BYTES:
        raise _too_large()
    return _parse(data, PureWindowsPath(name).suffix, units, None)


class _Folder:
    """Opens the files that a mesh names, and notes what became of each."""

    def __init__(self, root: Path | None, files: dict[str, bytes]) -> None:
        self.root, self.files = root, files
        self.missing: list[str] = []

    def open(self, name: str) -> bytes | None:
        try:
            return self._read(name := name.strip().strip('"').replace("\\", "/"))
        except (OSError, ValueError):
            self.missing.append(name)
            return None

    def _read(self, name: str) -> bytes:
        if self.root is None:
            raise FileNotFoundError(name)
        relative = PurePosixPath(name)
        outside = ":" in name or relative.is_absolute() or ".." in relative.parts
        if outside or not (self.root / relative).resolve().is_relative_to(self.root):
            raise SourceError(f"the mesh names {name!r:.200}; it may name only files in or below its own folder")
        if str(relative) not in self.files:
            room = MAX_MESH_BYTES - sum(map(len, self.files.values()))
            self.files[str(relative)] = _contents(self.root / relative, room)
        return self.files[str(relative)]


def _contents(path: Path, room: int) -> bytes:
    if path.stat().st_size > room:
        raise _too_large()
    if not path.is_file():  # Reading a pipe would never end.
        raise OSError(0, "it is not a file")
    return path.read_bytes()


def _too_large() -> SourceError:
    return SourceError(f"the mesh is too large: the limit is {MAX_MESH_BYTES // 10**6} MB, with its textures")


def _parse(data: bytes, suffix: str, units: str | None, root: Path | None) -> MeshFile:
    if (suffix := suffix.lower()) not in FORMATS:
        raise SourceError(f"a mesh's name must end in one of {', '.join(FORMATS)}")
    read, stated = FORMATS[suffix]
    chosen = units or stated or "mm"
    if chosen not in MILLIMETRES:
        raise UsageError(f"there are no units {units!r:.40}; choose from {', '.join(MILLIMETRES)}")
    if read is read_step and chosen != stated:
        raise UsageError("a STEP file states its own unit; leave out --units")
    if not data:
        raise SourceError("the mesh's file is empty")
    folder = _Folder(root, {f"mesh{suffix}": data})
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            mesh = _assemble([part for part in read(data, folder.open) if len(part.sizes)], MILLIMETRES[chosen])
    except SourceError:
        raise
    except Exception as error:  # A reader meets a damaged file with almost any exception.
        raise SourceError(f"the mesh is damaged, or not {suffix[1:].upper()}") from error
    if not (units or stated):
        _refuse_implausible(float(mesh.extent.max()))
    return MeshFile(mesh, folder.files, chosen, tuple(dict.fromkeys(folder.missing)))


def _refuse_implausible(length: float) -> None:
    if not PLAUSIBLE[0] <= length <= PLAUSIBLE[1]:
        likely = "m" if length < PLAUSIBLE[0] else "um"
        raise SourceError(
            f"the mesh states no unit, and would be {length:g} mm long. Give its unit: --units {likely} makes it"
            f" {length * MILLIMETRES[likely]:g} mm, and --units mm keeps it so"
        )


def _assemble(parts: list[Polygons], millimetres: float) -> Mesh:
    if not parts:
        raise SourceError("the mesh has no faces: it is empty, damaged, or only a cloud of points")
    refuse_many(sum(int(np.maximum(part.sizes - 2, 0).sum()) for part in parts))
    points, indices, triangles, count = [], [], [], 0
    for part in parts:
        used, renumbered = np.unique(part.corners, return_inverse=True)
        points.append(part.vertices[used].astype(float) * millimetres + 0.0)  # So that -0 is 0.
        if not (np.abs(points[-1]) < 1e12).all():
            raise SourceError("the mesh has a vertex that is not a finite number")
        triangles.append(_triangles(points[-1], part.sizes, renumbered))
        indices.append(renumbered[triangles[-1]] + count)
        count += len(used)
    # Formats repeat a vertex for each face or seam. Smooth normals need them joined.
    distinct, joined = np.unique(np.concatenate(points).view("V24").ravel(), return_inverse=True)
    vertices, faces = distinct.view(float).reshape(-1, 3), joined.astype(np.int32)[np.concatenate(indices)]
    a, b, c = vertices[faces.T]
    if not np.cross(b - a, c - a).any():
        raise SourceError("the mesh has no surface: none of its faces has an area")
    return Mesh(vertices, faces, *_paint(parts, triangles))


def _triangles(points: Doubles, sizes: NDArray, corners: NDArray) -> Integers:
    """(m, 3) indices of `corners`. A polygon becomes a fan, unless that would fold over."""
    starts, found = sizes.cumsum() - sizes, [np.zeros((0, 3), np.int64)]
    for size in np.unique(sizes[sizes >= 3]).tolist():
        polygons = starts[sizes == size, None] + np.arange(size)
        if size > 3:
            arms = points[corners[polygons]] - points[corners[polygons[:, :1]]]
            areas = np.cross(arms[:, 1:-1], arms[:, 2:])
            normals = areas.sum(axis=1)
            folded = (np.einsum("pfk,pk->pf", areas, normals) < 0).any(axis=1)
            for polygon, arm, normal in zip(polygons[folded], arms[folded], normals[folded], strict=True):
                flat = np.ascontiguousarray(np.delete(arm, np.abs(normal).argmax(), axis=1))
                cut = polygon[triangulate_float64(flat, np.array([size], np.uint32))].reshape(-1, 3)
                a, b, c = arm[cut.T - polygon[0]]
                found.append(cut if np.cross(b - a, c - a).sum(axis=0) @ normal > 0 else cut[:, ::-1])
            polygons = polygons[~folded]
        found.append(polygons[:, [(0, k, k + 1) for k in range(1, size - 1)]].reshape(-1, 3))
    return np.concatenate(found)


def _paint(parts: list[Polygons], triangles: list[NDArray]) -> tuple[Any, ...]:
    """The colours, textures, face textures and uv of a `Mesh`."""
    colours = np.concatenate([_corner_colours(part)[own] for part, own in zip(parts, triangles, strict=True)])
    textures = list(dict.fromkeys(part.texture for part in parts if part.texture))
    if not textures:
        # One neutral grey all over is what programs write when nobody chose a colour.
        return (None,) if (colours == colours[0, 0]).all() and np.ptp(colours[0, 0]) <= 8 else (colours,)
    layers = [textures.index(part.texture) if part.texture else -1 for part in parts]
    face_textures = np.repeat(layers, [len(own) for own in triangles]).astype(np.int32)
    uv = np.concatenate(
        [np.zeros((len(own), 3, 2)) if p.uv is None else p.uv[own] for p, own in zip(parts, triangles, strict=True)]
    )
    if not (np.abs(uv) < 1e9).all():
        raise SourceError("the mesh has a texture coordinate that is not a finite number")
    side, pictures = max(int(TEXTURE_SIDE * min(1, 2 / len(textures) ** 0.5)), 8), []
    for number, texture in enumerate(textures):
        picture, uv[face_textures == number] = _repeating(texture, uv[face_textures == number], side)
        pictures.append(picture)
    return colours, np.array(pictures), face_textures, uv.astype(np.float32)


def _corner_colours(part: Polygons) -> Bytes:
    usual = 255 if part.texture else PLAIN_GREY
    colours = np.asarray(usual if part.colours is None else part.colours)
    if colours.dtype != np.uint8:
        colours = np.rint(np.nan_to_num(colours, nan=usual).clip(0, 255)).astype(np.uint8)
    return np.broadcast_to(colours, (len(part.corners), 3))


def _repeating(texture: Texture, uv: Doubles, side: int) -> tuple[Bytes, Doubles]:
    """A texture and uv coordinates that give the same colours under "repeat", the renderer's only wrap mode."""
    pixels = _pixels(texture.data, side)
    for axis, wrap in enumerate(texture.wraps):
        low, high = uv[..., axis].min(initial=0), uv[..., axis].max(initial=1)
        if wrap != "repeat" and high - low > 1:
            low, high = (0, 2) if wrap == "mirror" else (low, high)
            places = low + (np.arange(side) + 0.5) / side * (high - low)
            places = 1 - np.abs(1 - places) if wrap == "mirror" else places
            pixels = pixels.take((places * side).astype(int), 1 - axis, mode="clip")
            uv[..., axis] = (uv[..., axis] - low) / (high - low)
    return pixels, uv


def _pixels(data: bytes, side: int) -> Bytes:
    """Decode a texture. Unlike a photograph, it is never rotated by its EXIF orientation."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data))
        refuse_huge(*image.size)
        if image.mode.startswith("I"):  # Converting 16 bits of grey would clip them to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BILINEAR))
    except (OSError, Image.DecompressionBombError):
        raise SourceError("a texture of the mesh is damaged, too large, or in a format that cannot be read") from None
