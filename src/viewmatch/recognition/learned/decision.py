"""Decide: the default's verdict is one measurement among the network's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scipy.special import logit

from viewmatch.recognition.decision import Decision, Verdict, calibrated
from viewmatch.recognition.evidence import Evidence

FARTHEST_BEHIND, SUREST = 12.0, 1e-4
"""Beyond these, the default's scores and probabilities say no more."""


@dataclass(frozen=True)
class Stacked(Decision):
    """Its rules also weigh what the `first` decision says of each hypothesis, as `with_verdict` measures it."""

    first: Decision = Decision((), ())

    def score(self, evidence: Evidence) -> float:
        if "verdict" in evidence.measurements:
            return super().score(evidence)
        # Alone, a hypothesis has no leader to be behind. The scores of all differ from their final ones by one amount.
        return super().score(_with(evidence, {"behind": self.first.score(evidence)}))

    def decide(self, evidence: Sequence[Evidence]) -> Verdict:
        # Where the ranking ties, as among the views of one label, the order of the first decision stays.
        return super().decide(sorted(with_verdict(evidence, self.first), key=lambda one: -one.measurements["behind"]))


def stacked(task: str) -> Stacked:
    """On the default's decision for this task."""
    own = calibrated(f"learned-{task}")
    return Stacked(own.ranking, own.reasons, own.doubts, calibrated(task))


def with_verdict(evidence: Sequence[Evidence], first: Decision) -> list[Evidence]:
    """`behind` is a hypothesis's score less the best, and `verdict` the log-odds of its label."""
    verified = [one for one in evidence if not one.measurements.get("unverified")]
    best, shares = max(map(first.score, verified), default=0), first.decide(verified).shares if verified else {}

    def measured(one: Evidence) -> dict[str, float]:
        behind = math.inf if one.measurements.get("unverified") else best - first.score(one)
        chance = min(max(shares.get(one.label, 0), SUREST), 1 - SUREST)
        return {"behind": -min(behind, FARTHEST_BEHIND), "verdict": float(logit(chance))}

    return [_with(one, measured(one)) for one in evidence]


def _with(evidence: Evidence, measurements: Mapping[str, float]) -> Evidence:
    return evidence._replace(measurements={**evidence.measurements, **measurements})
