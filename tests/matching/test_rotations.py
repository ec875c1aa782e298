import numpy as np
import pytest

from viewmatch.density import layout
from viewmatch.matching import index
from viewmatch.matching.rotations import rotation_invariants, to_fourier
from viewmatch.recognition.proposers.layouts import PACKING as LAYOUTS

CELLS = layout.RINGS, layout.SECTORS, layout.CHANNELS


def smooth_layouts(random, count):
    cells = random.normal(size=(count, *CELLS))
    cells = sum(np.roll(cells, shift, axis=2) for shift in range(4))
    return np.float32(cells / np.linalg.norm(cells.reshape(count, -1), axis=1)[:, None, None, None])


def without_highest_frequency(cells):
    return np.float32(np.fft.irfft(np.fft.rfft(cells, axis=2)[:, :, :-1], layout.SECTORS, axis=2))


def rolled(layouts):
    return np.array([np.roll(cells, -turn, axis=1).ravel() for cells in layouts for turn in range(layout.SECTORS)])


def test_means_are_packed_finely_enough_to_rank_the_sides_of_a_round_thing():
    cells = np.ones((1, *CELLS), np.float32) * np.random.default_rng(0).random((3, 1, 8), np.float32)
    searched = index.VectorIndex(LAYOUTS)
    searched.add([0], LAYOUTS.pack(to_fourier(cells)[0])[None])
    assert searched.search(to_fourier(cells), 1)[1] == pytest.approx((cells**2).sum(), rel=1e-4)


@pytest.mark.parametrize("windows", [1, 3])
def test_the_products_are_those_with_each_turned_layout(windows):
    random, searched = np.random.default_rng(windows), index.VectorIndex(LAYOUTS)
    taught, asked = (np.float32(random.normal(0.03, 0.05, (count, *CELLS))) for count in (30, windows))
    searched.add(range(30), np.array([LAYOUTS.pack(coefficients) for coefficients in to_fourier(taught)]))
    ids, products = searched.search(to_fourier(asked), 30)
    turned = rolled(asked)
    assert products == pytest.approx(without_highest_frequency(taught)[ids].reshape(30, -1) @ turned.T, abs=0.003)


def test_no_turn_changes_the_invariants_of_a_layout():
    measures = rotation_invariants(to_fourier(rolled(smooth_layouts(np.random.default_rng(0), 2)))).reshape(2, 16, -1)
    assert measures == pytest.approx(measures[:, :1].repeat(16, axis=1), abs=1e-6)
    assert measures[0, 0] != pytest.approx(measures[1, 0], abs=1e-3)


@pytest.mark.parametrize("frequency", range(9))
def test_the_invariants_of_the_strongest_layouts_fit_in_a_byte(frequency):
    square = 127 * np.sign(np.cos(2 * np.pi * frequency * np.arange(16) / 16 + 0.1))
    coefficients = to_fourier(np.float32(np.ones(CELLS) * square[:, None]))
    assert abs(rotation_invariants(coefficients)).max() <= abs(coefficients).max()


def test_a_large_index_finds_a_layout_at_any_turn_in_any_window_with_the_products_of_a_full_scan(monkeypatch):
    monkeypatch.setattr(index, "FULL_SCAN", 100)
    random = np.random.default_rng(1)
    taught, searched = smooth_layouts(random, 2000), index.VectorIndex(LAYOUTS)
    searched.add(range(2000), np.array([LAYOUTS.pack(coefficients) for coefficients in to_fourier(taught)]))
    for view in random.choice(2000, 20).tolist():
        windows = smooth_layouts(random, 3)
        windows[view % 3] = np.roll(taught[view], view, axis=1) + 0.4 * windows[view % 3]
        ids, products = searched.search(to_fourier(windows), 4)
        assert ids[0] == view
        assert products == pytest.approx(taught[ids].reshape(4, -1) @ rolled(windows).T, abs=0.01)
