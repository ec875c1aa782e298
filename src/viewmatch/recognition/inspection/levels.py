"""The levels of detail at which a part is compared. The coarsest sees its layout, and the finest sees specks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewmatch.arrays import Doubles, Flags, Floats
from viewmatch.image.filters import smoothed
from viewmatch.image.local_contrast import CELL, pooled
from viewmatch.image.pyramid import SHOWN
from viewmatch.recognition.inspection.layout import Layout, Photo, SampleGrid, grid_over
from viewmatch.recognition.inspection.lighting import undo_light
from viewmatch.recognition.inspection.patches import channel_cells, padded, patch_distances
from viewmatch.recognition.learned.extraction import load_network

COARSEST, FINEST = 128, 720
"""The number of samples along a side at the coarsest and the finest level, if the part were square.

No level is finer than the first view's pixels.
"""
STEP = 2.6
"""The approximate ratio of resolution between one level and the next."""
TOKENS = 20**2
MIDDLE = 0.7
"""This central fraction of a view's width and height is surely the part, so it is a defect if it is not visible."""


@dataclass(frozen=True)
class Comparing:
    name: str
    reach: int
    """How many cells a patch may be displaced."""
    stride: int
    """The distance between the cells of a patch."""
    chroma: float
    views: int
    """The number of good views that are compared. Those with the most similar thumbnails are chosen."""
    consistency: float
    """The weight of a penalty on the patches of a view that, as a whole, is further away than the closest view.

    Without it, the label of one good variant would pass on the bottle of another.
    """


LAYOUT = Comparing("layout", reach=3, stride=2, chroma=4, views=8, consistency=3)
DETAIL = Comparing("detail", reach=4, stride=1, chroma=1, views=3, consistency=0)
NETWORK = Comparing("network", reach=2, stride=0, chroma=0, views=8, consistency=3)


class Level:
    """The good views on one grid, numbered in the order in which they were added."""

    def __init__(self, layout: Layout, grid: SampleGrid, comparing: Comparing) -> None:
        self.grid, self.comparing, self._is_cut_out = grid, comparing, layout.is_cut_out
        self._opaque, self._views = layout.opaque(grid), list[Floats]()
        self._on_part = (layout.on_part(grid.cells) > 0) & (pooled(self._opaque) > 0.5)
        across, down = (abs(np.linspace(-1, 1, n)) <= MIDDLE for n in grid.cells[1:])
        self._middle, self._times_shown = np.outer(down, across), np.zeros(self._on_part.shape, np.int64)

    def add(self, view: Photo, placement: Doubles, light: Doubles) -> None:
        cells, shown = self._describe(view, placement, light)
        self._views.append(cells)
        self._times_shown += shown

    def distances(
        self, picture: Photo, placement: Doubles, light: Doubles, views: Sequence[int]
    ) -> tuple[Floats, Flags]:
        """For each cell how far it is from the nearest of these views, and whether it is inspected."""
        cells, counts = self._describe(picture, placement, light)
        # Good pictures show the whole part, so a cell that some of them lack is background.
        counts = self._on_part & (self._is_cut_out | self._middle | counts & (self._times_shown == len(self._views)))
        how = self.comparing
        squares = np.array([patch_distances(cells, self._views[n], how.reach, how.stride) for n in views[: how.views]])
        if how.consistency:
            whole = squares[:, 0, counts].sum(axis=1) / np.float32(max(counts.sum(), 1))
            squares += how.consistency * (whole - whole.min())[:, None, None, None]
        return smoothed(np.sqrt(squares.min(axis=0).max(axis=0)) * counts) * counts, counts

    def _describe(self, picture: Photo, placement: Doubles, light: Doubles) -> tuple[Floats, Flags]:
        samples = self.grid.sample(picture.layers, placement)
        undo_light(samples[:3], self.grid, light)
        cells = padded(self._cells(samples[:3]), self.comparing.reach, self.comparing.stride)
        return cells, samples[SHOWN, CELL // 2 :: CELL, CELL // 2 :: CELL] > 0.99

    def _cells(self, colours: Floats) -> Floats:
        return channel_cells(colours, self._opaque, self.comparing.chroma)


class NetworkLevel(Level):
    """A level whose cells are the patch tokens of DINOv2-small, normalised to unit length."""

    def __init__(self, layout: Layout) -> None:
        spacing = math.sqrt(layout.bounds.width * layout.bounds.height / TOKENS) / CELL
        super().__init__(layout, grid_over(layout.bounds, spacing), NETWORK)
        self._fine = self.grid.finer(4)
        self._fine_opaque = layout.opaque(self._fine)

    def _describe(self, picture: Photo, placement: Doubles, light: Doubles) -> tuple[Floats, Flags]:
        samples, (_, columns, rows) = self._fine.sample(picture.layers, placement), self.grid.cells
        undo_light(samples[:3], self._fine, light)
        pixels = (255 * samples[:3] * self._fine_opaque).clip(0, 255).astype(np.uint8).transpose(1, 2, 0)
        _, tokens = load_network()(np.ascontiguousarray(pixels), rows, columns)
        cells = (tokens / np.linalg.norm(tokens, axis=1, keepdims=True)).T.reshape(-1, rows, columns)
        shown = samples[SHOWN, 2 * CELL :: 4 * CELL, 2 * CELL :: 4 * CELL] > 0.99
        return padded(cells, NETWORK.reach, NETWORK.stride), shown


def make_levels(layout: Layout, learned: bool) -> list[Level]:
    """The levels of a part, with the finest last."""
    side = math.sqrt(layout.bounds.width * layout.bounds.height)
    coarsest, finest = (max(side / samples, layout.pixel) for samples in (COARSEST, FINEST))
    steps = max(round(math.log(coarsest / finest, STEP)), 1)
    first, *others = (grid_over(layout.bounds, spacing) for spacing in np.geomspace(coarsest, finest, steps + 1))
    levels = [Level(layout, first, LAYOUT), *(Level(layout, grid, DETAIL) for grid in others)]
    return [NetworkLevel(layout), *levels] if learned else levels
