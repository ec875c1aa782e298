import numpy as np
import pytest
from scipy.special import expit

from benchmarks.calibration.fitting import Question, Table, fit
from viewmatch.recognition.decision import Decision
from viewmatch.recognition.evidence import Evidence

DECISION = Decision(
    (("print", 4.0), ("outline", 4.0)),
    ((("print", 3.0), ("constant", -4.0)), (("outline", 2.0), ("constant", -4.0))),
    ((("flaw", -3.0), ("constant", 4.0)),),
)


def decided(*hypotheses, decision=DECISION):
    return decision.decide([Evidence(None, label, measurements) for label, measurements in hypotheses])


def test_one_reason_is_enough_and_a_doubt_can_only_take_away():
    assert decided(("a", {"print": 3})).confidence > 0.97
    assert decided(("a", {"outline": 4.5})).confidence > 0.97
    assert decided(("a", {})).confidence < 0.05
    assert decided(("a", {"print": 1e6, "outline": 1e6, "flaw": 3})).confidence < 0.01


def test_a_rival_halves_the_confidence_but_another_view_of_the_label_does_not():
    assert decided(("a", {"print": 3}), ("a", {"print": 3})).confidence > 0.97
    assert decided(("a", {"print": 3}), ("b", {"print": 3})).shares == pytest.approx({"a": 0.5, "b": 0.5})


def test_the_fit_recovers_the_probabilities_that_its_answers_were_drawn_from():
    random, questions = np.random.default_rng(0), []
    for values in random.uniform(0, 3, (6000, 3)):
        known = dict(zip(("print", "outline", "flaw"), values * (1, 1, 0.6), strict=True))
        chance = expit(np.logaddexp(3 * known["print"] - 4, 2 * known["outline"] - 4)) * expit(4 - 3 * known["flaw"])
        assert decided(("a", known)).confidence == pytest.approx(chance)
        questions.append(Question("drawn", ["a"], [random.random() < chance], [known]))
    fitted = fit(Table(questions, ["print", "outline", "flaw"]), "+print", ["+print", "+outline"], ["-flaw"])
    asked = [("a", question.measurements[0]) for question in questions[:300]]
    assert np.mean([abs(decided(one, decision=fitted).confidence - decided(one).confidence) for one in asked]) < 0.02
