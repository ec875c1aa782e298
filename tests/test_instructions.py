import numpy as np
import pytest

from viewmatch.instructions import LANES, hamming_distances, places_below
from viewmatch.jit import kernel

RANDOM = np.random.default_rng(0)


@kernel
def block_of_distances(codes, start, stop, query):
    out = np.empty(LANES, np.uint8)
    hamming_distances(codes, start, stop, query[0], query[1], out, 0)
    return out


@pytest.mark.parametrize("count", [1, 37, LANES, 500])
def test_a_block_of_hamming_distances_ends_at_its_stop(count):
    codes = RANDOM.integers(2**64, size=(2, 600), dtype=np.uint64)
    query = ~codes[:, 3]  # The largest distance, which must not spill into the next byte.
    expected = np.bitwise_count(codes[:, 3 : 3 + LANES] ^ query[:, None]).sum(axis=0)
    expected[count:] = 255
    assert block_of_distances(codes, 3, 3 + count, query).tolist() == expected.tolist()


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 1000])
@pytest.mark.parametrize("bound", [0, 3, 255])
def test_the_places_below_a_bound_are_listed_and_nothing_past_them_is_written(count, bound):
    values, places = RANDOM.integers(256, size=count + LANES, dtype=np.uint8), np.full(count + 1, -1)
    found = places_below(values, count, bound, places)
    assert places[:found].tolist() == np.flatnonzero(values[:count] < bound).tolist()
    assert places[count] == -1
