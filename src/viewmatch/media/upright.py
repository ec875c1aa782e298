"""Decoded frames into pictures as a player shows them: 8-bit RGB, upright, with square pixels."""

from typing import cast

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from viewmatch.media.picture import Picture

Step = tuple[str, str | None]

# The filters that carry out each display matrix, by the signs of its upper left 2×2 corner.
_TURNS: dict[tuple[int, ...], tuple[Step, ...]] = {
    (-1, 0, 0, 1): (("hflip", None),),
    (1, 0, 0, -1): (("vflip", None),),
    (-1, 0, 0, -1): (("hflip", None), ("vflip", None)),
    (0, 1, -1, 0): (("transpose", "clock"),),
    (0, -1, 1, 0): (("transpose", "cclock"),),
    (0, 1, 1, 0): (("transpose", "cclock_flip"),),
    (0, -1, -1, 0): (("transpose", "clock_flip"),),
}
_HDR = (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)


class Upright:
    """Converts the frames of one stream. It keeps FFmpeg's tables between frames, so it is for one thread at a time."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        self._layout: object = None
        self._graph: av.filter.Graph

    def __call__(self, frame: av.VideoFrame) -> Picture:
        width, height = max(round(frame.width * self._pixel_aspect), 1), frame.height
        if steps := _turn(frame):
            # Before the conversion, a frame has half the bytes to move, in planes that vector instructions can turn.
            frame = self._turned(frame, steps)
            if steps[0][0] == "transpose":
                width, height = height, width
        # Phones record HDR by default, and taken as it is, that is paler than their photos.
        trc, primaries = (ColorTrc.BT709, ColorPrimaries.BT709) if frame.color_trc in _HDR else (None, None)
        rgb = self._reformatter.reformat(
            frame, width, height, "rgb24", dst_color_trc=trc, dst_color_primaries=primaries, threads=1
        )
        return Picture(np.ascontiguousarray(cast(NDArray[np.uint8], rgb.to_ndarray())))

    def _turned(self, frame: av.VideoFrame, steps: tuple[Step, ...]) -> av.VideoFrame:
        layout = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
            f":colorspace={frame.colorspace}:range={frame.color_range}"
        )
        if (layout, steps) != self._layout:
            graph = av.filter.Graph()
            graph.threads = 1
            graph.link_nodes(*(graph.add(*step) for step in [("buffer", layout), *steps, ("buffersink", None)]))
            graph.configure()
            self._graph, self._layout = graph, (layout, steps)
        self._graph.push(frame)
        return cast(av.VideoFrame, self._graph.pull())


def _turn(frame: av.VideoFrame) -> tuple[Step, ...]:
    # `frame.rotation` would mistake the mirrored video of a front camera for a rotated one.
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return ()
    corner = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]]
    return _TURNS.get(tuple(np.sign(corner).tolist()), ())
