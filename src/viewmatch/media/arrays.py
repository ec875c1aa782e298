"""Arrays of any depth and layout, as 8-bit RGB and a mask."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewmatch.errors import SourceError
from viewmatch.media.limits import refuse_huge
from viewmatch.media.picture import Picture

SENSOR_DEPTHS = (8, 10, 12, 14, 16)
FLOAT_OVERSHOOT = 0.5
"""Resampling and added noise push floats a little past 0 and 1. Further out, they are on some other scale."""


def from_array(array: NDArray[Any], bgr: bool = False) -> Picture:
    """Grey, grey and alpha, RGB or RGBA. A contiguous 8-bit RGB array is not copied.

    Floats run from 0 to 1, and integers up to 65,535. Pixels that are less than half opaque are masked.
    """
    planes = np.asarray(array[..., None] if array.ndim == 2 else array)
    if planes.ndim != 3 or not 1 <= planes.shape[2] <= 4 or planes.size == 0:
        raise SourceError(f"an array of shape {array.shape} is no picture: it needs (height, width) and 1 to 4 colours")
    height, width, count = planes.shape
    refuse_huge(width, height)
    colours = _eight_bits(planes[..., : 3 if count >= 3 else 1])
    if count < 3:
        colours = np.repeat(colours, 3, axis=2)
    elif bgr:
        swapped = colours.copy()  # Reversing the last axis in one step takes several times as long.
        swapped[..., 0], swapped[..., 2] = colours[..., 2], colours[..., 0]
        colours = swapped
    mask = _eight_bits(planes[..., -1]) >= 128 if count in (2, 4) else None
    if mask is None or mask.all():
        return Picture(np.ascontiguousarray(colours))
    if not mask.any():
        raise SourceError("all of the picture is transparent")
    return Picture(np.ascontiguousarray(colours * mask[..., None]), np.ascontiguousarray(mask))


def _eight_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind not in "buif":
        raise SourceError(f"an array of {values.dtype} is no picture: it needs integers or floats")
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind in "bf":
        if not np.isfinite([low, high]).all():
            raise SourceError("the picture holds NaN or infinite values")
        if low < -FLOAT_OVERSHOOT or high > 1 + FLOAT_OVERSHOOT:
            raise SourceError(f"the picture's floats run from {low:g} to {high:g}; scale them to run from 0 to 1")
        return (np.clip(values, 0, 1, dtype=np.float32) * 255 + 0.5).astype(np.uint8)
    if low < 0 or high >= 2 ** SENSOR_DEPTHS[-1]:
        raise SourceError(f"the picture's integers run from {low:.0f} to {high:.0f}; they must lie within 0 to 65535")
    # Cameras put 10, 12 or 14 bits into 16 and do not say so: the brightest value tells.
    depth = next(depth for depth in SENSOR_DEPTHS if high < 2**depth)
    if depth > 8 and not (values % 257).any():  # A dark 8-bit picture that was widened by repeating each byte.
        depth = 16
    return (values >> (depth - 8)).astype(np.uint8)
