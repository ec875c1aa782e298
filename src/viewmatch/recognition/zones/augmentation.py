"""Data augmentation: copies of the taught views in other light, which teach the regression what to ignore."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from viewmatch.arrays import Floats
from viewmatch.density.zone_cells import SIDE, zone_cells
from viewmatch.recognition.zones.extraction import Crops

COPIES = 32
"""The least number of copies for each label of a zone, however few views it has."""
SHADED = 0.4
"""The share of the copies on which a shadow falls."""
_SKYLIGHT = np.array([1, 0.95, 0.85], np.float32)[:, None, None]
"""Shade is bluish."""
_OFFSETS = np.linspace(-1, 1, SIDE, dtype=np.float32)


def augmented(views: Sequence[Crops], grey: bool, seed: int) -> Floats:
    """The cells of the unchanged views, followed by those of augmented copies of each in turn.

    The labels of a zone share a seed. They get the same augmentations, so the regression cannot learn from the noise.
    """
    random, count = np.random.default_rng(seed), max(COPIES, 2 * len(views))

    def uniform(low: float, high: float, channels: int = 1) -> Floats:
        return random.uniform(low, high, (count, channels, 1, 1)).astype(np.float32)

    colours = np.array(
        [views[row % len(views)].colours[0] / (views[row % len(views)].exposure + 1e-3) for row in range(count)]
    )
    if grey:  # A night mode may show any colour light or dark.
        mixes = random.dirichlet((0.5, 0.5, 0.5), count).astype(np.float32)
        colours = np.einsum("nc,ncyx->nyx", mixes, colours)[:, None]
    padded, shifts = np.pad(colours, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge"), random.integers(3, size=(count, 2))
    colours = np.array([one[:, y : y + SIDE, x : x + SIDE] for one, (x, y) in zip(padded, shifts, strict=True)])
    depth = uniform(0.2, 0.6) * (uniform(0, 1) < SHADED) * (1 if grey else _SKYLIGHT)
    colours *= 1 - depth * np.clip(_blotches(random, count) * uniform(2, 8), 0, 1)
    colours += uniform(0, 0.8) * (ndimage.uniform_filter(colours, (1, 1, 3, 3), mode="nearest") - colours)
    colours = np.maximum(colours + uniform(0, 0.04) * random.standard_normal((count, 1, SIDE, SIDE), np.float32), 0)
    logs = np.empty((count, 3, SIDE, SIDE), np.float32)
    for row, view in enumerate(views):
        own = np.broadcast_to(colours, logs.shape)[row :: len(views)] * np.float32(view.exposure + 1e-3)
        logs[row :: len(views)] = view._replace(colours=own).logs(grey)
    # Haze and glare change the contrast; a lamp nearby changes the brightness and the tint.
    mean = logs.mean(axis=(1, 2, 3), keepdims=True)
    logs = (logs - mean) * np.exp(uniform(-0.6, 0.35)) + (
        mean + uniform(-0.1, 0.1) + uniform(-0.05, 0.05, 1 if grey else 3)
    )
    if grey:  # The camera's own lamp lights one side of a zone more than the other.
        logs += uniform(-0.25, 0.25) * _OFFSETS + uniform(-0.25, 0.25) * _OFFSETS[:, None]
    logs[: len(views)] = [view.logs(grey)[0] for view in views]
    return zone_cells(logs)


def intruded(views: Sequence[Crops], grey: bool, seed: int) -> Floats:
    """The cells of copies whose centre is covered by something that was never taught: blotches of random colours."""
    random, count = np.random.default_rng(seed), COPIES * len(views)
    logs = np.concatenate([view.logs(grey) for view in views] * COPIES)
    covered = np.hypot(_OFFSETS[:, None], _OFFSETS) + 0.2 * _blotches(random, count) < random.uniform(
        0.5, 0.9, (count, 1, 1, 1)
    )
    paints = random.normal(0, 0.5, (2, count, 1, 1, 1)) + random.normal(0, 0.3 * (not grey), (2, count, 3, 1, 1))
    things = logs.mean() + np.where(_blotches(random, count) > 0, *paints) + 0.15 * _blotches(random, count)
    return zone_cells(np.where(covered, things, logs).astype(np.float32))


def _blotches(random: np.random.Generator, count: int) -> Floats:
    """(count, 1, SIDE, SIDE) smooth noise of unit deviation, from the size of leaves to that of the whole zone."""
    squares = fft.fftfreq(SIDE)[:, None] ** 2 + fft.rfftfreq(SIDE) ** 2
    sigmas = np.exp(random.uniform(np.log(2), np.log(SIDE / 2), (count, 1, 1, 1)))
    spectra = fft.rfft2(random.standard_normal((count, 1, SIDE, SIDE))) * np.exp(-2 * (np.pi * sigmas) ** 2 * squares)
    spectra[..., 0, 0] = 0
    fields = fft.irfft2(spectra)
    return (fields / fields.std(axis=(2, 3), keepdims=True)).astype(np.float32)
