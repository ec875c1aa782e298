"""The thread that reads one camera's stream and turns it into events."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import closing

from viewmatch.errors import ViewmatchError
from viewmatch.gallery import Gallery
from viewmatch.media import live
from viewmatch.media.frames import Frame, Status
from viewmatch.service.config import CameraConfig
from viewmatch.service.events import Entity, Event
from viewmatch.service.outputs import Output, Trouble
from viewmatch.service.readings import FrameReader
from viewmatch.service.snapshots import Snapshots
from viewmatch.tracking.holding import Hold
from viewmatch.tracking.zone_states import HYSTERESIS

_log = logging.getLogger(__name__)


class CameraWorker:
    """Watches one camera. After any failure it reports "offline" and tries again, unless the stream is a recording."""

    def __init__(
        self, name: str, config: CameraConfig, gallery: Gallery, outputs: Sequence[Output], snapshots: Snapshots | None
    ) -> None:
        self.thread = threading.Thread(target=self._run, name=f"viewmatch camera {name}", daemon=True)
        self.answered = 0
        """The number of frames that have been processed."""
        self.failed = False
        """Whether a recording could not be read to its end."""
        self._name, self._config, self._outputs, self._snapshots = name, config, outputs, snapshots
        self._reader, self._trouble = FrameReader(gallery, config), Trouble(f"camera {name}")
        self._holds: dict[Entity, Hold] | None = None
        self._status: str | None = None
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._refresh()  # So that its entities are known even while the camera is down.
                self._follow()
            except Exception as error:
                # Our own messages contain no secrets. Other exceptions might, so only their type is shown.
                known = str(error) if isinstance(error, ViewmatchError) else getattr(error, "strerror", None)
                self._go_offline(known or f"it failed with {type(error).__name__}")
                self.failed = self._config.is_recording
            if self._config.is_recording:
                return
            self._stopping.wait(max(live.RETRY_SECONDS, min(1 / self._config.fps, 10)))

    def _follow(self) -> None:
        is_recording, period, due = self._config.is_recording, 1 / self._config.fps, 0.0
        with closing(live.read_stream(self._config.stream, trust=self._config.trust)) as stream:
            for news in stream:
                if self._stopping.is_set():
                    return
                if isinstance(news, Status):
                    if news.status == "offline":
                        self._go_offline("it sends no pictures")
                    continue
                now = news.time if is_recording else time.monotonic()
                if is_recording and now < due - 1e-6:
                    continue
                self._answer(news._replace(index=self.answered), now)
                due = max(due + period, now + period / 2) if due > now - period else now + period
                # A live source keeps only its newest frame, and converts none that is not asked for.
                if not is_recording and self._stopping.wait(due - time.monotonic()):
                    return

    def _refresh(self) -> dict[Entity, Hold]:
        if self._reader.refresh() or self._holds is None:
            entities, before = self._reader.entities, self._holds or {}
            if self._holds is None or entities != list(before):
                self._holds = {entity: before.get(entity) or Hold(self._config.hold) for entity in entities}
                for output in self._outputs:
                    output.announce(self._name, entities)
                if missing := set(self._config.only or ()) - {entity.name for entity in entities}:
                    _log.warning(
                        "camera %s: the gallery does not yet have these names from `only`: %s",
                        self._name,
                        ", ".join(sorted(missing)),
                    )
                elif not entities:
                    _log.warning("camera %s: its gallery does not yet have anything to watch", self._name)
        return self._holds

    def _answer(self, frame: Frame, now: float) -> None:
        holds, readings = self._refresh(), self._reader.read(frame)
        self.answered += 1
        self._trouble.clear()
        self._set_status("online")
        changes = []
        for entity, (closest, confidence) in readings.items():
            hold = holds[entity]
            previous = hold.state
            needed = self._config.min_confidence * (HYSTERESIS if closest == previous else 1)
            if hold.changes(closest if confidence is None or confidence >= needed else None, now):
                sureness = round(confidence, 4) if hold.state and confidence is not None else None
                changes.append((*entity, hold.state, previous, sureness))
        snapshot = self._snapshots.save(self._name, frame.picture) if changes and self._snapshots else None
        for change in changes:
            self._send(Event(self._name, *change, snapshot))

    def _go_offline(self, cause: str) -> None:
        self._trouble.report(cause)
        self._reader.interrupt()
        for hold in (self._holds or {}).values():
            hold.interrupt()
        self._set_status("offline")

    def _set_status(self, status: str) -> None:
        if status != self._status:
            self._send(Event(self._name, "camera", None, status, self._status))
            self._status = status

    def _send(self, event: Event) -> None:
        for output in self._outputs:
            output.send(event)
