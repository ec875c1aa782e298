import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from painted_places import place, shot, through_fisheye
from scipy import ndimage

from viewmatch.media.picture import Picture
from viewmatch.recognition.scenes.cells import CHANNELS, COLUMNS, DIRECTIONS, ROWS, blur, encode_cells, layout
from viewmatch.recognition.scenes.frame import small_frame
from viewmatch.recognition.scenes.patches import REACH_X, REACH_Y, correlate, likeness, surprise
from viewmatch.recognition.scenes.registration import agreement, register, resample


def random_planes(seed):
    return np.random.default_rng(seed).standard_normal((CHANNELS, ROWS, COLUMNS), np.float32)


def with_slack(values):
    return ndimage.maximum_filter(values, 3, axes=(0, 1))


def test_blur_is_gaussian():
    expected = ndimage.gaussian_filter(random_planes(0), 1.5, mode="constant", truncate=8, axes=(1, 2))
    assert blur(random_planes(0), 1.5) == pytest.approx(expected, abs=1e-5)


def test_correlation_and_its_scores_follow_their_formulas():
    query, view = random_planes(0), random_planes(1)
    shifted = sliding_window_view(np.pad(view, ((0,), (REACH_Y,), (REACH_X,))), (ROWS, COLUMNS), (1, 2))
    products = np.einsum("cyx,cijyx->ijyx", query, shifted)
    patches = sliding_window_view(products, (4, 4), (2, 3))[:, :, ::2, ::2].mean(axis=(4, 5))
    volume = correlate(query, view)
    assert volume == pytest.approx(patches.reshape(volume.shape), abs=1e-5)
    assert likeness(volume)[0] == pytest.approx(with_slack(patches).mean(axis=(2, 3)).max(), rel=1e-4)
    scores = np.maximum(patches - patches.mean(axis=(0, 1)), 0) ** 2 / (patches.var(axis=(0, 1)) + 0.01)
    groups = sliding_window_view(with_slack(scores), (3, 3), (2, 3))[..., ::2, ::2].mean(axis=(4, 5))
    assert surprise(volume) == pytest.approx(with_slack(groups).mean(axis=(2, 3)).max(), rel=1e-3)


def test_likeness_finds_the_shift():
    view = np.roll(random_planes(0), (-1, 4), (1, 2))
    assert likeness(correlate(random_planes(0), view))[1:] == pytest.approx((4 / COLUMNS, -1 / ROWS))


@pytest.mark.parametrize("direction", range(DIRECTIONS))
def test_a_slope_of_light_falls_into_its_direction(direction):
    y, x = np.mgrid[-32:32, -40:40]
    slope = 128 + 2 * (x * np.cos(direction * np.pi / 4) + y * np.sin(direction * np.pi / 4))
    cells = encode_cells(Picture(np.repeat(slope.astype(np.uint8)[..., None], 3, axis=2)))
    assert cells[:DIRECTIONS].mean(axis=(1, 2)).argmax() == direction


def test_the_layout_has_unit_energy_at_any_exposure():
    bright, dim = (layout(encode_cells(shot(place(0), exposure=exposure))) for exposure in (1, 0.5))
    assert (bright**2).sum(axis=0).mean() == pytest.approx(1, rel=1e-3)
    assert (bright * dim).sum(axis=0).mean() > 0.98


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
