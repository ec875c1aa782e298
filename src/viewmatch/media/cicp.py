"""Colour that is described by code points (ITU-T H.273) in place of a profile, as in video, HEIC, AVIF and PNG."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from viewmatch.arrays import Doubles

PQ, HLG = 16, 18
HDR = (PQ, HLG)
_LINEAR, _SRGB = 8, 13

_D65 = (0.3127, 0.329)
_BT709 = ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06))
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_WIDE_PRIMARIES = {9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}
"""BT.2020, DCI-P3 and Display P3. Those of older television are so near to BT.709's that players take them for it."""

_WHITE_NITS = 203
"""ITU-R BT.2408: the luminance of diffuse white, such as paper, in an HDR picture."""
_KNEE = 0.75
"""The share of that white above which highlights are compressed, so that they keep some detail."""
_LEVELS = 52


def to_bt709(pixels: NDArray[np.uint8], primaries: int, transfer: int) -> NDArray[np.uint8]:
    """Convert to the primaries of sRGB and standard dynamic range. Pixels that have both are returned unchanged."""
    if primaries not in _WIDE_PRIMARIES and transfer not in (*HDR, _LINEAR):
        return pixels
    return np.asarray(Image.fromarray(pixels).filter(_table(primaries, transfer)))


@lru_cache(maxsize=8)
def _table(primaries: int, transfer: int) -> ImageFilter.Color3DLUT:
    """FFmpeg could convert too, but takes seconds to build its table, for each stream anew."""
    levels = np.linspace(0, 1, _LEVELS)
    signal = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)  # Red runs fastest.
    to_xyz = _to_xyz(_WIDE_PRIMARIES.get(primaries, _BT709))
    light = np.maximum(_light(signal, transfer, to_xyz[1]) @ np.linalg.solve(_to_xyz(_BT709), to_xyz).T, 0)
    if transfer in HDR:
        excess = np.maximum(light - _KNEE, 0)
        light -= excess**2 / (excess + 1 - _KNEE)
    light = np.minimum(light, 1)
    if transfer in (_SRGB, _LINEAR):
        encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    else:
        encoded = light ** (1 / 2.4)  # As in ordinary video, whose values are used as they are.
    return ImageFilter.Color3DLUT(_LEVELS, encoded.astype(np.float32))


def _light(signal: Doubles, transfer: int, luminances: Doubles) -> Doubles:
    """What a display shows, where 1 is white: by ITU-R BT.2100 for HDR, and BT.1886 for ordinary video."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        return 10_000 / _WHITE_NITS * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (8192 / 1305)
    if transfer == HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return 1000 / _WHITE_NITS * scene * (scene @ luminances)[..., None] ** 0.2
    if transfer == _SRGB:
        return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return signal if transfer == _LINEAR else signal**2.4


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Doubles:
    columns = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65)]).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])
