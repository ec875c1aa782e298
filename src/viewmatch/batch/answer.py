"""What a batch says about one picture or frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.results import Detection, Match, Rejection


@dataclass(frozen=True)
class Answer:
    """Holds `match`, `detections` or `inspection`, as it was asked, or `error` if the source could not be read."""

    source: str
    frame: int | None = None
    """Counts from 0 in a video."""
    time: float | None = None
    """Seconds from the start of a video."""
    match: Match | None = None
    detections: list[Detection] | None = None
    error: str | None = None
    drawing: Path | None = None
    """The file that shows this answer, if one was asked for."""
    drawing_error: str | None = None
    """Why that file could not be written. The answer itself is good."""
    inspection: Inspection | None = None
    rejections: list[Rejection] | None = None
    """The best candidates that were not reported, if `locate_many` was asked to `explain`."""

    @property
    def is_hit(self) -> bool:
        """Whether anything was named or found."""
        if self.match is None:
            return bool(self.detections)
        return self.match.label is not None or any(state.label for state in self.match.zones.values())

    def to_json(self) -> dict[str, Any]:
        if self.error is not None:
            return (
                {"source": self.source} | ({} if self.frame is None else {"frame": self.frame}) | {"error": self.error}
            )
        record: dict[str, Any] = {"source": self.source, "frame": self.frame}
        if self.time is not None:
            record["time"] = round(self.time, 3)
        if self.match is not None:
            record |= self.match.to_json()
        if self.detections is not None:
            record["detections"] = [detection.to_json() for detection in self.detections]
        if self.inspection is not None:
            record |= self.inspection.to_json()
        if self.drawing is not None:
            record["drawing"] = str(self.drawing)
        return record
