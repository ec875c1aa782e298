from types import SimpleNamespace

import pytest
from command_line import viewmatch
from scipy.stats import binomtest

from viewmatch.evaluation import evaluate
from viewmatch.evaluation.thresholds import Answers, advice_text


def advice(right, wrong, tolerated=0.02):
    pairs = [(confidence, True) for confidence in right] + [(confidence, False) for confidence in wrong]
    outcomes = [SimpleNamespace(confidence=c, closest=True, closest_is_right=r, is_stranger=False) for c, r in pairs]
    return Answers(outcomes).advice(tolerated)


def test_the_lowest_threshold_within_the_tolerated_share_is_named_with_its_interval():
    found = advice([0.9] * 970, [0.305] * 10 + [0.605] * 15 + [0.95] * 5)
    assert (found.threshold, found.wrong, found.accuracy, found.safe_threshold) == (0.31, 0.02, 0.97, 0.61)
    assert found.interval == pytest.approx(tuple(binomtest(20, 1000).proportion_ci()))


def test_too_few_pictures_show_even_without_a_mistake():
    few, enough = advice([0.9] * 182, []), advice([0.9] * 183, [])
    assert (few.safe_threshold, few.pictures_needed) == (None, 183) and "too few" in advice_text(few)
    assert enough.safe_threshold is not None and "too few" not in advice_text(enough)


def test_no_threshold_is_named_where_none_helps():
    found = advice([], [1.0] * 5)
    assert (found.threshold, found.interval[1]) == (None, 1) and "No threshold" in advice_text(found)


def test_each_row_of_the_table_is_what_its_threshold_gives(gallery, manifest):
    (record,) = viewmatch("evaluate", gallery.path, manifest, "--json", "--tolerate", 0.2).records
    assert record["advice"]["tolerated"] == 0.2 and len(record["thresholds"]) == 6
    for row in record["thresholds"]:
        found = evaluate(gallery, manifest, min_confidence=row["threshold"])
        assert list(row.values())[1:] == [found.accuracy, found.wrong, found.false_accepts]
    assert viewmatch("evaluate", gallery.path, manifest, "--tolerate", 0).status == 2
