"""Verify: coarse patches for every hypothesis; fine patches and two-view geometry for the best, unless one is plain."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from viewmatch.geometry.transforms import nearest_similarity
from viewmatch.recognition.evidence import Evidence, Measure
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.scenes.comparison import LEAST_SHARE, Comparison
from viewmatch.recognition.scenes.extraction import SceneExtractor, SeenScene
from viewmatch.recognition.scenes.proposers import UNMOVED
from viewmatch.recognition.scenes.views import SceneViews


@dataclass(frozen=True)
class SceneVerifier:
    """Its measurements are logarithms, and 0 where nothing was found or nothing was looked for:

    - `coarse`, `fine`: the share of the view's patches that are found and move together
    - `chance`: the coarse share of other places, which is high where they all look alike
    - `lead`, `fine_lead`: those shares over `chance`
    - `plain`: the same as `coarse`, where that is so high that nothing else is measured
    - `inliers`: keypoints that fit one rigid scene

    `warped` is 1 if keypoints gave the matrix.
    """

    extractor: SceneExtractor = SceneExtractor()
    verified: int = 3
    plain: float = 0.1
    """The coarse share that no other place reaches, and which needs no closer look."""
    usual_chance: float = 0.006
    """What is assumed of other places in a gallery that has few."""
    most_chance: float = 0.02
    same_sight: float = 0.85
    other_sight: float = 0.5
    """Correlations of two views' layouts: above the first they show one place, and below the second they do not."""

    @property
    def key(self) -> str:
        return f"scene-patches-{self.extractor.key}"

    def describe(self, view: Features) -> bytes:
        return self.extractor.of_view(view).packed()

    def comparisons(self, query: Query) -> "Comparisons":
        return query.features.extracted(_Comparing(self.extractor, cast(SceneViews, query.views)))

    def screen(self, query: Query, hypotheses: Sequence[Hypothesis], measure: Measure) -> list[Evidence]:
        if not hypotheses:
            return []
        compare = self.comparisons(query)
        if query.closer:
            more = [hypothesis.view for hypothesis in hypotheses]
        else:  # A route's next view can be nearer than any that was proposed.
            leader = max(map(compare, hypotheses), key=lambda found: found.share)
            more = [view.id for view in query.views.neighbours(leader.view, query.exclude)]
            compare.others = list(map(compare, hypotheses))
        new = [Hypothesis(view, UNMOVED) for view in more if view not in compare.unmoved]
        ranked = sorted([*hypotheses, *new], key=lambda hypothesis: -compare(hypothesis).closeness)
        chance = self._chance(compare(ranked[0]), compare.others)

        def evidence(hypothesis: Hypothesis, found: Comparison) -> Evidence:
            measured = {"coarse": _log(found.share), "chance": _log(chance), "lead": _log(found.share) - _log(chance)}
            return Evidence(
                hypothesis,
                found.view.label,
                measured | {"warped": float(hypothesis.matrix is not UNMOVED), **measure(hypothesis)},
            )

        return [evidence(hypothesis, compare(hypothesis)) for hypothesis in ranked]

    def verify(self, query: Query, screened: Sequence[Evidence], measure: Measure) -> list[Evidence]:
        compare = self.comparisons(query)
        best = compare(screened[0].hypothesis).share if screened else 0
        if not query.closer and best >= self.plain and _log(best / 4) >= screened[0].measurements["chance"]:
            return [
                one._replace(measurements={**one.measurements, "plain": one.measurements["coarse"]}) for one in screened
            ]
        # Another label that comes close must have the same chance to prove itself.
        rival = next((row for row, one in enumerate(screened) if one.label != screened[0].label), 0)
        verified = []
        for row, one in enumerate(screened):
            found = compare(one.hypothesis)
            if (row < self.verified or row == rival) and found.share >= best / 2:
                _, _, zoom, roll = nearest_similarity(one.hypothesis.matrix)
                inliers = found.inliers(cmath.rect(zoom, -math.radians(roll)))
                closer = {"fine": _log(found.fine_share), "inliers": math.log1p(inliers / 10)}
                # Chance is measured on coarse patches. In a blurred or plain frame, fine ones agree more by chance.
                closer["fine_lead"] = min(closer["fine"], one.measurements["coarse"]) - one.measurements["chance"]
                verified.append(one._replace(measurements={**one.measurements, **closer}))
            else:
                verified.append(one)
        return verified

    def _chance(self, leader: Comparison, others: Sequence[Comparison]) -> float:
        """The best quarter of the others is left out: they may show the leader's place from nearby."""
        ranked = sorted(others, key=lambda found: -found.share)[len(others) // 4 + 1 :]
        pairs = [(found, found.taught.layout @ leader.taught.layout) for found in ranked]
        shares = [found.share for found, alike in pairs if alike < self.same_sight]
        mean = (sum(shares) + 2 * self.usual_chance) / (len(shares) + 2)
        # The mean may be high because the place is taught densely. What even unlike views share, and in the same
        # part of the frame, is the camera's own, such as a bonnet or a caption.
        unlike = sorted(found.share * (found.cells_shifted < 1) for found, alike in pairs if alike < self.other_sight)
        return max(min(mean, self.most_chance), unlike[len(unlike) // 3] if len(unlike) > 2 else 0)


class Comparisons:
    """Of one query with the views, each made once."""

    def __init__(self, scene: SeenScene, views: SceneViews, extractor: SceneExtractor) -> None:
        self.scene, self._views, self._extractor = scene, views, extractor
        self.unmoved: dict[int, Comparison] = {}
        self.others: list[Comparison] = []
        """Those that the layout proposed."""
        self._warped: dict[int, Comparison] = {}

    def __call__(self, hypothesis: Hypothesis) -> Comparison:
        view, matrix = hypothesis.view, hypothesis.matrix
        known = self.unmoved if matrix is UNMOVED else self._warped
        if view not in known:
            taught, seen = self._views.scene(view), self.scene
            if matrix is not UNMOVED:
                between = seen.from_keypoints @ matrix @ np.linalg.inv(taught.from_keypoints)
                seen = SeenScene(seen.warped(between, taught.size), self._extractor)
                seen.to_user, seen.keypoints = self.scene.to_user @ between, self.scene.keypoints
            known[view] = Comparison(seen, self._views[view], taught)
        return known[view]


@dataclass(frozen=True)
class _Comparing:
    extractor: SceneExtractor
    views: SceneViews

    def __call__(self, features: Features) -> Comparisons:
        return Comparisons(features.extracted(self.extractor), self.views, self.extractor)


def _log(share: float) -> float:
    return math.log1p(share / LEAST_SHARE)
