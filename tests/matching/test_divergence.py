import numpy as np
import pytest

from viewmatch.errors import UsageError
from viewmatch.matching.divergence import FLOOR, Divergences


def sparse_densities(rng, count, cells=90):
    values = rng.random((count, cells)) * (rng.random((count, cells)) < 0.4)
    return (values / values.sum(axis=1, keepdims=True)).astype(np.float32)


def test_the_scalar_products_equal_the_definition_through_learning_and_forgetting():
    rng = np.random.default_rng(0)
    divergences, taught = Divergences(90), np.empty((0, 90))
    for _ in range(25):
        new = sparse_densities(rng, rng.integers(0, 6))
        divergences.add(new)
        taught = np.concatenate([taught, new])
        gone = np.flatnonzero(rng.random(len(taught)) < 0.1).tolist()
        divergences.remove(gone)
        taught = np.delete(taught, gone, axis=0)
        query = sparse_densities(rng, 1)[0]
        expected = (taught * np.log((taught + FLOOR / 90) / (query + FLOOR / 90))).sum(axis=1)
        np.testing.assert_allclose(divergences.to(query), expected, atol=1e-5)


def test_what_the_query_adds_costs_less_than_what_it_lacks():
    part, whole = np.array([0.5, 0.5, 0, 0]), np.full(4, 0.25)
    divergences = Divergences(4)
    divergences.add(np.array([part, whole]))
    assert divergences.to(part)[0] == pytest.approx(0, abs=1e-6)
    assert divergences.to(whole)[0] == pytest.approx(np.log(2), abs=0.01)
    assert divergences.to(part)[1] > 2 * np.log(2)


def test_a_query_of_another_size_is_refused():
    with pytest.raises(UsageError, match="4 cells"):
        Divergences(4).to(np.ones(5))
