"""STL, as text or binary."""

import re

import numpy as np

from viewmatch.errors import SourceError
from viewmatch.geometry.formats.parts import Opener, Polygons, cut_short, decoded, refuse_many

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_HEADER = 84


def read_stl(data: bytes, _: Opener) -> list[Polygons]:
    count = int.from_bytes(data[80:_HEADER], "little")
    room, spare = divmod(len(data) - _HEADER, _FACET.itemsize)
    # A binary file's header may start with "solid" too, but then no facet follows in words.
    if (room, spare) != (count, 0) and re.search(rb"(?i)facet\s+normal|outer\s+loop", data[:4096].replace(b"\0", b"")):
        corners = _text(decoded(data).lower())
    elif room < count:
        raise cut_short()
    else:
        if room > count > 0 and not spare and data[_HEADER + count * _FACET.itemsize :].strip(b"\0 "):
            raise SourceError(f"the mesh is damaged: it announces {count:,} faces, and holds {room:,}")
        refuse_many(count := count or room)  # Programs that stream their faces leave the count at 0.
        corners = np.frombuffer(data, _FACET, count, _HEADER)["corners"].reshape(-1, 3)
    return [Polygons(corners, np.full(len(corners) // 3, 3), np.arange(len(corners)))]


def _text(text: str) -> np.ndarray:
    refuse_many(facets := text.count("endfacet"))
    _, ended, rest = text.rpartition("endsolid")
    if not ended or re.search(r"[\r\n]\s*(solid|facet)", rest):
        raise cut_short()
    corners = re.findall(r"\svertex\s+([-+.\dni]\S*\s+[-+.\dni]\S*\s+[-+.\dni]\S*)", text)
    return np.fromstring(" ".join(corners), sep=" ").reshape(3 * facets, 3)
