"""STEP, which Open CASCADE turns into triangles."""

from viewmatch.errors import SourceError
from viewmatch.geometry.formats.gltf import read_gltf
from viewmatch.geometry.formats.parts import Opener, Polygons, cut_short

DEFLECTION, ANGLE = 0.002, 0.2
"""How far a facet may leave its surface: as a share of an edge's length, and in radians."""


def read_step(data: bytes, _: Opener) -> list[Polygons]:
    """In millimetres, whatever the file's unit. Its colours are those of a drawing, and are left out."""
    try:
        import cascadio
    except ImportError:
        raise SourceError("a STEP file needs an extra: pip install 'viewmatch[step]', or export it as STL") from None
    if b"ISO-10303-21" not in data[:1024]:
        raise ValueError("no header")
    if b"END-ISO-10303-21" not in data:
        raise cut_short()
    triangles = cascadio.load(data, tol_linear=DEFLECTION, tol_angular=ANGLE, tol_relative=True, use_parallel=False)
    return [
        Polygons(1000 * part.vertices, part.sizes, part.corners) for part in read_gltf(triangles, lambda name: None)
    ]
