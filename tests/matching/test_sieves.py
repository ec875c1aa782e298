import hashlib

import numpy as np
import pytest

from viewmatch.density import layout
from viewmatch.matching import index, sieves
from viewmatch.recognition.objects.description import LAYOUTS

CELLS = layout.RINGS, layout.SECTORS, layout.CHANNELS


def smooth_layouts(random, count):
    cells = random.normal(size=(count, *CELLS))
    cells = sum(np.roll(cells, shift, axis=2) for shift in range(4))
    return np.float32(cells / np.linalg.norm(cells.reshape(count, -1), axis=1)[:, None, None, None])


def test_a_sketch_depends_on_nothing_that_a_library_could_change():
    planes = np.frombuffer(hashlib.shake_128(b"viewmatch").digest(3 * 512), np.uint8).reshape(3, -1)
    assert np.array_equal(np.unpackbits(sieves.Sketches().mark(np.float32([0, 1, 0])).view(np.uint8)), planes[1] > 127)


def test_no_turn_changes_the_invariants_of_a_layout():
    measures = layout.turn_blind(layout.turned(smooth_layouts(np.random.default_rng(0), 2))).reshape(2, 16, -1)
    assert measures == pytest.approx(measures[:, :1].repeat(16, axis=1), abs=1e-6)
    assert measures[0, 0] != pytest.approx(measures[1, 0], abs=1e-3)


@pytest.mark.parametrize("wave", range(9))
def test_the_invariants_of_the_strongest_layouts_fit_in_a_byte(wave):
    square = 127 * np.sign(np.cos(2 * np.pi * wave * np.arange(16) / 16 + 0.1))
    assert abs(layout.turn_blind(np.float32(np.ones(CELLS) * square[:, None]).reshape(1, -1))).max() < 127.5


def test_a_large_index_finds_a_layout_at_any_turn_in_any_window_with_the_products_of_a_full_scan(monkeypatch):
    monkeypatch.setattr(index, "FULL_SCAN", 100)
    random = np.random.default_rng(1)
    taught, searched = smooth_layouts(random, 2000), index.VectorIndex(LAYOUTS)
    searched.add(range(2000), np.array([LAYOUTS.pack(cells.ravel()) for cells in taught]))
    for view in random.choice(2000, 20).tolist():
        windows = smooth_layouts(random, 3)
        windows[view % 3] = np.roll(taught[view], view, axis=1) + 0.4 * windows[view % 3]
        asked = layout.turned(windows)
        ids, products = searched.search(asked, 4)
        assert ids[0] == view
        assert products == pytest.approx(taught[ids].reshape(4, -1) @ asked.T, abs=0.01)


def test_the_best_products_of_marks_are_those_of_numpy():
    random = np.random.default_rng(2)
    marks, queries = random.integers(-127, 128, (50, 128), np.int8), random.integers(-8192, 8193, (3, 128), np.int16)
    marks[0], queries[0], steps = 127, 8192, random.random(50, np.float32)
    expected = (marks.astype(int) @ queries.T).max(axis=1) * steps
    assert sieves._best_products(marks, steps, queries) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("size", [0, 5, 300, 20000])
@pytest.mark.parametrize("spread", ["even", "tied", "all in the sample"])
def test_largest_gives_the_highest_scores_however_they_are_spread(size, spread):
    scores = np.random.default_rng(size).random(size, np.float32)
    scores = {"even": scores, "tied": scores.round(), "all in the sample": scores + (np.arange(size) % 32 == 0)}[spread]
    rows = sieves.largest(scores, 100)
    assert len(set(rows)) == min(size, 100)
    assert sorted(scores[rows]) == sorted(scores)[-100:]
