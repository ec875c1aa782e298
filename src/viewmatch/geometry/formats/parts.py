"""What every reader gives, and what they share."""

import codecs
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Integers
from viewmatch.errors import SourceError
from viewmatch.media import limits

Opener = Callable[[str], bytes | None]
"""The contents of a file that a mesh names, or None if it is not there."""


class Texture(NamedTuple):
    data: bytes
    """A picture file."""
    wraps: tuple[str, ...] = ("repeat", "repeat")
    """What lies beyond it, across and down: "repeat", "mirror" or "clamp"."""


class Polygons(NamedTuple):
    """A part of a mesh with one texture, or with none."""

    vertices: Doubles
    sizes: NDArray[np.integer]
    """The number of corners of each polygon."""
    corners: NDArray[np.integer]
    """The vertex at each corner, polygon after polygon."""
    colours: NDArray | None = None
    """sRGB from 0 to 255, of each corner or of all. A texture is multiplied by it."""
    texture: Texture | None = None
    uv: NDArray | None = None
    """Right and down in the texture, at each corner."""


def refuse_many(faces: int) -> None:
    if faces > limits.MAX_MESH_FACES:
        raise SourceError(f"the mesh is too large: the limit is {limits.MAX_MESH_FACES:,} faces")


def cut_short() -> SourceError:
    return SourceError("the mesh is damaged: the file ends early")


def checked(indices: NDArray, count: int, what: str = "vertex") -> Integers:
    if len(indices) and not 0 <= indices.min() <= indices.max() < count:
        raise SourceError(f"the mesh is damaged: a face names a {what} that is not there")
    return indices.astype(np.int64)


def decoded(data: bytes) -> str:
    """Names and comments come in Unicode or in the writer's code page. Numbers and keywords are the same in all."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")


def eight_bit(colours: NDArray) -> NDArray:
    """Text formats write colours from 0 to 1, or from 0 to 255."""
    return colours * (255 if np.nanmax(colours) < 1.5 else 1)
