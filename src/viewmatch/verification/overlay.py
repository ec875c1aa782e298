"""Sampling a view and a picture on one grid, with the lighting equalised, for alignment and comparison.

A cut-out is composited on the picture's own background, so that its outline counts like any other edge, with the
contrast and the colour that it should have there.
"""

import math
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.cutout import Cutout
from viewmatch.geometry.transforms import stretch
from viewmatch.image.filters import blur
from viewmatch.image.pyramid import ALPHA, GREEN, SHOWN
from viewmatch.jit import inline, summing_kernel
from viewmatch.media.picture import Box

MARGIN, CELL = 4, 4
"""A grid has a margin around the view, and is a whole number of cells wide and high."""
NARROWEST = 9
CENTRE_SPREAD = 0.25
"""The σ of the prior that an unsegmented object is near the centre, as a share of the frame."""
TINT_PRIOR, MOST_TINT = np.float32(0.03), 1.6
COUNTS, PRIOR = 4, 5
"""A template's planes are premultiplied colours and opacity, then the mask of valid pixels and their prior weight."""


class Template(NamedTuple):
    """A view on a grid."""

    planes: Floats
    """(6, rows × columns)"""
    columns: int
    matrix: Doubles
    """From the grid into the view's coordinates."""
    masked: bool


def grid_spacing(view: Cutout, points: int, radius: float = math.inf, region: Doubles | None = None) -> float:
    """The spacing, in the view's units, that gives about `points` points.

    It is never finer than the view's pixels, or much finer than those of a picture in which the view has this `radius`.
    """
    _, _, width, height = _compared_part(view, region)
    wanted = min(max(math.sqrt(width * height / points), 0.85 / radius), min(width, height) / NARROWEST)
    return max(wanted, view.bounds.width / view.pyramid.width, view.bounds.height / view.pyramid.height)


def _compared_part(view: Cutout, region: Doubles | None) -> Box:
    if region is None:
        return view.bounds
    (a, b, u), (c, d, v) = region.tolist()
    (left, top, width, height), area = view.bounds, a * d - b * c
    x, y, across, down = (
        (b * v - d * u) / area,
        (c * u - a * v) / area,
        1.3 * math.hypot(b, d) / area,
        1.3 * math.hypot(a, c) / area,
    )
    right, bottom = min(left + width, x + across), min(top + height, y + down)
    left, top = max(left, x - across), max(top, y - down)
    return Box(left, top, right - left, bottom - top)


def make_template(view: Cutout, spacing: float, region: Doubles | None = None) -> Template:
    """`region` maps the part of an unsegmented view that is known to be the object to the unit circle."""
    left, top, width, height = _compared_part(view, region)
    columns, rows = (CELL * math.ceil(side / spacing / CELL - 0.01) + 2 * MARGIN for side in (width, height))
    matrix = stretch(spacing, spacing, left - MARGIN * spacing, top - MARGIN * spacing)
    samples = view.pyramid.warp(view.into_pyramid @ matrix, columns, rows)
    planes = _planes(samples, columns, width / spacing, height / spacing, view.masked)
    if region is not None:
        _favour(planes[PRIOR], columns, region @ matrix)
    return Template(planes, columns, matrix, view.masked)


def flat_share(template: Template) -> float:
    """The share of the object's points that have the same colour as their neighbours, as in a drawing."""
    planes, row = template.planes, template.columns
    green, alpha = planes[GREEN], planes[ALPHA, :-row] ** 2
    weights = planes[COUNTS, :-row] * planes[PRIOR, :-row] * alpha * alpha
    is_flat = abs(green[:-row] - green[1 : 1 - row]) + abs(green[:-row] - green[row:]) < 0.001
    return float(weights @ is_flat / (weights.sum() + 1e-6))


@summing_kernel
def _favour(prior: Floats, columns: int, inward: Doubles) -> None:
    """Set the prior to about 1 inside the region, and near 0 outside."""
    across, down, one = np.float32(inward[0, 0]), np.float32(inward[1, 0]), np.float32(1)
    for y in range(len(prior) // columns):
        row = prior[y * columns :]
        u = np.float32(inward[0, 0] / 2 + inward[0, 1] * (y + 0.5) + inward[0, 2])
        v = np.float32(inward[1, 0] / 2 + inward[1, 1] * (y + 0.5) + inward[1, 2])
        for x in range(columns):
            square = (u + across * np.float32(np.int32(x))) ** 2 + (v + down * np.float32(np.int32(x))) ** 2
            row[x] = one / (one + square * square * square)


@summing_kernel
def _planes(samples: Floats, columns: int, width: float, height: float, masked: bool) -> Floats:
    count, one = samples.shape[1], np.float32(1)
    planes = np.ones((6, count), np.float32)
    for channel in range(4):
        for i in range(count):
            planes[channel, i] = samples[channel, i] * (samples[SHOWN, i] if masked else one)
    if masked:
        blur(planes[ALPHA], planes[COUNTS], columns)
        for i in range(count):
            planes[COUNTS, i] = min(max(np.float32(5) * planes[COUNTS, i] - np.float32(0.5), planes[ALPHA, i]), one)
        return planes
    # At the border of an unsegmented view, the picture's samples mix with whatever lies outside it.
    across = np.empty((2, columns), np.float32)
    for x in range(columns):
        across[0, x], across[1, x] = _within(x + 0.5 - MARGIN, width)
    for y in range(count // columns):
        inside, middle = _within(y + 0.5 - MARGIN, height)
        counts, prior, alpha = planes[COUNTS, y * columns :], planes[PRIOR, y * columns :], planes[ALPHA, y * columns :]
        for x in range(columns):
            counts[x], prior[x] = inside * across[0, x] * alpha[x], middle * across[1, x]
    return planes


@inline
def _within(place: float, side: float) -> tuple[np.float32, np.float32]:
    inside = min(max(min(place, side - place) - 0.9, 0), 1)
    return np.float32(inside), np.float32(np.exp(-((place / side - 0.5) ** 2) / (2 * CENTRE_SPREAD**2)))


@summing_kernel
def drop_colour(planes: Floats) -> None:
    for i in range(planes.shape[1]):
        luma = np.float32(0.299) * planes[0, i] + np.float32(0.587) * planes[1, i] + np.float32(0.114) * planes[2, i]
        planes[0, i] = planes[1, i] = planes[2, i] = luma


@summing_kernel
def fit_gains(taught: Floats, seen: Floats) -> Floats:
    """The gain of each colour from view to picture.

    Points near the modal ratio count most, so occluders are ignored.
    """
    count, one, dark = taught.shape[1], np.float32(1), np.float32(0.1)
    ratios, weights, votes = np.empty(count, np.float32), np.empty(count, np.float32), np.zeros(35, np.float32)
    for i in range(count):
        alpha = taught[ALPHA, i]
        known, shown = taught[0, i] + taught[1, i] + taught[2, i] + dark, seen[0, i] + seen[1, i] + seen[2, i] + dark
        red, blue = taught[0, i] / known - seen[0, i] / shown, taught[2, i] / known - seen[2, i] / shown
        likeness = one / (one + (red * red + blue * blue + red * blue) * np.float32(0.06**-2))
        weight = alpha * alpha * alpha * alpha * taught[COUNTS, i] * taught[PRIOR, i] * seen[SHOWN, i]
        ratios[i], weights[i] = np.float32(32) * shown / (shown + known), likeness * likeness * weight * known
    for i in range(0, count, 1 + count // 600):
        votes[np.uint32(ratios[i]) + np.uint32(1)] += weights[i]
    usual, most = np.float32(16), np.float32(0)
    for step in range(32):
        near = votes[step] + 2 * votes[step + 1] + votes[step + 2]
        if near > most:
            usual, most = np.float32(step + 0.5), near
    t0 = t1 = t2 = s0 = s1 = s2 = np.float32(1e-6)
    for i in range(count):
        weight = weights[i] / (one + (ratios[i] - usual) * (ratios[i] - usual) * np.float32(0.3))
        t0, t1, t2 = t0 + weight * taught[0, i], t1 + weight * taught[1, i], t2 + weight * taught[2, i]
        weight *= taught[ALPHA, i]
        s0, s1, s2 = s0 + weight * seen[0, i], s1 + weight * seen[1, i], s2 + weight * seen[2, i]
    # A channel that the object hardly reflects says little about the light, so its gain follows the others.
    common, prior_weight = min(max(float((s0 + s1 + s2) / (t0 + t1 + t2)), 0.05), 20.0), TINT_PRIOR * (t0 + t1 + t2)
    gains = np.empty(3, np.float32)
    for channel, (shown, known) in enumerate(((s0, t0), (s1, t1), (s2, t2))):
        gains[channel] = min(
            max(float((shown + prior_weight * common) / (known + prior_weight)), common / MOST_TINT), common * MOST_TINT
        )
    return gains


@summing_kernel
def overlay(taught: Floats, seen: Floats, gains: Floats, columns: int, masked: bool, expected: Floats) -> None:
    """Correct `seen` to the view's lighting, and fill `expected` with the view composited on its background."""
    count, one = taught.shape[1], np.float32(1)
    for channel in range(3):
        unit = one / gains[channel]
        for i in range(count):
            seen[channel, i] *= unit
        for i in range(count):
            expected[channel, i] = taught[channel, i]
    if not masked:
        return
    outside, total, around = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        clear = (one - taught[ALPHA, i]) * (one - taught[ALPHA, i])
        outside[i] = clear * clear * (np.float32(1.1) - taught[COUNTS, i]) + np.float32(1e-6)
    blur(outside, total, columns)
    for channel in range(3):
        for i in range(count):
            around[i] = outside[i] * seen[channel, i]
        blur(around, around, columns)
        for i in range(count):
            expected[channel, i] += (one - taught[ALPHA, i]) * around[i] / total[i]


@summing_kernel
def remove_shading(planes: Floats, weights: Floats, columns: int, share: float) -> None:
    """Subtract this share of the weighted local mean from each plane."""
    count = len(weights)
    total, mean = np.empty(count, np.float32), np.empty(count, np.float32)
    blur(weights, total, columns)
    for i in range(count):
        total[i] = np.float32(share) / (total[i] + np.float32(1e-6))
    for channel in range(len(planes)):
        plane = planes[channel]
        for i in range(count):
            mean[i] = weights[i] * plane[i]
        blur(mean, mean, columns)
        for i in range(count):
            plane[i] -= mean[i] * total[i]
