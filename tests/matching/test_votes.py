import numpy as np
import pytest

from viewmatch.features.anchors import LIGHTNESS_WORDS, TONES, WORDS, Anchors
from viewmatch.matching.votes import BLOCK, vote

ALL = ~np.uint64(0)


def random_anchors(random, count, reach):
    axes = 0.05 * reach * np.exp(2j * np.pi * random.random(count))
    frames = np.column_stack([random.uniform(-reach, reach, (count, 2)), axes.real, axes.imag])
    bits, tones = random.integers(ALL, size=(WORDS, count), dtype=np.uint64), random.integers(TONES, size=count)
    bits[0] = bits[0] & ~np.uint64(14) | np.uint64(tones << 1 | 16 << tones)
    return Anchors(np.float32(frames), bits)


def moved(anchors, turn, shift):
    places, axes = turn * anchors.frames.view(np.complex64).T
    return Anchors(np.complex64([places + shift, axes]).T.copy().view(np.float32), anchors.bits.copy())


def together(*parts):
    return Anchors(np.concatenate([part.frames for part in parts]), np.concatenate([part.bits for part in parts], 1))


def placements(taught, seen, grey=False, known=ALL, most=2):
    bits = np.stack([taught.bits.T, np.broadcast_to(known, taught.bits.T.shape)], axis=1).copy()
    return vote(taught.frames, bits, np.array([[0, len(taught.frames)]]), seen, grey, most)


def as_map(turn, shift):
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


@pytest.mark.parametrize("seed", range(5))
def test_two_copies_among_clutter_are_both_placed(seed):
    random = np.random.default_rng(seed)
    taught = random_anchors(random, 20, 1)
    copies = [(size * np.exp(2j * np.pi * random.random()), shift) for size, shift in ((30, 100 + 50j), (70, 300j))]
    seen = together(moved(taught, *copies[0]), random_anchors(random, 5 * BLOCK, 400), moved(taught, *copies[1]))
    found = sorted(placements(taught, seen).maps, key=lambda m: np.hypot(*m[0, :2]))
    assert np.array(found) == pytest.approx(np.array([as_map(*copy) for copy in copies]), abs=2)


def test_one_anchor_alone_places_a_view():
    random = np.random.default_rng(0)
    taught = random_anchors(random, 1, 1)
    found = placements(taught, together(random_anchors(random, 99, 400), moved(taught, 20j, 5 + 0j)), most=1)
    assert found.maps[0] == pytest.approx(as_map(20j, 5 + 0j), abs=0.01)


@pytest.mark.parametrize("grey", [True, False], ids=["grey picture", "grey view"])
def test_bits_that_one_side_cannot_know_do_not_count(grey):
    random = np.random.default_rng(1)
    taught = random_anchors(random, 20, 1)
    copy = moved(taught, 40 + 0j, 0j)
    copy.bits[LIGHTNESS_WORDS:] ^= ALL
    seen = together(random_anchors(random, 300, 400), copy)
    lightness = np.where(np.arange(WORDS) < LIGHTNESS_WORDS, ALL, np.uint64(0))
    assert placements(taught, seen, grey, ALL if grey else lightness).support[0] > 30
    assert placements(taught, seen).support.max(initial=0) < 5


def test_a_picture_or_a_view_without_anchors_gets_no_votes():
    random = np.random.default_rng(2)
    some, none = random_anchors(random, 9, 1), random_anchors(random, 0, 1)
    assert not len(placements(some, none).views)
    assert not len(placements(none, some).views)


def test_further_copies_are_placed_while_they_are_well_supported():
    random = np.random.default_rng(0)
    taught = random_anchors(random, 12, 1)
    parts = [(moved(taught, 30 + 0j, 200 * n + 0j), random_anchors(random, 5 * BLOCK, 400)) for n in range(5)]
    seen = together(*(part for pair in parts for part in pair))
    bits = np.stack([taught.bits.T, np.broadcast_to(ALL, taught.bits.T.shape)], axis=1).copy()
    found = vote(taught.frames, bits, np.array([[0, 12]]), seen, False, most=1, copies=4)
    assert sorted(found.maps[:, 0, 2]) == pytest.approx([0, 200, 400, 600, 800], abs=3)
