"""How well an aligned template agrees with the picture, as numbers that the decision can weigh."""

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.jit import Real, inline, summing_kernel
from viewmatch.recognition.objects.alignment import Aligned
from viewmatch.recognition.objects.proposals import Ids
from viewmatch.recognition.objects.template import COLUMN, COVER, ROW, WEIGHT, Templates

CUES = (
    # Over the whole object, and again over the parts that do not seem hidden.
    *("lightness", "colour", "exact_colour", "edges", "outline", "shading"),
    *("clear_lightness", "clear_colour", "clear_exact_colour", "clear_edges", "clear_outline", "clear_shading"),
    "clear",  # The share of those parts.
    "worst_part",
    "texture",  # How much there was to agree on.
    "colourfulness",
    "in_frame",
    "spill",  # The share of the object that lies on the picture's plain backdrop.
    "left_over",  # The share of the picture's foreground that the object does not explain.
    "tint",
    "same_tint",
    "stretch",
    "blur",  # How far the picture has fewer pixels than the template.
    "structure",  # The edges and outline of the view or of the picture there, whichever has fewer.
)
COUNT = len(CUES)
_NO_MASK = np.zeros((0, 0), np.float32)


def agreement(
    pyramid: Pyramid, grey: bool, mask: Floats | None, templates: Templates, slots: Ids, aligned: Aligned
) -> Floats:
    """(placements, CUES). `mask` is the picture's foreground at the pyramid's size, where it is known."""
    maps, places = _from_grids(templates.points, templates.grids, slots, aligned.maps)
    samples, foreground = pyramid.sample(maps, places, 1.0), _NO_MASK if mask is None else mask
    return _compare(*templates, slots, grey, samples, maps, aligned.gains, foreground, pyramid.levels)


@summing_kernel
def _from_grids(points: NDArray[np.uint8], grids: Floats, slots: Ids, placings: Floats) -> tuple[Floats, Floats]:
    """Maps from columns and rows of each template, and its points as columns and rows."""
    maps, places = np.empty_like(placings), np.empty((len(slots), 2, points.shape[2]), np.float32)
    for n, slot in enumerate(slots):
        for axis in range(2):
            u, v, origin = placings[n, axis]
            maps[n, axis, 0], maps[n, axis, 1] = u * grids[slot, 2], v * grids[slot, 3]
            maps[n, axis, 2] = origin + u * grids[slot, 0] + v * grids[slot, 1]
            for i in range(points.shape[2]):
                places[n, axis, i] = points[slot, COLUMN + axis, i]
    return maps, places


@summing_kernel
def _compare(
    points: NDArray[np.uint8],
    grids: Floats,
    grey: NDArray[np.bool_],
    slots: Ids,
    seen_grey: bool,
    samples: NDArray[np.uint8],
    maps: Floats,
    gains: Floats,
    mask: Floats,
    levels: Ids,
) -> Floats:
    cues = np.zeros((len(slots), COUNT), np.float32)
    count, foreground = points.shape[2], mask.sum()
    taught, seen, local = (
        np.empty((3, count), np.float32),
        np.empty((3, count), np.float32),
        np.zeros((12, count), np.float32),
    )
    weights = np.empty((3, count), np.float32)
    for n, slot in enumerate(slots):
        width, m, out = int(grids[slot, 4]), maps[n], cues[n]
        for channel in range(3):
            gain = np.float32(1) / gains[n, channel]
            for i in range(count):
                taught[channel, i], seen[channel, i] = (
                    points[slot, channel, i],
                    np.float32(samples[n, i, channel]) * gain,
                )
        if seen_grey or grey[slot]:
            _drop_colour(taught)
            _drop_colour(seen)
        area = abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0])
        out[16], spill, covered = _weights(points[slot], m, mask, levels[0, 1], levels[0, 2], weights)
        if foreground:
            out[17], out[18] = spill, max(1 - covered * area / foreground, 0)

        _colours(taught, seen, local)
        _gradients(taught, seen, points[slot, COVER], width, local)
        weights[2, :] = 1
        out[23] = _summarise(local, weights, out)[2]
        out[12], out[13] = _clear_parts(local, weights, width)
        out[14], out[15], _ = _summarise(local, weights, out[6:])

        red, green, blue = np.log(gains[n, 0]), np.log(gains[n, 1]), np.log(gains[n, 2])
        # Lamps and daylight differ along blue against red. A cast toward green or purple is rarer.
        out[19] = np.hypot(red - blue, 2 * (2 * green - red - blue))
        out[20] = 1 / (1 + (out[19] / 0.05) ** 2)
        a, b, c, d = (
            m[0, 0] / grids[slot, 2],
            m[0, 1] / grids[slot, 3],
            m[1, 0] / grids[slot, 2],
            m[1, 1] / grids[slot, 3],
        )
        out[21] = min(np.hypot(a - d, b + c) / (np.hypot(a + d, b - c) + 1e-6), 1)
        out[22] = max(-np.log(area + 1e-6), 0)
    return cues


@summing_kernel
def _drop_colour(planes: Floats) -> None:
    red, green, blue = planes[0], planes[1], planes[2]
    for i in range(len(red)):
        red[i] = green[i] = blue[i] = (
            np.float32(0.299) * red[i] + np.float32(0.587) * green[i] + np.float32(0.114) * blue[i]
        )


@summing_kernel
def _weights(
    points: NDArray[np.uint8], m: Floats, mask: Floats, width: int, height: int, weights: Floats
) -> tuple[Real, Real, Real]:
    """Fill the weights of inside and rim. Returns the shares in frame and on backdrop, and the area on foreground."""
    total = shown = solid = covered = np.float32(1e-3)
    for i in range(points.shape[1]):
        column, row = np.float32(points[COLUMN, i]), np.float32(points[ROW, i])
        x, y = m[0, 0] * column + m[0, 1] * row + m[0, 2], m[1, 0] * column + m[1, 1] * row + m[1, 2]
        cover, weight = (
            np.float32(points[COVER, i]) * np.float32(1 / 255),
            np.float32(points[WEIGHT, i]) * np.float32(1 / 255),
        )
        inside = 0 <= x < width and 0 <= y < height
        weights[0, i] = weight * cover * cover * cover * cover if inside else np.float32(0)
        weights[1, i] = weight if 1 <= x < width - 1 and 1 <= y < height - 1 else np.float32(0)
        total += weight
        if inside:
            shown += weight
            if len(mask):
                solid, covered = solid + cover, covered + cover * mask[int(y), int(x)]
    return shown / total, 1 - covered / solid, covered


@summing_kernel
def _colours(taught: Floats, seen: Floats, local: Floats) -> None:
    """Rows 0 to 6: likeness of lightness, colour, exact colour and, loosely, both; the two lightnesses; chroma."""
    one, half = np.float32(1), np.float32(0.5)
    for i in range(taught.shape[1]):
        local[4, i] = taught[0, i] + taught[1, i] + taught[2, i] + np.float32(60)
    for i in range(taught.shape[1]):
        local[5, i] = seen[0, i] + seen[1, i] + seen[2, i] + np.float32(60)
    gaps = np.empty(taught.shape[1], np.float32)
    for i in range(taught.shape[1]):
        a, b = (
            (taught[0, i] - taught[1, i]) / local[4, i],
            (half * (taught[0, i] + taught[1, i]) - taught[2, i]) / local[4, i],
        )
        c, d = (
            (seen[0, i] - seen[1, i]) / local[5, i] - a,
            (half * (seen[0, i] + seen[1, i]) - seen[2, i]) / local[5, i] - b,
        )
        gaps[i], local[6, i] = c * c + d * d, np.sqrt(a * a + b * b)
    for i in range(taught.shape[1]):
        step = (local[4, i] - local[5, i]) / (local[4, i] + local[5, i])
        local[0, i] = one / (one + step * step * np.float32(0.06**-2))
        local[1, i] = one / (one + gaps[i] * np.float32(0.06**-2))
        local[2, i] = one / (one + gaps[i] * np.float32(0.018**-2))
        local[3, i] = one / (one + step * step * np.float32(0.16**-2) + gaps[i] * np.float32(0.08**-2))


@summing_kernel
def _gradients(taught: Floats, seen: Floats, cover: NDArray[np.uint8], width: int, local: Floats) -> None:
    """Rows 7 to 11: the product of the softly normalised gradients, their squares, outline found and expected."""
    local[7:, :] = 0
    first, one, row = np.uint64(width), np.uint64(1), np.uint64(width)
    last = np.uint64(taught.shape[1] - width)
    product, known, shown, found, expected = local[7], local[8], local[9], local[10], local[11]
    normal_x, normal_y = np.zeros(len(cover), np.float32), np.zeros(len(cover), np.float32)
    for i in range(first, last):
        normal_x[i] = (np.float32(cover[i + one]) - np.float32(cover[i - one])) * np.float32(1 / 255)
        normal_y[i] = (np.float32(cover[i + row]) - np.float32(cover[i - row])) * np.float32(1 / 255)
    for channel in range(3):
        t, s = taught[channel], seen[channel]
        for i in range(first, last):
            tx, ty, sx, sy = (
                t[i + one] - t[i - one],
                t[i + row] - t[i - row],
                s[i + one] - s[i - one],
                s[i + row] - s[i - row],
            )
            product[i] += tx * sx + ty * sy
            known[i] += tx * tx + ty * ty
        for i in range(first, last):
            sx, sy = s[i + one] - s[i - one], s[i + row] - s[i - row]
            across, along = sx * normal_x[i] + sy * normal_y[i], sx * normal_y[i] - sy * normal_x[i]
            shown[i] += sx * sx + sy * sy
            found[i] += across * across - along * along
    for i in range(first, last):
        doubt = np.float32(0.05) * local[4, i]
        a, b = np.float32(1) / (known[i] + doubt * doubt), np.float32(1) / (shown[i] + doubt * doubt)
        product[i], known[i], shown[i], found[i] = product[i] * np.sqrt(a * b), known[i] * a, shown[i] * b, found[i] * b
    for i in range(first, last):
        expected[i] = normal_x[i] * normal_x[i] + normal_y[i] * normal_y[i]


@inline
def _sharp(likeness: Real) -> Real:
    """The step from 0.95 to 0.99 means more than that from 0.55 to 0.59."""
    return -np.log(1.03 - min(max(likeness, 0.0), 1.0))


@summing_kernel
def _summarise(local: Floats, weights: Floats, out: Floats) -> tuple[Real, Real, Real]:
    """The first six cues, under the weights times their third row. Returns texture, colourfulness and structure."""
    light = colour = exact = chroma = product = known = shown = found = expected = np.float32(0)
    t = s = tt = ss = ts = np.float32(0)
    total = np.float32(1e-3)
    for i in range(local.shape[1]):
        inner, rim = weights[0, i] * weights[2, i], weights[1, i] * weights[2, i]
        total += inner
        light, colour, exact = light + inner * local[0, i], colour + inner * local[1, i], exact + inner * local[2, i]
        chroma += inner * min(local[6, i], np.float32(0.3))
        product, known, shown = product + inner * local[7, i], known + inner * local[8, i], shown + inner * local[9, i]
        found, expected = found + rim * local[10, i], expected + rim * local[11, i]
        a, b = local[4, i] - np.float32(400), local[5, i] - np.float32(400)
        t, s, tt, ss, ts = t + inner * a, s + inner * b, tt + inner * a * a, ss + inner * b * b, ts + inner * a * b
    out[0], out[1], out[2] = _sharp(light / total), _sharp(colour / total), _sharp(exact / total)
    out[3] = _sharp(2 * product / (known + shown + 0.02 * total))
    out[4] = _sharp(found / (expected + 3))
    out[5] = _sharp(2 * (ts - t * s / total) / (tt - t * t / total + ss - s * s / total + 100 * total))
    return np.log(1 + known / 20), chroma / total / 0.3, np.log(1 + min(known + expected, shown + found) / 20)


@summing_kernel
def _clear_parts(local: Floats, weights: Floats, width: int) -> tuple[Real, Real]:
    """Mark in the weights' third row where the neighbourhood agrees. Returns that share, and the worst miss."""
    count, reach = local.shape[1], 2 * width + 2
    sums, lines = np.zeros((2, count + 2 * reach), np.float32), np.zeros(count + 2 * reach, np.float32)
    for i in range(count):
        sums[0, reach + i], sums[1, reach + i] = weights[0, i] * local[3, i], weights[0, i]
    for plane in sums:
        for i in range(count + 4 * width):
            lines[i] = plane[i] + plane[i + 1] + plane[i + 2] + plane[i + 3] + plane[i + 4]
        a, b, c, d = lines[width:], lines[2 * width :], lines[3 * width :], lines[4 * width :]
        for i in range(count):
            plane[i] = lines[i] + a[i] + b[i] + c[i] + d[i]
    clear = harm = np.float32(0)
    total = np.float32(1e-3)
    for i in range(count):
        likeness = sums[0, i] / (sums[1, i] + np.float32(1e-3))
        weights[2, i] = min(max((likeness - np.float32(0.45)) * np.float32(4), np.float32(0)), np.float32(1))
        miss = (np.float32(1) - likeness) * (np.float32(1) - likeness)
        clear, harm, total = (
            clear + weights[0, i] * weights[2, i],
            harm + weights[0, i] * miss * miss * miss,
            total + weights[0, i],
        )
    return clear / total, (harm / total) ** (1 / 6)
