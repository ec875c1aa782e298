import numpy as np
import pytest

from viewmatch.density import zone_cells as zones
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.image.local_contrast import pooled

WHOLE = np.ones((zones.SIDE, zones.SIDE), np.float32)


def logs(seed):
    random = np.random.default_rng(seed)
    return np.float32(random.normal(0, 1, (3, 3, *WHOLE.shape)) * np.geomspace(0.002, 2, zones.SIDE))


def test_the_cells_equal_plain_numpy():
    def means(planes):
        return np.array([pooled(np.float32(plane)) / pooled(WHOLE) for plane in planes])

    for (red, green, blue), cells in zip(logs(0), zones.zone_cells(logs(0)), strict=True):
        light, opponents = 0.3 * red + 0.59 * green + 0.11 * blue, [red - green, (red + green) / 2 - blue]
        *directions, magnitude = orientation_cells(light, WHOLE, zones.FAINT)
        centres = np.linspace(np.log(zones.WEAKEST), np.log(zones.STRONGEST), zones.LEVELS)
        levels = [np.interp(np.log(magnitude / pooled(WHOLE)), centres, peak) for peak in np.eye(zones.LEVELS)]
        deviations = means(abs(one - pooled(one).sum() / pooled(WHOLE).sum()) for one in opponents)
        expected = np.array([*directions, *np.sqrt([*levels, *deviations]), *means([light, *opponents])])
        assert cells == pytest.approx(expected.reshape(cells.shape), abs=2e-3)


def test_a_grey_shadow_changes_no_channel_of_colour():
    shadow = np.float32(np.indices(WHOLE.shape).sum(axis=0) > 30)
    lit, shaded = zones.zone_cells(logs(1)), zones.zone_cells(logs(1) - shadow)
    for channels in (slice(zones.CHROMA, zones.BRIGHTNESS), slice(zones.COLOUR, None)):
        assert shaded[:, channels] == pytest.approx(lit[:, channels], abs=1e-4)


def test_comparing_equals_plain_numpy():
    first, second, pairs = zones.zone_cells(logs(2)), zones.zone_cells(logs(3)), np.array([[0, 2], [1, 1], [2, 0]])
    weights = np.float32(np.random.default_rng(0).dirichlet(np.ones(zones.CELLS**2)))
    a, b = (one[:, :DIRECTIONS] - one[:, :DIRECTIONS].mean(axis=1, keepdims=True) for one in (first, second[::-1]))
    correlations = (2 * (a * b).sum(axis=1) + zones.PLAIN) / ((a**2 + b**2).sum(axis=1) + zones.PLAIN)
    expected = np.c_[correlations @ weights, ((first - second[::-1]) ** 2).sum(axis=1) @ weights]
    assert zones.compare_cells(first, second, pairs, weights) == pytest.approx(expected, abs=1e-4)
