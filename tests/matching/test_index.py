import numpy as np
import pytest

from viewmatch.matching import index
from viewmatch.matching.approximate import BinaryCodes


def unit(vectors):
    return np.float32(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def packed(vectors):
    return np.array([index.Packing(len(vector), BinaryCodes()).pack(vector) for vector in vectors])


def empty_index(length):
    return index.VectorIndex(index.Packing(length, BinaryCodes()))


@pytest.mark.parametrize("queries", [1, 20])
def test_any_history_of_adding_and_removing_answers_like_a_plain_product(queries):
    random = np.random.default_rng(queries)
    vectors, kept, searched = unit(random.normal(size=(300, 40))), [], empty_index(40)
    for start in range(0, 300, 30):
        searched.add(range(start, start + 30), packed(vectors[start : start + 30]))
        kept += range(start, start + 30)
        gone = [kept[-1], *random.choice(kept[:-1], 9, replace=False).tolist()]
        searched.remove(gone)
        kept = [view for view in kept if view not in gone]
        asked, allowed = unit(random.normal(size=(queries, 40))), kept[3:]
        ids, products = searched.search(asked, 8, exclude=kept[:3])
        assert len(searched) == len(kept)
        assert set(ids) <= set(allowed)
        assert products == pytest.approx(vectors[ids] @ asked.T, abs=0.01)
        assert products.max(1) == pytest.approx(np.sort((vectors[allowed] @ asked.T).max(1))[:-9:-1], abs=0.01)
        assert searched.vectors(kept) == pytest.approx(vectors[kept], abs=0.01)
        assert searched.gram(kept) == pytest.approx(vectors[kept] @ vectors[kept].T, abs=0.02)


@pytest.mark.parametrize("queries", [1, 20])
def test_a_large_index_finds_near_views_by_their_sketches_and_forgets_removed_ones(queries):
    random, count = np.random.default_rng(0), index.FULL_SCAN + 500
    vectors, searched = unit(random.normal(size=(count, 48))), empty_index(48)
    searched.add(range(count), packed(vectors))
    for view in random.choice(count, 30, replace=False).tolist():
        asked = unit(random.normal(size=(queries, 48)))
        asked[-1] = unit(vectors[view] + 0.7 * asked[-1])
        assert searched.search(asked, 1)[0].tolist() == [view]
        assert view not in searched.search(asked, 50, exclude=[view])[0]
        searched.remove([view])
        assert view not in searched.search(asked, 50)[0]


def test_the_longest_and_fullest_vectors_do_not_overflow():
    searched, ones = empty_index(2048), np.ones((1, 2048), np.float32)
    searched.add([1], packed(ones))
    assert (searched.search(ones, 1)[1].item(), searched.gram([1]).item()) == pytest.approx((2048, 2048), rel=1e-5)


def test_an_empty_index_and_a_zero_vector_are_harmless():
    searched, zeros = empty_index(8), np.zeros((1, 8), np.float32)
    assert not len(searched.search(zeros, 3)[0])
    searched.add([7], packed(zeros))
    assert [found.tolist() for found in searched.search(zeros, 3)] == [[7], [[0]]]
