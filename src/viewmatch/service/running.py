"""The threads of the service, started and stopped together."""

import threading
import time
from collections.abc import Iterable

from viewmatch.gallery import Gallery
from viewmatch.service.camera import CameraWorker
from viewmatch.service.config import Config
from viewmatch.service.mqtt import Mqtt
from viewmatch.service.outputs import Lines, Output, Webhook
from viewmatch.service.snapshots import Snapshots

CAMERA_GRACE, OUTPUT_GRACE = 2.0, 3.0
"""How many seconds `stop` waits for the cameras, and then for the outputs."""


class Runner:
    """All cameras and outputs. The lines of JSON are written to the file descriptor `descriptor`."""

    def __init__(self, config: Config, descriptor: int) -> None:
        self._lines = Lines(descriptor)
        self._outputs: list[Output] = [self._lines, *([Mqtt(config.mqtt, list(config.cameras))] if config.mqtt else [])]
        self._outputs += [Webhook(f"webhooks[{number}]", one) for number, one in enumerate(config.webhooks, 1)]
        snapshots = Snapshots(config.snapshots) if config.snapshots else None
        self._galleries = {
            path: Gallery(path, create=False) for path in {one.gallery for one in config.cameras.values()}
        }
        self.cameras = [
            CameraWorker(name, one, self._galleries[one.gallery], self._outputs, snapshots)
            for name, one in config.cameras.items()
        ]

    def start(self) -> None:
        for thread in (*(one.thread for one in self._outputs), *(one.thread for one in self.cameras)):
            thread.start()

    @property
    def has_work(self) -> bool:
        """False when every camera was a recording that has ended, or nobody can get the events any more."""
        is_heard = self._lines.has_reader or len(self._outputs) > 1
        return is_heard and any(camera.thread.is_alive() for camera in self.cameras)

    def stop(self) -> bool:
        """Stop the cameras and deliver the queued events.

        Returns False if a thread was left running because it is stuck, for example in a connection or in the compiler.
        """
        for camera in self.cameras:
            camera.stop()
        if cameras_ended := _joined((camera.thread for camera in self.cameras), CAMERA_GRACE):
            for gallery in self._galleries.values():
                gallery.close()
        for output in self._outputs:
            output.close()
        return _joined((output.thread for output in self._outputs), OUTPUT_GRACE) and cameras_ended


def _joined(threads: Iterable[threading.Thread], seconds: float) -> bool:
    deadline, ended = time.monotonic() + seconds, True
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
        ended &= not thread.is_alive()
    return ended
