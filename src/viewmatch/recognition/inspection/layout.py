"""The coordinates that the good views of one part share, and grids of samples in them.

They are those of the first view's cut-out, in which the part lies about within the unit circle. A *placement* is the
similarity that takes them into a picture.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from viewmatch.arrays import Doubles, Floats
from viewmatch.geometry.transforms import stretch, transformed
from viewmatch.image.filters import smoothed
from viewmatch.image.local_contrast import CELL
from viewmatch.image.pyramid import ALPHA, SHOWN, Pyramid, build_pyramid
from viewmatch.media.picture import Box
from viewmatch.recognition.extraction import Features
from viewmatch.verification.overlay import CENTRE_SPREAD

RIM = 0.08
"""The margin around a cut-out that is inspected too. An edge needs both its sides, and other parts may be larger."""
FILLING = 0.6
"""If the cut-out fills more than this fraction of a view, the whole view is inspected.

What looks like background may then be the part's own plain border.
"""


class SampleGrid(NamedTuple):
    matrix: Doubles
    """The matrix from the grid's points to the shared coordinates."""
    columns: int
    rows: int

    @property
    def spacing(self) -> float:
        return float(self.matrix[0, 0])

    @property
    def cells(self) -> "SampleGrid":
        return SampleGrid(self.matrix @ stretch(CELL, CELL), self.columns // CELL, self.rows // CELL)

    @property
    def axes(self) -> tuple[Doubles, Doubles]:
        """The x of each column's middle, and the y of each row's."""
        xs, ys = ((np.arange(count) + 0.5) * self.spacing for count in (self.columns, self.rows))
        return xs + self.matrix[0, 2], ys + self.matrix[1, 2]

    def finer(self, times: int) -> "SampleGrid":
        return SampleGrid(self.matrix @ stretch(1 / times, 1 / times), times * self.columns, times * self.rows)

    def spread(self, values: Floats, other: "SampleGrid") -> Floats:
        """Resample values from this grid to another, by nearest neighbour."""
        columns, rows = (
            ((places - self.matrix[axis, 2]) / self.spacing).astype(np.int64).clip(0, count - 1)
            for axis, (places, count) in enumerate(zip(other.axes, self[1:], strict=True))
        )
        return values[rows][:, columns]

    def sample(self, pyramid: Pyramid, placement: Doubles) -> Floats:
        """The (5, rows, columns) planes of `Pyramid.warp`, except that transparent pixels do not count as SHOWN."""
        planes = pyramid.warp(placement @ self.matrix, self.columns, self.rows)
        planes[SHOWN] *= planes[ALPHA]
        return planes.reshape(5, self.rows, self.columns)


def grid_over(box: Box, spacing: float, margin: int = 0) -> SampleGrid:
    """A whole number of cells, centred on the box, with `margin` more points on each side."""
    columns, rows = (CELL * max(math.ceil(side / spacing / CELL), 2) + 2 * margin for side in box[2:])
    left, top = box.left + (box.width - columns * spacing) / 2, box.top + (box.height - rows * spacing) / 2
    return SampleGrid(stretch(spacing, spacing, left, top), columns, rows)


class Photo(Features):
    """A good view or a query. Its pyramid `layers` keeps the picture's transparency."""

    @cached_property
    def layers(self) -> Pyramid:
        if self.picture.mask is None:
            return self.pyramid
        return build_pyramid(np.dstack([self.picture.pixels, self.picture.mask * np.uint8(255)]))


class Layout:
    def __init__(self, first: Photo) -> None:
        cutout = first.cutout
        self.frame = cutout.frame
        """The whole of the first view."""
        self.pixel = self.frame.width / first.width
        """The size of one of its pixels."""
        (xs, ys), area = cutout.hull.T, self.frame.width * self.frame.height
        is_small = abs(xs @ np.roll(ys, 1) - ys @ np.roll(xs, 1)) / 2 < FILLING * area
        self.is_cut_out = first.picture.mask is not None or (cutout.masked and bool(is_small))
        self.bounds = self.frame
        """The part with its rim, or the whole view where the part cannot be told from its surroundings."""
        self._hull = cutout.hull
        self._first = first.layers, first.from_cutout
        if self.is_cut_out:
            low, high = self._hull.min(axis=0) - RIM, self._hull.max(axis=0) + RIM
            self.bounds = Box(*low.tolist(), *(high - low).tolist())
        left, top, width, height = self.bounds
        self.centring = stretch(1, 1, -left - width / 2, -top - height / 2)
        """Takes the middle of the bounds to the origin."""

    def on_part(self, grid: SampleGrid) -> Floats:
        """(rows, columns): 1 on the part and its rim, and 0 on the backdrop."""
        if not self.is_cut_out:
            return np.ones((grid.rows, grid.columns), np.float32)
        outline = (transformed(np.linalg.inv(grid.matrix), self._hull) - 0.5).round().ravel().tolist()
        pen, rim = ImageDraw.Draw(image := Image.new("L", (grid.columns, grid.rows))), RIM / grid.spacing
        pen.polygon(outline, 1)
        pen.line(outline + outline[:4], 1, round(2 * rim), joint="curve")
        return np.asarray(image, np.float32)

    def prior(self, grid: SampleGrid) -> Floats:
        """(rows, columns): how likely each point is to be on the part. Without a cut-out, the centre is favoured."""
        if self.is_cut_out:
            return np.ones((grid.rows, grid.columns), np.float32)
        across, down = (np.exp(-((np.linspace(-0.5, 0.5, n) / CENTRE_SPREAD) ** 2) / 2) for n in grid[1:])
        return np.outer(down, across).astype(np.float32)

    def opaque(self, grid: SampleGrid) -> Floats:
        """(rows, columns): 1 inside the first view, and 0 at its border and where it is transparent."""
        shown = np.pad(grid.sample(*self._first)[SHOWN], 1)
        return (smoothed(smoothed(shown))[1:-1, 1:-1] > 0.99).astype(np.float32)
