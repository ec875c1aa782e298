"""Copying a Pillow image into an array, upright, in strips that fit the processor's cache.

`np.asarray` would make two whole copies in fresh memory, and NumPy turns pixels of three bytes slowly. For a large
photo, either takes as long as decoding it.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

STRIP_PIXELS = 2**18

# For each EXIF orientation: swap the axes, then mirror left to right, then top to bottom.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def upright_rgb(image: Image.Image, orientation: int = 1) -> NDArray[np.uint8]:
    """The read-only pixels of an RGB image that has this EXIF orientation."""
    if orientation == 1 and image.width * image.height <= 2 * STRIP_PIXELS:
        return np.asarray(image)
    swapped, _, mirrored_y = TURNS[orientation]
    width, height = image.size[::-1] if swapped else image.size
    pixels, step = np.empty((height, width, 3), np.uint8), max(STRIP_PIXELS // max(width, 1), 1)
    for top in range(0, height, step):
        bottom = min(top + step, height)
        first, last = (height - bottom, height - top) if mirrored_y else (top, bottom)
        strip = image.crop((first, 0, last, width) if swapped else (0, first, width, last))
        pixels[top:bottom] = np.asarray(strip if orientation == 1 else strip.transpose(_TRANSPOSITIONS[orientation]))
    pixels.flags.writeable = False
    return pixels
