import numpy as np

from viewmatch.recognition.method import View
from viewmatch.recognition.ranking import rank

VIEWS = [View(10 + row, label, "object", {"yaw": row}) for row, label in enumerate(["a", "b", "b", "c"])]
SCORES = np.array([5.0, 3.0, 4.0, -1.0])


def listed(match):
    return [(candidate.label, candidate.score, candidate.view) for candidate in match.candidates]


def test_each_label_stands_once_with_its_best_view():
    match = rank(VIEWS, SCORES, 5)
    assert listed(match) == [("a", 5, 10), ("b", 4, 12), ("c", -1, 13)]
    assert (match.label, match.confidence, match.pose) == ("a", None, {"yaw": 0})
    assert listed(rank(VIEWS, SCORES, 2)) == listed(match)[:2]


def test_summed_views_can_outweigh_a_better_one():
    assert listed(rank(VIEWS, SCORES, 1, summed=True)) == [("b", 7, 12)]


def test_excluded_views_count_for_nothing():
    assert listed(rank(VIEWS, SCORES, 5, [10, 12], summed=True)) == [("b", 3, 11), ("c", -1, 13)]
    assert rank(VIEWS, SCORES, 5, range(10, 14)).label is None
