"""What a method answers, and its JSON form. Coordinates are pixels of the user's upright picture."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from viewmatch.media.picture import Box

Pose = dict[str, float]
Corners = tuple[tuple[float, float], ...]
"""The top left, top right, bottom right and bottom left corners of a taught view, as it lies in the frame.

For a cut-out, they are the corners of the rectangle around its opaque pixels.
"""


@dataclass(frozen=True)
class Candidate:
    """One of the closest labels. A higher score is closer; `view` is the id of the label's closest taught view."""

    label: str
    score: float
    pose: Pose | None
    view: int

    def to_json(self) -> dict[str, Any]:
        return {"label": self.label, "score": _rounded(self.score, 6), "pose": _rounded(self.pose), "view": self.view}


@dataclass(frozen=True)
class ZoneState:
    """What a zone shows. `label` is None for "unknown"."""

    label: str | None
    confidence: float
    """The probability that `closest` is right."""
    closest: str | None
    """The likeliest label, with its closest `view`; None for a zone that is out of the picture, or another camera's."""
    view: int | None
    box: Box
    """Where the zone lies in this frame."""

    def to_json(self) -> dict[str, Any]:
        return {"label": self.label, "confidence": _rounded(self.confidence, 4)}


@dataclass(frozen=True)
class Match:
    """What a picture shows. `label` and `pose` are None for "unknown"; `candidates` are listed even then."""

    label: str | None
    confidence: float | None
    """The probability that the first candidate is right. The published methods have none."""
    pose: Pose | None
    candidates: tuple[Candidate, ...]
    angle: float | None = None
    """Degrees anticlockwise in the picture plane, from -180 to 180."""
    scale: float | None = None
    """Size in this picture over size in the taught one."""
    corners: Corners | None = None
    zones: dict[str, ZoneState] = field(default_factory=dict, hash=False)
    """Every taught zone, by its name. The other fields are about the views that belong to no zone."""

    def to_json(self) -> dict[str, Any]:
        zones = {name: state.to_json() for name, state in self.zones.items()}
        return _shared_json(self) | {"candidates": [each.to_json() for each in self.candidates], "zones": zones}


NOTHING = Match(None, 0.0, None, ())
"""The answer when there is no view to compare."""


class PoseFit(NamedTuple):
    """The data needed to draw a metric pose."""

    model: str | int
    """The key of the mesh, or the view of the flat thing."""
    axes: Corners
    """The origin and the ends of the x, y and z axes, in the frame."""
    outline: tuple[Corners, ...] = ()
    """Closed lines around a mesh."""


@dataclass(frozen=True)
class Detection:
    """One taught object, found in a frame. `id` follows it from frame to frame, where it is watched."""

    label: str
    confidence: float
    box: Box
    pose: Pose | None
    view: int
    angle: float
    scale: float
    corners: Corners
    id: int | None = None
    rotation: tuple[tuple[float, ...], ...] | None = None
    """With `translation`: a point p of the thing lies at `rotation @ p + translation` before the camera."""
    translation: tuple[float, ...] | None = None
    """Millimetres: x right, y down, z forward."""
    point: tuple[float, ...] | None = None
    """Where the point that was marked in teaching lies in the frame."""
    point_mm: tuple[float, ...] | None = None
    """Where it lies before the camera."""
    fit: PoseFit | None = field(default=None, repr=False)
    pose_confidence: float | None = None
    """The probability that the best pose is right. Below the threshold, `rotation` and `translation` are None."""
    estimate: Any = field(default=None, repr=False, compare=False)
    """The state for tracking the pose into the next frame, whether or not it is confirmed."""

    @property
    def centre(self) -> tuple[float, float]:
        """The middle of the box: where to click or pick."""
        return self.box.left + self.box.width / 2, self.box.top + self.box.height / 2

    def to_json(self) -> dict[str, Any]:
        tracked = {} if self.id is None else {"id": self.id}
        # A mesh far from its origin multiplies the rounding of its rotation.
        digits = 6 if max(map(abs, self.translation or [0])) < 1e4 else 15
        metric = {
            "pose_confidence": _rounded(self.pose_confidence, 4),
            "rotation": _rounded(self.rotation, digits),
            "translation": _rounded(self.translation, 3),
            "point": _rounded(self.point, 2),
            "point_mm": _rounded(self.point_mm, 3),
        }
        where = {"box": _rounded(self.box, 1), "centre": _rounded(self.centre, 2)}
        return tracked | _shared_json(self) | where | {"view": self.view} | metric


class Rejection(NamedTuple):
    """A candidate that `locate` considered and did not report."""

    candidate: Detection
    reason: str


class Explanation(NamedTuple):
    """The result of `locate`, with the best candidates that it did not report."""

    detections: list[Detection]
    rejections: list[Rejection]


def _shared_json(answer: Match | Detection) -> dict[str, Any]:
    return {
        "label": answer.label,
        "confidence": _rounded(answer.confidence, 4),
        "pose": _rounded(answer.pose),
        "angle": _rounded(answer.angle, 2),
        "scale": _rounded(answer.scale, 4),
        "corners": _rounded(answer.corners, 1),
    }


def _rounded(value: Any, digits: int = 4) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item, digits) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_rounded(item, digits) for item in value]
    return None if value is None else round(float(value), digits)
