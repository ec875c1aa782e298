import numpy as np
import pytest

from viewmatch.features.keypoints import HASHED_BITS, Keypoints
from viewmatch.matching.correspondences import FARTHEST, KeypointIndex, mutual_matches
from viewmatch.matching.keypoint_table import KeypointTable, hashes_of, pack_keypoints


def made(sides, kinds):
    """Keypoints whose x is their row, from how far they lie on the far side of each plane."""
    frames = np.zeros((len(sides), 4), np.float32)
    frames[:, 0] = np.arange(len(sides))
    codes = np.packbits(sides > 0, axis=1, bitorder="little").view(np.uint64)
    return Keypoints(frames, codes, kinds.astype(np.uint8), abs(sides[:, :HASHED_BITS]).astype(np.float32))


def gallery(views, each, seed=0):
    random = np.random.default_rng(seed)
    sides, kinds = random.standard_normal((views, each, 256), np.float32), random.integers(3, size=(views, each))
    index = KeypointIndex()
    index.add(range(views), [pack_keypoints(made(*view)) for view in zip(sides, kinds, strict=True)])
    return index, lambda view, noise: made(sides[view] + random.normal(0, noise, (each, 256)), kinds[view])


def distances(first, second):
    bits = np.bitwise_count(first.codes[:, None] ^ second.codes).sum(axis=2)
    return np.where(first.kinds[:, None] == second.kinds, bits, 256)


def test_a_small_index_finds_what_a_full_comparison_finds():
    index, again = gallery(5, 200)
    seen = again(3, 0.7)
    found, table = index.search(seen, 4, 20), distances(seen, again(3, 0))
    assert found.views.tolist() == [3] * 200
    assert sorted(found.seen) == list(range(200))
    assert found.frames[:, 0].tolist() == table.argmin(axis=1)[found.seen].tolist()
    assert found.distances.tolist() == table.min(axis=1)[found.seen].tolist()


def test_a_large_index_scans_a_part_and_still_finds_most():
    index, again = gallery(400, 400)
    found = index.search(again(77, 0.7), 4, 20)
    assert np.count_nonzero((found.views == 77) & (found.frames[:, 0] == found.seen)) > 320


def test_the_order_of_teaching_does_not_decide_among_many_close_keypoints():
    random = np.random.default_rng(0)
    base, kinds = random.standard_normal((50, 256)), np.zeros(50)
    packed = [pack_keypoints(made(base + random.normal(0, 0.5, base.shape), kinds)) for _ in range(120)]
    found = []
    for order in (np.arange(120), random.permutation(120)):
        (index := KeypointIndex()).add(order.tolist(), [packed[view] for view in order])
        pairs = index.search(made(base, kinds), 8, 18)
        found.append(set(zip(pairs.seen.tolist(), pairs.views.tolist(), strict=True)))
    assert len(found[0]) == 8 * 50
    assert found[0] == found[1]


def test_removed_and_excluded_views_are_not_found_and_can_come_back():
    index, again = gallery(3, 50)
    assert not len(index.search(again(1, 0), 4, 20, exclude=[1]).views)
    index.remove([1])
    assert not len(index.search(again(1, 0), 4, 20).views)
    index.add([8, 9], [pack_keypoints(again(1, 0))] * 2)
    assert sorted(index.search(again(1, 0), 4, 20).views) == [8] * 50 + [9] * 50


def test_mutual_matches_are_those_of_the_table_of_distances():
    _, again = gallery(1, 300)
    first, second = again(0, 0.8), again(0, 0.8).take(slice(None, 100, -1))
    table = distances(first, second)
    best, (nearest, runner_up) = table.argmin(axis=1), np.sort(table, axis=1)[:, :2].T
    kept = (table.argmin(axis=0)[best] == np.arange(300)) & (nearest < np.minimum(0.7 * runner_up, FARTHEST))
    assert 20 < kept.sum() < 199
    assert mutual_matches(first, second, 0.7).tolist() == np.column_stack([np.flatnonzero(kept), best[kept]]).tolist()


@pytest.mark.parametrize("most", [10_000, 700])
@pytest.mark.parametrize("seed", range(4))
def test_a_table_holds_the_first_keypoints_of_just_the_views_that_it_has_in_the_order_of_their_hashes(seed, most):
    random, table, taught = np.random.default_rng(seed), KeypointTable(most), {}
    for step in range(10):
        counts = {2**39 + 10 * step + n: random.integers(90) for n in range(random.integers(1, 7))}
        new = {view: made(random.normal(size=(n, 256)), random.integers(3, size=n)) for view, n in counts.items()}
        for view, one in new.items():
            table.append([view], [pack_keypoints(one)])
        table.sort()
        taught |= new
        table.remove([gone := random.choice(list(taught))])
        del taught[gone]
        assert len(table) == sum(min(len(one.kinds), table.each) for one in taught.values()) <= most
        assert not table.columns[:, len(table) :].any()
        for view, whole in taught.items():
            first, at = whole.take(slice(table.each)), np.flatnonzero(table.views_at(np.s_[: len(table)]) == view)
            first = first.take((hashes := hashes_of(*first[1:3])).argsort(kind="stable"))
            assert np.array_equal(table.columns[:4, at].T, first.codes)
            assert np.array_equal(table.frames_at(at), first.frames.astype(np.float16))
            assert np.array_equal(np.searchsorted(table.starts, at, "right") - 1, np.sort(hashes))
    assert (table.each < 90) == (most == 700)
