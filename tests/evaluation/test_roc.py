import numpy as np
import pytest

from viewmatch.errors import UsageError
from viewmatch.evaluation.roc import roc_curve


def test_the_curve_has_a_point_for_each_threshold():
    roc = roc_curve([0.9, 0.8, 0.8, 0.1], [True, True, False, False])
    assert roc.thresholds.tolist() == [np.inf, 0.9, 0.8, 0.1]
    assert roc.true_positive_rate.tolist() == [0, 0.5, 1, 1]
    assert roc.false_positive_rate.tolist() == [0, 0, 0.5, 1]


@pytest.mark.parametrize("seed", range(5))
def test_the_integral_is_the_chance_that_a_positive_outscores_a_negative(seed):
    random = np.random.default_rng(seed)
    positive = random.random((20, 6)) < 0.3
    scores = np.where(random.random((20, 6)) < 0.2, -np.inf, random.integers(0, 5, (20, 6)) + positive)
    true, false = scores[positive][:, None], scores[~positive]
    assert roc_curve(scores, positive).integral == pytest.approx(np.mean((true > false) + 0.5 * (true == false)))


def test_a_count_stands_for_repeated_claims():
    scores, positive, counts = [3, 2, 1, 0], [True, False, True, False], [1, 2, 3, 4]
    repeated = roc_curve(np.repeat(scores, counts), np.repeat(positive, counts))
    assert roc_curve(scores, positive, counts).integral == repeated.integral


@pytest.mark.parametrize(("scores", "positive"), [([1, 2], [1, 1]), ([], []), ([np.nan, 1], [0, 1]), ([1], [0, 1])])
def test_an_undefined_curve_is_refused(scores, positive):
    with pytest.raises(UsageError):
        roc_curve(scores, positive)
