import hashlib

import numpy as np
import pytest

from viewmatch.matching import approximate


def test_a_binary_code_depends_on_nothing_that_a_library_could_change():
    planes = np.frombuffer(hashlib.shake_128(b"viewmatch").digest(3 * 512), np.uint8).reshape(3, -1)
    assert np.array_equal(
        np.unpackbits(approximate.BinaryCodes().signature(np.float32([0, 1, 0])).view(np.uint8)), planes[1] > 127
    )


def test_the_best_products_of_signatures_are_those_of_numpy():
    random = np.random.default_rng(2)
    signatures, queries = (
        random.integers(-127, 128, (150, 128), np.int8),
        random.integers(-32000, 32001, (3, 128), np.int16),
    )
    signatures[0], queries[0], steps = 127, 32000, random.random(150, np.float32)
    expected = (signatures.astype(int) @ queries.T).max(axis=1) * steps
    assert approximate._best_products(signatures, steps, queries) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("size", [0, 5, 300, 20000])
@pytest.mark.parametrize("spread", ["even", "tied", "all in the sample"])
def test_largest_gives_the_highest_scores_however_they_are_spread(size, spread):
    scores = np.random.default_rng(size).random(size, np.float32)
    scores = {"even": scores, "tied": scores.round(), "all in the sample": scores + (np.arange(size) % 32 == 0)}[spread]
    rows = approximate.largest(scores, 100)
    assert len(set(rows)) == min(size, 100)
    assert sorted(scores[rows]) == sorted(scores)[-100:]
