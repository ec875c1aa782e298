"""The three feature sets of Felsberg and Hedborg, and how many channels each of their axes gets."""

from collections.abc import Sequence
from math import prod
from numbers import Integral

import numpy as np

from viewmatch.density.p_channels import Axis
from viewmatch.errors import UsageError

FEATURES = {
    "hso": {"hue": 12, "saturation": 4, "orientation": 6, "y": 4, "x": 4},
    "orientation": {"orientation": 8, "y": 8, "x": 8},
    "rgb": {"red": 6, "green": 6, "blue": 6, "y": 4, "x": 4},
}
"""Each feature set's axes, with their default numbers of channels."""
PERIODIC = ("hue", "orientation")

MAX_CHANNELS = 64
MAX_CELLS = 32_768
"""The most channels on one axis, and in all. Within them, the encoder's positions and cell numbers fit in 16 bits."""


class FeatureSpace:
    """`channels` has a count for each axis of `FEATURES[features]`, in that order, or one count for all of them."""

    def __init__(self, features: str = "hso", channels: Sequence[int] | int | None = None) -> None:
        if features not in list(FEATURES):
            raise UsageError(f"p-channels has no features {features!r}; choose from {', '.join(FEATURES)}")
        names = FEATURES[features]
        counts = list(names.values()) if channels is None else np.array(channels, object, ndmin=1).tolist()
        if len(counts) == 1:
            counts *= len(names)
        if len(counts) != len(names) or not all(isinstance(n, Integral) and 0 < int(n) <= MAX_CHANNELS for n in counts):
            raise UsageError(f"channels needs a whole number from 1 to {MAX_CHANNELS} for each of {', '.join(names)}")
        self.features = features
        self.shape = tuple(map(int, counts))
        self.size = prod(self.shape)
        if not 1 < self.size <= MAX_CELLS:
            raise UsageError(f"the product of these channels is {self.size:,}; it must be from 2 to {MAX_CELLS:,}")
        self.axes = tuple(Axis(count, name in PERIODIC) for name, count in zip(names, self.shape, strict=True))
