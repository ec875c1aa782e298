"""Detecting grey pictures, and converting colours as a grey camera would."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Floats

FAINTEST = np.float32(3.5 / 255)

Mix = tuple[float, float, float]
"""The shares of red, green and blue in a grey."""
LUMA: Mix = (0.299, 0.587, 0.114)


def in_grey(planes: Floats, mix: Mix | None) -> Floats:
    """Convert (..., 3, height, width) planes to grey, in the same shape. With no mix they keep their colours."""
    if mix is None:
        return planes
    return np.einsum("c,...cyx->...yx", np.array(mix, np.float32), planes)[..., None, :, :].repeat(3, axis=-3)


def are_grey(colours: NDArray[np.floating]) -> bool:
    """Whether (3, ...) colours from 0 to 1 come from a source without colour."""
    red, green, blue = colours
    return bool(np.count_nonzero(abs(red - green) + abs(blue - green) > FAINTEST) <= 0.002 * red.size)


def is_grey(planes: Floats) -> bool:
    """Whether (3, height, width) planes are grey. The border is ignored, as it may have a coloured frame or text."""
    _, height, width = planes.shape
    return are_grey(planes[:, height // 16 : height - height // 16, width // 16 : width - width // 16])
