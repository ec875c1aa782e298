"""The frames of a video, and the changes of status of a live stream."""

import math
from typing import Literal, NamedTuple

from viewmatch.errors import UsageError
from viewmatch.media.picture import Picture

USUAL_RATE = 25
"""Frames a second, for a video that does not say and for a folder of frames."""


class Frame(NamedTuple):
    """One upright picture of a video. `index` counts from 0, and `time` is in seconds from the start."""

    picture: Picture
    index: int  # type: ignore[assignment]  # The name hides `tuple.index`, which nobody needs here.
    time: float


class Status(NamedTuple):
    """A live stream stopped sending frames, or sends them again."""

    status: Literal["offline", "online"]
    time: float


def clean_every(seconds: float | None) -> float | None:
    if seconds is not None and not (isinstance(seconds, int | float) and 0.001 <= seconds < math.inf):
        raise UsageError(f"the seconds between frames must be a number from 0.001 up, not {seconds!r}")
    return seconds


def clock_text(seconds: float) -> str:
    """As a player shows it: 1:05.20, or 2:01:05.20."""
    minutes, hundredths = divmod(round(100 * max(seconds, 0)), 6000)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{hundredths / 100:05.2f}"
