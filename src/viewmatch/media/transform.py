"""Cropping and reducing a picture. The results have the `scale` and `origin` that map them to the original."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from viewmatch.errors import SourceError, UsageError
from viewmatch.media.picture import Box, Picture


def clean_box(box: Sequence[float]) -> Box:
    try:
        cleaned = Box(*map(float, box))
    except (TypeError, ValueError, OverflowError):
        raise UsageError("a box is four numbers: left, top, width, height") from None
    if not math.isfinite(sum(map(abs, cleaned))) or min(cleaned.width, cleaned.height) <= 0:
        raise UsageError("a box needs finite numbers, and a width and a height above 0")
    return cleaned


def crop(picture: Picture, box: Sequence[float]) -> Picture:
    """The part of the picture inside a box, which is given in the user's pixels and may reach over the edge."""
    box = clean_box(box)
    height, width = picture.pixels.shape[:2]
    columns = _span(box.left - picture.origin[0], box.width, picture.scale, width)
    rows = _span(box.top - picture.origin[1], box.height, picture.scale, height)
    if columns.start == columns.stop or rows.start == rows.stop:
        numbers = ",".join(f"{number:g}" for number in box)
        size = f"{width * picture.scale:.0f} x {height * picture.scale:.0f}"
        raise SourceError(f"the box {numbers} holds none of the picture, which has {size} pixels")
    if picture.mask is not None and not picture.mask[rows, columns].any():
        raise SourceError("all of the picture inside the box is transparent")
    return _part(picture, rows, columns)


def trim(picture: Picture) -> Picture:
    """The picture without its transparent margin."""
    if picture.mask is None or not picture.mask.any():
        return picture
    rows, columns = (np.flatnonzero(picture.mask.any(axis=axis)).tolist() for axis in (1, 0))
    return _part(picture, slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))


def shrink(picture: Picture, side: int) -> Picture:
    """The picture with a longer side of at most `side`, each new pixel the mean of the visible ones that it covers."""
    height, width = picture.pixels.shape[:2]
    factor = max(height, width) / side
    if factor <= 1:
        return picture
    size = max(round(width / factor), 1), max(round(height / factor), 1)
    scale = picture.scale * factor
    if picture.mask is None:
        pixels = np.array(Image.fromarray(picture.pixels).resize(size, Image.Resampling.BOX))
        return Picture(pixels, None, scale, picture.origin)
    # Pillow weights colours by their opacity, so the black under the mask does not darken the outline.
    small = np.asarray(to_image(picture).resize(size, Image.Resampling.BOX))
    opacity = small[..., 3]
    # An object thinner than the new pixels, such as a wire, keeps its densest part instead of vanishing.
    mask = opacity > opacity.max() // 2
    return Picture(small[..., :3] * mask[..., None], None if mask.all() else mask, scale, picture.origin)


def to_image(picture: Picture) -> Image.Image:
    """RGB, or RGBA where the picture has a mask."""
    if picture.mask is None:
        return Image.fromarray(picture.pixels)
    return Image.fromarray(np.dstack([picture.pixels, picture.mask * np.uint8(255)]))


def _span(start: float, length: float, scale: float, size: int) -> slice:
    return slice(*(math.floor(min(max(edge / scale, 0), size) + 0.5) for edge in (start, start + length)))


def _part(picture: Picture, rows: slice, columns: slice) -> Picture:
    mask = None if picture.mask is None else picture.mask[rows, columns]
    return Picture(
        np.ascontiguousarray(picture.pixels[rows, columns]),
        None if mask is None or mask.all() else np.ascontiguousarray(mask),
        picture.scale,
        (picture.origin[0] + columns.start * picture.scale, picture.origin[1] + rows.start * picture.scale),
    )
