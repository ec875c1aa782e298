"""Hue, saturation and value: the hexagonal colour model."""

import numpy as np
from numpy.typing import NDArray


def hue_saturation_value(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(..., 3) RGB bytes to (3, ...) planes from 0 to 1. Hue is in turns from red; grey has hue 0."""
    red, green, blue = planes = np.moveaxis(pixels, -1, 0).astype(np.float64)
    value = planes.max(axis=0)
    chroma = value - planes.min(axis=0)
    sixths = np.select(
        [value == red, value == green], [green - blue, 2 * chroma + blue - red], 4 * chroma + red - green
    )
    return np.stack([sixths / (6 * np.maximum(chroma, 1)) % 1, chroma / np.maximum(value, 1), value / 255])
