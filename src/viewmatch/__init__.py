"""Recognise objects and places from a few pictures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from viewmatch.errors import ArchiveError, GalleryError, SourceError, UsageError, ViewmatchError

if TYPE_CHECKING:
    from viewmatch.archive import Archive
    from viewmatch.cores import using_cores
    from viewmatch.gallery import Gallery, Lesson
    from viewmatch.geometry.camera import Camera
    from viewmatch.media.picture import Box
    from viewmatch.recognition.encoding import encode
    from viewmatch.recognition.inspection.results import Defect, Inspection
    from viewmatch.recognition.results import Candidate, Detection, Match, ZoneState

__all__ = [
    "Archive",
    "ArchiveError",
    "Box",
    "Camera",
    "Candidate",
    "Defect",
    "Detection",
    "Gallery",
    "GalleryError",
    "Inspection",
    "Lesson",
    "Match",
    "SourceError",
    "UsageError",
    "ViewmatchError",
    "ZoneState",
    "encode",
    "using_cores",
]

# Imported on first use, so that `viewmatch --help` waits for none of them.
_MODULES = {
    "Archive": "viewmatch.archive",
    "Box": "viewmatch.media.picture",
    "Camera": "viewmatch.geometry.camera",
    "Candidate": "viewmatch.recognition.results",
    "Defect": "viewmatch.recognition.inspection.results",
    "Detection": "viewmatch.recognition.results",
    "Gallery": "viewmatch.gallery",
    "Inspection": "viewmatch.recognition.inspection.results",
    "Lesson": "viewmatch.gallery",
    "Match": "viewmatch.recognition.results",
    "ZoneState": "viewmatch.recognition.results",
    "encode": "viewmatch.recognition.encoding",
    "using_cores": "viewmatch.cores",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_MODULES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
