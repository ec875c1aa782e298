"""What `locate` is to look for."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral

from viewmatch.errors import UsageError
from viewmatch.media.labels import clean_label
from viewmatch.recognition.results import Detection

Range = tuple[float, float]


@dataclass(frozen=True)
class Search:
    min_confidence: float
    near: Sequence[Detection] = ()
    """The detections of the previous frame, which are tried first."""
    everywhere: bool = True
    """If False, only the detections in `near` are tried."""
    angles: Range | None = None
    """The range from the first angle anticlockwise to the second, in degrees."""
    scales: Range | None = None
    labels: Collection[str] | None = None
    limit: int | None = None

    @property
    def is_narrow(self) -> bool:
        """Whether the angle and the size are almost fixed, so that only the position is unknown."""
        if not (self.angles and self.scales):
            return False
        return self.angles[1] - self.angles[0] <= 4 and self.scales[1] <= 1.05 * self.scales[0]

    def allows(self, angle: float, scale: float, degrees: float, factor: float) -> bool:
        """Whether the angle and scale are in range, with a tolerance of `degrees` and `factor`."""
        if self.angles and (angle - self.angles[0] + degrees) % 360 > self.angles[1] - self.angles[0] + 2 * degrees:
            return False
        return not self.scales or self.scales[0] / factor <= scale <= self.scales[1] * factor


def clean_search(
    min_confidence: float,
    near: Sequence[Detection] = (),
    everywhere: bool = True,
    angles: float | Sequence[float] | None = None,
    scales: float | Sequence[float] | None = None,
    labels: str | Collection[str] | None = None,
    limit: int | None = None,
) -> Search:
    ranges = clean_angles(angles), clean_scales(scales)
    return Search(min_confidence, near, everywhere, *ranges, clean_labels(labels), clean_limit(limit))


def clean_angles(angles: float | Sequence[float] | None) -> Range | None:
    """Validate one angle, or the least and the greatest. The range 350, 10 passes through 0."""
    if angles is None:
        return None
    first, last = _two_numbers(angles, "angles")
    start = (first + 180) % 360 - 180
    return None if last - first >= 360 else (start, start + (last - first) % 360)


def clean_scales(scales: float | Sequence[float] | None) -> Range | None:
    if scales is None:
        return None
    least, greatest = _two_numbers(scales, "scales")
    if not 0 < least <= greatest:
        raise UsageError(f"scales must be above 0 and the least come first, not {least:g}, {greatest:g}")
    return least, greatest


def clean_distance(distance: Sequence[float] | None, camera: object) -> Range | None:
    if distance is None:
        return None
    if camera is None:
        raise UsageError("a distance needs a camera")
    near, far = _two_numbers(distance, "distances")
    if not 0 <= near < far:
        raise UsageError(f"the distance is NEAR,FAR in millimetres, with the nearer first, not {near:g}, {far:g}")
    return max(near, far / 1e6), far


def clean_labels(labels: str | Collection[str] | None) -> frozenset[str] | None:
    return None if labels is None else frozenset(map(clean_label, [labels] if isinstance(labels, str) else labels))


def clean_limit(limit: int | None) -> int | None:
    if limit is not None and (not isinstance(limit, Integral) or limit < 1):
        raise UsageError(f"the limit must be a whole number from 1 up, not {limit!r}")
    return limit


def _two_numbers(given: float | Sequence[float], name: str) -> Range:
    try:
        numbers = [float(number) for number in given] if isinstance(given, Collection) else [float(given)]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if isinstance(given, str) or len(numbers) not in (1, 2) or not all(map(math.isfinite, numbers)):
        raise UsageError(f"{name} are one number, or two: the least and the greatest")
    return numbers[0], numbers[-1]
