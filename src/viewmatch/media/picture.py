"""A picture in memory, as every method takes it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Box(NamedTuple):
    """A rectangle in pixels of the upright picture."""

    left: float
    top: float
    width: float
    height: float

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        width = min(self.left + self.width, other.left + other.width) - max(self.left, other.left)
        height = min(self.top + self.height, other.top + other.height) - max(self.top, other.top)
        shared = max(width, 0) * max(height, 0)
        return shared / (self.width * self.height + other.width * other.height - shared) if shared else 0.0


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright pixels, and where they lie in the picture that the user gave.

    Coordinates run along pixel edges: (0, 0) is the top left corner of the first pixel. A point p of `pixels` is
    `origin + scale * p` in the user's picture, which may have been cropped to a box or read at a reduced size.
    """

    pixels: NDArray[np.uint8]
    """(height, width, 3) RGB, C-contiguous; black where the mask is false."""
    mask: NDArray[np.bool_] | None = None
    """(height, width), false where the picture is transparent; None where all of it counts."""
    scale: float = 1.0
    origin: tuple[float, float] = (0.0, 0.0)
