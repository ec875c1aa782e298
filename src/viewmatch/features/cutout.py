"""The part of a picture that holds the thing, at the size at which views are compared.

A cut-out has coordinates of its own, in which the thing lies within the unit circle.
"""

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import zstandard

from viewmatch.arrays import Bytes, Doubles, Floats, Integers, Words
from viewmatch.features.backdrop import find_foreground, matte
from viewmatch.features.colourless import is_grey
from viewmatch.features.components import enclosing_circle
from viewmatch.features.foreground import soft_foreground
from viewmatch.geometry.transforms import stretch
from viewmatch.image.pyramid import ALPHA, SHOWN, Pyramid, build_pyramid
from viewmatch.image.reduction import reduce, working_size
from viewmatch.jit import kernel
from viewmatch.media.picture import Box, Picture

AREA, WHOLE_AREA = 128**2, 160**2
"""The most pixels of a segmented cut-out, and of one that is the whole picture."""
SOFT_SIDE = 56
_RIM = np.array([place for n in np.linspace(0, 1, 24) for side in (0.02, 0.98) for place in ((n, side), (side, n))])
_HEADER = struct.Struct("<2H??12f")


class Foreground(NamedTuple):
    pyramid: Pyramid
    """Its opacity is the degree to which each pixel of the cut-out belongs to the object."""
    plainness: float
    """How plain the backdrop is, from 0 to 1. On a cluttered backdrop, the foreground is only a guess."""
    margin: float
    """The share of the whole picture that is not foreground."""


@dataclass(frozen=True, eq=False)
class Cutout:
    pyramid: Pyramid
    bounds: Box
    """Where the pyramid lies, in the cut-out's coordinates."""
    frame: Box
    """Where the whole picture lies."""
    radius: float
    """The unit of the coordinates, in pixels of the picture as the user gave it."""
    masked: bool
    """False where the thing's outline is not known, so that the cut-out is the whole picture. Its colours are then not
    premultiplied, and its opacity is 0 only where a still backdrop has been found."""
    grey: bool
    backdrop: tuple[float, float, float]
    """The colour of the plain backdrop that was cut away; black if there was none."""

    @cached_property
    def into_pyramid(self) -> Doubles:
        across, down = self.pyramid.width / self.bounds.width, self.pyramid.height / self.bounds.height
        return stretch(across, down, -self.bounds.left * across, -self.bounds.top * down)

    def into_frame(self, width: float, height: float) -> Doubles:
        """The matrix that lays the whole picture on a frame of this size."""
        across, down = width / self.frame.width, height / self.frame.height
        return stretch(across, down, -self.frame.left * across, -self.frame.top * down)

    def windows(self, matrices: Doubles, side: int) -> Floats:
        """(matrices, 4, side²) premultiplied colours and opacity, under maps from the square between -1 and 1."""
        planes = self.pyramid.windows(self.into_pyramid @ matrices, side)
        return planes[:, :4] * planes[:, 4:]

    def opacity(self, points: Doubles | Floats) -> Floats:
        """The opacity at (points, 2)."""
        return _opacity(*self.pyramid, self.into_pyramid, np.ascontiguousarray(points, np.float64))

    @cached_property
    def has_still_backdrop(self) -> bool:
        return not self.masked and bool(self.pyramid.level(0)[..., 3].min() < 255)

    @cached_property
    def foreground(self) -> Foreground:
        pyramid, plainness = self.pyramid, 1.0
        if not self.masked:
            soft, plainness = soft_foreground(reduce(pyramid.level_of(2 * SOFT_SIDE**2), SOFT_SIDE, SOFT_SIDE, 3))
            pyramid = build_pyramid(_as_bytes(np.broadcast_to(soft, (4, *soft.shape))))
        elif any(self.backdrop):  # What reaches the picture's border may be more of the backdrop.
            plainness = max(1 - 4 * float(self.opacity(_RIM * self.frame[2:] + self.frame[:2]).mean()), 0)
        share = self.bounds.width * self.bounds.height / (self.frame.width * self.frame.height)
        return Foreground(pyramid, plainness, 1 - share * float(pyramid.level_of(16**2)[..., 3].mean()) / 255)

    def foreground_at(self, grid: Doubles, side: int) -> Floats:
        """The foreground on a grid of side² points. `grid` maps their unit squares into the cut-out's coordinates."""
        pyramid = self.foreground.pyramid
        scale = stretch(pyramid.width / self.pyramid.width, pyramid.height / self.pyramid.height)
        planes = pyramid.warp(scale @ self.into_pyramid @ grid, side, side)
        return planes[ALPHA] * planes[SHOWN]

    @cached_property
    def hull(self) -> Doubles:
        """(points, 2): the thing's outermost point in each of many directions."""
        alpha = self.pyramid.level(0)[..., 3]
        solid = alpha >= (int(alpha.max()) + 1) // 2
        rows = np.flatnonzero(solid.any(axis=1))
        ends = solid[rows].argmax(axis=1), solid.shape[1] - solid[rows, ::-1].argmax(axis=1)
        points = np.array([(columns, rows + edge) for columns in ends for edge in (0, 1)]).swapaxes(1, 2).reshape(-1, 2)
        points = points / self.into_pyramid.diagonal()[:2] + self.bounds[:2]
        turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        return points[(points @ [np.cos(turns), np.sin(turns)]).argmax(axis=0)]


@kernel
def _opacity(words: Words, levels: Integers, into_pyramid: Doubles, points: Doubles) -> Floats:
    found, width, height = np.zeros(len(points), np.float32), levels[0, 1], levels[0, 2]
    for n in range(len(points)):
        x = points[n, 0] * into_pyramid[0, 0] + into_pyramid[0, 2]
        y = points[n, 1] * into_pyramid[1, 1] + into_pyramid[1, 2]
        if (x >= 0) & (x < width) & (y >= 0) & (y < height):
            found[n] = np.float32(words[int(y) * width + int(x)] >> 24) * np.float32(1 / 255)
    return found


def cut_out(picture: Picture, pyramid: Pyramid) -> Cutout:
    """Segment the object by the picture's own mask, or else from a plain backdrop. `pyramid` is the picture's."""
    rows, columns, _ = picture.pixels.shape
    planes = reduce(pyramid.level_of(2 * AREA), *working_size(columns, rows, AREA), channels=3)
    found = find_foreground(planes) if picture.mask is None else (picture.mask.view(np.uint8), np.zeros(3, np.float32))
    if found is None or not found[0].any():
        whole = _as_bytes(reduce(pyramid.level_of(2 * WHOLE_AREA), *_stored_size(columns, rows, WHOLE_AREA)))
        circle = columns / 2, rows / 2, max(0.55 * (columns * rows) ** 0.5, 0.4 * max(columns, rows))
        return _placed(picture, whole, Box(0, 0, columns, rows), circle, False, is_grey(planes), (0, 0, 0))

    mask, backdrop = found
    across, down = columns / mask.shape[1], rows / mask.shape[0]
    margin = 3 if picture.mask is None else 0  # The matte refines the outline of a segmented foreground.
    (first, last), (upper, lower) = (np.flatnonzero(mask.any(axis=axis))[[0, -1]].tolist() for axis in (0, 1))
    left, right = max(int((first - margin) * across), 0), min(int(np.ceil((last + 1 + margin) * across)), columns)
    top, bottom = max(int((upper - margin) * down), 0), min(int(np.ceil((lower + 1 + margin) * down)), rows)
    width, height = _stored_size(right - left, bottom - top, AREA)
    colours = reduce(picture.pixels[top:bottom, left:right], width, height)
    if picture.mask is None:
        xs, ys = (
            left + (np.arange(width) + 0.5) * (right - left) / width,
            top + (np.arange(height) + 0.5) * (bottom - top) / height,
        )
        rough = mask[(ys / down).astype(int)][:, (xs / across).astype(int)]
        rgba = matte(colours, np.ascontiguousarray(rough), backdrop, round(across * width / (right - left)))
    else:
        rgba = np.concatenate([colours, 255 * reduce(mask[top:bottom, left:right, None], width, height)])
    pixels = _as_bytes(rgba)
    box = Box(left, top, right - left, bottom - top)
    solid = (pixels[..., 3] >= pixels[..., 3].max() / 2).view(np.uint8)
    x, y, radius = enclosing_circle(solid, box.width / width, box.height / height)
    return _placed(picture, pixels, box, (left + x, top + y, radius), True, is_grey(planes), tuple(backdrop.tolist()))


def _stored_size(columns: int, rows: int, area: int) -> tuple[int, int]:
    factor = min((area / (columns * rows)) ** 0.5, 1)
    return max(round(columns * factor), 1), max(round(rows * factor), 1)


def _as_bytes(planes: Floats) -> Bytes:
    return np.ascontiguousarray((planes * np.float32(255) + np.float32(0.5)).astype(np.uint8).transpose(1, 2, 0))


def _placed(
    picture: Picture,
    pixels: Bytes,
    box: Box,
    circle: tuple[float, float, float],
    masked: bool,
    grey: bool,
    backdrop: tuple[float, float, float],
) -> Cutout:
    (rows, columns, _), (x, y, radius) = picture.pixels.shape, circle
    bounds, frame = (
        Box((left - x) / radius, (top - y) / radius, width / radius, height / radius)
        for left, top, width, height in (box, (0, 0, columns, rows))
    )
    return Cutout(build_pyramid(pixels), bounds, frame, radius * picture.scale, masked, grey, backdrop)


def pack_cutout(cutout: Cutout) -> bytes:
    pixels, numbers = cutout.pyramid.level(0), (*cutout.bounds, *cutout.frame, cutout.radius, *cutout.backdrop)
    header = _HEADER.pack(*pixels.shape[:2], cutout.masked, cutout.grey, *numbers)
    # Differences between rows compress to a third less than the rows themselves.
    return header + zstandard.compress(np.diff(pixels, axis=0, prepend=np.uint8(0)).tobytes(), 1)


def unpack_cutout(data: bytes) -> Cutout:
    height, width, masked, grey, *numbers = _HEADER.unpack_from(data)
    steps = np.frombuffer(zstandard.decompress(data[_HEADER.size :]), np.uint8).reshape(height, width, 4)
    pyramid = build_pyramid(steps.cumsum(axis=0, dtype=np.uint8))
    return Cutout(pyramid, Box(*numbers[:4]), Box(*numbers[4:8]), numbers[8], masked, grey, tuple(numbers[9:]))
