"""The levels of detail at which a part is compared. The coarsest sees its layout, and the finest sees specks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewmatch.arrays import Doubles, Flags, Floats
from viewmatch.image.local_contrast import CELL, pooled, smoothed
from viewmatch.image.pyramid import SHOWN
from viewmatch.recognition.inspection.layout import Layout, Photo, SampleGrid, grid_over
from viewmatch.recognition.inspection.lighting import undo_light
from viewmatch.recognition.inspection.patches import channel_cells, padded, patch_distances
from viewmatch.recognition.learned.extraction import load_network

COARSEST, FINEST = 128, 720
"""The sides of squares with as many samples as a level has. None is finer than the first view's pixels."""
STEP = 2.6
"""About so many times as fine is each level as the one before."""
TOKENS = 20**2
MIDDLE = 0.7
"""So much of a view's width and height is the part for certain, and so may not be out of the picture."""


@dataclass(frozen=True)
class Comparing:
    name: str
    reach: int
    """In cells: how far a piece may be from its place."""
    stride: int
    """From one cell of a patch to the next."""
    chroma: float
    views: int
    """So many good views are compared, the most alike at a glance."""
    consistency: float
    """A view's patches count as further away by this many times what the whole view is, beyond the closest view.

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
        # A part is whole in its good pictures, so what they often leave out is its surroundings.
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
    """Its cells are the patch tokens of DINOv2-small, at a length of 1."""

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
    """The finest comes last."""
    side = math.sqrt(layout.bounds.width * layout.bounds.height)
    coarsest, finest = (max(side / samples, layout.pixel) for samples in (COARSEST, FINEST))
    steps = max(round(math.log(coarsest / finest, STEP)), 1)
    first, *others = (grid_over(layout.bounds, spacing) for spacing in np.geomspace(coarsest, finest, steps + 1))
    levels = [Level(layout, first, LAYOUT), *(Level(layout, grid, DETAIL) for grid in others)]
    return [NetworkLevel(layout), *levels] if learned else levels
