"""Checking and parsing poses, each of which is a few named numbers."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from viewmatch.errors import UsageError
from viewmatch.media.limits import MAX_AXIS_NAME_LENGTH, MAX_POSE_AXES, MAX_POSE_VALUE

WRAPPING_AXES = frozenset({"yaw", "roll"})
"""Degrees, where 360 is 0 again."""
ANGLE_AXES = ("yaw", "pitch", "roll")
STANDARD_AXES = (*ANGLE_AXES, "position", "x", "y", "z")
"""The axes that a manifest names without the prefix `pose_`."""


def clean_pose(pose: Mapping[str, Any] | None) -> dict[str, float] | None:
    """Finite floats under lower-case names, since a manifest's header has no letter case. An empty pose is None."""
    if pose is None:
        return None
    if not isinstance(pose, Mapping):
        raise UsageError("a pose must map names to numbers, such as {'yaw': 30}")
    if len(pose) > MAX_POSE_AXES:
        raise UsageError(f"the pose has {len(pose)} axes; the limit is {MAX_POSE_AXES}")
    cleaned = {clean_axis(axis): _number(axis, value) for axis, value in pose.items()}
    if len(cleaned) < len(pose):
        raise UsageError("the pose names an axis twice")
    return cleaned or None


def parse_pose(texts: Iterable[str]) -> dict[str, float]:
    """From one text for each axis, such as `yaw=30`."""
    pose = {}
    for text in texts:
        axis, _, number = text.partition("=")
        if axis in pose:
            raise UsageError(f"the pose names the axis {axis!r} twice")
        try:
            pose[axis] = float(number)
        except ValueError:
            raise UsageError(f"a pose is one AXIS=NUMBER, such as yaw=30, not {text!r:.60}") from None
    return pose


def clean_axis(name: str) -> str:
    axis = unicodedata.normalize("NFC", name.strip().lower()) if isinstance(name, str) else ""
    if not 0 < len(axis) <= MAX_AXIS_NAME_LENGTH or not axis.isprintable() or re.search(r'[=,;|"]', axis):
        raise UsageError(
            f'the name of a pose axis needs 1 to {MAX_AXIS_NAME_LENGTH} characters, none of them = , ; | or "'
        )
    return axis


def _number(axis: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"the pose's {axis} must be a number, not {value!r:.40}") from None
    if not abs(number) <= MAX_POSE_VALUE:
        raise UsageError(f"the pose's {axis} must be a finite number within ±{MAX_POSE_VALUE:g}, not {number}")
    return number


def difference(axis: str, first: float, second: float) -> float:
    """How far apart two values of an axis are: the short way round, where it wraps."""
    return abs((first - second + 180) % 360 - 180) if axis in WRAPPING_AXES else abs(first - second)
