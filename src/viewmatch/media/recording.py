"""Writing pictures into a video file that stays playable however the program ends.

If the process is killed outright, an MP4 or MOV file lacks about its last second.
"""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.container import OutputContainer
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image, ImageOps

from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.media.frames import USUAL_RATE

# Written in fragments, which play even after a kill, and made into an ordinary file when it is closed.
_FRAGMENTED = {"movflags": "hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
_CONTAINER_OPTIONS = {".mp4": _FRAGMENTED, ".mov": _FRAGMENTED, ".mkv": {"flush_packets": "1"}}
_TICK = Fraction(1, 90_000)


class Recording:
    """An H.264 file with the size of its first picture, and every picture at its own time."""

    def __init__(self, path: str | Path, *, force: bool = False) -> None:
        self._path = Path(path)
        if self._path.suffix.lower() not in _CONTAINER_OPTIONS:
            raise UsageError(f"{path}: the name of a recording must end in {' or '.join(_CONTAINER_OPTIONS)}")
        self._existed = self._path.exists()
        try:
            # This claims the name and tries the folder now. An old file is replaced only when there is a first picture.
            self._path.open("ab" if force else "xb").close()
        except FileExistsError:
            raise ViewmatchError(f"{path} exists; --force overwrites it") from None
        except OSError as error:
            raise self._failure(error) from None
        self._container: OutputContainer | None = None
        self._stream: av.VideoStream
        self._reformatter = VideoReformatter()
        self._last_time: float | None = None
        self._ticks, self._step = 0, round(1 / USUAL_RATE / _TICK)

    def add(self, image: Image.Image, time: float) -> None:
        """Append an RGB image that was seen at `time`, in seconds."""
        if self._last_time is not None:
            # The times of a file that was joined from pieces may jump back.
            self._step = step if (step := round((time - self._last_time) / _TICK)) * _TICK >= 0.001 else self._step
            self._ticks += self._step
        self._last_time = time
        try:
            if self._container is None:
                self._begin(image)
            frame = av.VideoFrame.from_image(self._fitted(image))
            frame = self._reformatter.reformat(
                frame, format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range="MPEG", threads=1
            )
            frame.pts, frame.time_base = self._ticks, _TICK
            self._write(frame)
        except av.FFmpegError as error:
            raise self._failure(error) from None

    def close(self) -> None:
        if self._container is None:
            if not self._existed:
                self._path.unlink(missing_ok=True)
            return
        try:
            with self._container:
                self._write(None)
        except av.FFmpegError as error:
            raise self._failure(error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, image: Image.Image) -> None:
        container = av.open(f"file:{self._path}", "w", container_options=_CONTAINER_OPTIONS[self._path.suffix.lower()])
        # Without look-ahead, no picture waits in the encoder to be lost with it.
        options = {"preset": "veryfast", "tune": "zerolatency", "g": "50"}
        options |= dict.fromkeys(("colorspace", "color_primaries", "color_trc"), "bt709")
        stream = container.add_stream("libx264", options=options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = (side + side % 2 for side in image.size)  # H.264 needs even sides.
        codec.pix_fmt = "yuv420p"
        stream.time_base = codec.time_base = _TICK
        self._stream, self._container = stream, container

    def _fitted(self, image: Image.Image) -> Image.Image:
        size = self._stream.codec_context.width, self._stream.codec_context.height
        if image.size == size:
            return image
        if all(0 <= wanted - side <= 1 for wanted, side in zip(size, image.size, strict=True)):
            return image.crop((0, 0, *size))
        return ImageOps.pad(image, size, Image.Resampling.BILINEAR)  # The camera came back with another size.

    def _write(self, frame: av.VideoFrame | None) -> None:
        assert self._container is not None
        for packet in self._stream.encode(frame):
            packet.duration = self._step  # Or players drop the last picture, which has no successor to end it.
            self._container.mux(packet)

    def _failure(self, error: OSError | av.FFmpegError) -> ViewmatchError:
        return ViewmatchError(f"{self._path}: the recording cannot be written: {error.strerror}")
