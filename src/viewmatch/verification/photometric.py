"""The photometric measurements, which summarise the cells of a comparison.

Most are a similarity x from 0 to 1, given as -log(1.02 - x), so that the step from 0.95 to 0.99 counts more than that
from 0.55 to 0.59.
"""

import math
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.cutout import Cutout
from viewmatch.geometry.transforms import stretch
from viewmatch.jit import Real, inline, summing_kernel
from viewmatch.verification.comparison import (
    DISPLACED,
    PRODUCT,
    RIM,
    SEEN,
    SEEN_ENERGY,
    SOLID,
    TAUGHT,
    TAUGHT_ENERGY,
    WEIGHT,
    Comparison,
)
from viewmatch.verification.overlay import CELL

NOISE, FAINT = np.float32(0.004**2), np.float32(0.02**2)
"""The structure energy of a plain surface, and the energy at which a cell has half its weight."""
SAME_COLOUR = np.float32(0.04**2)
"""The squared difference of chromaticity at which a cell counts half."""
OTHER_COLOUR = np.float32(0.12**2)
"""The same at which it half counts as another colour."""

USUAL_COLOUR = 1.0
"""The neutral value of `colour`, used when there are no colours to compare."""


class Photometric(NamedTuple):
    structure: float
    """The correlation of the texture inside the object."""
    amount: float
    """The logarithm of the number of cells in which structure and colour both agree."""
    agreement: float
    """The share of all structure, outline too, that correlates well."""
    hue: float
    """The correlation of chromaticity where the view is most colourful. It is invariant to tint and fading."""
    colour: float
    """The similarity of chromaticity, without correction for the light."""
    consistency: float
    """From -1 to 0: a penalty for an unoccluded part that disagrees where the match should be exact."""
    printed: float
    """The share of the object that is textured in the view or in the picture."""
    closure: float
    """The share of the outline that is found."""
    closeness: float
    """The similarity of the cells' colour and lightness, which falls steadily as the object rotates."""
    clash: float
    """From -1 to 0: minus the share of the thing whose colour is plainly another, after correcting for the light."""


class Support(NamedTuple):
    """Where in the picture a view agrees."""

    cells: Floats
    """(2, rows, columns): how much structure each cell has, and from 0 to 1 how well it agrees."""
    matrix: Doubles
    """From the cells into the picture."""


def sharpened(likeness: float) -> float:
    """Map a similarity from 0 to 1 to the scale of the measurements."""
    return -math.log(1.02 - min(max(likeness, 0.0), 1.0))


def measure(comparison: Comparison, grey: bool, flat: float) -> tuple[Photometric, Floats]:
    """The measurements, and the cells of their `Support`. If `grey`, lightness stands in for colour.

    `flat` is the view's `flat_share`: a drawing must match more exactly than a photograph.
    """
    _, rows, columns = comparison.cells.shape
    cells, support = comparison.cells.reshape(-1, rows * columns), np.empty((2, rows * columns), np.float32)
    found = _measure(cells, columns, comparison.gains, flat, grey, support)
    return Photometric(*found), support.reshape(2, rows, columns)


def placed_support(cells: Floats, grid: Doubles) -> Support:
    """`grid` takes the points of the template into the picture."""
    return Support(cells, grid @ stretch(CELL, CELL, CELL, CELL))


def unshared(own: Support, other: Support | None) -> float:
    """The number of cells in which one view agrees with the picture and the other does not."""
    if other is None:
        return float(np.vdot(*own.cells))
    return _unshared(own.cells, other.cells[1], np.linalg.inv(other.matrix) @ own.matrix)


def middle(cells: Floats) -> float:
    """From -1 to 0: less than 0 if the middle of a `Support` agrees less than half as well as the rest.

    A view that was taught in a loose box still matches its own backdrop after the thing has been taken away.
    """
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in cells.shape[1:])
    squares = down[:, None] + across
    inner, outer = cells[0] * np.exp(-8 * squares), cells[0] * (squares > 0.5)
    near, far = (float(np.vdot(weights, cells[1]) / (weights.sum() + 1e-3)) for weights in (inner, outer))
    return min(2 * near - far, 0.0)


def light(comparison: Comparison, view: Cutout) -> float:
    """From -1 to 0: a penalty for changed colours of the object, if an unchanged backdrop rules out the lighting."""
    if not any(view.backdrop):
        return 0.0
    around, deviation = comparison.surroundings[:3], comparison.surroundings[3]
    backdrop = np.log((around + 0.03) / np.add(view.backdrop, 0.03))
    (exposure, tint), (shade, cast) = (
        _exposure_and_tint(backdrop),
        _exposure_and_tint(np.log(comparison.gains) - backdrop),
    )
    is_unchanged = math.exp(-((deviation / 0.05) ** 2) - (tint / 0.12) ** 2 - (exposure / 0.3) ** 2)
    return -float(is_unchanged * min(math.hypot(shade, 2 * cast), 1))


def _exposure_and_tint(logarithms: Doubles) -> tuple[float, float]:
    red, green, blue = logarithms.tolist()
    return (red + green + blue) / 3, math.hypot(red - blue, green - (red + blue) / 2)


def correlations(comparison: Comparison) -> Floats:
    """The (rows, columns) correlations of the two structures, at each cell's best displacement."""
    cells = comparison.cells
    return _correlations(cells.reshape(len(cells), -1), DISPLACED).reshape(cells.shape[1:])


@inline
def _sharp(likeness: Real) -> float:
    return -np.log(1.02 - min(max(likeness, 0.0), 1.0))


@inline
def _ramp(value: Real, low: float, high: float) -> float:
    return min(max((float(value) - low) / (high - low), 0.0), 1.0)


@summing_kernel
def _correlations(cells: Floats, products: int) -> Floats:
    out = np.empty(cells.shape[1], np.float32)
    for i in range(len(out)):
        energy = np.sqrt((cells[TAUGHT_ENERGY, i] + NOISE) * (cells[SEEN_ENERGY, i] + NOISE))
        out[i] = min((cells[products, i] + np.float32(0.7) * NOISE) / energy, np.float32(1))
    return out


@summing_kernel
def _chromaticities(colours: Floats, gains: Floats) -> Floats:
    """(3, cells): red against green, yellow against blue, and the lightness that they are relative to."""
    out = np.empty((3, colours.shape[1]), np.float32)
    for i in range(colours.shape[1]):
        red, green, blue = colours[0, i] * gains[0], colours[1, i] * gains[1], colours[2, i] * gains[2]
        light = red + green + blue + np.float32(0.24)
        out[0, i], out[1, i], out[2, i] = (red - green) / light, ((red + green) * np.float32(0.5) - blue) / light, light
    return out


@summing_kernel
def _measure(cells: Floats, columns: int, gains: Floats, flat: float, grey: bool, support: Floats) -> tuple[float, ...]:
    displaced, fixed, solid = _correlations(cells, DISPLACED), _correlations(cells, PRODUCT), cells[SOLID]
    zero, one, count = np.float32(0), np.float32(1), len(fixed)
    importance, good, agreeing = support[0], np.empty(count, np.float32), np.empty(count, np.float32)
    known_energy = shown_energy = np.float32(1e-9)
    for i in range(count):
        energy = max(cells[TAUGHT_ENERGY, i], np.float32(0.5) * cells[SEEN_ENERGY, i])
        importance[i] = cells[WEIGHT, i] * energy / (energy + FAINT)
        good[i] = max(np.float32(2) * displaced[i] - one, zero) ** 2
        agreeing[i] = solid[i] * (good[i] + np.float32(0.05))
        known_energy += importance[i] * good[i] * good[i] * cells[TAUGHT_ENERGY, i]
        shown_energy += importance[i] * good[i] * good[i] * cells[SEEN_ENERGY, i]

    # Estimate the lighting again from the cells that agree, since the rest may be backdrop or occluded.
    balance, tint, floor = np.empty(3, np.float32), np.empty(3, np.float32), np.float32(0.02) * agreeing.sum() + NOISE
    for c in range(3):
        balance[c] = (_dot(agreeing, cells[TAUGHT + c]) + floor) / (_dot(agreeing, cells[SEEN + c]) + floor)
        tint[c] = np.float32(3) * gains[c] / (gains[0] + gains[1] + gains[2])
    known = _chromaticities(cells[TAUGHT : TAUGHT + 3], np.ones(3, np.float32))
    shown, raw = _chromaticities(cells[SEEN : SEEN + 3], balance), _chromaticities(cells[SEEN : SEEN + 3], tint)

    contrast, noise = np.sqrt(known_energy / shown_energy), np.float32(8) * NOISE
    inside = whole = rim = area = np.float32(0.02)
    structure = rigid = agreement = amount = closed = closeness = clash = zero
    for i in range(count):
        taught, seen, weight = cells[TAUGHT_ENERGY, i], cells[SEEN_ENERGY, i], cells[WEIGHT, i]
        gap = (known[0, i] - shown[0, i]) ** 2 + (known[1, i] - shown[1, i]) ** 2
        step = ((known[2, i] - shown[2, i]) / (known[2, i] + shown[2, i])) ** 2
        coloured = one / (one + (np.float32(0.25) * step if grey else gap) / SAME_COLOUR)
        alike = (np.float32(2) * contrast * cells[DISPLACED, i] + noise) / (taught + contrast * contrast * seen + noise)
        support[1, i] = min(max(alike, zero), one) ** 3 * coloured
        whole, agreement = whole + importance[i], agreement + importance[i] * good[i]
        amount += importance[i] * good[i] * coloured
        deep = importance[i] * max(one - np.float32(12) * cells[RIM, i], zero)
        inside, structure, rigid = inside + deep, structure + deep * displaced[i], rigid + deep * fixed[i]
        on_rim = weight * (one - min(solid[i] / (weight + np.float32(1e-6)), one) ** 4)
        rim, closed = rim + on_rim, closed + on_rim * min(np.float32(2) * taught / (taught + FAINT), one) * good[i]
        area, clash = area + solid[i], clash + solid[i] * gap * gap / (gap * gap + OTHER_COLOUR * OTHER_COLOUR)
        closeness += solid[i] / (one + gap * np.float32(0.018**-2) + step * np.float32(0.06**-2))
    inner, closure = inside + 0.2 + 0.004 * area, _sharp(closed / (rim + 0.2))

    # If the best third of an object matches exactly, the rest should too. So should a drawing, unless local
    # displacements explain the difference, as for a rotated 3-D object. A complete outline around a texture that
    # differs everywhere cannot be due to occlusion.
    is_drawn = _ramp(flat, 0.1, 0.3)
    is_exact = _ramp(-np.log(_usual_residual(cells, fixed, importance) + 0.002), 3.3, 4.0)
    exact = max(is_exact, is_drawn * _ramp(-_sharp(structure / inner), -2.0, -1.6))
    misprinted = _ramp(closure, 1.5, 1.9) * _ramp(inside / area, 0.12, 0.25) * _ramp(-rigid / inner, -0.57, -0.41)
    residual = _ramp(_worst_residual(cells, columns, importance, is_drawn > 0.5), 0.14, 0.35) if exact else 0.0
    first = 2 if grey else 0
    return (
        _sharp(structure / inner),
        np.log1p(np.float64(amount)),
        _sharp(agreement / whole),
        _sharp(_pattern(known[first : 2 + grey], shown[first : 2 + grey], solid, agreeing)),
        USUAL_COLOUR if grey else _sharp(_cosine(known[:2], raw[:2], agreeing, 1e-3)),
        -exact * max(residual, misprinted),
        np.float64(inside / area),
        closure,
        _sharp(closeness / area),
        -np.float64(clash / area),
    )


@summing_kernel
def _dot(first: Floats, second: Floats) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@summing_kernel
def _cosine(known: Floats, shown: Floats, weights: Floats, noise: float) -> float:
    """The weighted cosine similarity of two stacks of planes. Energies below `noise` count for little."""
    product = first = second = np.float32(0)
    for axis in range(len(known)):
        for i in range(len(weights)):
            a, b = known[axis, i], shown[axis, i]
            product, first, second = (
                product + weights[i] * a * b,
                first + weights[i] * a * a,
                second + weights[i] * b * b,
            )
    floor = noise * (weights.sum() + 1e-6)
    return (product + floor / 2) / np.sqrt((first + floor) * (second + floor))


@summing_kernel
def _pattern(known: Floats, shown: Floats, solid: Floats, agreeing: Floats) -> float:
    """The correlation of two stacks of planes, with more weight on the cells that are far from the mean."""
    known, shown, weights, total = known.copy(), shown.copy(), np.zeros_like(solid), agreeing.sum() + np.float32(1e-6)
    for axis in range(len(known)):
        first, second = _dot(known[axis], agreeing) / total, _dot(shown[axis], agreeing) / total
        for i in range(len(solid)):
            known[axis, i], shown[axis, i] = known[axis, i] - first, shown[axis, i] - second
            weights[i] += known[axis, i] * known[axis, i]
    for i in range(len(solid)):
        weights[i] = (np.sqrt(weights[i]) + np.float32(0.01)) ** 2 * (agreeing[i] + np.float32(0.1) * solid[i])
    return _cosine(known, shown, weights, 3e-4)


@summing_kernel
def _unshared(own: Floats, other: Floats, m: Doubles) -> float:
    """The agreement of `other` is interpolated at the centre of each cell of `own`."""
    total, (rows, columns) = 0.0, other.shape
    for y in range(own.shape[1]):
        for x in range(own.shape[2]):
            depth = m[2, 0] * (x + 0.5) + m[2, 1] * (y + 0.5) + m[2, 2]
            u = (m[0, 0] * (x + 0.5) + m[0, 1] * (y + 0.5) + m[0, 2]) / depth - 0.5
            v = (m[1, 0] * (x + 0.5) + m[1, 1] * (y + 0.5) + m[1, 2]) / depth - 0.5
            shared = 0.0
            if -1 < u < columns and -1 < v < rows:
                for row in range(max(int(np.floor(v)), 0), min(int(np.floor(v)) + 2, rows)):
                    for column in range(max(int(np.floor(u)), 0), min(int(np.floor(u)) + 2, columns)):
                        shared += (1 - abs(u - column)) * (1 - abs(v - row)) * other[row, column]
            total += own[0, y, x] * max(own[1, y, x] - shared, 0.0)
    return total


@summing_kernel
def _usual_residual(cells: Floats, correlations: Floats, importance: Floats) -> float:
    """The value of 1 - correlation that the best third of the structure stays below."""
    counts, total = np.zeros(65), 1e-9
    for i in range(len(importance)):
        weight = importance[i] * np.sqrt(cells[TAUGHT_ENERGY, i])
        counts[int(64 * np.sqrt(min(max(1 - correlations[i], 0), 1)))] += weight
        total += weight
    step, left = 0, total / 3
    while step < 64 and left > counts[step]:
        step, left = step + 1, left - counts[step]
    return ((step + min(left / (counts[step] + 1e-9), 1)) / 64) ** 2


@summing_kernel
def _cholesky(spread: Doubles, grey: float) -> tuple[float, float, float, float, float, float]:
    """The Cholesky factor, by columns, of a colour covariance with `grey` added along the grey axis."""
    a = np.sqrt(spread[0, 0] + grey)
    b, c = (spread[0, 1] + grey) / a, (spread[0, 2] + grey) / a
    d = np.sqrt(spread[1, 1] + grey - b * b)
    e = (spread[1, 2] + grey - b * c) / d
    return a, b, c, d, e, np.sqrt(spread[2, 2] + grey - c * c - e * e)


@summing_kernel
def _worst_residual(cells: Floats, columns: int, importance: Floats, is_drawn: bool) -> float:
    """The largest residual of structure that occlusion does not explain.

    An occluder has colours of its own, whereas a different word or symbol is drawn in the view's colours or their
    mixtures. A photograph has too many colours for this test, so there any unexpected colour counts as occlusion.
    """
    count, taught, seen = len(importance), cells[TAUGHT : TAUGHT + 3], cells[SEEN : SEEN + 3]
    mean, spread, total, usual, weights = np.zeros(3), np.zeros((3, 3)), 1e-9, 0.0, 1e-9
    for i in range(count):
        total, usual, weights = (
            total + cells[SOLID, i],
            usual + importance[i] * cells[TAUGHT_ENERGY, i],
            weights + importance[i],
        )
        for j in range(3):
            mean[j] += cells[SOLID, i] * taught[j, i]
            for k in range(3):
                spread[j, k] += cells[SOLID, i] * taught[j, i] * taught[k, i]
    for j in range(3):
        for k in range(3):
            spread[j, k] = 6 * (spread[j, k] / total - mean[j] * mean[k] / total**2) + 0.02**2 * (j == k)
    a, _, _, d, _, f = _cholesky(spread, 0.0)
    few_inks = is_drawn and a * d * f < 0.008 * max(a, d, f)
    # JPEG and video blur colour more than lightness, so strokes of coloured inks also stray along the grey axis.
    colourful = spread[0, 0] + spread[1, 1] + spread[2, 2] - spread.sum() / 3 - 2 * 0.02**2
    a, b, c, d, e, f = _cholesky(spread, 0.1 * colourful)
    hidden = np.zeros((count // columns + 4, columns + 4), np.bool_)
    for i in range(count):
        x = (seen[0, i] - mean[0] / total) / a
        y = (seen[1, i] - mean[1] / total - b * x) / d
        z = (seen[2, i] - mean[2] / total - c * x - e * y) / f
        gap = (seen[0, i] - taught[0, i]) ** 2 + (seen[1, i] - taught[1, i]) ** 2 + (seen[2, i] - taught[2, i]) ** 2
        if cells[SOLID, i] > 0.3 * cells[WEIGHT, i] and gap > 0.1**2 and (not few_inks or x * x + y * y + z * z > 3**2):
            hidden[i // columns : i // columns + 5, i % columns : i % columns + 5] = True
    worst = 0.0
    for i in range(count):
        if cells[RIM, i] < 0.05 and cells[WEIGHT, i] > 0.02 and not hidden[i // columns + 2, i % columns + 2]:
            first, second = cells[TAUGHT_ENERGY, i], cells[SEEN_ENERGY, i]
            # Blur may halve the contrast, but it neither adds nor removes a stroke.
            residual = (
                max(np.sqrt(first * second), 0.25 * max(first, second)) - cells[PRODUCT if is_drawn else DISPLACED, i]
            )
            worst = max(worst, 2 * residual / (first + second + 0.5 * usual / weights + FAINT))
    return worst
