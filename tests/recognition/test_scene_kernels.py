import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from painted_places import place, shot, through_fisheye
from scipy import fft, ndimage

from viewmatch.density import patch_codes as codes
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.density.scene_layout import CHANNELS, COLUMNS, ROWS, blur
from viewmatch.features.borders import small_frame
from viewmatch.image.filters import smoothed
from viewmatch.image.local_contrast import pooled, spread
from viewmatch.recognition.scenes.extraction import SceneExtractor, SeenScene, TaughtScene
from viewmatch.verification.coherence import coherence, mutual_nearest
from viewmatch.verification.registration import agreement, register, resample


def random_planes(seed):
    return np.random.default_rng(seed).standard_normal((CHANNELS, ROWS, COLUMNS), np.float32)


def test_the_filters_follow_their_formulas():
    plane, tent = random_planes(0)[0], np.array([1, 3, 5, 7, 7, 5, 3, 1]) / 32
    binomial = np.outer([1, 2, 1], [1, 2, 1]) / 16
    assert smoothed(plane) == pytest.approx(ndimage.convolve(plane, binomial, mode="nearest"), abs=1e-5)
    assert pooled(plane) == pytest.approx(
        sliding_window_view(np.pad(plane, 2), (8, 8))[::4, ::4] @ tent @ tent, abs=1e-5
    )
    assert spread(plane) == pytest.approx(ndimage.zoom(plane, 4, order=1, mode="nearest", grid_mode=True), abs=1e-5)
    expected = ndimage.gaussian_filter(random_planes(0), 1.5, mode="constant", truncate=8, axes=(1, 2))
    assert blur(random_planes(0), 1.5) == pytest.approx(expected, abs=1e-5)


def test_orientation_cells_follow_their_formula():
    light = random_planes(0)[0]
    dy, dx = (np.pad(slope[1:-1, 1:-1], 1) for slope in np.gradient(smoothed(light)))
    magnitude = np.hypot(dx, dy)
    weights = magnitude / (magnitude + spread(smoothed(smoothed(smoothed(smoothed(pooled(magnitude)))))) + 0.02)
    turns = np.arctan2(dy, dx) - np.arange(DIRECTIONS)[:, None, None] * np.pi / 4
    channels = np.float32(weights * np.maximum(np.cos(turns) - 0.5**0.5, 0) / (1 - 0.5**0.5))
    expected = np.array([*np.sqrt(list(map(pooled, channels))), pooled(magnitude)])
    assert orientation_cells(light, np.ones_like(light), 0.02) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("stride", [1, 2])
def test_a_patch_code_holds_the_signs_of_whitened_frequencies(stride):
    cells = random_planes(0)[:DIRECTIONS]
    patches = sliding_window_view(np.tensordot(codes.HARMONICS, cells, 1), (5, 5), (1, 2))[:, ::stride, ::stride]
    spectra = fft.dctn(patches, axes=(3, 4), norm="ortho")
    terms = np.array([spectra[harmonic, :, :, down, across].ravel() for harmonic, down, across in codes._TERMS]).T
    expected = (terms - terms.mean(axis=0)) / (terms.std(axis=0) + 1e-3) @ codes._PLANES.T > 0
    found = codes.patch_codes(cells, np.ones((ROWS, COLUMNS), np.float32), stride)
    assert np.mean(np.unpackbits(found.codes.T.copy().view(np.uint8), axis=1, bitorder="little") == expected) > 0.999
    assert found.places[:, -1].tolist() == [(COLUMNS - 5) // stride * stride, (ROWS - 5) // stride * stride]


def test_matches_are_mutual_and_their_runners_up_lie_elsewhere():
    random = np.random.default_rng(0)
    first, second = (random.integers(2**64, size=(2, count), dtype=np.uint64) for count in (40, 100))
    table, places = (
        np.bitwise_count(first[:, :, None] ^ second[:, None]).sum(axis=0),
        np.indices((10, 10), np.int16).reshape(2, -1),
    )
    matches, leads = mutual_nearest(first, second, places)
    best = table.argmin(axis=1)
    assert set(matches[:, 1]) == set(best[table.min(axis=1) == table.min(axis=0)[best]])
    assert (matches[:, 1] == best[matches[:, 0]]).all()
    elsewhere = abs(places[:, matches[:, 1], None] - places[:, None]).max(axis=0) > 2
    assert (leads + table[*matches.T] == np.where(elsewhere, table[matches[:, 0]], 128).min(axis=1)).all()


def test_patches_cohere_at_the_cameras_shift_even_in_the_dark_and_not_in_another_place():
    view = TaughtScene(SeenScene(shot(place(0)), SceneExtractor(stride=2)).packed())
    moved, other = (SeenScene(one, SceneExtractor()) for one in (shot(place(0), 29, -12, exposure=0.2), shot(place(1))))
    share, shift = coherence(view.patches, moved.patches)
    assert share > 0.3 > 0.03 > coherence(view.patches, other.patches).share
    assert shift == pytest.approx(np.array([-29, 12]) * view.grid[0] / 320, abs=0.3)


def test_only_a_border_is_left_out():
    assert small_frame(shot(place(0)), 80, 64)[1].all()
    planes, shown = small_frame(through_fisheye(shot(place(0))), 80, 64)
    lit = planes.max(axis=0) > 0
    assert not (shown & ~lit).any()
    assert shown.sum() > 0.8 * lit.sum()


def test_resampling_is_bilinear():
    warp = np.array([[0.8, 0.1, 0.02], [-0.05, 0.7, -0.03], [0, 0, 1]])
    y, x = np.indices((ROWS, COLUMNS)) + 0.5
    u, v = np.tensordot(warp[:2], [x / COLUMNS - 0.5, y / ROWS - 0.5, np.ones_like(x)], 1) + 0.5
    expected = [
        ndimage.map_coordinates(plane, [v * ROWS - 0.5, u * COLUMNS - 0.5], order=1) for plane in random_planes(0)
    ]
    assert resample(random_planes(0), warp) == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_registration_recovers_a_warp_behind_a_passer_by(seed):
    view = 2 * blur(random_planes(seed), 1.0)
    view[-1] = 1
    warp = np.eye(3)
    warp[:2] += np.random.default_rng(seed).uniform(-0.04, 0.04, (2, 3))
    query = resample(view, warp)
    query[:-1, :, 5:9] = 2 * blur(random_planes(9), 1.0)[:-1, :, 5:9]
    found = register(query, view, np.eye(3), 12)
    assert found == pytest.approx(warp, abs=0.005)
    assert agreement(query, view, found) > 0.98
