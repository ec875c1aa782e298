"""glTF 2.0, as JSON or binary: the triangles of its scene, with their base colour."""

import base64
import json
import struct
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles
from viewmatch.errors import SourceError
from viewmatch.geometry.formats.parts import Opener, Polygons, Texture, checked, cut_short, decoded, refuse_many

GLOSSY = "KHR_materials_pbrSpecularGlossiness"
EXTENSIONS = {"KHR_mesh_quantization", "KHR_texture_transform", "KHR_materials_unlit", "EXT_texture_webp", GLOSSY}
"""The extensions that a file may require."""
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
TRIANGLES, STRIP = 4, 5
"""Primitive modes. Lower numbers are points and lines, and 6 is a fan."""


def read_gltf(data: bytes, open_file: Opener) -> list[Polygons]:
    file, parts, faces = _File(data, open_file), [], 0
    for node, matrix in file.nodes():
        if "skin" in node or "EXT_mesh_gpu_instancing" in node.get("extensions", {}):
            raise SourceError("the mesh is skinned, or instanced with EXT_mesh_gpu_instancing; export it as it stands")
        mesh = file.tree["meshes"][node["mesh"]] if "mesh" in node else {}
        for primitive in mesh.get("primitives", ()):
            if primitive.get("mode", TRIANGLES) >= TRIANGLES and "POSITION" in primitive["attributes"]:
                parts.append(file.part(primitive, matrix, node.get("weights", mesh.get("weights", ()))))
                refuse_many(faces := faces + len(parts[-1].sizes))
    return parts


class _File:
    def __init__(self, data: bytes, open_file: Opener) -> None:
        self._open, self._chunk = open_file, b""
        self._contents: dict[tuple[str, int], bytes | None] = {}
        if data.startswith(b"glTF"):
            length, text = struct.unpack_from("<2I", data, 8)
            if len(data) < length:
                raise cut_short()
            data, self._chunk = data[20 : 20 + text], data[28 + text : length]
        self.tree: dict[str, Any] = json.loads(decoded(data).rstrip("\0"))
        if not (version := str(self.tree["asset"]["version"])).startswith("2"):
            raise SourceError(f"the mesh is glTF {version:.10}; export it as glTF 2")
        required = set(self.tree.get("extensionsRequired", ()))
        if packed := required & _COMPRESSIONS:
            raise SourceError(f"the mesh is compressed with {min(packed)}; export it without compression")
        if unknown := required - EXTENSIONS:
            raise SourceError(f"the mesh requires the extension {min(unknown)!r:.80}; export it without")

    def nodes(self) -> Iterator[tuple[dict[str, Any], Doubles]]:
        """The nodes of the default scene, each with its 4 x 4 transform."""
        nodes = self.tree.get("nodes", [])
        roots = sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", ())})
        if self.tree.get("scenes"):
            roots = self.tree["scenes"][self.tree.get("scene", 0)].get("nodes", [])
        waiting, seen = [(root, np.eye(4)) for root in roots], set()
        for number, parent in waiting:
            if number in seen:
                raise ValueError("a node has two parents")
            seen.add(number)
            yield nodes[number], (matrix := parent @ _placement(nodes[number]))
            waiting.extend((child, matrix) for child in nodes[number].get("children", ()))

    def part(self, primitive: dict[str, Any], matrix: Doubles, weights: list[float]) -> Polygons:
        attributes = primitive["attributes"]
        points = self._accessor(attributes["POSITION"]).astype(float)
        for target, weight in zip(primitive.get("targets", ()), weights, strict=False):
            points += weight * self._accessor(target["POSITION"]) if weight and "POSITION" in target else 0
        order = self._accessor(primitive["indices"]).ravel() if "indices" in primitive else np.arange(len(points))
        if (mode := primitive.get("mode", TRIANGLES)) != TRIANGLES:
            order = np.column_stack(
                [order[:-2] if mode == STRIP else order[[0] * (len(order) - 2)], order[1:-1], order[2:]]
            )
        corners = checked(order.reshape(-1, 3).ravel(), len(points))
        part = Polygons(points @ matrix[:3, :3].T + matrix[:3, 3], np.full(len(corners) // 3, 3), corners)

        material = self.tree["materials"][primitive["material"]] if "material" in primitive else {}
        paint, prefix = material.get("pbrMetallicRoughness", {}), "baseColor"
        if GLOSSY in material.get("extensions", {}):
            paint, prefix = material["extensions"][GLOSSY], "diffuse"
        if prefix + "Texture" in paint:
            part = self._textured(part, paint[prefix + "Texture"], attributes)
        if prefix + "Factor" not in paint and "COLOR_0" not in attributes:
            return part
        linear = np.array(paint.get(prefix + "Factor", (1, 1, 1)), float)[:3]
        if "COLOR_0" in attributes:
            linear = linear * self._accessor(attributes["COLOR_0"], normalised=True)[corners, :3]
        return part._replace(colours=255 * linear.clip(0, 1) ** (1 / 2.2))

    def _textured(self, part: Polygons, reference: dict[str, Any], attributes: dict[str, int]) -> Polygons:
        texture = self.tree["textures"][reference["index"]]
        transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
        places = attributes.get(f"TEXCOORD_{transform.get('texCoord', reference.get('texCoord', 0))}")
        source = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
        if places is None or source is None or (picture := self._content("images", source)) is None:
            return part
        cos, sin = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
        uv = self._accessor(places)[part.corners] * transform.get("scale", 1) @ [[cos, -sin], [sin, cos]]
        sampler = self.tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
        wraps = tuple(_WRAPS[sampler.get(axis, 10497)] for axis in ("wrapS", "wrapT"))
        return part._replace(texture=Texture(picture, wraps), uv=uv + transform.get("offset", 0))

    def _accessor(self, number: int, normalised: bool = False) -> NDArray:
        accessor = self.tree["accessors"][number]
        shape, kind = (accessor["count"], _WIDTHS[accessor["type"]]), np.dtype(_TYPES[accessor["componentType"]])
        refuse_many(shape[0] // 3)
        values = self._array(accessor, shape, kind).copy() if "bufferView" in accessor else np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):
            index_type = np.dtype(_TYPES[sparse["indices"]["componentType"]])
            rows = self._array(sparse["indices"], (sparse["count"], 1), index_type).ravel()
            values[rows] = self._array(sparse["values"], (sparse["count"], shape[1]), kind)
        if kind.kind != "f" and (normalised or accessor.get("normalized")):
            return np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def _array(self, source: dict[str, Any], shape: tuple[int, int], kind: np.dtype) -> NDArray:
        data, start = self._view(source["bufferView"]), source.get("byteOffset", 0)
        stride = self.tree["bufferViews"][source["bufferView"]].get("byteStride") or shape[1] * kind.itemsize
        return np.ndarray(shape, kind, data, start, (stride, kind.itemsize))  # NumPy checks that it fits.

    def _view(self, number: int) -> memoryview:
        view = self.tree["bufferViews"][number]
        if (data := self._content("buffers", view["buffer"])) is None:
            name = unquote(self.tree["buffers"][view["buffer"]]["uri"])
            raise SourceError(f"the mesh is not whole: it needs {name!r:.200}, which is not with it")
        if (end := view.get("byteOffset", 0) + view["byteLength"]) > len(data):
            raise cut_short()
        return memoryview(data)[view.get("byteOffset", 0) : end]

    def _content(self, kind: str, number: int) -> bytes | None:
        """The bytes of a buffer or an image, or None if its file is missing."""
        if (kind, number) not in self._contents:
            entry, data = self.tree[kind][number], None
            if (uri := entry.get("uri")) is None:
                data = bytes(self._view(entry["bufferView"])) if kind == "images" else self._chunk
            elif uri.startswith("data:"):
                data = base64.b64decode(uri.partition(",")[2])
            self._contents[kind, number] = self._open(unquote(uri)) if data is None else data
        return self._contents[kind, number]


def _placement(node: dict[str, Any]) -> Doubles:
    from scipy.spatial.transform import Rotation

    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix
