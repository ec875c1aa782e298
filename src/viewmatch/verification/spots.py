"""Labels of one place, told apart by the spot in which their views differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from viewmatch.arrays import Floats
from viewmatch.features.borders import small_frame
from viewmatch.features.colourless import Mix, in_grey
from viewmatch.jit import inline, kernel, summing_kernel
from viewmatch.media.picture import Picture
from viewmatch.verification.registration import Warp, register, resample

_WIDTH, _HEIGHT = 120, 96
_VISIBLE = 0.05
"""The least difference that is not noise, in square roots of colours from 0 to 1."""
_SURROUND = 4
"""Pixels around the spot that show whether something stands in front of it."""
_DOWN, _ACROSS = np.mgrid[-1 : 1 : _HEIGHT * 1j, -1 : 1 : _WIDTH * 1j].reshape(2, -1).astype(np.float32)
_SHADING = np.array([_DOWN**0, _DOWN, _ACROSS, _DOWN * _ACROSS, _DOWN**2 - 1 / 3, _ACROSS**2 - 1 / 3])


class Overlay(NamedTuple):
    """A taught view, warped to the query and lit like it."""

    planes: Floats
    ceiling: Floats
    """For each colour, what the view's white became. Above it the view is burnt out, and tells nothing."""


def close_look(picture: Picture, mix: Mix | None) -> Floats:
    """Square roots of the three colours, in which noise is about even, and the pixels that show the scene."""
    colours, shown = small_frame(picture, _WIDTH, _HEIGHT)
    planes = np.empty((4, _HEIGHT, _WIDTH), np.float32)
    planes[:3] = np.sqrt(in_grey(colours, mix))
    planes[3] = shown
    return planes


def overlay(query: Floats, view: Floats, warp: Warp) -> Overlay:
    planes = resample(view, warp)
    return Overlay(planes, _relight(planes, query))


def refine(query: Floats, view: Floats, warp: Warp) -> Warp:
    """A warp that was found on cells, made good to a fraction of a pixel."""
    green_and_weight = np.s_[1::2]  # One colour is enough.
    laid_over = overlay(query, view, warp).planes
    laid_over[3] = laid_over[3] > 0.99
    rest = register(query[green_and_weight].copy(), laid_over[green_and_weight].copy(), np.eye(3), 3)
    return warp @ rest


def evenly_lit(query: Floats, view: Floats, warp: Warp) -> Floats:
    """The query without the shading that the view lacks, such as the bright middle that a camera's own lamp leaves."""
    laid_over = resample(view, warp)
    usable = ((laid_over[3] > 0.99) & (query[3] > 0) & (np.maximum(query[1], laid_over[1]) < 0.98)).ravel()[::11]
    ratios = np.log((query[1] + _VISIBLE) / (laid_over[1] + _VISIBLE)).ravel()[::11][usable]
    if len(ratios) < 10 * len(_SHADING):
        return query
    terms, errors = _SHADING[:, ::11][:, usable], ratios - np.median(ratios)
    for tolerance in (0.2, 0.1, 0.05, 0.03):
        weighted = terms / (1 + (errors / tolerance) ** 2) ** 2
        shading = np.linalg.solve(weighted @ terms.T + np.eye(len(terms), dtype=np.float32), weighted @ ratios)
        errors = ratios - shading @ terms
    even = query.copy()
    # What is burnt out stays so: it was brighter than it shows.
    even[:3] *= np.where(query[:3] < 0.98, np.exp(-shading[1:] @ _SHADING[1:]).reshape(_HEIGHT, _WIDTH), 1)
    return even


def share_a_standpoint(first: Floats, second: Floats, warp: Warp) -> bool:
    """Whether two views differ by a spot at most: most edges coincide, or few pixels differ. Parallax spoils both."""
    other = overlay(first, second, warp)
    shown = -_spread(-first[3] * other.planes[3], 1) > 0.99
    apart = _distance(first, other.planes, np.minimum(other.ceiling, 1))
    for green in (first[1], other.planes[1]):
        edges = (_spread(green, 1) + _spread(-green, 1)) * shown
        if edges[apart < 0.4 * edges].sum() > 0.7 * edges.sum():
            return True
    return bool(np.count_nonzero(apart[shown] > 2 * _VISIBLE) < 0.12 * np.count_nonzero(shown))


def chances_at_spot(query: Floats, first: Sequence[Overlay], second: Sequence[Overlay]) -> tuple[float, float] | None:
    """For each of two labels, the probability that the query shows it where the two differ; None if they don't.

    A label with several views is as close as its closest, pixel by pixel, so what varies within it is no spot.
    """
    overlays = [*first, *second]
    ceiling = np.minimum(np.min([view.ceiling for view in overlays], axis=0), 1)
    shown = np.min([view.planes[3] for view in overlays], axis=0) > 0.99
    if not shown.any():
        return None

    def nearest(pairs: list[tuple[Floats, Floats]]) -> Floats:
        return np.min([_distance(a, b, ceiling) for a, b in pairs], axis=0)

    apart = nearest([(a.planes, b.planes) for a in first for b in second]) * shown
    # Slight misalignment leaves thin lines along edges; a spot has some width.
    solid = -_spread(-apart, 1)
    noise = max(_VISIBLE, 2 * float(np.median(apart[shown][::7])))
    if solid.max() <= noise:
        return None
    spot = np.maximum(solid - max(noise, 0.25 * solid.max()), 0)
    surround = (_spread(spot, _SURROUND) > 0) & shown & (apart < noise)
    hidden = query[3] == 0

    def chance(views: Sequence[Overlay]) -> float:
        errors = nearest([(query, view.planes) for view in views])
        errors[hidden] = 1
        misfit = np.vdot(spot, np.minimum(errors / np.maximum(apart, noise), 1)) / spot.sum()
        covered = np.mean(errors[surround] > 1.5 * noise) if surround.any() else 0.0
        return float(expit(6.5 - 15 * misfit - 7 * covered))  # A logistic fit to spots in view, and hidden ones.

    return chance(first), chance(second)


@summing_kernel
def _relight(view: Floats, query: Floats) -> Floats:
    """Give each colour of `view` the gain and offset that fit most of the query, and return what white became."""
    ceiling = np.empty(3, np.float32)
    shown = ((view[3] > 0.99) & (query[3] > 0)).ravel()[::7]
    for colour in range(3):
        taught, seen = view[colour].ravel()[::7], query[colour].ravel()[::7]
        usable = shown & (taught < 0.98) & (seen < 0.98)
        taught, seen = taught[usable], seen[usable]
        gain, offset = (seen.sum() + 1e-3) / (taught.sum() + 1e-3), 0.0
        for tolerance in (0.08, 0.04, 0.02, 0.02):
            total, x, y, xx, xy = 1e-6, 0.0, 0.0, 0.0, 0.0
            for i in range(len(seen)):
                weight = 1 / (1 + ((gain * taught[i] + offset - seen[i]) / tolerance) ** 2) ** 2
                total, x, y = total + weight, x + weight * taught[i], y + weight * seen[i]
                xx, xy = xx + weight * taught[i] ** 2, xy + weight * taught[i] * seen[i]
            # A plain wall cannot tell gain from offset, so the offset is held towards zero.
            total *= 1.001
            gain = (xy - x * y / total + 1e-6) / (xx - x * x / total + 1e-6)
            offset = (y - gain * x) / total
        view[colour] = np.float32(gain) * view[colour] + np.float32(offset)
        ceiling[colour] = gain + offset
    return ceiling


@inline
def _neighbourhood_mean(plane: Floats) -> Floats:
    height, width = plane.shape
    mean, line = np.zeros_like(plane), np.empty(width, np.float32)
    for y in range(1, height - 1):
        for x in range(width):
            line[x] = plane[y - 1, x] + 2 * plane[y, x] + plane[y + 1, x]
        for x in range(width - 2):
            mean[y, x + 1] = (line[x] + 2 * line[x + 1] + line[x + 2]) / 16
    return mean


@summing_kernel
def _distance(first: Floats, second: Floats, ceiling: Floats) -> Floats:
    """The length of the difference in colour, blurred first so that noise and a slight shift cancel."""
    squares = np.zeros(first.shape[1:], np.float32)
    both = first[3] * second[3] > 0.99
    for colour in range(3):
        gap = (np.minimum(first[colour], ceiling[colour]) - np.minimum(second[colour], ceiling[colour])) * both
        gap = _neighbourhood_mean(gap)
        squares += gap * gap
    return np.sqrt(squares)


@kernel
def _spread(plane: NDArray[np.float32], radius: int) -> NDArray[np.float32]:
    """The largest value within `radius` pixels."""
    height, width = plane.shape
    spread, line = plane.copy(), np.full(width + 2 * radius, -np.inf, np.float32)
    middle = line[radius:]
    for y in range(height):
        middle[:width] = plane[y]
        for row in range(max(y - radius, 0), min(y + radius + 1, height)):
            for x in range(width):
                middle[x] = max(middle[x], plane[row, x])
        for shift in range(2 * radius + 1):
            shifted = line[shift:]
            for x in range(width):
                spread[y, x] = max(spread[y, x], shifted[x])
    return spread
