"""The proposers and the verifier that every query goes through, and their index of one gallery."""

import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from viewmatch.cores import spread
from viewmatch.media.picture import Picture
from viewmatch.recognition.evidence import Verifier
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.method import Descriptor, View
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposer, Query
from viewmatch.recognition.views import ViewIndex


@dataclass(frozen=True)
class Pipeline:
    """To switch a proposer off, leave it out."""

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
    """Join the proposers' descriptors into one summary, after a header with the offset at which each ends."""
    ends = list(accumulate(map(len, parts), initial=4 * len(parts)))[1:]
    return struct.pack(f"<{len(parts)}I", *ends) + b"".join(parts)


class PipelineIndex:
    def __init__(self, pipeline: Pipeline, views: ViewIndex) -> None:
        self.views, self.verifier = views, pipeline.verifier
        self.proposers = {type(proposer): proposer.index() for proposer in pipeline.proposers}

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        header, ids = struct.Struct(f"<{len(self.proposers)}I"), [view.id for view in views]
        bounds = [(header.size, *header.unpack_from(summary)) for summary in summaries]
        for n, index in enumerate(self.proposers.values()):
            index.add(ids, [summary[ends[n] : ends[n + 1]] for summary, ends in zip(summaries, bounds, strict=True)])
        self.views.add(views, [memoryview(summary)[header.size :] for summary in summaries])

    def remove(self, views: Collection[int]) -> None:
        if known := [view for view in views if view in self.views.views]:
            for index in self.proposers.values():
                index.remove(known)
            self.views.remove(known)

    def query(self, features: Features, exclude: Collection[int] = ()) -> Query:
        return Query(features, self.views, frozenset(view for view in exclude if view in self.views.views))

    def propose(self, query: Query, skipped: Collection[type] = ()) -> list[Hypothesis]:
        """Interleave the proposers' hypotheses: the best of each, then the second best of each, and so on."""
        asked = [index for kind, index in self.proposers.items() if kind not in skipped]
        return [one for rank in zip_longest(*spread(lambda index: index.propose(query), asked)) for one in rank if one]

    def likeness(self, query: Query, view: int) -> dict[str, float]:
        return {name: x for index in self.proposers.values() for name, x in index.likeness(query, view).items()}
