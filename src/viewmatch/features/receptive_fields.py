"""The receptive fields of Schiele and Crowley (1996, section 3.1): their names, their masks, and how they are steered.

Angles are degrees anticlockwise from the x axis, as the picture is seen. Sizes are pixels.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from viewmatch.errors import UsageError

PAIRS = {
    "DxDy": "dx,dy",
    "MD": "mag,dir",
    "LD": "lap,dir",
    "LM": "lap,mag",
    "G3": "gabor:2.8,gabor:2.8@90",
    "G5": "gabor:5.7,gabor:5.7@90",
    "G7": "gabor:11.3,gabor:11.3@90",
}
DERIVATIVES = ("dx", "dy", "lap", "mag", "dir")
GABORS = ("gabor", "even", "odd")
SIGMAS = (0.3, 64.0)
WAVELENGTHS = (2.2, 128.0)
"""At two pixels, the odd Gabor mask is zero at every sample."""

_ONE_OCTAVE = 3 * math.sqrt(math.log(2) / 2) / math.pi
"""The σ, in wavelengths, of the envelope of a Gabor filter whose half-height bandwidth is one octave."""
_SYNTAX = re.compile(r"([a-z]+)(?::(\d{0,6}\.?\d{1,20}))?(?:@([-+]?\d{0,6}\.?\d{1,20}))?")

Taps = NDArray[np.float64]
Mask = list[tuple[Taps, Taps]]
"""A sum of separable terms, each as its taps down a column and its taps along a row."""


@dataclass(frozen=True)
class Field:
    """One filter, and so one axis of a histogram. It is written `kind[:size][@angle]`."""

    kind: str
    """dx, dy, lap, or the gradient's mag or dir; the magnitude of a Gabor pair (gabor), or its even or odd half."""
    size: float | None = None
    """The σ of a Gaussian derivative or the wavelength of a Gabor filter; None for the 3×3 masks."""
    angle: float = 0.0

    def __str__(self) -> str:
        parts = ((":", self.size), ("@", round(math.remainder(self.angle, 360), 12)))
        return self.kind + "".join(mark + np.format_float_positional(n, trim="-") for mark, n in parts if n)

    @property
    def sizes(self) -> tuple[float, float]:
        """The smallest and the largest size of this kind of filter."""
        return WAVELENGTHS if self.kind in GABORS else SIGMAS

    def can_scale(self, scale: float) -> bool:
        """Whether `steered` can stand in for resampling the picture. A 3×3 mask has one size only."""
        return scale == 1 or (self.size is not None and self.sizes[0] <= self.size / scale <= self.sizes[1])

    def steered(self, scale: float = 1.0, rotation: float = 0.0) -> "Field":
        """The field that sees in a picture what this one would see after the picture was enlarged and turned."""
        return replace(self, size=self.size and self.size / scale, angle=self.angle - rotation)

    def window(self) -> Taps:
        """The weights of the neighbourhood along one side.

        Its ends count in part, so that the normalised response changes smoothly with the size.
        """
        if self.size is None:
            return np.ones(3)
        reach = self.size * (1.25 if self.kind in GABORS else 3) + 0.5
        return np.minimum(reach - np.abs(np.arange(1 - math.ceil(reach), math.ceil(reach))), 1)

    def masks(self) -> dict[str, Mask]:
        """The linear masks behind this field: dx, dy and lap, or even and odd. Each sums to zero."""
        if self.size is None:
            flat, slope, peak, centre = np.array([[1.0, 1, 1], [-1, 0, 1], [1, 2, 1], [0, 4, 0]])
            return {"dx": [(flat, slope)], "dy": [(slope, flat)], "lap": [(centre, centre), (-peak, peak)]}
        window = self.window()
        x = np.arange(len(window)) - len(window) // 2
        if self.kind in GABORS:
            return _gabor_masks(x, window, self.size, self.angle)
        bell = window * np.exp(-0.5 * (x / self.size) ** 2)
        slope, bump = x * bell, (np.average(x**2, weights=bell) - x**2) * bell
        return {"dx": [(bell, slope)], "dy": [(slope, bell)], "lap": [(bell, bump), (bump, bell)]}


def dense(mask: Mask) -> NDArray[np.float64]:
    """A mask as one (rows, columns) array."""
    return np.sum([np.outer(down, along) for down, along in mask], axis=0)


def parse_fields(filters: str | Sequence[str | Field]) -> tuple[Field, ...]:
    """The fields of a vector such as "MD", "dx:1,dy:1,lap:2" or ["DxDy", "gabor:5.7@45"]."""
    text = ",".join(map(str, filters)) if isinstance(filters, list | tuple) else str(filters)
    pairs = {name.lower(): pair for name, pair in PAIRS.items()}
    names = [name.strip().lower() for name in text.split(",")]
    return tuple(_parse_field(part) for name in names for part in pairs.get(name, name).split(","))


def _parse_field(name: str) -> Field:
    written = _SYNTAX.fullmatch(name)
    if not written or written[1] not in DERIVATIVES + GABORS:
        raise UsageError(
            f"there is no filter {name!r}; choose from {', '.join(PAIRS)}, or list some of {', '.join(DERIVATIVES)} "
            f"(with :SIGMA for Gaussian derivatives) and {', '.join(GABORS)} (with :WAVELENGTH@ANGLE)"
        )
    field = Field(written[1], float(written[2]) if written[2] else None, float(written[3] or 0))
    low, high = field.sizes
    if (field.size is not None or field.kind in GABORS) and not low <= (field.size or 0) <= high:
        size = "wavelength" if field.kind in GABORS else "sigma"
        raise UsageError(f"the filter {name!r} needs a {size} from {low:g} to {high:g}, as in {field.kind}:4")
    return field


def _gabor_masks(x: NDArray[np.int_], window: Taps, wavelength: float, angle: float) -> dict[str, Mask]:
    # With a round envelope the complex mask is separable at every angle.
    bell = window * np.exp(-0.5 * (x / (_ONE_OCTAVE * wavelength)) ** 2)
    phase = 2j * np.pi * x / wavelength
    along = bell * np.exp(phase * math.cos(math.radians(angle)))
    down = bell * np.exp(-phase * math.sin(math.radians(angle)))
    leak = down.real.sum() * along.real.sum() / bell.sum() ** 2  # The even mask's response to a flat picture.
    masks = {
        "even": [(down.real, along.real), (-down.imag, along.imag), (-leak * bell, bell)],
        "odd": [(down.real, along.imag), (down.imag, along.real)],
    }
    return {name: [term for term in mask if np.abs(dense([term])).max() > 1e-12] for name, mask in masks.items()}
