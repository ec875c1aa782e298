"""The kernels of the template scan, and the solution for a homography, against plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from viewmatch.geometry import homography, scan
from viewmatch.geometry.close_up import DIRECTIONS
from viewmatch.geometry.scan import AREA, BOUNDARY, CELL, EDGE, INSIDE, OUTLINE, ROLLS, WINDOW


@pytest.mark.parametrize("side", [48, 62])
def test_a_response_is_the_best_edge_and_change_of_colour_in_and_around_its_cell(side):
    random, cells = np.random.default_rng(side), side // CELL
    edges = random.random((DIRECTIONS, side, side), np.float32) ** 8 * np.float32(1.5)
    inside = random.uniform(-1, 1, (side, side)).astype(np.float32)
    expected = np.zeros((2 * DIRECTIONS + 1, cells, cells))
    for direction in range(2 * DIRECTIONS):
        angle = np.pi * direction / DIRECTIONS
        step = np.rint(2.5 * np.array([np.sin(angle), np.cos(angle)])).astype(int)
        change = np.roll(inside, step, (0, 1)) - np.roll(inside, -step, (0, 1))
        pixels = EDGE * np.minimum(edges[direction % DIRECTIONS], 0.8) + BOUNDARY * change
        windows = sliding_window_view(np.pad(pixels, 1), (CELL + 2, CELL + 2))[::CELL, ::CELL]
        expected[direction, 2:-2, 1:-1] = windows.max(axis=(2, 3)).clip(0)[2:-2, 1:-1] / OUTLINE
    blocks = inside[: cells * CELL, : cells * CELL].reshape(cells, CELL, cells, CELL)
    expected[-1] = AREA / INSIDE * blocks.mean(axis=(1, 3))
    np.testing.assert_allclose(scan._responses(edges, inside), expected, atol=1e-6)


@pytest.mark.parametrize(("x", "y"), [(60.3, 57.9), (9.2, 110.6)], ids=["in the middle", "beyond the border"])
def test_the_scan_finds_the_best_sum_of_responses_at_each_roll_and_size(x, y):
    random, cells, half = np.random.default_rng(0), 30, (WINDOW - 1) / 2
    responses = random.random((2 * DIRECTIONS + 1, cells, cells), np.float32)
    places = random.uniform(-1, 1, (2, OUTLINE + INSIDE, 2)).astype(np.float32)
    angles = random.uniform(-np.pi, np.pi, (2, OUTLINE)).astype(np.float32)
    zooms = np.array([[14.0, 21.0], [17.0, 25.0]])
    windows = sliding_window_view(responses, (WINDOW, WINDOW), (1, 2))
    expected = np.empty((2, ROLLS, 2, 3))
    for side, roll, size in np.ndindex(2, ROLLS, 2):
        turn = 2 * np.pi * roll / ROLLS
        directions = np.rint((angles[side] + turn) * DIRECTIONS / np.pi).astype(int) % (2 * DIRECTIONS)
        points = places[side] @ (1, 1j) * np.exp(1j * turn) * zooms[side, size] + complex(x + 0.5, y + 0.5)
        left, top = (np.array([points.real, points.imag]) / CELL - half).clip(0, cells - WINDOW).astype(int)
        sums = windows[np.append(directions, [-1] * INSIDE), top, left].sum(axis=0)
        row, column = np.unravel_index(sums.argmax(), sums.shape)
        expected[side, roll, size] = sums.max(), x + CELL * (column - half), y + CELL * (row - half)
    np.testing.assert_allclose(scan._scan(responses, places, angles, zooms, x, y), expected, rtol=1e-5)


def test_a_homographys_normal_equations_are_solved_as_numpy_solves_them():
    jacobian = np.random.default_rng(0).normal(size=(40, 9))
    system = jacobian[:, :8].T @ jacobian
    expected = np.linalg.solve(system[:, :8] + 0.1 * np.eye(8), system[:, 8])
    np.testing.assert_allclose(homography.solve(system.copy(), 0.1), np.eye(3) + np.append(expected, 0).reshape(3, 3))
