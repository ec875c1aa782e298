"""Decide: from evidence to the likeliest label, and one calibrated probability that it is right.

A linear score ranks the hypotheses. There are several ways to be right, such as by print or by shape, and one is
enough, so the odds of these *cues* add up. Each *check*, such as against the best rival, is a factor below 1. Every cue
and check is a logistic function of a few terms, none of which has a negative weight.

`python -m benchmarks.calibration` fits them all, and the cascade's exits, and writes `weights/`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from viewmatch.recognition.evidence import Evidence, Measurements
from viewmatch.recognition.logistic import Logistic, sigmoid, weights_of
from viewmatch.recognition.terms import terms_of

Usual = Callable[[Evidence], Measurements | None]


class Exit(NamedTuple):
    """After a stage, the answer stands from this confidence up. Below this score, no more hypotheses are tried."""

    confidence: float
    score: float


class Verdict(NamedTuple):
    ranked: list[Evidence]
    """The best first."""
    confidence: float
    """That the first one's label is right."""
    shares: dict[str, float]
    """For each label, the best first, its probability."""
    score: float


@dataclass(frozen=True)
class Decision:
    ranking: Logistic
    """Its bias puts the score of an unrelated thing below 0."""
    cues: tuple[Logistic, ...]
    checks: tuple[Logistic, ...] = ()
    exits: tuple[Exit, ...] = ()
    """After each stage but the last."""
    typical: tuple[tuple[str, float], ...] = ()
    """The median of each term among right answers."""

    def score(self, measured: Measurements) -> float:
        return self.ranking.bias + sum(weight * getattr(measured, name) for name, weight in self.ranking.weights)

    def decide(self, evidence: Sequence[Evidence], usual: Usual = lambda _: None) -> Verdict:
        """Among rivals: hypotheses of which at most one label is right. There must be one."""
        ranked = sorted(evidence, key=lambda one: -self.score(one.measured))
        first, second = ranked[0], next((one for one in ranked if one.label != ranked[0].label), None)
        confidence = self.probability(terms := self.terms(first, second, usual))
        # Where two labels differ only in a spot, their scores are nearly equal, and the spot may favour the second.
        if (
            second
            and terms["spot"] < 0
            and (other := self.probability(self.terms(second, first, usual))) > max(confidence, 0.5)
        ):
            first, confidence = second, other
        ranked.sort(key=lambda one: one.label != first.label)
        score, rest = self.score(first.measured), min(confidence, 1 - confidence)
        shares = {first.label: confidence}
        for one in ranked:
            shares.setdefault(one.label, rest * math.exp(min(self.score(one.measured) - score, 0)))
        return Verdict(ranked, confidence, shares, score)

    def terms(self, best: Evidence, rival: Evidence | None, usual: Usual) -> dict[str, float]:
        return terms_of(best, rival, usual(best), self.score)

    def probability(self, terms: dict[str, float]) -> float:
        odds = sum(math.exp(min(cue.log_odds(terms), 50)) for cue in self.cues)
        return odds / (1 + odds) * math.prod(float(sigmoid(check.log_odds(terms))) for check in self.checks)

    def weakest_term(self, verdict: Verdict, usual: Usual) -> str:
        """The one that would raise the confidence most if it had its typical value."""
        best = verdict.ranked[0]
        terms = self.terms(best, next((one for one in verdict.ranked if one.label != best.label), None), usual)
        return max(self.typical, key=lambda term: self.probability(terms | dict([term])))[0]

    def needs(self, stage: int, verdict: Verdict | None, is_search: bool) -> bool:
        """Whether a stage is worth running after this verdict. No score is too low for a search."""
        if verdict is None or stage > len(self.exits):
            return True
        confidence, score = self.exits[stage - 1]
        return verdict.confidence < confidence and (is_search or verdict.score >= score)


@cache
def calibrated(task: str) -> Decision:
    saved = weights_of(task)
    cues, checks = (tuple(map(Logistic.of, saved[part].values())) for part in ("cues", "checks"))
    exits = tuple(Exit(**one) for one in saved["exits"])
    return Decision(Logistic.of(saved["ranking"]), cues, checks, exits, tuple(saved["typical"].items()))
