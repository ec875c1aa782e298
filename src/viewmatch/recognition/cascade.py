"""The cascade: the stages that a picture passes through until it has an answer. Evidence accumulates over them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from viewmatch.recognition.decision import Decision, Verdict
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.pipeline import PipelineIndex
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.search import Search


@dataclass(frozen=True)
class Stage:
    hypotheses: int
    """The number of further hypotheses that this stage screens."""
    finalists: int
    """The number of best hypotheses, among all screened so far, that are examined closely."""
    skipped: tuple[type, ...] = ()
    """The types of proposer that this stage does not use."""
    everywhere: bool = False
    """Whether the whole frame is searched, which can find an object that the earlier stages missed."""
    least_area: int = 0
    """A picture with fewer pixels skips the stage."""


class Cascade:
    """The state of the cascade for one picture."""

    def __init__(self, index: PipelineIndex, stages: Sequence[Stage], query: Query) -> None:
        self._index, self._query = index, query
        area = query.features.width * query.features.height
        self.stages = {number: stage for number, stage in enumerate(stages) if area >= stage.least_area}
        """The stages that apply to this picture, by their place in the whole cascade."""
        self.verification = index.verifier.begin(query, cache(partial(index.likeness, query)))
        self._proposed: dict[object, list[Hypothesis]] = {}
        self._tried: Counter[object] = Counter()

    @property
    def proposed(self) -> list[Hypothesis]:
        return [one for hypotheses in self._proposed.values() for one in hypotheses]

    def verdict(self, decision: Decision) -> Verdict | None:
        """None if no hypothesis could be verified."""
        verdict = None
        for number, stage in self.stages.items():
            if decision.needs(number, verdict, stage.everywhere) and (evidence := self.run(stage)):
                verdict = decision.decide(evidence, self.verification.usual)
        return verdict

    def run(self, stage: Stage) -> list[Evidence]:
        """Run one stage, and return the evidence of all stages so far."""
        if (source := (stage.skipped, stage.everywhere)) not in self._proposed:
            query = self._query._replace(search=Search(0)) if stage.everywhere else self._query
            self._proposed[source] = self._index.propose(query, stage.skipped)
        start = self._tried[source]
        self._tried[source] += stage.hypotheses
        hypotheses = self._proposed[source][start : self._tried[source]]
        return self.verification.verify(hypotheses, stage.finalists, stage.everywhere)
