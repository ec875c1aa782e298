"""The frames of a video file, from its start or from any frame on.

A frame's number is settled anew at each keyframe, from the count of the packets before it. That count needs no
decoding, so a read that seeks to a keyframe numbers its frames as a full read does, even beyond a damaged spot.

Frames that cannot be decoded are left out with a warning; only the patches that the decoder paints over damage may
differ between two reads. An MP4 file that lost its index cannot be read at all. In MPEG-TS and other formats that state
no length, a missing end can go unnoticed.
"""

import logging
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from viewmatch.errors import SourceError
from viewmatch.media.containers import open_container
from viewmatch.media.frames import USUAL_RATE, Frame
from viewmatch.media.upright import Upright

_log = logging.getLogger(__name__)


def read_video(
    path: str | Path, *, start: int = 0, stop: int | None = None, every: float | None = None
) -> Generator[Frame, None, None]:
    """The frames numbered `start` to `stop - 1`, the same as those of a full read.

    With `every`, only the first frame of each stretch of so many seconds is given.
    Of a file that was cut short, the frames that are there come first, and then a `SourceError`.
    """
    if start > 0:
        keyframes = _survey(Path(path))[0]
        # Whether a frame is the first of its seconds shows only by the frame before it.
        if position := bisect_right(keyframes, start - bool(every), key=lambda keyframe: keyframe.number):
            first = keyframes[position - 1]
            with _opened(path) as container, closing(play(container, start, stop, first, every)) as frames:
                try:
                    yield from frames
                    return
                except _MissedKeyframe:
                    pass
    with _opened(path) as container:
        yield from play(container, start, stop, every=every)


def count_frames(path: str | Path) -> int:
    """The number of frames, found without decoding any."""
    return _survey(Path(path))[1]


def clock_runs_on(path: str | Path) -> bool:
    """Whether the timestamps only increase. They do not if separate recordings were joined into the file."""
    return all(first.pts < second.pts for first, second in pairwise(_survey(Path(path))[0]))


def video_stream(container: InputContainer) -> av.VideoStream:
    """The stream that a player would show."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream):
        raise SourceError("there is no video in it")
    if stream.codec_context is None:
        raise SourceError("its video is in a format that cannot be decoded")
    return stream


@dataclass
class _Keyframe:
    number: int
    """The frame's number. It exceeds `packets_before` if frames that are stored after it are shown before it."""
    packets_before: int
    pts: int
    dts: int
    byte: int | None


class _MissedKeyframe(Exception):
    """Seeking did not give the keyframe asked for, so the file has to be read from its start."""


class _Packets:
    """The packets of the video stream, counted as they go by."""

    def __init__(self, container: InputContainer, first: _Keyframe | None = None) -> None:
        self._container, self._first = container, first
        self.stream = video_stream(container)
        self.count = first.packets_before if first else 0
        self.keyframes: list[_Keyframe] = []
        # AVI stores no times of showing, so those that FFmpeg makes up are wrong for reordered frames.
        self.timed = not (container.format.name == "avi" and self.stream.codec_context.has_b_frames)
        self._end, self._broken_off = 0.0, False

    def __iter__(self) -> "Iterator[av.Packet[Any]]":
        packets = self._demux()
        if first := self._first:
            packets = dropwhile(lambda packet: (packet.pts, packet.pos) != (first.pts, first.byte), packets)
        latest = None
        for packet in dropwhile(lambda packet: not packet.is_keyframe, packets):
            if self.timed and packet.pts is not None and not packet.is_discard:
                if packet.is_keyframe:
                    dts = packet.pts if packet.dts is None else packet.dts
                    latest = _Keyframe(self.count, self.count, packet.pts, dts, packet.pos)
                    self.keyframes.append(latest)
                elif latest and packet.pts < latest.pts:
                    if latest.packets_before == 0:
                        continue  # It builds on frames from before the file's start.
                    latest.number += 1
            self.count += not packet.is_discard
            yield packet

    def _demux(self) -> "Iterator[av.Packet[Any]]":
        if self._first:
            try:
                self._container.seek(self._first.dts, stream=self.stream)
            except av.FFmpegError:
                raise _MissedKeyframe from None
        for packet in self._container.demux():
            if not packet.size:
                continue
            self._broken_off = packet.is_corrupt
            if packet.pts is not None:
                self._end = max(self._end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index == self.stream.index:
                yield packet

    def ended_early(self) -> bool:
        """Whether the file is shorter than its header or index says. Call this after the last packet."""
        container, entries = self._container, self.stream.index_entries
        if "matroska" in container.format.name:  # Its index comes last, but its duration first.
            return (container.duration or 0) / av.time_base > self._end + 0.25
        beyond = len(entries) and 0 < (container.size or 0) < entries[-1].pos + entries[-1].size
        return self._broken_off or bool(beyond)


def play(
    container: InputContainer,
    start: int = 0,
    stop: int | None = None,
    first: _Keyframe | None = None,
    every: float | None = None,
) -> Generator[Frame, None, None]:
    """The frames of an open file. Decoding begins at the keyframe `first`."""
    packets = _Packets(container, first)
    stream, upright = packets.stream, Upright(packets.stream)
    stream.codec_context.thread_count = 1  # With more, the patches over damage differ from run to run.
    rate = float(stream.guessed_rate or stream.average_rate or USUAL_RATE)
    number, decoded, stretch = -1, False, None
    for frame in _decoded(packets):
        expected = number + 1
        number = next((key.number for key in packets.keyframes if key.pts == frame.pts), expected)
        packets.keyframes[:] = [key for key in packets.keyframes if key.number > number]
        if first and not decoded:
            if frame.pts is not None and frame.pts < first.pts:
                number = -1
                continue
            if frame.pts != first.pts:
                raise _MissedKeyframe
        elif number > expected and start <= number:
            _log.warning("%d frames before frame %d are damaged, and were left out", number - expected, number)
        decoded = True
        if stop is not None and number >= stop:
            return
        if packets.timed and frame.pts is not None and stream.time_base:
            time = float((frame.pts - (stream.start_time or 0)) * stream.time_base)
        else:
            time = number / rate
        before, stretch = stretch, (time + 1e-6) // every if every else None
        if number >= start and (stretch is None or stretch != before):
            yield Frame(upright(frame), number, time)
    if first and not decoded:
        raise _MissedKeyframe
    if stop is not None and stop < packets.count:
        return  # What is wrong with the file's end is for the last stretch to say.
    if packets.ended_early():
        raise SourceError(f"the file ends before the video does, after {number + 1} frames")
    if not decoded:
        raise SourceError("no frame of the video can be decoded")


def decode(codec: av.VideoCodecContext, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
    """The frames that this packet completes, or with None all that are left. A damaged packet gives none."""
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []


def _decoded(packets: _Packets) -> Iterator[av.VideoFrame]:
    for packet in packets:
        yield from decode(packets.stream.codec_context, packet)
    yield from decode(packets.stream.codec_context, None)


@contextmanager
def _opened(path: str | Path) -> Iterator[InputContainer]:
    try:
        # Without the prefix, FFmpeg takes a name such as "cam:1.mp4" for a URL.
        with open_container(f"file:{path}") as container:
            yield container
    except (av.InvalidDataError, av.EOFError):
        raise SourceError("the file is not a video, or ends before the video does") from None
    except av.FFmpegError as error:
        raise SourceError(f"the video cannot be read: {error.strerror}") from None


def _survey(path: Path) -> tuple[list[_Keyframe], int]:
    try:
        stat = path.stat()
    except OSError as error:
        raise SourceError(f"the video cannot be read: {error.strerror}") from None
    return _keyframes_and_count(path.absolute(), (stat.st_size, stat.st_mtime_ns))


@lru_cache(maxsize=4)  # A worker reads many stretches of one file.
def _keyframes_and_count(path: Path, version: object) -> tuple[list[_Keyframe], int]:
    with _opened(path) as container:
        packets = _Packets(container)
        for _ in packets:
            pass
        return packets.keyframes, packets.count
