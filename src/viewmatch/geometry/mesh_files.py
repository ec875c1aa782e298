"""PLY, OBJ, STL and glTF files as one `Mesh` in millimetres. trimesh parses them, and opens no file itself."""

import io
import json
import re
import struct
import warnings
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.errors import SourceError, UsageError
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import PLAIN_GREY
from viewmatch.media.items import MESH_SUFFIXES, PICTURE_SUFFIXES
from viewmatch.media.limits import MAX_MESH_BYTES, MAX_MESH_FACES, refuse_huge

GLTF = (".gltf", ".glb")
MILLIMETRES = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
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
    """The file may name others in or below its own folder."""
    try:
        return _parse(_contents(path, MAX_MESH_BYTES), path.suffix, units, path.parent.resolve())
    except OSError as error:
        raise SourceError(f"the mesh cannot be read: {error.strerror}") from None


def parse_mesh(data: bytes, name: str, units: str | None = None) -> MeshFile:
    """An upload, whose name gives its format. No file that it names is opened."""
    if len(data) > MAX_MESH_BYTES:
        raise _too_large()
    return _parse(data, PureWindowsPath(name).suffix, units, None)


class _Folder:
    """Hands trimesh the files that a mesh names, and notes what became of each, since trimesh hides failures."""

    def __init__(self, root: Path | None, files: dict[str, bytes]) -> None:
        self.root, self.files = root, files
        self.missing: list[str] = []
        self.refusal: SourceError | None = None

    def get(self, name: str) -> bytes:
        try:
            return self._read(name.strip().strip('"').replace("\\", "/"))
        except SourceError as error:
            self.refusal = error
            raise
        except (OSError, ValueError):
            self.missing.append(name)
            raise FileNotFoundError(name) from None

    __getitem__ = get

    def _read(self, name: str) -> bytes:
        if self.root is None:
            raise FileNotFoundError(name)
        gltf = next(iter(self.files)).endswith(GLTF)
        relative = PurePosixPath(unquote(name) if gltf else name)
        outside = ":" in name or relative.is_absolute() or ".." in relative.parts
        if outside or not (self.root / relative).resolve().is_relative_to(self.root):
            raise SourceError(f"the mesh names {name!r:.200}; it may name only files in or below its own folder")
        if str(relative) not in self.files:
            room = MAX_MESH_BYTES - sum(map(len, self.files.values()))
            self.files[str(relative)] = _contents(self.root / relative, room)
        if relative.suffix.lower() in PICTURE_SUFFIXES:
            try:
                Image.open(io.BytesIO(self.files[str(relative)]))
            except (OSError, Image.DecompressionBombError):
                raise SourceError(f"the mesh's texture {name!r:.200} is damaged, or too large") from None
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
    import trimesh  # It takes most of a second.

    suffix = suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise SourceError(f"a mesh's name must end in one of {', '.join(MESH_SUFFIXES)}")
    units = units or ("m" if suffix in GLTF else "mm")
    if units not in MILLIMETRES:
        raise UsageError(f"there are no units {units!r:.40}; choose from {', '.join(MILLIMETRES)}")
    if not data:
        raise SourceError("the mesh's file is empty")
    folder: Any = _Folder(root, {f"mesh{suffix}": data})
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            _check_header(data, suffix)
            scene = trimesh.load_scene(io.BytesIO(data), suffix[1:], resolver=folder, process=False)
            placed = [
                (scene.graph[node][0], scene.geometry[scene.graph[node][1]]) for node in scene.graph.nodes_geometry
            ]
            parts = [(matrix, part) for matrix, part in placed if isinstance(part, trimesh.Trimesh) and len(part.faces)]
            mesh = _assemble(parts, MILLIMETRES[units], linear=suffix in GLTF)
    except SourceError:
        raise
    except Exception as error:  # trimesh raises whatever its parsing runs into.
        lacking = f": it needs {folder.missing[0]!r:.200}, which is not with it" if folder.missing else ""
        raise folder.refusal or SourceError(f"the mesh is damaged, or not {suffix[1:].upper()}{lacking}") from error
    if folder.refusal:
        raise folder.refusal
    return MeshFile(mesh, folder.files, units, tuple(dict.fromkeys(folder.missing)))


def _check_header(data: bytes, suffix: str) -> None:
    """Refuse what can be refused before the parser takes its time and memory."""
    if suffix == ".ply":
        header = data[: data.index(b"end_header")]
        counts = [int(count) for count in re.findall(rb"element\s+\w+\s+(\d+)", header)]
        faces = re.search(rb"element\s+face\s+(\d+)", header)
        _refuse_many(max(int(faces[1]) if faces else 0, max(counts) // 3))
        if b"format ascii" in header and data.rstrip().count(b"\n") <= header.count(b"\n") + sum(counts) - 1:
            raise SourceError("the mesh is damaged: the file ends early")
    elif suffix == ".obj":
        _refuse_many(data.count(b"\nf "))
    elif suffix == ".stl":
        _refuse_many(data.count(b"endfacet") or len(data) // 50)
    else:
        tree = json.loads(data if suffix == ".gltf" else data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
        if packed := {"KHR_draco_mesh_compression", "EXT_meshopt_compression"} & {*tree.get("extensionsRequired", ())}:
            raise SourceError(f"the mesh is compressed with {min(packed)}; export it without compression")
        # A face has at most three corners, each with a place, a normal, a colour and a place in a texture.
        _refuse_many(sum(accessor["count"] for accessor in tree.get("accessors", ())) // 12)


def _refuse_many(faces: int) -> None:
    if faces > MAX_MESH_FACES:
        raise SourceError(f"the mesh is too large: the limit is {MAX_MESH_FACES:,} faces")


def _assemble(parts: list[tuple[NDArray, Any]], millimetres: float, *, linear: bool) -> Mesh:
    if not parts:
        raise SourceError("the mesh has no faces: it is empty, damaged, or only a cloud of points")
    _refuse_many(sum(len(part.faces) for _, part in parts))
    if any(part.faces.min() < 0 or part.faces.max() >= len(part.vertices) for _, part in parts):
        raise SourceError("the mesh is damaged: a face names a vertex that is not there")
    points = np.concatenate([(part.vertices @ matrix[:3, :3].T + matrix[:3, 3]) for matrix, part in parts])
    starts = np.cumsum([0, *(len(part.vertices) for _, part in parts)])
    faces = np.concatenate([part.faces + start for (_, part), start in zip(parts, starts[:-1], strict=True)])
    used = np.zeros(len(points), bool)
    used[faces] = True
    points = np.ascontiguousarray(points[used] * millimetres, np.float32) + np.float32(0)  # So that -0 is 0.
    if not (np.abs(points) < 1e12).all():
        raise SourceError("the mesh has a vertex that is not a finite number")
    # Formats repeat a vertex for each face or seam. Smooth normals need them joined.
    distinct, joined = np.unique(points.view("V12").ravel(), return_inverse=True)
    vertices, faces = distinct.view(np.float32).reshape(-1, 3), joined.astype(np.int32)[used.cumsum()[faces] - 1]
    a, b, c = vertices[faces.T]
    if not np.cross(b - a, c - a).any():
        raise SourceError("the mesh has no surface: none of its faces has an area")
    return Mesh(vertices, faces, *_paint([part for _, part in parts], linear))


def _paint(parts: list[Any], linear: bool) -> tuple[Any, ...]:
    """The colours, textures, face textures and uv of a `Mesh`."""
    colours = np.concatenate([_corner_colours(part, linear) for part in parts])
    images = {id(image): image for part in parts if (image := _texture(part)) is not None}
    if not images:
        # One neutral grey all over is what programs write when nobody chose a colour.
        return (None,) if (colours == colours[0, 0]).all() and np.ptp(colours[0, 0]) <= 8 else (colours,)
    side = max(int(TEXTURE_SIDE * min(1, 2 / len(images) ** 0.5)), 8)
    textures = np.array([_texture_pixels(image, side) for image in images.values()])
    numbers = {key: number for number, key in enumerate(images)}
    layers = [numbers.get(id(_texture(part)), -1) for part in parts]
    uv = np.concatenate(
        [
            np.zeros((len(part.faces), 3, 2)) if layer < 0 else part.visual.uv[part.faces, :2] * (1, -1) + (0, 1)
            for part, layer in zip(parts, layers, strict=True)
        ]
    )
    if not (np.abs(uv) < 1e9).all():
        raise SourceError("the mesh has a texture coordinate that is not a finite number")
    face_textures = np.repeat(layers, [len(part.faces) for part in parts]).astype(np.int32)
    return colours, textures, face_textures, uv.astype(np.float32)


def _texture(part: Any) -> Image.Image | None:
    if getattr(part.visual, "uv", None) is None:
        return None
    image = getattr(part.visual.material, "baseColorTexture", None) or getattr(part.visual.material, "image", None)
    # trimesh makes up a picture for coordinates that have none. Only one from a file has a format.
    return image if image is not None and image.format else None


def _texture_pixels(image: Image.Image, side: int) -> NDArray[np.uint8]:
    refuse_huge(*image.size)
    return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BILINEAR))


def _corner_colours(part: Any, linear: bool) -> NDArray[np.uint8]:
    from trimesh.visual.color import to_rgba

    visual, material = part.visual, getattr(part.visual, "material", None)
    if visual.kind == "face":
        colours = visual.face_colors[:, None, :3]
    elif visual.kind == "vertex":
        colours = visual.vertex_colors[part.faces, :3]
    elif "color" in getattr(visual, "vertex_attributes", ()):
        colours = to_rgba(visual.vertex_attributes["color"])[part.faces, :3]
    else:
        colour = getattr(material, "baseColorFactor", getattr(material, "diffuse", None))
        colours = np.full(3, PLAIN_GREY) if colour is None else colour[:3]
    if linear:
        colours = np.rint(255 * (np.arange(256) / 255) ** (1 / 2.2))[colours]
    return np.broadcast_to(colours, (len(part.faces), 3, 3)).astype(np.uint8)
