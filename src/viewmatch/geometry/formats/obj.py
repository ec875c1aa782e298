"""Wavefront OBJ, with its materials."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from viewmatch.errors import SourceError
from viewmatch.geometry.formats.parts import (
    Opener,
    Polygons,
    Texture,
    checked,
    cut_short,
    decoded,
    eight_bit,
    refuse_many,
)

_NUMBER = r"\s+[-+]?[\d.]+(?:e[-+]?\d+)?(?=\s)"
_OPTION = re.compile(rf"-(?:(s|o|t|mm)((?:{_NUMBER})+)|(blend[uv]|bm|boost|cc|clamp|imfchan|texres|type)\s+(\S+))\s+")


@dataclass
class _Faces:
    """The faces of one material. Indices count from 0, and a corner without a place in the texture has -1."""

    sizes: array = field(default_factory=lambda: array("q"))
    corners: array = field(default_factory=lambda: array("q"))
    places: array = field(default_factory=lambda: array("q"))


def read_obj(data: bytes, open_file: Opener) -> list[Polygons]:
    text = decoded(data)
    refuse_many(text.count("\nf ") + text.count("\nf\t"))
    points, paint, uv = array("d"), array("d"), array("d")
    groups: dict[str, _Faces] = defaultdict(_Faces)
    materials: dict[str, dict[str, str]] = {}
    group = groups[""]
    for key, rest in _statements(text):
        words = rest.partition("#")[0].split()
        if key in ("v", "f") and len(words) < 3:
            raise cut_short()
        if key == "v":
            points.extend(map(float, words[:3]))
            paint.extend(map(float, words[3:6]) if len(words) >= 6 else [np.nan] * 3)
        elif key == "vt":
            uv.extend(map(float, [*words, "0"][:2]))
        elif key == "f":
            group.sizes.append(len(words))
            for word in words:
                vertex, place, *_ = (word + "/").split("/")
                group.corners.append(_index(int(vertex), len(points) // 3))
                group.places.append(_index(int(place), len(uv) // 2) if place else -1)
        elif key == "usemtl":
            group = groups[rest]
        elif key == "mtllib":  # It names several files, or one with spaces.
            for name in re.split(r"(?i)(?<=\.mtl)\s+", rest):
                materials |= _materials(name, open_file)
        elif key == "surf":
            raise SourceError("the mesh has free-form surfaces; export it as polygons")
    vertices, colours, places = np.reshape(points, (-1, 3)), np.reshape(paint, (-1, 3)), np.reshape(uv, (-1, 2))
    colours = colours if np.isnan(colours).all() else eight_bit(colours)
    parts = []
    for name, group in groups.items():
        if group.sizes:
            part = Polygons(vertices, np.array(group.sizes), checked(np.array(group.corners), len(vertices)))
            material = materials.get(name, {})
            parts += _painted(part, colours[part.corners], places, np.array(group.places), material, open_file)
    return parts


def _painted(
    part: Polygons, colours: np.ndarray, uv: np.ndarray, places: np.ndarray, material: dict[str, str], open_file: Opener
) -> list[Polygons]:
    """A texture goes before the vertices' colours, and those before the material's, which is often only a default."""
    if "kd" in material:
        diffuse = np.resize(np.array(material["kd"].partition("#")[0].split()[:3], float), 3)
        colours = np.where(np.isnan(colours), eight_bit(diffuse), colours)
    mapped = np.logical_and.reduceat(places >= 0, part.sizes.cumsum() - part.sizes)
    name, options = material.get("map_kd", ""), {}
    while option := _OPTION.match(name):
        options[option[1] or option[3]], name = (option[2] or option[4]).split(), name[option.end() :]
    if not name or not mapped.any() or (picture := open_file(name)) is None:
        return [part._replace(colours=colours)]
    scale, offset = (np.array([*options.get(key, ()), usual, usual][:2], float) for key, usual in (("s", 1), ("o", 0)))
    own, wrap = mapped.repeat(part.sizes), "clamp" if options.get("clamp") == ["on"] else "repeat"
    uv = (uv[checked(places[own], len(uv), "place in a texture")] * scale + offset) * (1, -1) + (0, 1)
    return [
        Polygons(part.vertices, part.sizes[mapped], part.corners[own], None, Texture(picture, (wrap, wrap)), uv),
        Polygons(part.vertices, part.sizes[~mapped], part.corners[~own], colours[~own]),
    ]


def _index(number: int, count: int) -> int:
    """A negative number counts back from the last that was read so far."""
    return number - 1 if number >= 0 else count + number


def _statements(text: str) -> Iterator[tuple[str, str]]:
    joined = re.sub(r"\\\r?\n(?=[ \t]*[-\d])", " ", text)  # A backslash carries numbers over to the next line.
    for line in re.finditer(r"(\S+)[ \t]*([^\r\n]*)", joined):
        yield line[1].lower(), line[2].rstrip()


def _materials(name: str, open_file: Opener) -> dict[str, dict[str, str]]:
    materials: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for key, rest in _statements(decoded(open_file(name) or b"")):
        if key == "newmtl":
            current = materials[rest] = {}
        current[key] = rest
    return materials
