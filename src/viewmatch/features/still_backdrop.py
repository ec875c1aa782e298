"""Segmenting a view by its difference from other views of the same static camera."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from viewmatch.arrays import Flags, Floats
from viewmatch.features.cutout import Cutout
from viewmatch.image.pyramid import build_pyramid
from viewmatch.image.reduction import reduce

SIDE, SHAKE, RIM = 64, 3, 4
"""In pixels: the side at which views are compared, the largest camera shift, and the rim that is used to estimate it.
"""
CHANGED = 0.06
"""The colour difference that counts as a change. A share of the local contrast is added to it."""
STILL_RIM, LEAST_THING = 0.85, 0.04
"""The share of the rim that a still camera leaves unchanged; and the least share of the view that a thing takes up."""

_INNER = np.s_[..., SHAKE:-SHAKE, SHAKE:-SHAKE]
_ON_RIM = np.pad(np.zeros((SIDE - 2 * SHAKE - 2 * RIM,) * 2, np.bool_), RIM, constant_values=True)
_SLOPES = np.array([np.ones(_ON_RIM.shape), *np.indices(_ON_RIM.shape)], np.float32)
_FROM_RIM = np.linalg.pinv(_SLOPES[:, _ON_RIM])
"""Fits a linear change of lighting across the view to the pixels of the rim."""


def without_still_backdrop(view: Cutout, others: Iterable[Cutout]) -> Cutout:
    """The view, made transparent around what changes from it to the others. It stays as it is if the camera moved."""
    own, changes, moved = _planes(view), [], 0
    for other in others:
        if not other.masked and abs(other.bounds.width / view.bounds.width - 1) < 0.02:
            if (changed := _changed(own, _planes(other))) is not None:
                changes.append(changed)
            elif (moved := moved + 1) > 2 + len(changes):
                break
    if not changes:
        return view
    # The object differs from most other views, whereas nearby backdrop is occluded in only some. A plain object that
    # rotates changes only along its outline, so the gaps between changes are filled along rows and columns.
    counts = sliding_window_view(np.mean(changes, axis=0) > 0.6, (3, 3)).sum(axis=(2, 3))
    thing = _spanned(_spanned(np.pad(counts >= 4, SHAKE + 1)).T).T
    if thing.mean() < LEAST_THING:
        return view
    pixels = view.pyramid.level(0).copy()
    pixels[..., 3] = 255 * reduce(255 * thing.view(np.uint8)[..., None], *pixels.shape[1::-1])[0] + 0.5
    return replace(view, pyramid=build_pyramid(pixels))


def _planes(view: Cutout) -> Floats:
    return reduce(view.pyramid.level_of(2 * SIDE**2), SIDE, SIDE, channels=3)


def _changed(own: Floats, other: Floats) -> Flags | None:
    """The mask of changed pixels after the best shift and lighting correction, or None if the rims disagree."""
    own, shifted = own[_INNER], sliding_window_view(other, _ON_RIM.shape, (1, 2))
    green, greens = own[1, _ON_RIM], shifted[1][..., _ON_RIM]
    errors = abs(greens * (green.sum() / (greens.sum(axis=2, keepdims=True) + 1e-6)) - green).sum(axis=2)
    other = shifted[:, *np.unravel_index(errors.argmin(), errors.shape)]
    gains = np.log((own[:, _ON_RIM] + 0.05) / (other[:, _ON_RIM] + 0.05)) @ _FROM_RIM
    other = (other + 0.05) * np.exp(np.tensordot(gains, _SLOPES, 1)) - 0.05
    contrast = np.hypot(*np.gradient(own[1]))
    changed = abs(own - other).max(axis=0) > CHANGED + 0.7 * contrast
    return changed if changed[_ON_RIM].mean() <= 1 - STILL_RIM else None


def _spanned(marked: Flags) -> Flags:
    """In each row, from the first marked pixel to the last."""
    return np.logical_or.accumulate(marked, axis=1) & np.logical_or.accumulate(marked[:, ::-1], axis=1)[:, ::-1]
