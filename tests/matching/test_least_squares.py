import numpy as np
import pytest

from viewmatch.errors import GalleryError
from viewmatch.matching.least_squares import MAX_VECTORS, VANISHING_RIDGE, LeastSquares, svd_weights

RIDGES = [VANISHING_RIDGE, 0.01]


def unit_vectors(rng, count, length):
    values = rng.random((count, length)) ** 4
    return (values / np.linalg.norm(values, axis=1, keepdims=True)).astype(np.float32)


def batch(vectors, query, ridge):
    if ridge == VANISHING_RIDGE:
        return svd_weights(vectors, query)
    vectors = vectors.astype(np.float64)
    return np.linalg.solve(vectors @ vectors.T + ridge * np.eye(len(vectors)), vectors @ query)


@pytest.mark.parametrize("ridge", RIDGES)
@pytest.mark.parametrize("length", [8, 200], ids=["more vectors than cells", "fewer"])
@pytest.mark.parametrize("seed", range(3))
def test_learning_forgetting_and_excluding_equal_the_batch_solution(ridge, length, seed):
    rng = np.random.default_rng(seed)
    pool = unit_vectors(rng, 40, length)  # Drawn with replacement, so duplicates abound.
    solver, taught = LeastSquares(length, ridge), pool[:0]
    for _ in range(40):
        new = pool[rng.integers(0, len(pool), rng.integers(1, 8))]
        solver.add(new)
        taught = np.concatenate([taught, new])
        gone = np.flatnonzero(rng.random(len(taught)) < 0.1).tolist()
        solver.remove(gone)
        taught = np.delete(taught, gone, axis=0)
        query = unit_vectors(rng, 1, length)[0]
        np.testing.assert_allclose(solver.weights(query), batch(taught, query, ridge), atol=2e-4, rtol=1e-3)

        hidden = rng.random(len(taught)) < 0.3
        expected = np.zeros(len(taught))
        expected[~hidden] = batch(taught[~hidden], query, ridge)
        weights = solver.weights(query, np.flatnonzero(hidden).tolist())
        np.testing.assert_allclose(weights, expected, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("ridge", RIDGES)
def test_a_bulk_of_several_blocks_equals_the_batch_solution(ridge):
    vectors = unit_vectors(np.random.default_rng(0), 1101, 60)
    solver = LeastSquares(60, ridge)
    solver.add(vectors[1:])
    np.testing.assert_allclose(solver.weights(vectors[0]), batch(vectors[1:], vectors[0], ridge), atol=1e-4)


def test_equal_vectors_share_their_weight():
    solver = LeastSquares(3)
    solver.add(np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0]]))
    np.testing.assert_allclose(solver.weights(np.array([1, 2, 3])), [0.5, 2, 0.5], atol=1e-5)


def test_it_learns_again_after_forgetting_everything():
    solver = LeastSquares(2)
    solver.add(np.eye(2))
    assert not solver.weights(np.ones(2), without=[0, 1]).any()
    solver.remove([0, 1])
    assert solver.weights(np.ones(2)).size == 0
    solver.add(np.array([[0, 2]]))
    np.testing.assert_allclose(solver.weights(np.ones(2)), [0.5])


def test_too_many_vectors_are_refused_and_nothing_changes():
    solver = LeastSquares(2)
    solver.add(np.eye(2))
    with pytest.raises(GalleryError, match="at most 8,000 views"):
        solver.add(np.ones((MAX_VECTORS - 1, 2)))
    np.testing.assert_allclose(solver.weights(np.array([3, 4])), [3, 4])
