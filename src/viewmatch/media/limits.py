"""Limits on the size of inputs. Each is checked before the memory is allocated."""

from viewmatch.errors import SourceError

MAX_PIXELS = 250_000_000
"""Above the 200 megapixels of the largest phone cameras."""
MIN_SIDE = 8
MAX_LABEL_LENGTH = 200
MAX_POSE_AXES = 16
MAX_AXIS_NAME_LENGTH = 40
MAX_POSE_VALUE = 1e15
"""Room for timestamps and map coordinates, while a sum of squares stays finite even in single precision."""
MAX_MANIFEST_BYTES = 128_000_000
MAX_COCO_BYTES = 500_000_000
MAX_MESH_FACES = 10_000_000
MAX_MESH_BYTES = 800_000_000
"""With its textures. A gallery keeps them in one value, of which SQLite allows 1,000 MB."""


def refuse_huge(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(f"the picture has {width} x {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")


def refuse_tiny(width: int, height: int, what: str = "the picture") -> None:
    if min(width, height) < MIN_SIDE:
        raise SourceError(f"{what} is too small to use: {width} x {height} pixels, where each side needs {MIN_SIDE}")
