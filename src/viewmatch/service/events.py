"""What the service reports."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple


class Entity(NamedTuple):
    """Something that has a state: a camera, or a zone, an object or the place that it sees."""

    kind: Literal["camera", "zone", "object", "place"]
    name: str | None = None
    """The name of the zone or the object."""


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Event:
    """A change of state. None stands for "unknown"."""

    camera: str
    kind: Literal["camera", "zone", "object", "place"]
    name: str | None
    state: str | None
    previous: str | None
    confidence: float | None = None
    snapshot: str | None = None
    time: str = field(default_factory=_now)

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()
