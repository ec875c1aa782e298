"""Compensating the light on a part relative to a good view, within what a lamp or the exposure can explain."""

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.image.pyramid import ALPHA, SHOWN, Pyramid
from viewmatch.recognition.inspection.layout import SampleGrid
from viewmatch.verification.overlay import COUNTS, Template, fit_gains

MOST_EXPOSURE, MOST_TINT, MOST_SLOPE = np.log([1.6, 1.1, 1.2])
"""The largest log gains that are compensated. The slope is measured from the part's centre to its rim."""
SCATTER = 0.05
"""A point whose log brightness has this residual gets half its weight in the fit."""


def fit_light(picture: Pyramid, template: Template, placement: Doubles) -> Doubles:
    """The logarithms of the gains of red, green and blue, and the slopes of all three along x and y."""
    taught = template.planes
    grid = SampleGrid(template.matrix, template.columns, taught.shape[1] // template.columns)
    seen = picture.warp(placement @ grid.matrix, grid.columns, grid.rows)
    gains = np.log(fit_gains(taught, seen))
    known, shown = (planes[:3].mean(axis=0) + 0.02 for planes in (taught, seen))
    xs, ys = np.meshgrid(*grid.axes)
    design, ratios = np.array([np.ones(xs.size), xs.ravel(), ys.ravel()]), np.log(shown / known) - gains.mean()
    plane, counts = np.zeros(3), taught[COUNTS] * taught[ALPHA] ** 4 * seen[SHOWN] * known
    for _ in range(3):
        weighted = design * (counts / (1 + ((ratios - plane @ design) / SCATTER) ** 2))
        plane = np.linalg.solve(weighted @ design.T + np.eye(3) * (1e-3 * weighted[0].sum() + 1e-9), weighted @ ratios)
    exposure = np.clip(gains.mean() + plane[0], -MOST_EXPOSURE, MOST_EXPOSURE)
    tint = np.clip(gains - gains.mean(), -MOST_TINT, MOST_TINT)
    return np.concatenate([exposure + tint, plane[1:].clip(-MOST_SLOPE, MOST_SLOPE)])


def undo_light(colours: Floats, grid: SampleGrid, light: Doubles) -> None:
    """Remove the fitted light from (3, rows, columns) samples, in place."""
    xs, ys = grid.axes
    colours *= np.exp(-light[:3, None, None] - light[4] * ys[:, None]).astype(np.float32)
    colours *= np.exp(-light[3] * xs).astype(np.float32)
