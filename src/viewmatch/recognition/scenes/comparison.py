"""Verify: comparing a query with one taught view. The costly measurements are computed on first use."""

import math
from functools import cached_property
from typing import NamedTuple

from viewmatch.density.scene_layout import COLUMNS, ROWS
from viewmatch.geometry.transforms import stretch
from viewmatch.recognition.method import View
from viewmatch.recognition.scenes.extraction import Scene, SeenScene
from viewmatch.verification.coherence import coherence
from viewmatch.verification.registration import Warp, agreement, register

ALIGNED = 0.6
"""The correlation from which one warp explains a frame: the camera has turned or zoomed, but hardly moved."""
LEAST_SHARE = 0.002
"""Added to a share of patches before its logarithm is taken: about one patch."""

_COST_OF_A_CELL = 0.03
"""Of two views that fit equally well, the one that needs less shift is nearer."""
_WEIGHT_OF_LAYOUT = 8


class Alignment(NamedTuple):
    warp: Warp
    correlation: float
    """The correlation of the best-fitting cells, which stays high when a part of the scene is occluded."""


class ViewComparison:
    """A query and one view of the gallery. They are compared in grey if either has no colour."""

    def __init__(self, query: SeenScene, view: View, taught: Scene) -> None:
        self.query, self.view, self.taught = query, view, taught
        self.in_grey = query.is_grey or taught.is_grey
        self.share, (across, down) = coherence(taught.patches, query.patches)
        self.likeness = math.log(self.share + LEAST_SHARE)
        (columns, rows), (own_columns, own_rows) = query.grid, taught.grid
        self.extent = columns / own_columns, rows / own_rows
        """The query's width and height in the view's coordinates, assuming that both were taken with the same lens."""
        self._centre = (columns / 2 - across) / own_columns - 0.5, (rows / 2 - down) / own_rows - 0.5
        self.cells_shifted = math.hypot(self._centre[0] * COLUMNS, self._centre[1] * ROWS)
        self.closeness = self.likeness - _COST_OF_A_CELL * self.cells_shifted

    @cached_property
    def layout_likeness(self) -> float:
        return float((self.query.shifted_layouts @ self.taught.layout).max())

    @property
    def resemblance(self) -> float:
        """The likeness of the patches plus that of the layouts, which changes more slowly along a route."""
        return self.likeness + _WEIGHT_OF_LAYOUT * self.layout_likeness

    @cached_property
    def alignment(self) -> Alignment:
        query, taught = (scene.in_grey if self.in_grey else scene.in_colour for scene in (self.query, self.taught))
        warp = register(query, taught, stretch(*self.extent, *self._centre), 8)
        return Alignment(warp, agreement(query, taught, warp))

    @property
    def strain(self) -> float:
        """The combined size of the alignment's roll and relative zoom."""
        (a, b), (c, d) = self.alignment.warp[:2, :2] / self.extent
        aspect = self.taught.size[0] / self.taught.size[1]
        return math.hypot((a + d) / 2 - 1, (b * aspect - c / aspect) / 2)

    @property
    def is_aligned(self) -> bool:
        return self.alignment.correlation >= ALIGNED
