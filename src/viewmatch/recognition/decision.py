"""Decide: from measurements to the likeliest label, and one calibrated probability that it is right.

A linear score ranks the hypotheses. The winner's measurements, and its margin over the best other label, then give its
probability. There are several ways to be right, such as by print or by outline, and one is enough: the odds of these
*reasons* add up. Each *doubt*, such as of a look-alike, can only take away. Every reason and doubt is linear in a few
measurements. `python -m benchmarks.calibration` fits them for each task, and writes `calibration.json`.

An exact copy needs no rule: every pixel of it has been checked.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from viewmatch.recognition.evidence import Evidence

Weights = tuple[tuple[str, float], ...]

WIDEST_MARGIN = 20.0


class Verdict(NamedTuple):
    ranked: list[Evidence]
    """The best first."""
    confidence: float
    """That the first one's label is right."""
    shares: dict[str, float]
    """For each label, the best first, its probability."""


@dataclass(frozen=True)
class Decision:
    ranking: Weights
    reasons: tuple[Weights, ...]
    """Each gives log-odds. Besides measurements they weigh `margin`, and 1 as `constant`."""
    doubts: tuple[Weights, ...] = ()
    """Each gives the log-odds that it is unfounded."""

    def score(self, evidence: Evidence) -> float:
        return _weighed(self.ranking, evidence.measurements) + WIDEST_MARGIN * evidence.measurements.get("copy", 0)

    def decide(self, evidence: Sequence[Evidence]) -> Verdict:
        """Among rivals: hypotheses of which at most one label is right. There must be one."""
        ranked, best = sorted(evidence, key=self.score, reverse=True), dict[str, float]()
        for one in ranked:
            best.setdefault(one.label, self.score(one))
        first, *others = best.values()
        known = {**ranked[0].measurements, "margin": margin_of(first - max(others, default=-math.inf)), "constant": 1.0}
        odds = sum(math.exp(min(_weighed(reason, known), 50)) for reason in self.reasons)
        doubts = math.prod(1 + math.exp(min(-_weighed(doubt, known), 50)) for doubt in self.doubts)
        probability = 1.0 if known.get("copy") else odds / (1 + odds) / doubts
        # Whatever else speaks for it, a label is no likelier than its score makes it against the others.
        confidence = min(probability, 1 / sum(math.exp(score - first) for score in best.values()))
        return Verdict(ranked, confidence, {label: confidence * math.exp(s - first) for label, s in best.items()})


def margin_of(lead: float) -> float:
    return math.log1p(min(lead, WIDEST_MARGIN))


def _weighed(weights: Weights, measurements: Mapping[str, float]) -> float:
    """A measurement that is missing, since its stage is switched off, counts as 0."""
    return sum(weight * measurements.get(name, 0.0) for name, weight in weights)


@cache
def calibrated(task: str) -> Decision:
    model = json.loads(files(__package__).joinpath("calibration.json").read_text())[task]
    reasons, doubts = (tuple(tuple(rule.items()) for rule in model[part].values()) for part in ("reasons", "doubts"))
    return Decision(tuple(model["ranking"].items()), reasons, doubts)
