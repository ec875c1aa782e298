"""The features of a picture. Each is computed once, when it is first needed."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from viewmatch.arrays import Doubles, Flags, Floats
from viewmatch.features.colourless import is_grey
from viewmatch.features.cutout import Cutout, cut_out
from viewmatch.features.edges import EdgePyramid
from viewmatch.features.salience import salience
from viewmatch.geometry.transforms import stretch
from viewmatch.image.interpolation import enlarged
from viewmatch.image.lightness import luma
from viewmatch.image.pyramid import ALPHA, SHOWN, Pyramid, build_pyramid
from viewmatch.media.picture import Box, Picture

Extracted = TypeVar("Extracted")


class Features:
    """The features of a taught view or a query. Coordinates are the picture's own pixels."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.height, self.width, _ = picture.pixels.shape
        self._extracted: dict[Hashable, Any] = {}

    def extracted(self, extractor: Callable[..., Extracted], *settings: Hashable) -> Extracted:
        """The cached result of `extractor(*settings, features)`."""
        if (key := (extractor, *settings)) not in self._extracted:
            self._extracted[key] = extractor(*settings, self)
        return self._extracted[key]

    @cached_property
    def pyramid(self) -> Pyramid:
        return build_pyramid(self.picture.pixels)

    @cached_property
    def grey(self) -> bool:
        small = self.pyramid.level_of(100**2)[..., :3]
        return is_grey(np.ascontiguousarray(small.transpose(2, 0, 1), np.float32) * np.float32(1 / 255))

    @cached_property
    def cutout(self) -> Cutout:
        return cut_out(self.picture, self.pyramid)

    @cached_property
    def from_cutout(self) -> Doubles:
        """The matrix from the cut-out's coordinates into the picture."""
        return self.cutout.into_frame(self.width, self.height)

    @cached_property
    def mask(self) -> Flags | None:
        """The mask of the segmented object in the picture's pixels, or None if the cut-out is the whole picture."""
        if self.picture.mask is not None or not self.cutout.masked:
            return self.picture.mask
        matrix = self.cutout.into_pyramid @ np.linalg.inv(self.from_cutout)
        planes = self.cutout.pyramid.warp(matrix, self.width, self.height)
        return (planes[ALPHA] * planes[SHOWN] > 0.5).reshape(self.height, self.width)

    @cached_property
    def edges(self) -> EdgePyramid:
        return EdgePyramid(self.picture.pixels)

    @cached_property
    def salience(self) -> Floats:
        return salience(self.pyramid)

    @cached_property
    def to_user(self) -> Doubles:
        """The matrix into the pixels of the user's original picture."""
        return stretch(self.picture.scale, self.picture.scale, *self.picture.origin)

    def lightness(self, box: Box, area: float, most_zoom: float) -> tuple[Floats, Doubles]:
        """A grey plane of about `area` pixels that covers the box.

        Also returns the left and the top of that part, and the width and the height of the plane's pixels.
        """
        right, bottom = min(box.left + box.width, self.width), min(box.top + box.height, self.height)
        left, top = max(box.left, 0), max(box.top, 0)
        zoom = min((area / (right - left) / (bottom - top)) ** 0.5, most_zoom)
        level = self.pyramid.level_of(0.7 * zoom**2 * self.width * self.height)
        pixel = np.array([self.width / level.shape[1], self.height / level.shape[0]])
        first, last = np.floor((left, top) / pixel).astype(int), np.ceil((right, bottom) / pixel).astype(int)
        part = level[first[1] : last[1], first[0] : last[0]]
        grey = luma(part.view(np.uint32)[..., 0])
        if zoom > 1.2:
            grey = enlarged(grey, round(zoom * grey.shape[1]), round(zoom * grey.shape[0]))
        return grey, np.array([*(first * pixel), *(pixel * part.shape[1::-1] / grey.shape[::-1])])
