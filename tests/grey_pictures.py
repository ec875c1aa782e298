"""Grey pictures and random histograms for the tests of receptive fields."""

import numpy as np
from scipy.ndimage import gaussian_filter

from viewmatch.density.histogram import Histogram
from viewmatch.media.picture import Picture


def blobs(seed, shape=(64, 80), blur=1.5):
    """Smooth random grey levels. A pair of blurs gives them a grain."""
    levels = gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return np.clip(128 + 40 * levels / (levels.std() or 1), 0, 255).astype(np.uint8)


def as_picture(grey, mask=None):
    return Picture(np.ascontiguousarray(np.dstack([grey if mask is None else grey * mask] * 3)), mask)


def random_counts(seed, shape=(6, 7)):
    """About half of the cells are empty."""
    random = np.random.default_rng(seed)
    return random.integers(1, 50, shape) * (random.random(shape) < 0.5)


def random_histogram(seed):
    return Histogram.from_counts(random_counts(seed))
