"""What a video or a live stream consists of."""

from typing import Literal, NamedTuple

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
