import numpy as np
import pytest

from benchmarks.calibration.questions import memorized
from viewmatch.demo.rendering import clutter, paste, render
from viewmatch.features.pyramid import pyramid_of_planes
from viewmatch.features.reduction import reduce
from viewmatch.media.reading import read_picture
from viewmatch.recognition.objects import shelf
from viewmatch.recognition.objects.checking import CUES, Checker
from viewmatch.recognition.objects.decision import SHARPNESS, chances
from viewmatch.recognition.objects.maps import angles, followed_by, inverse, similarity, sizes
from viewmatch.recognition.objects.proposals import Proposals, at_best_turn, distinct, spread
from viewmatch.recognition.objects.subject import NO_BACKDROP


def scene(name, angle=0, gains=(1, 1, 1), hidden=False):
    """A checker for the object in clutter, and the map that truly places its one taught view."""
    memory, frame = memorized([(name, read_picture(render(name, 0)))]), clutter(240, 240, 3)
    paste(frame, render(name, 0), (120, 120), 1, angle)
    if hidden:
        frame[60:120, 60:120] = (30, 200, 220)
    model = memory.shelves.model(0)
    middle = model.frame[:2] + model.frame[2:] / 2
    true = followed_by(similarity(*-middle, 1), similarity(120, 120, model.radius, angle))
    planes = reduce(frame, 240, 240) * np.float32(gains)[:, None, None]
    return Checker(memory, pyramid_of_planes(planes), False, NO_BACKDROP), true


def settled(checker, placing):
    guess = Proposals(np.array([0]), np.array([0]), placing[None], np.zeros(1, np.float32))
    placed, cues = checker.fine(guess._replace(maps=checker.coarse(guess, 10).maps), np.array([6]))
    return placed.maps[0], dict(zip(CUES, cues[0], strict=True))


@pytest.mark.parametrize("name", ["mug", "box", "duck"])
@pytest.mark.parametrize("change", [{}, {"angle": 130}, {"gains": (0.55, 0.5, 0.45)}, {"hidden": True}], ids=str)
def test_alignment_recovers_a_placement_from_a_rough_guess(name, change):
    checker, true = scene(name, **change)
    found, _ = settled(checker, followed_by(similarity(0.07, -0.06, 1.08, 7), true))
    error = followed_by(found, inverse(true))
    assert (angles(error), 100 * sizes(error), *100 * error[:, 2]) == pytest.approx((0, 100, 0, 0), abs=3)


def test_the_cues_tell_a_clear_view_from_a_hidden_a_tinted_and_a_misplaced_one():
    clear, hidden, tinted = (settled(*scene("box", **c))[1] for c in ({}, {"hidden": True}, {"gains": (1, 0.9, 0.8)}))
    checker, true = scene("box")
    misplaced = settled(checker, followed_by(similarity(1.2, 1.2, 0.5), true))[1]
    assert clear["clear"] > 0.95 > 0.85 > hidden["clear"] > 0.6
    assert hidden["clear_edges"] > hidden["edges"] > misplaced["edges"] + 0.5
    assert tinted["tint"] == pytest.approx(np.log(1 / 0.8), abs=0.05)
    assert clear["same_tint"] > 0.7 > 0.1 > tinted["same_tint"]
    assert clear["fit"] > 0.7 > 0.2 > misplaced["fit"]


@pytest.mark.parametrize("seed", range(10))
def test_spreading_keeps_the_first_few_of_each_group(seed):
    random = np.random.default_rng(seed)
    order, groups = random.permutation(40), random.integers(6, size=40)
    expected = [row for place, row in enumerate(order) if np.count_nonzero(groups[order[:place]] == groups[row]) < 2]
    assert spread(order, groups, 2, 9).tolist() == expected[:9]
    assert distinct(groups[:5], groups[5:]).tolist() == list(dict.fromkeys(groups.tolist()))


def test_the_best_turn_lies_between_the_steps():
    products = np.float32([[np.zeros(16), np.cos(np.radians(np.arange(16) * 22.5 - 352))]])
    maps, peaks = at_best_turn(products, np.array([[similarity(0, 0, 1), similarity(5, 6, 7)]]))
    assert maps[0] == pytest.approx(similarity(5, 6, 7, 8), abs=0.05)
    assert peaks[0] == products.max()


def test_labels_and_the_stranger_share_the_probability():
    (first, row), (second, _) = chances([7, 3, 3], np.log([1.0, 2.0, 2.0]))
    both = 2 * 2 ** (1 / SHARPNESS)
    assert (first, second) == pytest.approx((both / (both + 2), 1 / (both + 2)))
    assert row in (1, 2)
    assert chances([0], np.array([5000.0])) == [(1, 0)]


def test_a_full_shelf_is_replaced_while_its_readers_keep_it(monkeypatch):
    monkeypatch.setattr(shelf, "FIRST_ROOM", 2)
    monkeypatch.setattr(shelf, "MOST_ROOM", 2)
    shelves = memorized([("mug", read_picture(render("mug", yaw))) for yaw in (0, 90, 180)]).shelves
    old, slots = shelves.holding(np.array([0, 1, 0]))
    before = old.fine.points[slots].copy()
    new, (_, slot) = shelves.holding(np.array([2, 0]))
    assert new is not old
    assert np.array_equal(old.fine.points[slots], before)
    assert np.array_equal(new.fine.points[slot], before[0])
