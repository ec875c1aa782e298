"""Laying a template on a picture: robust Gauss-Newton over an affine map, with a gain for each colour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid, Words
from viewmatch.jit import Real, inline, summing_kernel
from viewmatch.recognition.objects.proposals import Ids
from viewmatch.recognition.objects.template import COLUMN, COVER, EDGE, ROW, WEIGHT, Templates

EDGE_SHARE = np.float32(0.3 / 255)
"""A missing edge counts like a colour that is off by this share of the object's brightness."""
TOLERANCE = np.float32(0.22**2)
"""The squared residual at which a point has half its say."""
STIFFNESS, DAMPING = 2e-4, 1e-4
"""How firmly shear and stretch are held to what was proposed, and how firmly any step is held back."""
SETTLED = 0.04
"""A step below this, in pixels of the level, ends the search."""
TINT_DOUBT = np.float32(0.03)


class Aligned(NamedTuple):
    maps: Floats
    """(n, 2, 3), from each view's own coordinates into the pyramid."""
    fit: Floats
    """(n,) up to 1: how much of the template's own contrast the picture explains."""
    evidence: Floats
    """(n,) how much of what agrees is unlikely to agree by chance. Unlike `fit`, it forgives hidden parts."""
    gains: Floats
    """(n, 3): the picture's colours over the template's."""


def align(
    pyramid: Pyramid, grey: bool, backdrop: Floats, templates: Templates, slots: Ids, maps: Floats, steps: Ids
) -> Aligned:
    """Improve each map, which places the template in its slot, for at most its number of steps.

    Where the picture or the template is `grey`, only lightness is compared.
    """
    return Aligned(*_align(pyramid.words, pyramid.levels, grey, backdrop, *templates, slots, maps.copy(), steps))


@summing_kernel
def _align(
    words: Words,
    levels: Ids,
    seen_grey: bool,
    backdrop: Floats,
    points: NDArray[np.uint8],
    grids: Floats,
    grey: NDArray[np.bool_],
    slots: Ids,
    maps: Floats,
    steps: Ids,
) -> tuple[Floats, Floats, Floats, Floats]:
    count = points.shape[2]
    fits, gains = np.zeros(len(maps), np.float32), np.ones((len(maps), 3), np.float32)
    evidence = np.zeros(len(maps), np.float32)
    taught, seen = np.empty((8, count), np.float32), np.empty((13, count), np.float32)
    corners, says = np.empty((5, count), np.uint32), np.empty((6, count), np.float32)
    system, local, start = np.empty((6, 7)), np.empty(6), np.empty(6)
    for n in range(len(maps)):
        grid, m, plain = grids[slots[n]], maps[n], seen_grey or grey[slots[n]]
        brightness, contrast = _unpack(points[slots[n]], grid, plain, taught)
        area = abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]) * grid[2] * grid[3]
        first, width, height = levels[min(int(np.log2(max(area, 1.0)) + 0.5), len(levels) - 1)]
        across, down = width / levels[0, 1], height / levels[0, 2]
        for k in range(3):
            start[k] = local[k] = m[0, k] * across
            start[k + 3] = local[k + 3] = m[1, k] * down
        for step in range(steps[n] + 1):
            _look(words[first:], width, height, local, taught, plain, corners, seen)
            if step == 0:
                _agree_on_gain(taught, seen, says[0])
            _fit_gains(taught, seen, says[0], gains[n])
            cost, weight = _weigh(taught, seen, gains[n], brightness, says)
            fits[n] = 1 - cost / contrast
            if step == steps[n] or weight < 1:
                break
            _pulls(taught, seen, gains[n], brightness, says)
            _normal_equations(taught, says, weight, system)
            if _step(system, local, start) < SETTLED:
                break
        evidence[n] = _evidence(taught, seen, gains[n], backdrop) * np.sqrt(
            area / (levels[0, 1] * levels[0, 2] * count)
        )
        for k in range(3):
            m[0, k], m[1, k] = local[k] / across, local[k + 3] / down
    return maps, fits, evidence, gains


@inline
def _luma(red: np.float32, green: np.float32, blue: np.float32) -> np.float32:
    return np.float32(0.299) * red + np.float32(0.587) * green + np.float32(0.114) * blue


@summing_kernel
def _unpack(points: NDArray[np.uint8], grid: Floats, grey: bool, taught: Floats) -> tuple[np.float32, np.float32]:
    """Rows of red, green, blue, edge, weight of colour, weight of edge, u and v.

    Returns the template's brightness, and what it would cost to lay it on a flat picture of its mean colour.
    """
    count, unit = points.shape[1], np.float32(1 / 255)
    for row in range(4):
        for i in range(count):
            taught[row, i] = points[row, i]
    for i in range(count if grey else 0):
        taught[0, i] = taught[1, i] = taught[2, i] = _luma(taught[0, i], taught[1, i], taught[2, i])
    u, v, across, down = grid[0], grid[1], grid[2], grid[3]
    for i in range(count):
        taught[6, i], taught[7, i] = u + across * np.float32(points[COLUMN, i]), v + down * np.float32(points[ROW, i])
    for i in range(count):
        cover, weight = np.float32(points[COVER, i]) * unit, np.float32(points[WEIGHT, i]) * unit
        taught[4, i], taught[5, i] = weight * cover * cover * cover * cover, weight
    red = green = blue = np.float32(0)
    total = np.float32(1e-3)
    for i in range(count):
        weight = taught[4, i]
        red, green, blue = red + weight * taught[0, i], green + weight * taught[1, i], blue + weight * taught[2, i]
        total += weight
    red, green, blue = red / total, green / total, blue / total
    brightness = np.sqrt(red * red + green * green + blue * blue) + np.float32(40)
    contrast = np.float32(1e-3)
    for i in range(count):
        r, g, b, edge = taught[0, i] - red, taught[1, i] - green, taught[2, i] - blue, taught[EDGE, i] * EDGE_SHARE
        miss = ((r * r + g * g + b * b) * taught[4, i] / (brightness * brightness) + edge * edge * taught[5, i]) / (
            taught[5, i] + np.float32(1e-6)
        )
        contrast += taught[5, i] * (miss / (miss + TOLERANCE) + np.float32(0.1))
    return brightness, contrast


@inline
def _byte(word: np.uint32, shift: np.uint32) -> np.float32:
    return np.float32(np.int32(word >> shift & np.uint32(255)))


@summing_kernel
def _look(
    words: Words,
    width: int,
    height: int,
    m: NDArray[np.float64],
    taught: Floats,
    grey: bool,
    corners: Words,
    seen: Floats,
) -> None:
    """Rows of value, slope across and slope down for each of the four channels, then 1 where the picture has them."""
    count, us, vs, zero = taught.shape[1], taught[6], taught[7], np.float32(0)
    xu, xv, x0 = np.float32(m[0]), np.float32(m[1]), np.float32(m[2] - 0.5)
    yu, yv, y0 = np.float32(m[3]), np.float32(m[4]), np.float32(m[5] - 0.5)
    right, bottom, places, shown = np.float32(width - 1.001), np.float32(height - 1.001), corners[4], seen[12]
    across, down = np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        x, y = xu * us[i] + xv * vs[i] + x0, yu * us[i] + yv * vs[i] + y0
        inner_x, inner_y = min(max(x, zero), right), min(max(y, zero), bottom)
        column, row = np.int32(inner_x), np.int32(inner_y)
        places[i], across[i], down[i] = (
            row * np.int32(width) + column,
            inner_x - np.float32(column),
            inner_y - np.float32(row),
        )
        shown[i] = max(np.float32(1) - abs(x - inner_x) - abs(y - inner_y), zero)
    lower, a, b, c, d = words[width:], corners[0], corners[1], corners[2], corners[3]
    for i in range(count):
        place, beside = places[i], places[i] + np.uint32(1)
        a[i], b[i], c[i], d[i] = words[place], words[beside], lower[place], lower[beside]
    for channel in range(4):
        value, dx, dy, shift = seen[channel], seen[4 + channel], seen[8 + channel], np.uint32(8 * channel)
        for i in range(count):
            top, low = _byte(a[i], shift), _byte(c[i], shift)
            top_slope, low_slope = _byte(b[i], shift) - top, _byte(d[i], shift) - low
            top, low = top + across[i] * top_slope, low + across[i] * low_slope
            value[i], dx[i], dy[i] = (
                top + down[i] * (low - top),
                top_slope + down[i] * (low_slope - top_slope),
                low - top,
            )
    for first in range(0, 12 if grey else 0, 4):
        red, green, blue = seen[first], seen[first + 1], seen[first + 2]
        for i in range(count):
            red[i] = green[i] = blue[i] = _luma(red[i], green[i], blue[i])


@summing_kernel
def _agree_on_gain(taught: Floats, seen: Floats, say: Floats) -> None:
    """Give a say to points of the right colour and the usual ratio of lightness, not to what hides the rest."""
    count, one = taught.shape[1], np.float32(1)
    ratios, votes = np.empty(count, np.float32), np.zeros(34, np.float32)
    for i in range(count):
        known = taught[0, i] + taught[1, i] + taught[2, i] + np.float32(30)
        shown = seen[0, i] + seen[1, i] + seen[2, i] + np.float32(30)
        red, blue = taught[0, i] / known - seen[0, i] / shown, taught[2, i] / known - seen[2, i] / shown
        likeness = one / (one + (red * red + blue * blue + red * blue) * np.float32(0.04**-2))
        ratios[i], say[i] = np.float32(32) * shown / (shown + known), likeness * likeness
    for i in range(count):
        votes[np.uint32(ratios[i]) + np.uint32(1)] += say[i] * taught[4, i]
    usual, most = np.float32(16), np.float32(0)
    for step in range(32):
        near = votes[step] + 2 * votes[step + 1] + votes[step + 2]
        if near > most:
            usual, most = np.float32(step + 0.5), near
    for i in range(count):
        say[i] /= one + (ratios[i] - usual) * (ratios[i] - usual) * np.float32(0.3)


@summing_kernel
def _fit_gains(taught: Floats, seen: Floats, say: Floats, gains: Floats) -> None:
    """A colour that the object hardly reflects says little about the light, and follows the others."""
    t0 = t1 = t2 = s0 = s1 = s2 = np.float32(1e-3)
    for i in range(taught.shape[1]):
        weight = taught[4, i] * say[i] * seen[12, i]
        t0, t1, t2 = t0 + weight * taught[0, i], t1 + weight * taught[1, i], t2 + weight * taught[2, i]
        s0, s1, s2 = s0 + weight * seen[0, i], s1 + weight * seen[1, i], s2 + weight * seen[2, i]
    common, doubt = max((s0 + s1 + s2) / (t0 + t1 + t2), np.float32(0.1)), TINT_DOUBT * (t0 + t1 + t2)
    for channel, (shown, known) in enumerate(((s0, t0), (s1, t1), (s2, t2))):
        gains[channel] = min(max((shown + doubt * common) / (known + doubt), 0.8 * common), 1.25 * common)


@summing_kernel
def _weigh(taught: Floats, seen: Floats, gains: Floats, brightness: np.float32, says: Floats) -> tuple[Real, Real]:
    """Put each point's say in the first row. Returns the cost and the total weight."""
    unit = np.float32(1) / brightness
    k0, k1, k2 = unit / gains[0], unit / gains[1], unit / gains[2]
    cost = total = np.float32(0)
    for i in range(taught.shape[1]):
        r0, r1 = taught[0, i] * unit - seen[0, i] * k0, taught[1, i] * unit - seen[1, i] * k1
        r2, r3 = taught[2, i] * unit - seen[2, i] * k2, (taught[3, i] - seen[3, i]) * EDGE_SHARE
        miss = ((r0 * r0 + r1 * r1 + r2 * r2) * taught[4, i] + r3 * r3 * taught[5, i]) / (
            taught[5, i] + np.float32(1e-6)
        )
        say = TOLERANCE / (miss + TOLERANCE)
        cost += taught[5, i] * (np.float32(0.5) - (say - np.float32(0.5)) * seen[12, i])
        total += taught[5, i] * seen[12, i]
        says[0, i] = say * say
    return cost, total


@summing_kernel
def _pulls(taught: Floats, seen: Floats, gains: Floats, brightness: np.float32, says: Floats) -> None:
    """Fill the rows after the say: each point's structure tensor (xx, xy, yy) and its pull (x, y)."""
    unit = np.float32(1) / brightness
    k0, k1, k2, k3 = unit / gains[0], unit / gains[1], unit / gains[2], EDGE_SHARE
    for row, (first, second) in enumerate(((4, 4), (4, 8), (8, 8))):
        out, a, b = says[1 + row], seen[first:], seen[second:]
        for i in range(taught.shape[1]):
            colour = k0 * k0 * a[0, i] * b[0, i] + k1 * k1 * a[1, i] * b[1, i] + k2 * k2 * a[2, i] * b[2, i]
            out[i] = (taught[4, i] * colour + taught[5, i] * k3 * k3 * a[3, i] * b[3, i]) * says[0, i] * seen[12, i]
    for row in range(2):
        out, slope = says[4 + row], seen[4 + 4 * row :]
        for i in range(taught.shape[1]):
            colour = (taught[0, i] * unit - seen[0, i] * k0) * k0 * slope[0, i]
            colour += (taught[1, i] * unit - seen[1, i] * k1) * k1 * slope[1, i]
            colour += (taught[2, i] * unit - seen[2, i] * k2) * k2 * slope[2, i]
            edge = (taught[3, i] - seen[3, i]) * k3 * k3 * slope[3, i]
            out[i] = (taught[4, i] * colour + taught[5, i] * edge) * says[0, i] * seen[12, i]


@summing_kernel
def _evidence(taught: Floats, seen: Floats, gains: Floats, backdrop: Floats) -> Real:
    """Strong colours and edges are rare, so they count most. Backdrop in place of the object counts against it."""
    one, total = np.float32(1), np.float32(0)
    k0, k1, k2, b0, b1, b2 = one / gains[0], one / gains[1], one / gains[2], backdrop[0], backdrop[1], backdrop[2]
    for i in range(taught.shape[1]):
        red, green, blue = taught[0, i], taught[1, i], taught[2, i]
        unit = one / (red + green + blue + np.float32(60))
        r, g, b = (seen[0, i] * k0 - red) * unit, (seen[1, i] * k1 - green) * unit, (seen[2, i] * k2 - blue) * unit
        light = (r + g + b) * np.float32(1 / 3)
        likeness = one / (one + (r * r + g * g + b * b - np.float32(2.5) * light * light) * np.float32(0.04**-2))
        rarity = one + np.float32(5) * min(
            (max(red, max(green, blue)) - min(red, min(green, blue))) * unit, np.float32(0.4)
        )
        off = abs(seen[0, i] - b0) + abs(seen[1, i] - b1) + abs(seen[2, i] - b2)
        bare = max(one - off * np.float32(1 / 60), np.float32(0)) * (one - likeness)
        edge = (seen[3, i] - taught[3, i]) * np.float32(1 / 255)
        worth = rarity * (one - abs(edge)) + taught[3, i] * np.float32(3 / 255)
        inside = taught[4, i] * (likeness * likeness * worth - np.float32(4) * bare)
        rim = np.float32(2) * (taught[5, i] - taught[4, i]) * (np.float32(0.3) - abs(edge))
        total += seen[12, i] * (inside + rim)
    return total


@summing_kernel
def _normal_equations(taught: Floats, says: Floats, total: Real, system: NDArray[np.float64]) -> None:
    """The 6×6 matrix, and the right side as a seventh column, for the map's entries in reading order."""
    us, vs = taught[6], taught[7]
    for row, (top, left) in enumerate(((0, 0), (0, 3), (3, 3), (0, 6), (3, 6))):
        values = says[row + 1]
        uu = uv = vv = u = v = one = np.float32(0)
        for i in range(len(us)):
            along, down = values[i] * us[i], values[i] * vs[i]
            uu, uv, vv = uu + along * us[i], uv + along * vs[i], vv + down * vs[i]
            u, v, one = u + along, v + down, one + values[i]
        moments = (u, v, one, uv, vv, v, uu, uv, u)
        for j in range(3):
            if left == 6:
                system[top + j, 6] = moments[j] / total
            else:
                for k in range(3):
                    system[top + j, left + k] = system[left + k, top + j] = moments[6 - 3 * j + k] / total


@summing_kernel
def _step(system: NDArray[np.float64], m: NDArray[np.float64], start: NDArray[np.float64]) -> float:
    """Solve, move the map, and say how far."""
    # A similarity has m[0] = m[4] and m[1] = -m[3].
    for first, second, sign in ((0, 4, -1), (1, 3, 1)):
        strain = m[first] - start[first] + sign * (m[second] - start[second])
        system[first, first] += STIFFNESS
        system[second, second] += STIFFNESS
        system[first, second] += sign * STIFFNESS
        system[second, first] += sign * STIFFNESS
        system[first, 6] -= STIFFNESS * strain
        system[second, 6] -= sign * STIFFNESS * strain
    for j in range(6):
        system[j, j] += DAMPING
    for j in range(6):
        for other in range(6):
            if other != j:
                factor = system[other, j] / system[j, j]
                for k in range(j, 7):
                    system[other, k] -= factor * system[j, k]
    moved = 0.0
    for j in range(6):
        # Noise in the slopes makes plain steps too short.
        change = min(max(1.6 * system[j, 6] / system[j, j], -1.5), 1.5)
        m[j] += change
        moved = max(moved, abs(change))
    return moved
