"""What one frame says about each thing that a camera watches."""

import time
from typing import NamedTuple

from viewmatch.errors import SourceError
from viewmatch.gallery import Gallery
from viewmatch.media.frames import Frame
from viewmatch.service.config import CameraConfig
from viewmatch.service.events import Entity

PLACE = Entity("place")
_CLOCK_TICK = 2.0
"""The coarsest resolution of a file system's modification times, in seconds."""


class Reading(NamedTuple):
    closest: str | None
    confidence: float | None
    """None if no threshold is to be applied to `closest`."""


class FrameReader:
    def __init__(self, gallery: Gallery, config: CameraConfig) -> None:
        self._gallery, self._config = gallery, config
        self.entities: list[Entity] = []
        self._places: set[str] = set()
        self._version: object = None
        self.interrupt()

    def interrupt(self) -> None:
        self._objects = self._gallery.watcher(locate=True, min_confidence=self._config.min_confidence)

    def refresh(self) -> bool:
        """Update `entities` if the gallery's file may have changed. Returns whether it was read again."""
        stat = self._gallery.path.stat()
        version = stat.st_ino, stat.st_size, stat.st_mtime_ns, abs(time.time() - stat.st_mtime) < _CLOCK_TICK
        if version == self._version:
            return False
        views, watch, only = self._gallery.views(), self._config.watch, self._config.only
        zones = [Entity("zone", view.zone.name) for view in views if view.zone and "zones" in watch]
        others = [view for view in views if not view.zone]
        objects = [Entity("object", view.label) for view in others if view.kind == "object" and "objects" in watch]
        self._places = {view.label for view in others if view.kind == "scene" and "place" in watch}
        self.entities = [one for one in dict.fromkeys(zones + objects) if only is None or one.name in only]
        self.entities += [PLACE] if self._places else []
        self._version = version
        return True

    def read(self, frame: Frame) -> dict[Entity, Reading]:
        kinds, readings = {entity.kind for entity in self.entities}, {}
        try:
            if "place" in kinds:
                match = self._gallery.recognize(frame.picture, min_confidence=0)
                readings[PLACE] = Reading(match.label if match.label in self._places else None, match.confidence)
            if "zone" in kinds:
                zones = match.zones if "place" in kinds else self._gallery.zone_states(frame.picture)
                readings |= {Entity("zone", name): Reading(one.closest, one.confidence) for name, one in zones.items()}
            if "object" in kinds:
                self._objects.push(frame)
                found = {one.label for one in (self._objects.latest and self._objects.latest.detections) or ()}
                for entity in (one for one in self.entities if one.kind == "object" and self._objects.latest):
                    readings[entity] = Reading("present" if entity.name in found else "absent", None)
        except SourceError:  # A method may refuse a blank picture, which shows nothing that is known.
            pass
        return {entity: readings.get(entity, _UNKNOWN) for entity in self.entities}


_UNKNOWN = Reading(None, 0.0)
