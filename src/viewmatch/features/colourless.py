"""Detecting grey pictures, and converting colours as a grey camera would."""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.jit import kernel

FAINTEST = np.float32(3.5 / 255)

Mix = tuple[float, float, float]
"""The shares of red, green and blue in a grey."""
LUMA: Mix = (0.299, 0.587, 0.114)


def in_grey(planes: Floats, mix: Mix | None) -> Floats:
    """Convert (..., 3, height, width) planes to grey, in the same shape. With no mix they keep their colours."""
    if mix is None:
        return planes
    return np.einsum("c,...cyx->...yx", np.array(mix, np.float32), planes)[..., None, :, :].repeat(3, axis=-3)


@kernel
def is_grey(planes: Floats) -> bool:
    """Whether (3, height, width) planes are grey. The border is ignored, as it may have a coloured frame or text."""
    _, height, width = planes.shape
    coloured = 0
    for y in range(height // 16, height - height // 16):
        red, green, blue = planes[0, y, width // 16 :], planes[1, y, width // 16 :], planes[2, y, width // 16 :]
        for x in range(width - width // 16 * 2):
            coloured += abs(red[x] - green[x]) + abs(blue[x] - green[x]) > FAINTEST
        if coloured > 0.0015 * width * height:
            return False
    return True
