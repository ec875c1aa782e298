"""Proposing deformable objects and places across wide baselines, by the network's class token and then its patches."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.geometry.transforms import distortion, stretch
from viewmatch.matching.approximate import BinaryCodes
from viewmatch.matching.index import Packing
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.correspondences import correspond
from viewmatch.recognition.learned.extraction import Dinov2, Patches
from viewmatch.recognition.method import Kind
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.proposers.vectors import DensityIndex
from viewmatch.recognition.scenes.proposers import UNMOVED

PACKING = Packing(384, BinaryCodes())


@dataclass(frozen=True)
class PatchMatches:
    """Its measurement, `embedding`, says how well each picture's foreground is found in the other."""

    kind: Kind = "object"
    extractor: Dinov2 = Dinov2()
    shortlist: int = 48
    hypotheses: int = 3

    @property
    def key(self) -> str:
        return self.extractor.key

    def describe(self, view: Features) -> bytes:
        token, patches = view.extracted(self.extractor)
        return PACKING.pack(token).tobytes() + patches.packed()

    def index(self) -> "PatchIndex":
        return PatchIndex(self)


class PatchIndex(DensityIndex):
    def __init__(self, settings: PatchMatches) -> None:
        super().__init__(PACKING)
        self.settings, self.patches = settings, dict[int, Patches]()

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        size = PACKING.dtype.itemsize
        super().add(views, [data[:size] for data in descriptors])
        self.patches.update(zip(views, (Patches.unpacked(data[size:]) for data in descriptors), strict=True))

    def remove(self, views: Collection[int]) -> None:
        super().remove(views)
        for view in views:
            del self.patches[view]

    def propose(self, query: Query) -> list[Hypothesis]:
        if query.search is not None:
            return []
        settings, found = self.settings, self._shortlist(query)
        is_scene = settings.kind == "scene"
        ranked = sorted(
            found.views, key=lambda view: -(found.pairs(view).coherence if is_scene else found.pairs(view).foreground)
        )
        best = [ranked[row] for row in query.views.spread(ranked, 1, settings.hypotheses)]
        if is_scene:
            return [Hypothesis(view, UNMOVED) for view in best]
        # A soft thing's pixels agree poorly, so without votes it would not be among the finalists.
        return [Hypothesis(view, self.matrix(query, view), float(found.pairs(view).support.sum())) for view in best]

    def likeness(self, query: Query, view: int) -> dict[str, float]:
        """An object gets the similarity of its label's closest view. Each view of a route is a place of its own."""
        found, label = self._shortlist(query), query.views[view].label
        views = [other for other in found.views if self.settings.kind == "object" and query.views[other].label == label]
        return {"embedding": max(found.pairs(other).foreground for other in (view, *views))}

    def _shortlist(self, query: Query) -> "_Shortlist":
        return query.features.extracted(_Shortlist, self, query.exclude)

    def matrix(self, query: Query, view: int) -> Doubles:
        """The affine map that fits the correspondences of the foreground, or else the whole view on the whole frame."""
        cutout, taught, features = query.cutout(view), self.patches[view], query.features
        found = self._shortlist(query)
        seen, pairs = found.seen, found.pairs(view)
        weights = np.sqrt(pairs.support * taught.foreground[pairs.nearest])[:, None]
        sources = np.column_stack([taught.places[pairs.nearest], np.ones(len(weights))])
        affine = np.vstack([np.linalg.lstsq(weights * sources, weights * seen.places)[0].T, (0, 0, 1)])
        matrix = stretch(features.width, features.height) @ affine @ cutout.into_frame(1, 1)
        is_sound = np.count_nonzero(weights) >= 6 and distortion(matrix) < 0.5
        return matrix if is_sound else cutout.into_frame(features.width, features.height)


class _Shortlist:
    """The views with the closest class tokens, which are compared with one picture patch by patch."""

    def __init__(self, index: PatchIndex, exclude: Collection[int], features: Features) -> None:
        token, seen = features.extracted(index.settings.extractor)
        self.seen, self.pairs = seen, cache(lambda view: correspond(seen, index.patches[view]))
        self.views: list[int] = index.vectors.search(token[None], index.settings.shortlist, exclude)[0].tolist()
