"""A comparison's cells, summed up in a few named measurements.

Most are a likeness x from 0 to 1, given as -log(1.02 - x): the step from 0.95 to 0.99 means more than that from 0.55
to 0.59.
"""

from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.jit import Real, inline, summing_kernel
from viewmatch.verification.comparison import (
    PRODUCT,
    RIM,
    SEEN,
    SEEN_ENERGY,
    SLIPPED,
    SOLID,
    TAUGHT,
    TAUGHT_ENERGY,
    WEIGHT,
    Comparison,
)

NOISE, FAINT = np.float32(0.004**2), np.float32(0.02**2)
"""Energies of structure: what a plain surface has, and what counts half."""
SHADED = 0.002
DRAWN = 0.15
"""The share of uniform points that shows a view to be a drawing, where its strokes lie too close for a plain cell."""


class Measurements(NamedTuple):
    structure: float
    """The correlation of the print and creases inside the thing."""
    rigid: float
    """The same where no cell may slip."""
    agreement: float
    """The share of all structure, outline too, that correlates well."""
    amount: float
    """The logarithm of the number of cells in which it does."""
    exactness: float
    """How nearly the best third of the structure is a copy, as the negative logarithm of what is lacking."""
    contradiction: float
    """From 0 to 1: how plainly a part disagrees that nothing hides."""
    printed: float
    """The share of the thing in which either shows print or creases."""
    outline: float
    """How far the outline has the place and the contrast that it should."""
    closure: float
    """The share of the outline that shows at all."""
    lightness: float
    colour: float
    """The likeness of chromaticity, cell by cell."""
    exact_colour: float
    """The same with a third of the tolerance."""
    hue: float
    """The correlation of chromaticity over the cells that agree. No tint or fading changes it."""


def measure(comparison: Comparison) -> Measurements:
    cells = comparison.cells.reshape(len(comparison.cells), -1)
    return Measurements(*_measure(cells, comparison.cells.shape[2], bool(comparison.uniform > DRAWN)))


def correlations(comparison: Comparison) -> Floats:
    """(rows, columns) of the structures, where each cell fits best."""
    cells = comparison.cells
    return _correlations(cells.reshape(len(cells), -1), SLIPPED).reshape(cells.shape[1:])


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
def _chromaticities(cells: Floats, first: int) -> Floats:
    """(3, cells): red against green, yellow against blue, and the lightness that they are relative to."""
    out = np.empty((3, cells.shape[1]), np.float32)
    for i in range(cells.shape[1]):
        red, green, blue = cells[first, i], cells[first + 1, i], cells[first + 2, i]
        light = red + green + blue + np.float32(0.24)
        out[0, i], out[1, i], out[2, i] = (red - green) / light, ((red + green) * np.float32(0.5) - blue) / light, light
    return out


@summing_kernel
def _measure(cells: Floats, columns: int, is_drawn: bool) -> tuple[float, ...]:
    slipped, fixed = _correlations(cells, SLIPPED), _correlations(cells, PRODUCT)
    known, shown = _chromaticities(cells, TAUGHT), _chromaticities(cells, SEEN)
    zero, one = np.float32(0), np.float32(1)
    importance, agreeing = np.empty(len(fixed), np.float32), np.empty(len(fixed), np.float32)
    inside = whole = rim = edge = area = np.float32(0.02)
    structure = rigid = agreement = outline = closed = colour = exact = lightness = flat = zero
    for i in range(len(fixed)):
        weight, solid, taught, seen = cells[WEIGHT, i], cells[SOLID, i], cells[TAUGHT_ENERGY, i], cells[SEEN_ENERGY, i]
        energy, share = max(taught, np.float32(0.5) * seen), min(solid / (weight + np.float32(1e-6)), one)
        inner, good = share * share * share * share, max(np.float32(2) * slipped[i] - one, zero) ** 2
        importance[i] = important = weight * energy / (energy + FAINT)
        agreeing[i] = solid * (good + np.float32(0.02))
        whole, agreement = whole + important, agreement + important * good
        deep = important * max(one - np.float32(12) * cells[RIM, i], zero)
        inside, structure, rigid = inside + deep, structure + deep * slipped[i], rigid + deep * fixed[i]
        on_rim, contrast = weight * (one - inner), taught / (taught + FAINT)
        alike = max(np.float32(2) * cells[PRODUCT, i] / (taught + seen + NOISE), zero)
        edge, outline = edge + on_rim * contrast, outline + on_rim * contrast * alike * alike
        rim, closed = rim + on_rim, closed + on_rim * min(np.float32(2) * contrast, one) * good
        gap = (known[0, i] - shown[0, i]) ** 2 + (known[1, i] - shown[1, i]) ** 2
        step = ((known[2, i] - shown[2, i]) / (known[2, i] + shown[2, i])) ** 2
        area, colour = area + solid, colour + solid / (one + gap * np.float32(0.06**-2))
        exact += solid / (one + gap * np.float32(0.018**-2))
        lightness += solid / (one + step * np.float32(0.06**-2))
        flat += solid * np.float32(taught < np.float32(0.002**2))
    # A miss is plain where the rest is an exact copy; or, if it is gross, where the view is a flat graphic. A shaded
    # thing may be a solid one, whose print moves within its outline as it turns, so there it must outlast any slip.
    exactness = -np.log(_usual_miss(cells, fixed, importance) + 0.002)
    is_graphic = _is_graphic(cells, columns, is_drawn)
    miss = _worst_miss(cells, columns, importance, is_graphic)
    gross = _ramp(miss, 0.3, 0.5) * _ramp(exactness, 1.8, 2.8) * is_graphic * _ramp(flat / area, 0.0, 0.04)
    # Nothing hides the whole of a print and leaves all of its outline.
    closure, in_place = _sharp(closed / (rim + 0.2)), _sharp(rigid / (inside + 0.2 + 0.004 * area))
    misprinted = _ramp(closure, 1.5, 1.9) * _ramp(inside / area, 0.12, 0.25) * _ramp(-in_place, -0.8, -0.5)
    # Another word may be most of a drawing's structure, so that little is exact; and it drags the alignment along.
    # But where slipping mends nearly all, the drawing is of a solid thing that has turned.
    slipping = _sharp(structure / (inside + 0.2 + 0.004 * area))
    redrawn = max(_ramp(miss, 0.2, 0.38) * _ramp(closure, 1.2, 1.7), _ramp(miss, 0.8, 1.1))
    redrawn *= is_graphic * is_drawn * _ramp(-slipping, -2.0, -1.6)
    contradiction = max(_ramp(miss, 0.14, 0.28) * _ramp(exactness, 3.3, 4.0), gross, misprinted, redrawn)
    return (
        slipping,
        in_place,
        _sharp(agreement / whole),
        np.log1p(np.float64(agreement)),
        exactness,
        contradiction,
        np.float64(inside / area),
        _sharp(outline / (edge + 0.2)),
        closure,
        _sharp(lightness / area),
        _sharp(colour / area),
        _sharp(exact / area),
        _sharp(_hue(known, shown, agreeing)),
    )


@summing_kernel
def _hue(known: Floats, shown: Floats, weights: Floats) -> float:
    total, product, first, second = weights.sum() + 1e-6, 1e-4, 2e-4, 2e-4
    for axis in range(2):
        a = b = aa = bb = ab = np.float32(0)
        for i in range(len(weights)):
            t, s = weights[i] * known[axis, i], weights[i] * shown[axis, i]
            a, b, aa, bb, ab = a + t, b + s, aa + t * known[axis, i], bb + s * shown[axis, i], ab + t * shown[axis, i]
        product += (ab - a * b / total) / total
        first, second = first + (aa - a * a / total) / total, second + (bb - b * b / total) / total
    return product / np.sqrt(first * second)


@summing_kernel
def _usual_miss(cells: Floats, correlations: Floats, importance: Floats) -> float:
    """How far from 1 the correlation is in the best third of the structure."""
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
def _is_graphic(cells: Floats, columns: int, is_drawn: bool) -> bool:
    """Whether the view has plain parts, and no shading in them. An icon may be too small to have any."""
    steps, count = 0.0, 1e-9
    for i in range(cells.shape[1] - columns):
        for other in (i + 1, i + columns):
            if (
                max(cells[TAUGHT_ENERGY, i], cells[TAUGHT_ENERGY, other]) < NOISE
                and cells[SOLID, i] * cells[SOLID, other] > 0.01
            ):
                steps, count = steps + abs(cells[TAUGHT + 1, i] - cells[TAUGHT + 1, other]), count + 1
    return steps / count < SHADED and (count > 4 or is_drawn or cells.shape[1] <= 100)


@summing_kernel
def _cholesky(spread: Doubles, grey: float) -> tuple[float, float, float, float, float, float]:
    """The factor, by columns, that makes a ball of colours with this covariance, widened along the `grey` axis."""
    a = np.sqrt(spread[0, 0] + grey)
    b, c = (spread[0, 1] + grey) / a, (spread[0, 2] + grey) / a
    d = np.sqrt(spread[1, 1] + grey - b * b)
    e = (spread[1, 2] + grey - b * c) / d
    return a, b, c, d, e, np.sqrt(spread[2, 2] + grey - c * c - e * e)


@summing_kernel
def _worst_miss(cells: Floats, columns: int, importance: Floats, is_graphic: bool) -> float:
    """The strongest structure that disagrees although nothing seems to hide it.

    What hides a part has colours of its own. Another word or symbol is drawn in the view's inks, or their mixtures.
    A photograph has too many colours to tell by, so there any other colour than the expected one hides.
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
    few_inks = is_graphic and a * d * f < 0.008 * max(a, d, f)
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
            # A blur may halve the contrast, but it neither adds a stroke nor takes one away.
            miss = (
                max(np.sqrt(first * second), 0.25 * max(first, second)) - cells[PRODUCT if is_graphic else SLIPPED, i]
            )
            worst = max(worst, 2 * miss / (first + second + 0.5 * usual / weights + FAINT))
    return worst
