"""PLY, as text or binary, with the colours and textures that MeshLab and Blender write."""

import re
import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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

_TYPES = dict(zip(["char", "uchar", "short", "ushort", "int", "uint", "float", "double"], "bBhHiIfd", strict=True))
_TYPES |= {np.dtype(code).name: code for code in "bBhHiIfdqQ"}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))

Element = dict[str, NDArray]
"""Each property's values, row after row. The lengths of a list are under its name and "#"."""


class Property(NamedTuple):
    name: str
    type: str
    length_type: str | None
    """The type of a list's length, or None for a scalar."""


def read_ply(data: bytes, open_file: Opener) -> list[Polygons]:
    elements, names = _elements(data)
    vertex, face = elements["vertex"], elements.get("face")
    if not face:
        return []
    vertices = np.column_stack([vertex[axis] for axis in "xyz"])
    indices = "vertex_indices" if "vertex_indices" in face else "vertex_index"
    sizes, corners = face[indices + "#"], checked(face[indices], len(vertices))
    colours, uv = _colours(vertex), None
    if colours is not None:
        colours = colours[corners]
    if (of_faces := _colours(face)) is not None and (colours is None or not np.ptp(colours, axis=0).any()):
        colours = of_faces.repeat(sizes, axis=0)
    if "texcoord" in face:
        uv = np.zeros((len(corners), 2))
        uv[(face["texcoord#"] > 0).repeat(sizes)] = face["texcoord"].reshape(-1, 2)
    elif pair := next((pair for pair in _UV_NAMES if set(pair) <= set(vertex)), None):
        uv = np.column_stack([vertex[name] for name in pair])[corners]
    if uv is None or not names:
        return [Polygons(vertices, sizes, corners, colours)]
    numbers, parts = face.get("texnumber", np.zeros(len(sizes))).astype(int), []
    for number in np.unique(numbers):
        own = (numbers == number).repeat(sizes)
        part = Polygons(vertices, sizes[numbers == number], corners[own])
        if 0 <= number < len(names) and (picture := open_file(names[number])) is not None:
            parts.append(part._replace(texture=Texture(picture), uv=uv[own] * (1, -1) + (0, 1)))
        else:
            parts.append(part._replace(colours=None if colours is None else colours[own]))
    return parts


def _colours(element: Element) -> NDArray | None:
    for names in (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), "rgb"):
        if set(names) <= set(element):
            colours = np.column_stack([element[name] for name in names])
            return eight_bit(colours) if colours.dtype.kind == "f" else colours // (257 if colours.max() > 255 else 1)
    return None


def _elements(data: bytes) -> tuple[dict[str, Element], list[str]]:
    """The elements that have rows, and the names of the textures."""
    if not (end := re.search(rb"[\r\n]end_header[ \t]*(\r\n|\n|\r)", data)):
        raise ValueError("no header")
    layout: list[tuple[str, int, list[Property]]] = []
    textures, form = [], ""
    for line in decoded(data[: end.start()]).splitlines():
        match line.split():
            case ["format", name, *_]:
                form = name
            case ["element", name, count]:
                refuse_many(int(count) // (1 if name == "face" else 3))
                layout.append((name, int(count), []))
            case ["property", "list", length, kind, name]:
                layout[-1][2].append(Property(name, _TYPES[kind], _TYPES[length]))
            case ["property", kind, name]:
                layout[-1][2].append(Property(name, _TYPES[kind], None))
            case ["comment", key, _, *_] if key.lower() == "texturefile":
                textures.append(line.split(None, 2)[2])
    start, elements = end.end(), {}
    if form == "ascii":  # As doubles, text is one more binary form.
        numbers = re.split(rb"[^-+.\s\deEnaifNAIF]", data[start:], maxsplit=1)[0]
        data, start = np.fromstring(numbers.rstrip(b"eEnaifNAIF"), sep=" ").tobytes(), 0
    for name, rows, properties in layout:
        stored = [Property(p.name, "d", p.length_type and "d") if form == "ascii" else p for p in properties]
        if rows and properties:
            elements[name], start = _rows(data, start, rows, stored, _ORDERS[form])
    return elements, textures


def _rows(data: bytes, start: int, count: int, properties: list[Property], order: str) -> tuple[Element, int]:
    """An element, and where it ends."""
    lists = [one for one in properties if one.length_type]
    first, _ = _walked(data, start, 1, properties, order)
    fields: list[tuple] = []
    for name, kind, length in properties:
        fields += [(name + "#", order + length)] if length else []
        fields += [(name, order + kind, (len(first[name]),))]
    # Nearly always, all rows are as long as the first, and need no walking.
    if (end := start + count * np.dtype(fields).itemsize) <= len(data):
        table = np.frombuffer(data, fields, count, start)
        if all((table[one.name + "#"] == len(first[one.name])).all() for one in lists):
            return {name: table[name].ravel().astype(int if "#" in name else first[name].dtype) for name in first}, end
    if not lists:
        raise cut_short()
    return _walked(data, start, count, properties, order)


def _walked(data: bytes, start: int, count: int, properties: list[Property], order: str) -> tuple[Element, int]:
    columns = [
        (struct.calcsize(order + kind), struct.Struct(order + length) if length else None, bytearray())
        for _, kind, length in properties
    ]
    lengths: list[int] = []
    for _ in range(count):
        for size, prefix, values in columns:
            length = 1
            if prefix and start + prefix.size <= len(data):
                length = int(prefix.unpack_from(data, start)[0])
            start += prefix.size if prefix else 0
            if length < 0 or start + length * size > len(data):
                raise cut_short()
            values += data[start : start + length * size]
            lengths.append(length)
            start += length * size
    element = {}
    for number, (name, kind, is_list) in enumerate(properties):
        element[name] = np.frombuffer(columns[number][2], order + kind).astype(kind)
        if is_list:
            element[name + "#"] = np.array(lengths[number :: len(properties)])
    return element, start
