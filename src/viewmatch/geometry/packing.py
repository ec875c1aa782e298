"""A mesh as the bytes that a gallery keeps: the user's own files, and a lighter copy that is ready to render."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import zstandard

from viewmatch.errors import GalleryError
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.mesh_files import MeshFile
from viewmatch.geometry.symmetry import Symmetry, find_symmetry
from viewmatch.geometry.viewpoints import TEXTURED_SIDE, Sides
from viewmatch.media.limits import MAX_MESH_BYTES


def pack_mesh(source: MeshFile, sides: Sides) -> bytes:
    """A NumPy archive. The same files, units and sides give the same bytes."""
    light = source.mesh.simplified(TEXTURED_SIDE)
    header = {"files": [*source.files], "units": source.units, "extent": source.mesh.extent.tolist(), **vars(sides)}
    header |= {"tinted": True, "symmetry": [part.round(9).tolist() for part in find_symmetry(source.mesh)]}
    arrays: dict[str, Any] = {name: value for name in _ARRAYS if (value := getattr(light, name)) is not None}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    for number, data in enumerate(source.files.values()):
        arrays[f"file{number}"] = np.frombuffer(zstandard.compress(data, 1), np.uint8)
    np.savez(packed := io.BytesIO(), **arrays)
    return packed.getvalue()


class PackedMesh:
    """Unpacks only what is asked for. A gallery may come from anywhere, so nothing in it is trusted."""

    def __init__(self, data: bytes) -> None:
        with _damage():
            self._archive = np.lib.npyio.NpzFile(io.BytesIO(data))
            header = json.loads(self._archive["header"].tobytes())
            self.names: list[str] = header["files"]
            self.units = str(header["units"])
            self.extent = tuple(map(float, header["extent"]))
            self._tinted, self._symmetry = header.get("tinted", False), header.get("symmetry")
            self.sides = Sides(header["up"], header["elevation"] and tuple(header["elevation"]))
            # They become paths in an export.
            if not self.names or any(path.anchor or ".." in path.parts for path in map(PureWindowsPath, self.names)):
                raise ValueError("a file lies outside the mesh's folder")

    def file(self, number: int = 0) -> bytes:
        """One of `names`; the first is the mesh's own."""
        with _damage():
            packed = self._archive[f"file{number}"].tobytes()
            if not 0 <= zstandard.frame_content_size(packed) <= MAX_MESH_BYTES:
                raise ValueError("a file is too large")
            return zstandard.decompress(packed)

    def mesh(self) -> Mesh:
        with _damage():
            mesh = Mesh(**{name: self._archive[name] for name in _ARRAYS if name in self._archive})
            _check(mesh)
            if mesh.face_textures is not None and mesh.colours is not None and not self._tinted:
                mesh.colours[mesh.face_textures >= 0] = 255  # In older galleries, colours do not tint a texture.
        return replace(mesh, vertices=mesh.vertices.astype(float))

    def symmetry(self) -> Symmetry:
        if self._symmetry is None:  # An older gallery did not keep it.
            return find_symmetry(self.mesh())
        with _damage():
            turns, axes, centre = (np.array(part, float) for part in self._symmetry)
            return Symmetry(turns.reshape(-1, 3, 3), axes.reshape(-1, 3), centre.reshape(3))


_ARRAYS = [field.name for field in fields(Mesh)]


def _check(mesh: Mesh) -> None:
    """Validate the arrays, because the renderer's kernels do not check their indices."""
    count = len(mesh.faces)
    sound: Any = mesh.vertices.shape[1:] == (3,) and mesh.faces.shape == (count, 3) and np.isfinite(mesh.vertices).all()
    sound = sound and 0 <= mesh.faces.min() <= mesh.faces.max() < len(mesh.vertices)
    sound = sound and (mesh.colours is None or mesh.colours.shape == (count, 3, 3))
    if mesh.face_textures is not None:
        if mesh.textures is None or mesh.uv is None:
            raise ValueError("a texture is missing")
        layers, side = mesh.textures.shape[:2]
        sound = sound and side > 0 and mesh.textures.shape[2:] == (side, 3) and mesh.face_textures.shape == (count,)
        sound = sound and mesh.face_textures.max() < layers and mesh.uv.shape == (count, 3, 2)
        sound = sound and np.isfinite(mesh.uv).all()
    if not sound:
        raise ValueError("its arrays do not fit each other")


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zstandard.ZstdError) as error:
        raise GalleryError("a mesh in the gallery is damaged; forget its label, and teach it again") from error
