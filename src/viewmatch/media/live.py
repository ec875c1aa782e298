"""Cameras and network streams: always the newest frame, and a new connection when the old one fails.

Three stages run at their own pace, and each drops what the next cannot keep up with. One thread takes packets off
the wire, another decodes them, and the consumer converts only the frames that it asks for.
"""

import errno
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from viewmatch.errors import SourceError, ViewmatchError
from viewmatch.media.addresses import live_address, without_secrets
from viewmatch.media.containers import open_container
from viewmatch.media.frame_folders import read_frame_folder
from viewmatch.media.frames import Frame, Status
from viewmatch.media.tls import Trust, certificate_fault, tls_options
from viewmatch.media.upright import Upright
from viewmatch.media.video import decode, play, read_video, video_stream

STALL_SECONDS = 5.0
"""A source that sends no frame for this long is offline."""
RETRY_SECONDS = 1.0
_MAX_BACKLOG = 1000
"""The most packets that may wait. Only a stream without keyframes, on a machine too slow for it, has so many."""


def read_stream(
    stream: str | int | os.PathLike[str], *, trust: Trust = None, stall: float = STALL_SECONDS
) -> Generator[Frame | Status, None, None]:
    """Yield every frame of a folder or a file, or the newest frames of a live source with its changes of status.

    A live frame's `index` counts the frames received, and its `time` is that of its arrival. A source that cannot be
    opened at the start raises `SourceError`; after that, a live one is tried again for ever.
    """
    name = str(stream) if isinstance(stream, int) else os.fspath(stream)
    try:
        is_folder = os.path.isdir(name)  # noqa: PTH112 (`Path.is_dir` raises for a name that is too long)
        # A `Path` drops the "./" that tells the folder 001 from the camera.
        if (is_folder and isinstance(stream, os.PathLike)) or live_address(name) is None:
            yield from read_frame_folder(Path(name)) if is_folder else read_video(name)
            return
        connect = partial(_connect, name, trust, stall)
        container = _interruptibly(connect)
        if _is_file(container):
            with container:
                yield from play(container)
        else:
            yield from _Receiver(connect, stall).frames(container)
    except (SourceError, av.FFmpegError) as error:
        # FFmpeg's errors quote the URL, so neither their text nor they themselves may go on.
        cause = f"it cannot be read: {error.strerror}" if isinstance(error, av.FFmpegError) else error
        raise SourceError(f"{without_secrets(name)}: {cause}") from None


def _is_file(container: InputContainer) -> bool:
    """Whether the source says where it ends. One that does not cannot be told from a camera."""
    kind = container.format.name.partition(",")[0]
    if kind == "hls":  # Its size is only that of the playlist.
        return bool(container.duration)
    if (container.size or 0) > 0:
        return True
    # Other durations are no sign of an end: a live MP4 has that of its first fragments.
    return bool({"matroska": container.duration, "mov": video_stream(container).frames}.get(kind))


def _connect(name: str, trust: Trust, stall: float) -> InputContainer:
    # Looked up each time: on macOS, the number of a camera that was unplugged has gone to the screen.
    address = live_address(name)
    if address is None:
        raise SourceError("it is no longer a camera")
    options = address.options | tls_options(address.url, trust, stall)
    try:
        container = open_container(address.url, address.format, options, also=address.also, timeout=(2 * stall, stall))
    except av.ExitError:
        raise SourceError(f"it did not answer within {2 * stall:g} seconds") from None
    except av.FFmpegError as error:
        fault = error.errno == errno.EIO and certificate_fault(address.url, trust, stall)
        raise SourceError(
            fault or f"the {'camera' if address.format else 'stream'} cannot be opened: {error.strerror}"
        ) from None
    try:
        video_stream(container)
    except SourceError:
        container.close()
        raise
    return container


def _interruptibly(connect: Callable[[], InputContainer]) -> InputContainer:
    """Connect on a daemon thread, since inside FFmpeg, Ctrl-C has no effect until the timeout."""
    future: Future[InputContainer] = Future()

    def run() -> None:
        try:
            future.set_result(connect())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future.result()


class _Decoded(NamedTuple):
    frame: av.VideoFrame
    upright: Upright
    number: int
    time: float


class _Receiver:
    def __init__(self, connect: Callable[[], InputContainer], stall: float) -> None:
        self._connect, self._stall = connect, stall
        self._start = time.monotonic()
        self._numbers = count()
        self._closed = threading.Event()
        self._changed = threading.Condition()
        self._news: deque[_Decoded | Status] = deque()
        """At most one frame, with an offline status before or after it."""

    def frames(self, container: InputContainer) -> Iterator[Frame | Status]:
        thread = threading.Thread(target=self._stay_connected, args=(container,), name="viewmatch-stream", daemon=True)
        thread.start()
        online = True
        try:
            while True:
                news = self._next()
                if isinstance(news, Status):
                    if online:
                        yield news
                else:
                    if not online:
                        yield Status("online", news.time)
                    yield Frame(news.upright(news.frame), news.number, news.time)
                online = not isinstance(news, Status)
        finally:
            self._closed.set()
            # A camera is free again when this returns. A stalled read cannot be interrupted, and ends by its timeout.
            thread.join(1)

    def _next(self) -> _Decoded | Status:
        with self._changed:
            # The wait also notices a source that stays connected but sends nothing that can be decoded.
            if self._changed.wait_for(lambda: self._news, self._stall):
                return self._news.popleft()
        return Status("offline", self._now())

    def _publish(self, news: _Decoded | Status) -> None:
        with self._changed:
            if isinstance(news, _Decoded):
                self._news = deque([old for old in self._news if isinstance(old, Status)][:1])
            if not (self._news and isinstance(self._news[-1], Status) and isinstance(news, Status)):
                self._news.append(news)
            self._changed.notify()

    def _stay_connected(self, first: InputContainer) -> None:
        container: InputContainer | None = first
        while True:
            with suppress(av.FFmpegError, ViewmatchError), container or self._connect() as connection:
                self._receive(connection)
            container = None
            self._publish(Status("offline", self._now()))
            if self._closed.wait(RETRY_SECONDS):
                return

    def _receive(self, container: InputContainer) -> None:
        stream = video_stream(container)
        backlog = _PacketBacklog()
        decoder = threading.Thread(
            target=self._decode, args=(backlog, stream.codec_context, Upright(stream)), daemon=True
        )
        decoder.start()
        try:
            heard = self._now()
            for packet in _polled(container):
                if self._closed.is_set() or self._now() - heard > self._stall:  # Sound may go on without a picture.
                    return
                if packet is not None and packet.size and packet.stream_index == stream.index:
                    heard = self._now()
                    backlog.put(packet, heard)
        finally:
            backlog.put(None, self._now())
            decoder.join()

    def _decode(self, backlog: "_PacketBacklog", codec: av.VideoCodecContext, upright: Upright) -> None:
        while not self._closed.is_set():
            packet, arrival, skipped = backlog.take()
            if packet is None:
                return
            for _ in range(skipped):
                next(self._numbers)
            for frame in decode(codec, packet):
                self._publish(_Decoded(frame, upright, next(self._numbers), arrival))

    def _now(self) -> float:
        return time.monotonic() - self._start


class _PacketBacklog:
    """Packets on their way to the decoder; None ends them. A keyframe replaces all that still wait."""

    def __init__(self) -> None:
        self._packets: deque[tuple[av.Packet[Any] | None, float]] = deque()
        self._skipped = 0
        self._changed = threading.Condition()

    def put(self, packet: "av.Packet[Any] | None", arrival: float) -> None:
        with self._changed:
            if packet is not None and (packet.is_keyframe or len(self._packets) >= _MAX_BACKLOG):
                self._skipped += len(self._packets)
                self._packets.clear()
            self._packets.append((packet, arrival))
            self._changed.notify()

    def take(self) -> "tuple[av.Packet[Any] | None, float, int]":
        """A packet, the time of its arrival, and how many were skipped before it."""
        with self._changed:
            self._changed.wait_for(lambda: self._packets)
            skipped, self._skipped = self._skipped, 0
            return *self._packets.popleft(), skipped


def _polled(container: InputContainer) -> "Iterator[av.Packet[Any] | None]":
    """The packets, with None whenever a device has none yet: on macOS, a camera says so instead of waiting."""
    while True:
        try:
            yield from container.demux()
            return
        except av.BlockingIOError:
            time.sleep(0.002)
            yield None
