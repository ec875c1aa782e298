"""Small videos for tests, written with PyAV alone."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

PLAYLISTS = {
    "concat": "ffconcat version 1.0\nfile other.ts\n",
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:0.2,\nother.ts\n#EXT-X-ENDLIST\n",
}
"""Text that would have FFmpeg open `other.ts`."""


def texture(width, height, seed=0):
    """Coloured patches of many sizes with sharp edges, like a busy room."""
    rng = np.random.default_rng(seed)
    pixels = np.full((height, width, 3), 128, np.uint8)
    for side in (height // 2, height // 5, height // 12):
        for _ in range(width * height // side**2):
            left, top = rng.integers(-side, width), rng.integers(-side, height)
            across, down = rng.integers(side // 3, side, 2) + 1
            pixels[max(top, 0) : max(top + down, 0), max(left, 0) : max(left + across, 0)] = rng.integers(0, 256, 3)
    return pixels


def pan(count, step=2, size=(96, 64), seed=0):
    """A camera that moves right by `step` pixels a frame."""
    width, height = size
    wall = texture(width + int(step * count) + 2, height, seed)
    boxes = ((step * index, 0, step * index + width, height) for index in range(count))
    return [np.asarray(Image.fromarray(wall).resize(size, Image.Resampling.BICUBIC, box)) for box in boxes]


def write_video(path, frames, *, codec="libx264", options=None, container_options=None, times=None, prepare=None):
    """25 frames a second, or at `times` in milliseconds. `prepare` may change the stream before it is written."""
    with av.open(f"file:{path}", "w", container_options=container_options or {}) as container:
        stream = container.add_stream(codec, rate=25, options=options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.thread_count = 1
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            frame.pts = times[index] if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def played(path):
    """The time and the pixels of each frame."""
    with av.open(f"file:{path}") as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def distance(first, second):
    return np.abs(first.astype(int) - second).mean()
