"""The destinations of events. Each has its own thread and a bounded queue, so none can delay a camera or another."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Sequence

import httpx

from viewmatch.service.config import WebhookConfig
from viewmatch.service.events import Entity, Event

QUEUED_EVENTS = 1000
FIRST_RETRY, LAST_RETRY = 0.5, 15.0
"""Seconds. The wait doubles with each failure."""
PATIENCE = 600.0
"""The seconds for which the delivery of one event is retried."""

_log = logging.getLogger(__name__)


class Trouble:
    """Logs a failure once, however often it recurs, and logs once when it is over."""

    def __init__(self, subject: str) -> None:
        self._subject, self._cause = subject, ""

    def report(self, cause: str) -> None:
        if cause != self._cause:
            _log.warning("%s: %s", self._subject, cause)
        self._cause = cause

    def clear(self) -> None:
        if self._cause:
            _log.warning("%s: it works again", self._subject)
        self._cause = ""


class Output:
    """A thread that delivers queued events. When the queue is full, the oldest event is dropped."""

    def __init__(self, name: str) -> None:
        self.thread = threading.Thread(target=self._run, name=f"viewmatch {name}", daemon=True)
        self._trouble, self._overflow = Trouble(name), Trouble(f"the queue of {name}")
        self._queue: deque[Event] = deque(maxlen=QUEUED_EVENTS)
        self._changed, self._closing = threading.Condition(), threading.Event()

    def announce(self, camera: str, entities: Sequence[Entity]) -> None:
        """Take note of all the entities that a camera now watches."""

    def send(self, event: Event) -> None:
        with self._changed:
            overflows, is_empty = len(self._queue) == self._queue.maxlen, not self._queue
            self._queue.append(event)
            self._changed.notify()
        if overflows:
            self._overflow.report("it is full, and the oldest events are dropped")
        elif is_empty:
            self._overflow.clear()

    def close(self) -> None:
        """Let the thread end once the queue is empty, or as soon as a delivery fails again."""
        with self._changed:
            self._closing.set()
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closing.is_set())
                if not self._queue:
                    return
                event = self._queue.popleft()
            wait, deadline = FIRST_RETRY, time.monotonic() + PATIENCE
            while not self._deliver(event) and time.monotonic() < deadline:
                if self._closing.is_set():
                    return
                self._closing.wait(wait)
                wait = min(2 * wait, LAST_RETRY)

    def _deliver(self, event: Event) -> bool:
        """Deliver one event. Returns False if that failed and should be retried."""
        raise NotImplementedError


class Lines(Output):
    """Writes one line of JSON for each event.

    It bypasses Python's buffer, because a stalled pipe would hold that buffer's lock for ever.
    """

    def __init__(self, descriptor: int) -> None:
        super().__init__("standard output")
        self._descriptor, self._rest = descriptor, b""
        self._begun: Event | None = None
        self.has_reader = True

    def _deliver(self, event: Event) -> bool:
        try:
            self._finish_line()  # A full disk may have cut one short.
            if event is not self._begun:
                self._begun, self._rest = event, event.to_bytes() + b"\n"
                self._finish_line()
        except BrokenPipeError:
            self.has_reader = False
            return True
        except OSError as error:
            self._trouble.report(error.strerror or "it cannot be written")
            return False
        self._trouble.clear()
        return True

    def _finish_line(self) -> None:
        while self._rest:
            self._rest = self._rest[os.write(self._descriptor, self._rest) :]


class Webhook(Output):
    """Posts each event as JSON, in order. It follows no redirection, which would take its headers elsewhere."""

    def __init__(self, name: str, config: WebhookConfig) -> None:
        super().__init__(name)
        self._url = config.url
        self._client = httpx.Client(
            headers={"Content-Type": "application/json"}, timeout=config.timeout, verify=config.tls_context()
        )
        self._client.headers.update(config.headers)

    def _run(self) -> None:
        with self._client:
            super()._run()

    def _deliver(self, event: Event) -> bool:
        try:
            with self._client.stream("POST", self._url, content=event.to_bytes()) as response:  # The body stays unread.
                status = response.status_code
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            # Only a failure to connect is sure not to quote the URL or a header.
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            self._trouble.report(f"it cannot be reached ({cause})")
            return False
        if status >= 300:
            self._trouble.report(f"it answers with status {status}")
            return status < 500 and status not in (408, 429)
        self._trouble.clear()
        return True
