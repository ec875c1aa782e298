"""Extract, propose, verify: the stages that every kind of view and every question go through, in that order."""

import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from viewmatch.cores import spread
from viewmatch.geometry.transforms import nearest_similarity
from viewmatch.media.picture import Picture
from viewmatch.recognition.evidence import Evidence, Measure, Verifier
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import Descriptor, View, ViewSource
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposal, Proposer, Query
from viewmatch.recognition.views import ViewIndex


@dataclass(frozen=True)
class Pipeline:
    """A choice of stages. To switch one off, leave it out."""

    proposers: tuple[Proposer, ...]
    verifier: Verifier

    @property
    def key(self) -> str:
        return "+".join([*(proposer.key for proposer in self.proposers), self.verifier.key])

    def describe(self, picture: Picture) -> Descriptor:
        view = Features(picture)
        return Descriptor(
            joined([proposer.describe(view) for proposer in self.proposers]), self.verifier.describe(view)
        )


def joined(parts: Sequence[bytes]) -> bytes:
    """A summary: each proposer's bytes, after a header of where they end."""
    ends = list(accumulate(map(len, parts), initial=4 * len(parts)))[1:]
    return struct.pack(f"<{len(parts)}I", *ends) + b"".join(parts)


class PipelineIndex:
    """What a pipeline's stages know of one gallery."""

    def __init__(self, pipeline: Pipeline, source: ViewSource, views: ViewIndex | None = None) -> None:
        self.views, self.verifier = views or ViewIndex(source), pipeline.verifier
        self.proposers = [proposer.index() for proposer in pipeline.proposers]

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        header, ids = struct.Struct(f"<{len(self.proposers)}I"), [view.id for view in views]
        bounds = [(header.size, *header.unpack_from(summary)) for summary in summaries]
        for n, index in enumerate(self.proposers):
            index.add(ids, [summary[ends[n] : ends[n + 1]] for summary, ends in zip(summaries, bounds, strict=True)])
        self.views.add(views)

    def remove(self, views: Collection[int]) -> None:
        if known := [view for view in views if view in self.views.views]:
            for index in self.proposers:
                index.remove(known)
            self.views.remove(known)

    def examine(self, query: Query) -> list[Evidence]:
        return self.verify(query, self.propose(query))

    def propose(self, query: Query) -> Proposal:
        """What all proposers say together."""
        proposals = spread(lambda index: index.propose(query), self.proposers)
        # Each proposer's best come first, since a glance verifies only the first few.
        hypotheses = [
            one for rank in zip_longest(*(proposal.hypotheses for proposal in proposals)) for one in rank if one
        ]
        return Proposal(
            hypotheses, _measure_of(proposals), next((one.regions for one in proposals if one.regions), None)
        )

    def verify(self, query: Query, proposal: Proposal) -> list[Evidence]:
        """The evidence for the best hypotheses. In a search, proposers may look again where something was found."""
        query, measure = query._replace(regions=proposal.regions), _measure_of([proposal])
        screened = self.verifier.screen(query, proposal.hypotheses, measure)
        if query.search is not None and screened:
            again = self.propose(query._replace(leads=_apart([one.hypothesis for one in screened[:100]])))
            measure = _measure_of([proposal, again])
            screened += self.verifier.screen(query, again.hypotheses, measure)
        return self.verifier.verify(query, screened, measure)


def _measure_of(proposals: Sequence[Proposal]) -> Measure:
    measures = [one.measure for one in proposals if one.measure]
    return lambda hypothesis: {name: value for measure in measures for name, value in measure(hypothesis).items()}


def _apart(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The first at each place and size."""
    kept: dict[tuple[float, float, float], Hypothesis] = {}
    for hypothesis in hypotheses:
        x, y, radius, _ = nearest_similarity(hypothesis.matrix)
        if all(abs(x - u) + abs(y - v) + abs(radius - size) > 0.3 * radius for u, v, size in kept):
            kept[x, y, radius] = hypothesis
    return list(kept.values())
