"""Reading 16-bit colour. Pillow keeps only the high byte, which is nearly black if a camera fills 10 bits.

Decoding the file again, with the other byte order, gives the low byte.

A Pillow image that is already loaded has lost it, so 16-bit colour should be given as a path or as bytes.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from viewmatch.errors import SourceError

OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
GREY_AND_ALPHA = "LA;16B"


def has_deep_colour(image: ImageFile) -> bool:
    return image.mode in ("RGB", "RGBA") and bool(image.tile) and _layout(image, image.tile[0]) is not None


def deep_samples(image: ImageFile, reopen: Callable[[], ImageFile]) -> NDArray[np.uint16]:
    """RGB or RGBA from an image that `has_deep_colour` and is not yet loaded."""
    layouts = [_layout(image, tile) or "" for tile in image.tile]
    hides_low_byte = _is_planar(image) and image.tile[0].codec_name == "libtiff"
    high = _decoded(image, layouts)
    if hides_low_byte and high[..., :3].max() < 64:
        raise SourceError("a compressed 16-bit TIFF in separate planes cannot be read this dark; save it as PNG")
    if layouts == [GREY_AND_ALPHA]:  # Pillow has this in one byte order only, but its four bytes can pass as RGBA.
        low = _decoded(reopen(), ["RGBA"])[..., [1, 1, 1, 3]]
    else:
        low = _decoded(reopen(), [layout[:-1] + OTHER_ORDER[layout[-1]] for layout in layouts])
    samples: NDArray[Any] = high * np.uint16(256) + low
    if "transparency" in image.info:
        return np.dstack([samples, (samples != image.info["transparency"]).any(axis=2) * np.uint16(65535)])
    return samples


def _layout(image: ImageFile, tile: Any) -> str | None:
    """Pillow's name for the order of a tile's bytes, if it has two for each sample."""
    if image.format == "PPM":
        return "RGB;16B" if tile.codec_name == "ppm" and tile.args[-1] == 65535 else None
    if image.format not in ("PNG", "TIFF"):
        return None
    layout: str = tile.args if isinstance(tile.args, str) else tile.args[0]
    tags: Any = getattr(image, "tag_v2", {})
    if len(layout) == 1 and _is_planar(image) and 16 in tags.get(ExifTags.Base.BitsPerSample, ()):
        return layout + (";16L" if tags.prefix == b"II" else ";16B")  # Pillow would take this plane for 8 bits.
    is_premultiplied = "a" in layout
    return layout if ";16" in layout and not is_premultiplied else None


def _is_planar(image: Image.Image) -> bool:
    return bool(getattr(image, "tag_v2", {}).get(ExifTags.Base.PlanarConfiguration) == 2)


def _decoded(image: ImageFile, layouts: list[str]) -> NDArray[np.uint8]:
    def relaid(tile: Any, layout: str) -> Any:
        if image.format == "TIFF":
            return tile._replace(args=(layout, *tile.args[1:]))
        return tile._replace(codec_name="raw" if image.format == "PPM" else tile.codec_name, args=layout)

    image.tile = list(map(relaid, image.tile, layouts))
    return np.asarray(image)
