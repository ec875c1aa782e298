"""One query beside one taught view. Each figure is worked out when it is first asked for."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from viewmatch.recognition.method import View
from viewmatch.recognition.scenes.cells import CHANNELS, COLUMNS, ROWS, layout, texture
from viewmatch.recognition.scenes.frame import Planes
from viewmatch.recognition.scenes.patches import correlate, likeness, sharpness, surprise
from viewmatch.recognition.scenes.registration import Warp, register

ALIGNED = 0.65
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

    @cached_property
    def texture(self) -> Planes:
        return texture(self.cells)

    @cached_property
    def in_grey(self) -> "Scene":
        cells = self.cells.copy()
        cells[CHANNELS - 2 : CHANNELS] = 0
        return Scene(cells, self.size)

    def for_registration(self) -> Planes:
        return np.concatenate([self.layout, self.cells[CHANNELS:] ** 2])


class Alignment(NamedTuple):
    warp: Warp
    correlation: float


class Comparison:
    def __init__(self, query: Scene, view: View, taught: Scene) -> None:
        self.view = view
        self.in_grey = query.is_grey or taught.is_grey
        self.query, self.taught = (query.in_grey, taught.in_grey) if self.in_grey else (query, taught)
        self._volume = correlate(self.query.layout, self.taught.layout)
        self.likeness, *self._shift = likeness(self._volume)
        self.cells_shifted = float(np.hypot(self._shift[0] * COLUMNS, self._shift[1] * ROWS))
        self.closeness = self.likeness - _COST_OF_A_CELL * self.cells_shifted

    @cached_property
    def evidence(self) -> tuple[float, float]:
        return sharpness(self._volume), surprise(correlate(self.query.texture, self.taught.texture))

    @cached_property
    def same_place(self) -> float:
        """The probability that both pictures show one place."""
        return float(expit(89.5 * self.evidence[0] + 3.65 * self.evidence[1] - 25.4))

    @cached_property
    def alignment(self) -> Alignment:
        start = np.eye(3)
        start[:2, 2] = self._shift
        return Alignment(*register(self.query.for_registration(), self.taught.for_registration(), start))

    @property
    def is_aligned(self) -> bool:
        return self.alignment.correlation >= ALIGNED
