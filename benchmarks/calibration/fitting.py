"""Maximum likelihood for the models of `viewmatch.recognition.decision`, and the exits of its cascade."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from viewmatch.recognition.decision import Decision, Exit, Verdict
from viewmatch.recognition.evidence import Evidence, Measurements
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.methods import MIN_CONFIDENCE

RIDGE = 2e-4
"""On the weights of terms that are scaled to unit deviation, beside a mean loss."""
MISLABELLED = 2e-3
STARTS = 4
RIVAL = "rival"
"""The check of this name has no bias, so that of two labels that fit alike, neither gets more than one half."""
SMALL_KIND = 150
"""Every kind of question weighs the same, unless it has fewer than so many."""
LOST_BY_AN_EXIT = 0.002
"""The share of the questions that each side of an exit may answer worse than the whole cascade."""


class Question(NamedTuple):
    """Rival hypotheses for one picture or one place in it. For an unknown object none is right."""

    data_set: str
    """What is left out together, since it shares pictures."""
    kind: str
    known: bool
    """Whether a taught thing is there."""
    stages: list[list[Evidence]]
    """The evidence after each stage."""
    right: set[tuple[int, bytes]]
    """By `identity`."""
    usual: Mapping[int, Measurements | None]
    searches: tuple[int, ...] = ()
    """The stages that search the whole frame."""

    def is_right(self, evidence: Evidence) -> bool:
        return identity(evidence) in self.right

    def usual_of(self, evidence: Evidence) -> Measurements | None:
        return self.usual.get(evidence.hypothesis.view)

    def verdicts(self, decision: Decision) -> list[Verdict | None]:
        return [decision.decide(evidence, self.usual_of) if evidence else None for evidence in self.stages]

    def answer(self, decision: Decision) -> tuple[float, bool]:
        """The cascade's confidence, and whether its first candidate is right."""
        verdict = None
        for number, evidence in enumerate(self.stages):
            if decision.needs(number, verdict, number in self.searches) and evidence:
                verdict = decision.decide(evidence, self.usual_of)
        return (verdict.confidence, self.is_right(verdict.ranked[0])) if verdict else (0.0, False)


class Form(NamedTuple):
    """The terms of each model, separated by spaces."""

    ranking: str
    cues: Mapping[str, str]
    checks: Mapping[str, str]
    unknown_weight: float = 1.0
    """How much more a question about an untaught thing weighs."""
    unrelated: float = 0.15
    """The share of the best scores that are no higher than an unrelated thing's."""
    heavier: Mapping[str, float] = {}
    """The kinds of question that weigh more than the others."""


def identity(evidence: Evidence) -> tuple[int, bytes]:
    return evidence.hypothesis.view, evidence.hypothesis.matrix.tobytes()


def weights_of(questions: Sequence[Question], form: Form) -> np.ndarray:
    sizes = Counter(question.kind for question in questions)
    weights = np.array(
        [(1 if one.known else form.unknown_weight) / max(sizes[one.kind], SMALL_KIND) for one in questions]
    )
    weights *= [form.heavier.get(one.kind, 1) for one in questions]
    return weights / weights.sum()


def fit(questions: Sequence[Question], form: Form) -> Decision:
    questions = [question for question in questions if question.stages[-1]]
    weights = weights_of(questions, form)
    decision = Decision(fit_ranking(questions, form, weights), ())
    terms, right = winners(questions, decision)
    unbiased = [number for number, name in enumerate([*form.cues, *form.checks]) if name == RIVAL]
    models = fit_models(terms, right, [*form.cues.values(), *form.checks.values()], len(form.cues), unbiased, weights)
    decision = replace(decision, cues=tuple(models[: len(form.cues)]), checks=tuple(models[len(form.cues) :]))
    typical = {name: round(float(np.median(terms[name][right])), 3) for model in models for name, _ in model.weights}
    return replace(decision, exits=fit_exits(questions, decision, weights), typical=tuple(typical.items()))


def fit_ranking(questions: Sequence[Question], form: Form, weights: np.ndarray) -> Logistic:
    """So that a softmax over the rivals picks a right one."""
    names, most = form.ranking.split(), max(len(question.stages[-1]) for question in questions)
    columns = [Measurements._fields.index(name) for name in names]
    values = np.zeros((len(questions), most, len(names)))
    valid, right = np.zeros((2, len(questions), most), bool)
    for row, question in enumerate(questions):
        count = len(rivals := question.stages[-1])
        values[row, :count] = np.array([one.measured for one in rivals])[:, columns]
        valid[row, :count], right[row, :count] = True, list(map(question.is_right, rivals))
    deviations, rows = values[valid].std(axis=0) + 1e-6, right.any(axis=1)
    scaled, shown, wanted, counts = values[rows] / deviations, valid[rows], right[rows], weights[rows]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(np.where(shown, scaled @ coefficients, -np.inf), axis=1)
        hits = (chances * wanted).sum(axis=1, keepdims=True)
        slopes = counts[:, None] * chances * (hits - wanted) / (hits + MISLABELLED)
        total = RIDGE * coefficients @ coefficients - counts @ np.log(hits[:, 0] + MISLABELLED)
        return total, np.tensordot(slopes, scaled) + 2 * RIDGE * coefficients

    start, bounds = np.full(len(names), 0.3), [(0, None)] * len(names)
    slopes = (minimize(loss, start, jac=True, bounds=bounds, tol=1e-9).x / deviations).round(3)
    floor = np.quantile(np.where(valid, values @ slopes, -np.inf).max(axis=1), form.unrelated)
    return Logistic(-round(float(floor), 3), tuple(zip(names, slopes.tolist(), strict=True)))


def winners(questions: Sequence[Question], decision: Decision) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The terms of each question's best hypothesis, and whether that is right."""
    rows, right = [], []
    for question in questions:
        best, *others = sorted(question.stages[-1], key=lambda one: -decision.score(one.measured))
        rows.append(
            decision.terms(best, next((one for one in others if one.label != best.label), None), question.usual_of)
        )
        right.append(question.is_right(best))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, np.array(right)


def fit_models(
    terms: Mapping[str, np.ndarray],
    right: np.ndarray,
    forms: Sequence[str],
    cues: int,
    unbiased: Sequence[int],
    weights: np.ndarray,
) -> list[Logistic]:
    """The first few are `cues`, and the others checks. Together they are to predict which winners are right.

    Those that are `unbiased` give one half where their terms are 0.
    """
    names = [form.split() for form in forms]
    columns = [np.column_stack([terms[name] for name in own]) for own in names]
    scales = [(values.mean(axis=0), values.std(axis=0) + 1e-6) for values in columns]
    designs = [
        np.c_[(values - mean) / deviation, np.ones(len(right))]
        for values, (mean, deviation) in zip(columns, scales, strict=True)
    ]
    for number in unbiased:
        scales[number] = 0 * scales[number][0], scales[number][1]
        designs[number] = np.c_[columns[number] / scales[number][1], np.zeros(len(right))]
    ends = np.cumsum([len(own) + 1 for own in names])[:-1]
    ridge = np.concatenate([[RIDGE] * len(own) + [0] for own in names])

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.array([design @ part for design, part in zip(designs, np.split(coefficients, ends), strict=True)])
        for_it = np.logaddexp.reduce(odds[:cues])
        chances = expit(for_it) * expit(odds[cues:]).prod(axis=0)
        likelihoods = np.where(right, chances, 1 - chances) + MISLABELLED
        slopes = weights * np.where(right, -chances, chances) / likelihoods
        slopes = slopes * np.vstack([expit(-for_it) * softmax(odds[:cues], axis=0), expit(-odds[cues:])])
        gradient = np.concatenate([slope @ design for slope, design in zip(slopes, designs, strict=True)])
        return ridge @ coefficients**2 - weights @ np.log(likelihoods), gradient + 2 * ridge * coefficients

    # The likelihood has several peaks, at some of which one model does nothing.
    usual = np.concatenate([[0.7] * len(own) + [-1 if n < cues else 4] for n, own in enumerate(names)])
    starts = usual * np.random.default_rng(0).uniform(0.2, 2.5, (STARTS, len(usual)))
    bounds = [bound for own in names for bound in [(0, None)] * len(own) + [(None, None)]]
    peaks = [minimize(loss, start, jac=True, bounds=bounds, tol=1e-8) for start in (usual, *starts)]
    found, models = min(peaks, key=lambda peak: peak.fun).x, []
    for own, part, (mean, deviation), design in zip(names, np.split(found, ends), scales, designs, strict=True):
        slopes = part[:-1] / deviation
        bias = round(float(part[-1] * design[0, -1] - slopes @ mean), 3)
        models.append(Logistic(bias, tuple(zip(own, slopes.round(3).tolist(), strict=True))))
    return models


def fit_exits(questions: Sequence[Question], decision: Decision, weights: np.ndarray) -> tuple[Exit, ...]:
    """For each stage, the widest exits that lose no more than `LOST_BY_AN_EXIT` against the last stage's answer."""
    exits, verdicts = [], [question.verdicts(decision) if len(question.stages) > 1 else [] for question in questions]
    for stage in range(max(map(len, verdicts)) - 1):
        rows = [row for row, own in enumerate(verdicts) if len(own) > stage + 1 and own[stage]]
        confidences, scores, losses, next_losses = np.zeros((4, len(rows)))
        for n, row in enumerate(rows):
            early, following, last = (_worth(questions[row], verdicts[row][at]) for at in (stage, stage + 1, -1))
            confidences[n], scores[n] = verdicts[row][stage].confidence, verdicts[row][stage].score
            losses[n], next_losses[n] = early < last, early < following
        shares = weights[rows] / weights[rows].sum()
        sure = max(-_furthest(-confidences, losses * shares), MIN_CONFIDENCE)
        hopeless = 0.0 if stage + 1 in questions[rows[0]].searches else _furthest(scores, next_losses * shares)
        exits.append(Exit(round(sure, 3), round(hopeless, 3)))
    return tuple(exits)


def _worth(question: Question, verdict: Verdict) -> int:
    """A right label, then "unknown" with the right first candidate, then "unknown", then a wrong label."""
    is_right, is_accepted = question.is_right(verdict.ranked[0]), verdict.confidence >= MIN_CONFIDENCE
    return 2 + is_accepted if is_right else 1 - is_accepted


def _furthest(values: np.ndarray, losses: np.ndarray) -> float:
    """The value below which the losses sum to no more than is allowed."""
    order = np.argsort(values, kind="stable")
    return float(values[order][min(np.searchsorted(losses[order].cumsum(), LOST_BY_AN_EXIT, "right"), len(order) - 1)])
