"""One query beside one taught view. Each figure is worked out when it is first asked for."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from viewmatch.media.picture import Picture
from viewmatch.recognition.method import View
from viewmatch.recognition.scenes.cells import CHANNELS, COLUMNS, ROWS, encode_cells, layout, texture
from viewmatch.recognition.scenes.frame import Planes
from viewmatch.recognition.scenes.patches import correlate, likeness, surprise
from viewmatch.recognition.scenes.registration import Warp, agreement, register

ALIGNED = 0.6
"""The correlation from which one warp explains a frame: the camera has turned or zoomed, but hardly moved."""

_COST_OF_A_CELL = 0.02
"""Of two views that fit equally well, the one that needs less shift is nearer."""


class Scene:
    """A picture's cells, and the maps that are made from them."""

    def __init__(self, cells: Planes, size: tuple[float, float]) -> None:
        self.cells = cells
        self.size = size
        """Width and height, in the user's pixels."""
        self.layout = layout(cells)
        self.is_grey = bool(np.abs(cells[CHANNELS - 2 : CHANNELS]).max() < 0.02)

    @classmethod
    def of(cls, picture: Picture) -> "Scene":
        height, width = picture.pixels.shape[:2]
        return cls(encode_cells(picture), (width * picture.scale, height * picture.scale))

    @cached_property
    def texture(self) -> Planes:
        return texture(self.cells)

    @cached_property
    def in_grey(self) -> "Scene":
        cells = self.cells.copy()
        cells[CHANNELS - 2 : CHANNELS] = 0
        return Scene(cells, self.size)

    def for_registration(self) -> Planes:
        """The texture and its weights. The layout would not do: a passer-by colours it far and wide."""
        return np.concatenate([self.texture, self.cells[CHANNELS:] ** 2])


class Alignment(NamedTuple):
    warp: Warp
    correlation: float
    """Of the cells that fit best, so it stays high when a part of the scene is hidden."""


class Pair:
    """Two scenes, compared in grey if either has no colour."""

    def __init__(self, query: Scene, taught: Scene) -> None:
        self.in_grey = query.is_grey or taught.is_grey
        self.query, self.taught = (query.in_grey, taught.in_grey) if self.in_grey else (query, taught)
        self.likeness, *self._shift = likeness(correlate(self.query.layout, self.taught.layout))
        self.cells_shifted = float(np.hypot(self._shift[0] * COLUMNS, self._shift[1] * ROWS))
        self.closeness = self.likeness - _COST_OF_A_CELL * self.cells_shifted

    def same_place(self, views: int) -> float:
        """The probability that both pictures show one place, when this view is the closest of so many.

        A logistic fit to taught and untaught places of several kinds. The best of N chance fits grows as sqrt(log N).
        """
        evidence = 1.9 * self.surprise + 8.5 * self.alignment.correlation
        return float(expit(evidence - 1.25 * np.sqrt(np.log(views)) - 9.9))

    @cached_property
    def surprise(self) -> float:
        shown = min(self.query.cells[CHANNELS].mean(), self.taught.cells[CHANNELS].mean())
        # Patches outside a mask score nothing. Part of that is made up; a smaller piece of a scene does prove less.
        return surprise(correlate(self.query.texture, self.taught.texture)) / np.sqrt(np.clip(2 * shown, 0.2, 1))

    @cached_property
    def alignment(self) -> Alignment:
        start = np.eye(3)
        start[:2, 2] = self._shift
        query, taught = self.query.for_registration(), self.taught.for_registration()
        warp = register(query, taught, start, 8)
        return Alignment(warp, agreement(query, taught, warp))

    @property
    def is_aligned(self) -> bool:
        return self.alignment.correlation >= ALIGNED


class Comparison(Pair):
    """A query and a view of the gallery."""

    def __init__(self, query: Scene, view: View, taught: Scene) -> None:
        super().__init__(query, taught)
        self.view = view
