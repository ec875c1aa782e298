import numpy as np
import pytest
from scipy.special import expit

from benchmarks.calibration.fitting import Form, Question, fit, identity
from viewmatch.recognition.decision import Decision, Exit, calibrated
from viewmatch.recognition.evidence import Evidence, Measurements
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.proposers.protocol import Hypothesis

DECISION = Decision(
    Logistic(-2, (("inliers", 4.0), ("edges", 4.0))),
    (Logistic(-4, (("inliers", 3.0),)), Logistic(-4, (("edges", 2.0),))),
    (Logistic(4, (("light", 3.0),)),),
    (Exit(0.9, 1.0),),
)
TASKS = ["objects", "places", "locate", "learned-objects", "learned-places"]


def evidence(label, view=0, **measured):
    return Evidence(Hypothesis(view, np.eye(3)), label, Measurements(**measured))


def test_one_cue_is_enough_and_a_check_can_only_take_away():
    assert DECISION.decide([evidence("a", inliers=3)]).confidence > 0.97
    assert DECISION.decide([evidence("a", edges=4.5)]).confidence > 0.97
    assert DECISION.decide([evidence("a")]).confidence < 0.05
    assert DECISION.decide([evidence("a", inliers=1e6, edges=1e6, light=-3)]).confidence < 0.01


def test_a_stage_runs_only_while_the_answer_is_open_and_a_search_needs_no_hint():
    sure, open_, hopeless = (DECISION.decide([evidence("a", inliers=n)]) for n in (3, 1.2, 0.5))
    assert [DECISION.needs(1, verdict, False) for verdict in (sure, open_, hopeless, None)] == [
        False,
        True,
        False,
        True,
    ]
    assert [DECISION.needs(1, verdict, True) for verdict in (sure, open_, hopeless)] == [False, True, True]


@pytest.mark.parametrize("task", TASKS)
def test_no_shipped_weight_is_negative_and_an_unrelated_rival_is_as_good_as_none(task):
    decision = calibrated(task)
    assert all(
        weight >= 0 for model in (decision.ranking, *decision.cues, *decision.checks) for _, weight in model.weights
    )
    for values in np.random.default_rng(0).uniform(0, 4, (50, 6)):
        best = evidence(
            "a", **dict(zip(("structure", "inliers", "hue", "patches", "edges", "amount"), values, strict=True))
        )
        assert decision.decide([best, evidence("b", lead=-9)]).confidence == decision.decide([best]).confidence


def test_objects_and_places_have_few_weights():
    decisions = [calibrated("objects"), calibrated("places")]
    models = [model for one in decisions for model in (one.ranking, *one.cues, *one.checks)]
    assert sum(len(model.weights) + 1 for model in models) + 2 * sum(len(one.exits) for one in decisions) <= 60


def test_the_fit_recovers_the_probabilities_that_its_answers_were_drawn_from():
    random, questions = np.random.default_rng(0), []
    for inliers, edges, light in random.uniform(0, 3, (6000, 3)) * (1, 1, -0.6):
        chance = expit(np.logaddexp(3 * inliers - 4, 2 * edges - 4)) * expit(4 + 3 * light)
        found = evidence("a", inliers=inliers, edges=edges, light=light)
        assert DECISION.decide([found]).confidence == pytest.approx(chance)
        questions.append(
            Question("drawn", "drawn", True, [[found]], {identity(found)} if random.random() < chance else set(), {})
        )
    fitted = fit(questions, Form("inliers", {"print": "inliers", "contour": "edges"}, {"flaws": "light"}))
    gaps = [
        fitted.decide(one.stages[0]).confidence - DECISION.decide(one.stages[0]).confidence for one in questions[:300]
    ]
    assert np.abs(gaps).mean() < 0.02
