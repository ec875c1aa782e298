"""The edges of a colour picture, at each octave of its size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes
from viewmatch.features.colour_classes import classify_colours, colour_response
from viewmatch.features.colourless import are_grey
from viewmatch.jit import inline, kernel, summing_kernel

HALF_TURN = 256
"""The units of an orientation, so that the difference of two wraps round by itself in a signed byte."""
LINE_MARGIN = 16
COSINE, SINE = (wave(np.arange(256) * np.pi / 128).astype(np.float32) for wave in (np.cos, np.sin))
"""Of a direction in 256ths of a turn."""
SIDE, NEAR, FAR = np.float32(2.4), np.float32(3.2), np.float32(4.6)
"""Pixels from an edge at which the colour of its side is read, and at which the side is tested for being calm."""
CALM = 0.8
"""The side of an edge is calm where its `slope` stays below this share of the edge's."""
_CHROMA_WEIGHT = 3.0
"""The weight of a squared change in colour relative to one in lightness. Shadows and shading change only lightness."""
_DARK_LEVEL = 60.0
"""Contrast is the step divided by the lightness plus this, which suppresses noise in dark areas."""


class Edges(NamedTuple):
    """Planes of one size."""

    colours: Bytes
    """(3, height, width) RGB, slightly smoothed."""
    orientation: Bytes
    """The orientation of the gradient, from the x axis towards the y axis."""
    strength: Bytes
    """128 times the root of the contrast."""
    slope: Bytes
    """Grows with the root of the gradient. Unlike the strength, it does not peak on the dark side of an edge."""
    edgels: Bytes
    """The orientation with its lowest bit set where an edge runs, and 0 elsewhere.

    An edge is one pixel thick along the axis that is nearer to its gradient, so a walk along that axis meets it.
    """
    edgel_lines: Bytes
    """The rows of `edgels` and then its columns, in one line that begins and ends with `LINE_MARGIN` zeros."""


class EdgePyramid:
    """A frame's edges and colour classes. Each octave is worked out when it is first asked for."""

    def __init__(self, pixels: Bytes) -> None:
        self.height, self.width = pixels.shape[:2]
        sample = pixels[:: max(self.height // 48, 1), :: max(self.width // 48, 1)].reshape(-1, 3)
        self.grey = are_grey(sample.T / 255)
        self.response = colour_response(sample)
        self.planes = np.ascontiguousarray(np.moveaxis(pixels, 2, 0))
        self._planes = [self.planes]
        self._edges: dict[int, Edges] = {}
        self._classes: dict[int, NDArray[np.uint16]] = {}

    def edges(self, octave: int) -> Edges:
        """The edges at an octave, where one pixel spans 2**octave pixels of the frame."""
        if octave not in self._edges:
            while len(self._planes) <= octave:
                self._planes.append(_halved(self._planes[-1]))
            self._edges[octave] = find_edges(self._planes[octave])
        return self._edges[octave]

    def classes(self, octave: int) -> NDArray[np.uint16]:
        """For each pixel, a bit for each colour class that it may belong to."""
        if octave not in self._classes:
            self._classes[octave] = classify_colours(self.edges(octave).colours, self.response)
        return self._classes[octave]


def find_edges(planes: Bytes, least: int | None = None) -> Edges:
    """The edges of (3, height, width) RGB planes. By default the `least` strength adapts to noise and contrast."""
    made = np.empty((6, *planes.shape[1:]), np.uint8)  # NumPy asks for huge pages, and Numba does not.
    colours, (orientation, strength, slope) = made[:3], made[3:]
    _gradients(np.require(planes, requirements=["C", "W"]), colours, orientation, strength, slope)
    if least is None:
        sample = np.sort(strength[::3, ::3], axis=None, kind="stable")
        noise, strong = float(sample[len(sample) // 8]), float(sample[-1 - len(sample) // 500])
        least = round(max(min(max(2.6 * noise, 0.28 * strong), 0.45 * strong), 12))
    edgels, margin = _edgels(orientation, strength, slope, least), np.zeros(LINE_MARGIN, np.uint8)
    lines = np.concatenate([margin, edgels.ravel(), edgels.T.ravel(), margin])
    return Edges(colours, orientation, strength, slope, edgels, lines)


@kernel
def pixel_steps(length: np.float32, width: int) -> NDArray[np.int64]:
    """The offset in a flattened plane to the pixel at this distance, for each direction."""
    return (np.rint(length * SINE) * width + np.rint(length * COSINE)).astype(np.int64)


@kernel
def _halved(planes: Bytes) -> Bytes:
    _, height, width = planes.shape
    halved = np.zeros((3, max(height // 2, 1), max(width // 2, 1)), np.uint8)
    for channel in range(3):
        for y in range(height // 2):
            upper, lower, out = planes[channel, 2 * y], planes[channel, 2 * y + 1], halved[channel, y]
            for x in range(width // 2):
                out[x] = (np.uint16(upper[2 * x]) + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
    return halved


@summing_kernel
def _gradients(planes: Bytes, colours: Bytes, orientation: Bytes, strength: Bytes, steepness: Bytes) -> None:
    """Di Zenzo's colour gradient from 5×5 Sobel filters, with the border repeated."""
    _, height, width = planes.shape
    level, slope, near = np.empty(width + 4, np.int16), np.empty(width + 4, np.int16), np.empty(width + 4, np.int16)
    across, down = np.empty((3, width), np.int16), np.empty((3, width), np.int16)
    for y in range(height):
        for channel in range(3):
            _filter_columns(planes[channel], y, level[2:], slope[2:], near[2:])
            for line in (level, slope, near):
                line[0] = line[1] = line[2]
                line[width + 2] = line[width + 3] = line[width + 1]
            dx, dy, smooth = across[channel], down[channel], colours[channel, y]
            for x in range(width):
                dx[x] = level[x + 4] - level[x] + 2 * (level[x + 3] - level[x + 1])
            for x in range(width):
                dy[x] = slope[x] + slope[x + 4] + 4 * (slope[x + 1] + slope[x + 3]) + 6 * slope[x + 2]
            for x in range(width):
                smooth[x] = np.int16(near[x + 1] + 2 * near[x + 2] + near[x + 3] + 8) >> 4
        _combine_channels(across, down, colours, y, orientation[y], strength[y], steepness[y])


@inline
def _filter_columns(
    plane: Bytes, y: int, level: NDArray[np.int16], slope: NDArray[np.int16], near: NDArray[np.int16]
) -> None:
    last = len(plane) - 1
    a, b, c, d, e = (
        plane[max(y - 2, 0)],
        plane[max(y - 1, 0)],
        plane[y],
        plane[min(y + 1, last)],
        plane[min(y + 2, last)],
    )
    for x in range(len(c)):
        level[x] = np.int16(a[x]) + e[x] + 4 * (np.int16(b[x]) + d[x]) + 6 * np.int16(c[x])
    for x in range(len(c)):
        slope[x] = np.int16(e[x]) - np.int16(a[x]) + 2 * (np.int16(d[x]) - np.int16(b[x]))
    for x in range(len(c)):
        near[x] = np.int16(b[x]) + 2 * np.int16(c[x]) + d[x]


@inline
def _combine_channels(
    across: NDArray[np.int16],
    down: NDArray[np.int16],
    colours: Bytes,
    y: int,
    orientation: Bytes,
    strength: Bytes,
    slope: Bytes,
) -> None:
    f, r, g, b = np.float32, colours[0, y], colours[1, y], colours[2, y]
    whole, common = f(_CHROMA_WEIGHT / 3), f((_CHROMA_WEIGHT - 1) / 9)
    for x in range(len(strength)):
        rx, gx, bx = f(across[0, x]), f(across[1, x]), f(across[2, x])
        ry, gy, by = f(down[0, x]), f(down[1, x]), f(down[2, x])
        lx, ly = rx + gx + bx, ry + gy + by
        xx = whole * (rx * rx + gx * gx + bx * bx) - common * lx * lx
        yy = whole * (ry * ry + gy * gy + by * by) - common * ly * ly
        xy = whole * (rx * ry + gx * gy + bx * by) - common * lx * ly
        cosine, sine = xx - yy, f(2) * xy
        # A sharp step of one level gives 48 from the filters.
        steepness = np.sqrt(abs(xx + yy))
        slope[x] = np.int32(min(f(2) * np.sqrt(steepness) + f(0.5), f(255)))
        contrast = steepness / (f(16) * (f(r[x]) + f(g[x]) + f(b[x]) + f(3 * _DARK_LEVEL)))
        strength[x] = np.int32(min(f(128) * np.sqrt(contrast) + f(0.5), f(255)))
        # An arc tangent to within a quarter of a degree, which unlike the library's is vectorised.
        ratio = min(abs(sine), abs(cosine)) / (max(abs(sine), abs(cosine)) + f(1e-9))
        angle = ratio * (f(32) + f(11.12) * (f(1) - ratio))
        angle = f(64) - angle if abs(sine) > abs(cosine) else angle
        angle = f(128) - angle if cosine < 0 else angle
        orientation[x] = np.int32((f(256) - angle if sine < 0 else angle) + f(0.5)) & 255


@kernel
def _edgels(orientation: Bytes, strength: Bytes, slope: Bytes, least: int) -> Bytes:
    height, width = strength.shape
    edgels, floor = np.zeros((height, width), np.uint8), np.uint8(least)
    for y in range(1, height - 1):
        above, below, row = slope[y - 1, 1:], slope[y + 1, 1:], slope[y]
        angles, strong, out = orientation[y, 1:], strength[y, 1:], edgels[y, 1:]
        for x in range(width - 2):
            left, here, right, up, down, angle = row[x], row[x + 1], row[x + 2], above[x], below[x], angles[x]
            level = np.uint8(angle - 64) < 128
            before, after = up if level else left, down if level else right
            out[x] = np.uint8(angle | 1) if (strong[x] >= floor) & (here > before) & (here >= after) else np.uint8(0)
    return edgels
