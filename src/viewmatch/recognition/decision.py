"""From the evidence to the likeliest label, and a calibrated probability that it is right.

A linear score ranks the hypotheses. A match can be established by any one of several *cues*, such as texture or shape,
so their odds are added. Each *check*, such as the comparison with the best rival, then multiplies the probability by a
factor below 1. Every cue and check is a logistic function of a few terms, with non-negative weights.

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
    """The thresholds for leaving the cascade after a stage: accept from `confidence` up, and reject below `score`."""

    confidence: float
    score: float


class Verdict(NamedTuple):
    ranked: list[Evidence]
    """The best first."""
    confidence: float
    """The probability that the label of the first is right."""
    shares: dict[str, float]
    """The probability of each label, the best first."""
    score: float


@dataclass(frozen=True)
class Decision:
    ranking: Logistic
    """Its bias is set so that an unrelated object scores below 0."""
    cues: tuple[Logistic, ...]
    checks: tuple[Logistic, ...] = ()
    exits: tuple[Exit, ...] = ()
    """One for each stage but the last."""
    typical: tuple[tuple[str, float], ...] = ()
    """The median of each term among right answers."""

    def score(self, measured: Measurements) -> float:
        return self.ranking.bias + sum(weight * getattr(measured, name) for name, weight in self.ranking.weights)

    def decide(self, evidence: Sequence[Evidence], usual: Usual = lambda _: None) -> Verdict:
        """Choose among rival hypotheses, of which at most one label is right. `evidence` must not be empty."""
        ranked = sorted(evidence, key=lambda one: -self.score(one.measured))
        first, second = ranked[0], next((one for one in ranked if one.label != ranked[0].label), None)
        confidence = self.probability(terms := self.terms(first, second, usual))
        # Labels that differ only in a small detail score almost equally, and that detail may favour the second.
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
        """The term that would raise the confidence most if it had its typical value."""
        best = verdict.ranked[0]
        terms = self.terms(best, next((one for one in verdict.ranked if one.label != best.label), None), usual)
        return max(self.typical, key=lambda term: self.probability(terms | dict([term])))[0]

    def needs(self, stage: int, verdict: Verdict | None, is_search: bool) -> bool:
        """Whether a stage should run after this verdict. A low score does not skip a search of the whole frame."""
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
