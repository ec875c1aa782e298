"""Verify: the share of a view's patches that are found in the frame, compared with the shares of other places."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from viewmatch.recognition.evidence import Evidence, Likeness, Measurements
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.scenes.comparison import LEAST_SHARE, ViewComparison
from viewmatch.recognition.scenes.extraction import SceneExtractor, SeenScene
from viewmatch.recognition.scenes.proposers import UNMOVED
from viewmatch.recognition.scenes.views import SceneViews
from viewmatch.verification.coherence import coherence


@dataclass(frozen=True)
class SceneVerifier:
    extractor: SceneExtractor = SceneExtractor()
    unrelated: float = 0.005
    """The share of patches that unrelated places have in common."""
    most_chance: float = 0.014
    """The upper bound of the chance level. Other views with a larger share probably show the same place."""
    same_sight: float = 0.85
    """The correlation of two views' layouts above which they show one place."""
    chance_ranks: tuple[int, int] = (2, 8)
    """The ranks of the other views whose shares give the chance level. The best may show the same place from nearby."""
    middling_rank: int = 12
    """A view's neighbours on a route should fit better than the view of this rank."""

    @property
    def key(self) -> str:
        return f"scene-patches-{self.extractor.key}"

    def describe(self, view: Features) -> bytes:
        return self.extractor.of_view(view).packed()

    def begin(self, query: Query, likeness: Likeness = lambda _: {}) -> "SceneVerification":
        return SceneVerification(self, query, likeness)


class SceneVerification:
    def __init__(self, settings: SceneVerifier, query: Query, likeness: Likeness) -> None:
        self._settings, self._query, self._likeness = settings, query, likeness
        self._views = cast(SceneViews, query.views)
        self.compare = Comparisons(query.features.extracted(settings.extractor), self._views, settings.extractor)
        self._found: dict[ViewComparison, Hypothesis] = {}

    def verify(self, hypotheses: Sequence[Hypothesis], finalists: int, everywhere: bool) -> list[Evidence]:
        self._add([*hypotheses, *(Hypothesis(one.view, UNMOVED) for one in hypotheses)])
        if not self._found:
            return []
        # A route's next view can be nearer than any that was proposed.
        self._add(self._around(max(self._found, key=lambda found: found.share)))
        ranked = sorted(self._found, key=lambda found: -found.closeness)
        chance, middling = self._chance(ranked[0]), self._middling()
        return [self._evidence(found, chance, middling, found.share >= ranked[0].share / 2) for found in ranked]

    def usual(self, evidence: Evidence) -> Measurements | None:
        """Places need no comparison with their label's other views, which count through `continuity` instead."""
        return None

    @cached_property
    def _asymmetry(self) -> float:
        """How little the frame matches its own mirror image, which stands in for an untaught similar place."""
        return -_log(coherence(self.compare.scene.mirrored, self.compare.scene.patches).share)

    def _add(self, hypotheses: Sequence[Hypothesis]) -> None:
        for hypothesis in hypotheses:
            self._found.setdefault(self.compare(hypothesis), hypothesis)

    def _around(self, found: ViewComparison) -> list[Hypothesis]:
        return [Hypothesis(view.id, UNMOVED) for view in self._views.neighbours(found.view, self._query.exclude)]

    def _evidence(self, found: ViewComparison, chance: float, middling: float, is_close: bool) -> Evidence:
        hypothesis, known = self._found[found], self.compare.unmoved
        around = sorted(known[one.view].share for one in self._around(found) if one.view in known) if is_close else []
        measured = Measurements(
            patches=_log(found.share),
            layout=found.layout_likeness if is_close else 0.0,
            rarity=-chance,
            asymmetry=self._asymmetry,
            continuity=max(_log(around[-2:][0]) - middling, 0) if around else 0.0,
            **self._likeness(hypothesis.view),
        )
        return Evidence(hypothesis, found.view.label, measured)

    def _chance(self, leader: ViewComparison) -> float:
        """The chance level: the log share of patches that other places have in common with the picture.

        It is high if all places have the same fittings, or if a part of the frame is attached to the camera. Unrelated
        views count the same as missing ones.
        """
        settings, (first, stop) = self._settings, self._settings.chance_ranks
        near = [leader.view, *self._views.neighbours(leader.view, self._query.exclude)]
        nearby = {other.id for view in near for other in (view, *self._views.neighbours(view, self._query.exclude))}
        others = [found for view, found in self.compare.unmoved.items() if view not in nearby]
        others = [found for found in others if found.taught.layout @ leader.taught.layout < settings.same_sight]
        shares = sorted((max(one.share, settings.unrelated) for one in others), reverse=True)
        first = min(first, sum(share > settings.unrelated for share in shares) // 2)
        chance = np.mean([_log(share) for share in (shares + [settings.unrelated] * stop)[first:stop]])
        return min(float(chance), _log(settings.most_chance))

    def _middling(self) -> float:
        """The share of the view at a fixed rank, which no unrelated view changes."""
        settings = self._settings
        shares = sorted((found.share for found in self.compare.unmoved.values()), reverse=True)
        return _log(max([settings.unrelated, *shares[settings.middling_rank :][:1]]))


class Comparisons:
    """The comparisons of one query with the views, each computed once."""

    def __init__(self, scene: SeenScene, views: SceneViews, extractor: SceneExtractor) -> None:
        self.scene, self._views, self._extractor = scene, views, extractor
        self.unmoved: dict[int, ViewComparison] = {}
        self._warped: dict[int, ViewComparison] = {}

    def __call__(self, hypothesis: Hypothesis) -> ViewComparison:
        view, matrix = hypothesis.view, hypothesis.matrix
        known = self.unmoved if matrix is UNMOVED else self._warped
        if view not in known:
            taught, seen = self._views.scene(view), self.scene
            if matrix is not UNMOVED:
                between = seen.from_keypoints @ matrix @ np.linalg.inv(taught.from_keypoints)
                seen = SeenScene(seen.warped(between, taught.size), self._extractor)
                seen.to_user = self.scene.to_user @ between
            known[view] = ViewComparison(seen, self._views[view], taught)
        return known[view]


def _log(share: float) -> float:
    return math.log1p(share / LEAST_SHARE)
