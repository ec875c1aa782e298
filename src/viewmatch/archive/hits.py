"""The result of a search."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from viewmatch.media.picture import Box


@dataclass(frozen=True)
class Hit:
    """A photo that shows what is sought, or a range of seconds in a video, with its best frame."""

    source: str
    """The file's name as it was given to `index`, or its absolute path if that name is not valid from here."""
    frame: int | None
    start: float | None
    end: float | None
    box: Box
    confidence: float
    path: Path = field(repr=False)
    size: tuple[float, float] = field(repr=False)
    """The width and the height of the picture that `box` is in."""
    thumbnail: bytes = field(repr=False)
    """A small JPEG of that picture."""

    def to_json(self) -> dict[str, Any]:
        start, end = (None if time is None else round(time, 3) for time in (self.start, self.end))
        box, confidence = [round(number, 1) for number in self.box], round(self.confidence, 4)
        where = {"source": self.source, "frame": self.frame, "start": start, "end": end}
        return where | {"box": box, "confidence": confidence}
