"""Refining a homography against the pixels: robust Gauss-Newton steps with the mean gradient of view and picture.

This is the efficient second-order minimisation of Benhimane and Malis (2004). Most of the local mean is subtracted from
the residual, so that shadows and glare do not bias the fit.
"""

import numpy as np

from viewmatch.arrays import Doubles, Floats, Integers, Words
from viewmatch.geometry.homography import normal_equations, prefer_similarity, product, solve
from viewmatch.image.pyramid import SHOWN, Pyramid, warp
from viewmatch.jit import Real, summing_kernel
from viewmatch.verification.overlay import COUNTS, PRIOR, Template, drop_colour, fit_gains, overlay, remove_shading

SHADING = 0.75
TOLERANCE = np.float32(0.05**2)
"""The squared colour residual, on a scale of 0 to 1, at which a pixel away from edges has a quarter of its weight."""
STIFFNESS = 3.0
"""The strength of the regularisation toward a similarity.

It scales with the residual, so an exact fit is almost free.
"""
SETTLED = 0.02
"""The iterations end at a step smaller than this, in grid points."""


def align(
    picture: Pyramid, template: Template, matrix: Doubles, steps: int, grey: bool, rigid: bool = False
) -> Doubles:
    """Refine `matrix`, which maps the view's coordinates into the picture.

    With `grey`, only lightness counts. With `rigid`, the result is a similarity.
    """
    return _align(picture.words, picture.levels, *template, matrix, steps, grey, 1e3 if rigid else 2e-4)


@summing_kernel
def _align(
    words: Words,
    levels: Integers,
    taught: Floats,
    columns: int,
    grid: Doubles,
    masked: bool,
    matrix: Doubles,
    steps: int,
    grey: bool,
    least_stiffness: float,
) -> Doubles:
    count, spacing = taught.shape[1], grid[0, 0]
    seen, expected, residuals = (
        np.empty((5, count), np.float32),
        np.empty((3, count), np.float32),
        np.empty((3, count), np.float32),
    )
    weights, places, terms = (
        np.empty(count, np.float32),
        np.empty((2, count), np.float32),
        np.zeros((9, count), np.float32),
    )
    for y in range(count // columns):
        us, vs, v = places[0, y * columns :], places[1, y * columns :], np.float32((y + 0.5) * spacing + grid[1, 2])
        for x in range(columns):
            us[x], vs[x] = np.float32(np.int32(x)) * np.float32(spacing) + np.float32(0.5 * spacing + grid[0, 2]), v
    if grey:
        taught = taught.copy()
        drop_colour(taught)
    system, gains = np.empty((8, 9)), np.ones(3, np.float32)
    for step in range(steps):
        warp(words, levels, product(matrix, grid), columns, seen)
        if grey:
            drop_colour(seen)
        if step % 3 == 0:
            gains = fit_gains(taught, seen)
        overlay(taught, seen, gains, columns, masked, expected)
        for i in range(count):
            weights[i] = taught[COUNTS, i] * seen[SHOWN, i]
        for channel in range(3):
            for i in range(count):
                residuals[channel, i] = expected[channel, i] - seen[channel, i]
        remove_shading(residuals, weights, columns, SHADING)
        misfit = _point_terms(expected, seen, residuals, weights, taught[PRIOR], columns, terms)
        # Noise in the image gradients makes plain steps too short.
        if not normal_equations(terms, places, 1.25 * spacing, system):
            break
        prefer_similarity(system, matrix, STIFFNESS * misfit * spacing**2 + least_stiffness)
        change = solve(system, 2e-3)
        moved = 0.0
        for entry in range(8):
            moved = max(moved, abs(change[entry // 3, entry % 3] - (entry % 4 == 0)))
        if not moved < 0.5:
            break
        matrix = product(matrix, change)
        if moved < SETTLED * spacing:
            break
    return matrix


@summing_kernel
def _point_terms(
    expected: Floats, seen: Floats, residuals: Floats, weights: Floats, prior: Floats, width: int, out: Floats
) -> Real:
    """Fill in each point's weighted structure tensor (xx, xy, yy) and gradient of the cost (x, y).

    Returns the ratio of the squared residuals to the squared image gradients.
    """
    first, last, one, row = np.uint64(width), np.uint64(len(weights) - width), np.uint64(1), np.uint64(width)
    quarter, errors, slopes = np.float32(0.25), np.float32(0), np.float32(1e-9)
    xx, xy, yy, px, py, squares, edges = out[0], out[1], out[2], out[3], out[4], out[5], out[6]
    for plane in range(7):
        for i in range(len(weights)):
            out[plane, i] = 0
    for channel in range(3):
        t, s, residual, dx, dy = expected[channel], seen[channel], residuals[channel], out[7], out[8]
        for i in range(first, last):
            tx, ty = t[i + one] - t[i - one], t[i + row] - t[i - row]
            dx[i], dy[i] = quarter * (tx + s[i + one] - s[i - one]), quarter * (ty + s[i + row] - s[i - row])
            edges[i] += tx * tx + ty * ty
        for i in range(first, last):
            xx[i], xy[i], yy[i] = xx[i] + dx[i] * dx[i], xy[i] + dx[i] * dy[i], yy[i] + dy[i] * dy[i]
        for i in range(first, last):
            px[i], py[i], squares[i] = (
                px[i] + dx[i] * residual[i],
                py[i] + dy[i] * residual[i],
                squares[i] + residual[i] * residual[i],
            )
    for i in range(len(weights)):
        allowed = np.float32(3) * TOLERANCE + quarter * edges[i]
        weight = allowed / (allowed + squares[i])
        # A strong edge gets more influence than a faint one, but less than in plain least squares.
        edges[i] = weight = weights[i] * prior[i] * weight * weight / np.sqrt(allowed)
        errors, slopes = errors + weight * squares[i], slopes + weight * (xx[i] + yy[i])
    for plane in range(5):
        for i in range(len(weights)):
            out[plane, i] *= edges[i]
    return errors / slopes
