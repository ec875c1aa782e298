"""Objects, as a configuration of the pipeline, and the two questions that are put to it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from viewmatch.errors import UsageError
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.decision import Decision, Verdict, calibrated
from viewmatch.recognition.dense import DenseVerifier, is_placed
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.faces import join_faces
from viewmatch.recognition.method import Descriptor, View, ViewSource
from viewmatch.recognition.pipeline import Pipeline, PipelineIndex
from viewmatch.recognition.placement import bounds, matrix_of, placement
from viewmatch.recognition.proposers.copies import Copies
from viewmatch.recognition.proposers.histograms import Histograms
from viewmatch.recognition.proposers.keypoints import KeypointMatches
from viewmatch.recognition.proposers.layouts import Layouts
from viewmatch.recognition.proposers.outlines import OutlineIndex, Outlines
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposal, Query
from viewmatch.recognition.results import NOTHING, Candidate, Detection, Match
from viewmatch.recognition.search import Search
from viewmatch.recognition.solids import Solids, SolidSearch
from viewmatch.recognition.suppression import decide_each_place, elsewhere, is_in_range
from viewmatch.recognition.viewpoint import Viewpoints


@dataclass(frozen=True)
class Objects:
    pipeline: Pipeline = Pipeline((KeypointMatches(), Layouts(), Histograms(), Outlines(), Copies()), DenseVerifier())
    recognizing: Decision = field(default_factory=lambda: calibrated("recognize"))
    locating: Decision = field(default_factory=lambda: calibrated("locate"))
    solids: Solids | None = field(default_factory=Solids)
    viewpoints: Viewpoints = Viewpoints()
    looked_at_closer: int = 200_000
    """The first look uses all of a picture with fewer pixels."""
    glanced_at: int = 7
    """So many hypotheses are tried before any others, and are the answer if their confidence is `obvious`."""
    obvious: float = 0.98
    obvious_cut_out: float = 0.95
    """On a plain backdrop a glance goes without keypoints, and so understates its confidence."""
    settled: float = 0.9
    several: int = 4
    greatest_prior: float = 8.0
    more_faces: float = 1.15
    hopeless: float = 0.05
    """Below this confidence a pose is not worth refining."""

    @property
    def key(self) -> str:
        return self.pipeline.key

    def describe(self, picture: Picture) -> Descriptor:
        return self.pipeline.describe(picture)

    def matcher(self, source: ViewSource) -> "ObjectMatcher":
        return ObjectMatcher(self, source)


class ObjectMatcher:
    def __init__(self, settings: Objects, source: ViewSource) -> None:
        self._settings, self.index = settings, PipelineIndex(settings.pipeline, source)

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        self.index.add(views, summaries)

    def remove(self, views: Collection[int]) -> None:
        self.index.remove(views)

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        views = self.index.views
        if not views.views:
            return NOTHING
        query = Query(Features(picture), views, exclude)
        proposal, evidence = self._glance(query._replace(glance=True))
        if not evidence:
            proposal = self.index.propose(query)
            evidence = self.evidence(query, proposal)
        match = self._match(query, self._settings.recognizing.decide(evidence)) if evidence else NOTHING
        candidates = {candidate.label: candidate for candidate in match.candidates}
        for view in (views[hypothesis.view] for hypothesis in proposal.hypotheses):
            candidates.setdefault(view.label, Candidate(view.label, 0.0, view.pose, view.id))
        return replace(match, candidates=tuple(candidates.values())[:top])

    def _glance(self, query: Query) -> tuple[Proposal, list[Evidence]]:
        """With no evidence unless the answer is obvious."""
        settings = self._settings
        if not settings.glanced_at:
            return Proposal(), []
        proposal = self.index.propose(query)
        evidence = self.index.verify(query, proposal._replace(hypotheses=proposal.hypotheses[: settings.glanced_at]))
        least = settings.obvious_cut_out if query.features.cutout.masked else settings.obvious
        is_obvious = evidence and settings.recognizing.decide(evidence).confidence >= least
        return proposal, evidence if is_obvious else []

    def evidence(self, query: Query, proposal: Proposal) -> list[Evidence]:
        """For what the picture as a whole shows. If that is in doubt, the picture is searched for something small."""
        settings, evidence = self._settings, self.index.verify(query, proposal)
        is_large = query.features.width * query.features.height >= settings.looked_at_closer
        if is_large and not (evidence and settings.recognizing.decide(evidence).confidence >= settings.settled):
            evidence += self.index.examine(query._replace(closer=True))
        return evidence

    def _match(self, query: Query, verdict: Verdict) -> Match:
        best, views = verdict.ranked[0], query.views
        hypothesis, pose = best.hypothesis, views[best.hypothesis.view].pose
        is_verified = not best.measurements.get("unverified")
        if is_verified and verdict.confidence > self._settings.hopeless:
            hypothesis, pose = self._settings.viewpoints.estimate(query, _of_best_label(verdict))
        candidates = {best.label: Candidate(best.label, verdict.confidence, pose, hypothesis.view)}
        for one in verdict.ranked:
            view = views[one.hypothesis.view]
            candidates.setdefault(one.label, Candidate(one.label, verdict.shares[one.label], view.pose, view.id))
        # Colours or scattered keypoints can name a thing without telling how it lies.
        if not (is_verified and is_placed(best)):
            return Match(best.label, verdict.confidence, None, tuple(candidates.values()))
        where = placement(query.features, views.cutouts([hypothesis.view])[0], hypothesis.matrix)
        return Match(best.label, verdict.confidence, pose, tuple(candidates.values()), *where)

    def locate(self, picture: Picture, search: Search) -> list[Detection]:
        views, features = self.index.views, Features(picture)
        if unknown := sorted(set(search.labels or ()) - views.labels.keys()):
            raise UsageError(f"no object has the label {unknown[0]!r}")
        near = [found for found in search.near if found.view in views.views]
        if not views.views or not (near or search.everywhere):
            return []
        cutouts = views.cutouts([found.view for found in near])
        known = [
            Hypothesis(one.view, matrix_of(features, cutout, one.corners))
            for one, cutout in zip(near, cutouts, strict=True)
        ]
        query = Query(features, views, (), search)
        verdicts, solids = self.search(query, known)
        if solids:
            verdicts = solids.verdicts(search.min_confidence)
            verdicts = [one for one in verdicts if is_in_range(query, one.ranked[0].hypothesis)]
        wanted = [one for one in verdicts if search.labels is None or one.ranked[0].label in search.labels]
        return [self._detection(query, *thing) for thing in join_faces(query, wanted)[: search.limit]]

    def search(self, query: Query, known: Sequence[Hypothesis] = ()) -> tuple[list[Verdict], SolidSearch | None]:
        """What the dense comparison finds, and the search by outlines of the places that it leaves open."""
        assert query.search
        settings, proposal = self._settings, self.index.propose(query) if query.search.everywhere else Proposal()
        evidence = self.index.verify(query, proposal._replace(hypotheses=[*known, *proposal.hypotheses]))
        verdicts = decide_each_place(query, evidence, settings.locating, query.search.min_confidence)
        if query.search.everywhere and query.search.is_narrow and not self._has_every_label(query, verdicts):
            proposal = self.index.propose(query._replace(closer=True))
            evidence += self.index.verify(query._replace(closer=True), proposal)
            verdicts = decide_each_place(query, evidence, settings.locating, query.search.min_confidence)
        outlines = next((index for index in self.index.proposers if isinstance(index, OutlineIndex)), None)
        if query.search.everywhere and outlines and (repeated := self._repeated(verdicts)):
            further = [one for copies in repeated.values() for one in elsewhere(outlines.like(query, copies), copies)]
            evidence += self.index.verify(query, proposal._replace(hypotheses=further))
            verdicts = decide_each_place(query, evidence, settings.locating, query.search.min_confidence / 2)
            verdicts = [self._among_copies(verdict, repeated) for verdict in verdicts]
            verdicts = [verdict for verdict in verdicts if verdict.confidence >= query.search.min_confidence]
            verdicts.sort(key=lambda verdict: -verdict.confidence)
        if outlines is None or settings.solids is None:
            return verdicts, None
        closed = sum(verdict.confidence >= settings.solids.sure for verdict in verdicts)
        if not query.search.everywhere and closed >= len(known):
            return verdicts, None  # No place is left open.
        # A thing at an angle or a size that was not asked for still fills its place.
        unasked = [one for one in evidence if not is_in_range(query, one.hypothesis)]
        found = verdicts + decide_each_place(query._replace(search=None), unasked, settings.locating, settings.settled)
        return verdicts, SolidSearch(settings.solids, query, outlines, known, proposal.measure, evidence, found)

    def _has_every_label(self, query: Query, verdicts: Sequence[Verdict]) -> bool:
        assert query.search
        found = {verdict.ranked[0].label for verdict in verdicts if verdict.confidence >= self._settings.settled}
        return found.issuperset(query.views.labels if query.search.labels is None else query.search.labels)

    def _repeated(self, found: Sequence[Verdict]) -> dict[int, list[Hypothesis]]:
        """A view that is there several times may be there any number of times, so it gets a search of its own."""
        sure: defaultdict[int, list[Hypothesis]] = defaultdict(list)
        for verdict in found:
            if verdict.confidence >= self._settings.settled:
                sure[verdict.ranked[0].hypothesis.view].append(verdict.ranked[0].hypothesis)
        return {view: copies for view, copies in sure.items() if len(copies) >= self._settings.several}

    def _among_copies(self, verdict: Verdict, repeated: Mapping[int, Sequence[Hypothesis]]) -> Verdict:
        """The calibration is for frames with a few things. The prior odds of one more copy grow with their number."""
        count = len(repeated.get(verdict.ranked[0].hypothesis.view, ()))
        prior = min(max(count / self._settings.several, 1), self._settings.greatest_prior)
        return verdict._replace(confidence=prior * verdict.confidence / (1 + (prior - 1) * verdict.confidence))

    def _detection(self, query: Query, verdict: Verdict, box: Box) -> Detection:
        best, features = verdict.ranked[0], query.features
        hypothesis, pose = self._settings.viewpoints.estimate(query, _of_best_label(verdict))
        (cutout,) = query.views.cutouts([hypothesis.view])
        # What named the thing may be one face of it. The view from its true side shows the others too.
        whole = bounds(features, cutout, hypothesis.matrix)
        if whole.width * whole.height > self._settings.more_faces * box.width * box.height:
            box = whole
        where = placement(features, cutout, hypothesis.matrix)
        return Detection(best.label, verdict.confidence, box, pose, hypothesis.view, *where)


def _of_best_label(verdict: Verdict) -> list[Evidence]:
    return [one for one in verdict.ranked if one.label == verdict.ranked[0].label]
