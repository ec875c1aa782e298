"""Segmenting an object that was taught in a tight box, where too little backdrop shows to key it out.

As in GrabCut (Rother, Kolmogorov and Blake 2004), colour models of the figure and the ground alternate with the
outline that separates them best. Here the outline is star-shaped, so it is a shortest path through polar samples.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from viewmatch.arrays import Doubles, Flags, Floats, Integers
from viewmatch.features.cutout import Cutout
from viewmatch.image.pyramid import build_pyramid

RAYS, STEPS = 64, 32
"""The number of rays from the centre of the box to its border, and of samples along each."""
ROUNDS = 3
SAME_COLOUR = np.float32(0.09)
"""The width of the kernel of both colour densities."""
LENGTH_COST, EDGE_GAIN, FIGURE_PRIOR = 0.5, 3.0, 0.2
LEAST_GROUND, LEAST_SEPARATION, LEAST_EXTENT = 0.12, 0.45, 1.05
"""An outline is believed if it cuts off this share of the box, and separates the colours this well, from 0 to 1.
It must also span this share of each side, less half of the separation. A smaller one may be a mark on the thing."""

LEAST_PLAINNESS = 0.5
"""A keyed view that is less plain reaches the border in so many places that it probably kept some of its backdrop."""

_OPPONENTS = np.array([[0.2, 0.2, 0.2], [0.7, -0.7, 0], [0.4, 0.4, -0.8]], np.float32)
"""Lightness counts for less than colour, so that a thing's shadow stays with the ground."""
_TURNS = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)[:, None]
_BORDER = _TURNS / np.maximum(abs(_TURNS.real), abs(_TURNS.imag))
"""Places are complex numbers, and the box is the square from -1 to 1."""
_SAMPLES, _ENDS = (_BORDER * (np.arange(STEPS) + offset) / STEPS for offset in (0.5, 1))
_AREAS = (abs(_SAMPLES) * abs(_BORDER)).astype(np.float32)
_FIGURES: WeakKeyDictionary[Cutout, Cutout | None] = WeakKeyDictionary()


def figure_of(view: Cutout) -> Cutout:
    """The view cut out along its outline, in the same coordinates. It stays as it is if no clear outline is found."""
    if view.has_still_backdrop or (view.masked and view.foreground.plainness > LEAST_PLAINNESS):
        return view
    if view not in _FIGURES:
        pixels = view.pyramid.level_of(48**2)
        corners = find_outline((pixels[..., :3] + (255 - pixels[..., 3:]) * np.array(view.backdrop)).clip(0, 255))
        _FIGURES[view] = None if corners is None else _cut_along(view, corners)
    return _FIGURES[view] or view


def find_outline(pixels: Doubles) -> NDArray[np.complex128] | None:
    """The corners of a polygon, as x + iy from 0 to 1 across the picture."""
    height, width = pixels.shape[:2]
    rows, columns = ((_SAMPLES.imag + 1) / 2 * height).astype(int), ((_SAMPLES.real + 1) / 2 * width).astype(int)
    colours = np.sqrt(pixels[rows, columns] / 255 + 0.02).astype(np.float32) @ _OPPONENTS.T
    padded = np.pad(colours, ((0, 0), (1, 2), (0, 0)), "edge")
    steps = np.linalg.norm(padded[:, 3:] - padded[:, :-3], axis=2)
    edges = steps / (steps + 0.06)
    edges[:, -1] = 0.5  # Where the thing touches the border, its edge cannot be seen.
    kernels = _kernels(colours.reshape(-1, 3) / SAME_COLOUR)
    figure, ground = abs(_SAMPLES) < 0.55, abs(_SAMPLES) > 1.15
    for _ in range(ROUNDS):
        inner, outer = (_density(kernels, part) for part in (figure, ground))
        votes = (inner - outer) / (inner + outer)
        ends = _shortest_loop(-((votes + FIGURE_PRIOR) * _AREAS).cumsum(axis=1) - EDGE_GAIN * edges)
        figure = np.arange(STEPS) <= ends[:, None]
        ground = ~figure
    # A picture that fills its box, such as a painting, has parts that reach into the corners.
    if figure[RAYS // 8 :: RAYS // 4, -1].any() or _AREAS[ground].sum() < LEAST_GROUND * _AREAS.sum():
        return None
    inside, outside = (np.average(votes[part], weights=_AREAS[part]) for part in (figure, ground))
    corners = (_ENDS[np.arange(RAYS), ends] + 1 + 1j) / 2
    separation, extent = (inside - outside) / 2, min(np.ptp(corners.real), np.ptp(corners.imag))
    if separation < LEAST_SEPARATION or extent < LEAST_EXTENT - separation / 2:
        return None
    return (np.roll(corners, 1) + 2 * corners + np.roll(corners, -1)) / 4


def _kernels(colours: Floats) -> Floats:
    """The kernel between each colour and every fifth colour."""
    squares = (colours * colours).sum(axis=1)
    likeness = 1 / (1 + squares[:, None] + squares[::5] - 2 * colours @ colours[::5].T)
    return likeness * likeness * likeness


def _density(kernels: Floats, part: Flags) -> Floats:
    """The kernel density of this part's colours, at the colour of each sample."""
    weights = (part * _AREAS).ravel()[::5]
    return (kernels @ (weights / (weights.sum() + 1e-6))).reshape(RAYS, STEPS) + 1e-3


def _shortest_loop(costs: Floats) -> Integers:
    """The step at which each ray ends.

    The path runs two laps and keeps the middle, which hardly depends on the start.
    """
    lengths = LENGTH_COST * STEPS * abs(np.roll(_ENDS, 1, axis=0)[:, :, None] - _ENDS[:, None])
    totals, choices = np.zeros(STEPS), []
    for ray in np.arange(2 * RAYS) % RAYS:
        paths = totals[:, None] + lengths[ray]
        choices.append(paths.argmin(axis=0))
        totals = paths.min(axis=0) + costs[ray]
    ends = [totals.argmin()]
    for choice in choices[:0:-1]:
        ends.append(choice[ends[-1]])
    return np.roll(ends[::-1][RAYS // 2 :][:RAYS], RAYS // 2)


def _cut_along(view: Cutout, corners: NDArray[np.complex128]) -> Cutout:
    width, height, fine = view.pyramid.width, view.pyramid.height, 4
    mask = Image.new("L", (fine * width, fine * height))
    ImageDraw.Draw(mask).polygon([(fine * width * one.real, fine * height * one.imag) for one in corners], 255)
    opacity = np.asarray(mask.reduce(fine))[..., None] / 255
    return replace(view, pyramid=build_pyramid((view.pyramid.level(0) * opacity + 0.5).astype(np.uint8)), masked=True)
