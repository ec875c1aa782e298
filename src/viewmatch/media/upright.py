"""Converting decoded frames into pictures as a player shows them: 8-bit RGB, upright, with square pixels.

HDR and wide colours are mapped to ordinary ones, which is slower. Colours that are coded in YCgCo, ICtCp or another
rare matrix are refused, as is a rotation more than 10° off a quarter turn.
"""

from typing import cast

import av
import av.filter
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from viewmatch.errors import SourceError
from viewmatch.media.cicp import to_bt709
from viewmatch.media.picture import Picture

FilterStep = tuple[str, str | None]

# The filters that carry out each display matrix, by the signs of its upper left 2×2 corner.
_TURNS: dict[tuple[int, ...], tuple[FilterStep, ...]] = {
    (-1, 0, 0, 1): (("hflip", None),),
    (1, 0, 0, -1): (("vflip", None),),
    (-1, 0, 0, -1): (("hflip", None), ("vflip", None)),
    (0, 1, -1, 0): (("transpose", "clock"),),
    (0, -1, 1, 0): (("transpose", "cclock"),),
    (0, 1, 1, 0): (("transpose", "cclock_flip"),),
    (0, -1, -1, 0): (("transpose", "clock_flip"),),
}
_SLANT = 10
"""Degrees by which a display matrix may miss a quarter turn, and still count as that."""

# Colour matrices, by their code points in ITU-T H.273.
_UNSPECIFIED, _RESERVED = 2, 3
_UNCONVERTIBLE = {
    8: "YCgCo",
    10: "BT.2020 with constant luminance",
    11: "SMPTE 2085",
    12: "a matrix derived from its primaries",
    13: "a matrix derived from its primaries",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo",
    17: "YCgCo",
}


class Upright:
    """Converts the frames of one stream. It keeps FFmpeg's tables between frames, so it is for one thread at a time."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        self._layout: object = None
        self._graph: av.filter.Graph

    def __call__(self, frame: av.VideoFrame) -> Picture:
        if coding := _UNCONVERTIBLE.get(frame.colorspace):
            raise SourceError(f"its colours are coded in {coding}, which cannot be read; convert the video to BT.709")
        if frame.colorspace == _RESERVED:  # Cheap cameras write this where they mean nothing.
            frame.colorspace = _UNSPECIFIED
        primaries, transfer = frame.color_primaries, frame.color_trc
        width, height = max(round(frame.width * self._pixel_aspect), 1), frame.height
        if steps := _turn(frame):
            # Before the conversion, a frame has half the bytes to move, in planes that vector instructions can turn.
            frame = self._turned(frame, steps)
            if steps[0][0] == "transpose":
                width, height = height, width
        rgb = self._reformatter.reformat(frame, width, height, "rgb24", threads=1)
        pixels = np.ascontiguousarray(cast(NDArray[np.uint8], rgb.to_ndarray()))
        # Phones record HDR by default, and taken as it is, that is paler than their photos.
        return Picture(to_bt709(pixels, primaries, transfer))

    def _turned(self, frame: av.VideoFrame, steps: tuple[FilterStep, ...]) -> av.VideoFrame:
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


def _turn(frame: av.VideoFrame) -> tuple[FilterStep, ...]:
    # `frame.rotation` would mistake the mirrored video of a front camera for a rotated one.
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return ()
    corner = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]].reshape(2, 2).astype(float)
    is_slight = np.abs(corner) <= np.tan(np.radians(_SLANT)) * np.abs(corner).max(axis=1, keepdims=True)
    if not is_slight.any(axis=1).all():
        raise SourceError(f"it is to be shown turned by {frame.rotation}°, and only quarter turns can be read")
    return _TURNS.get(tuple(np.where(is_slight, 0, np.sign(corner)).astype(int).ravel().tolist()), ())
