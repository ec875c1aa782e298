"""Things without fixed looks, and places from far apart: by the network's class token, and then by its patches."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.geometry.transforms import distortion, stretch
from viewmatch.matching.approximate import BinaryCodes
from viewmatch.matching.index import Packing
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.correspondences import correspond
from viewmatch.recognition.learned.extraction import Dinov2, Patches
from viewmatch.recognition.method import Kind
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposal, Query
from viewmatch.recognition.proposers.vectors import DensityIndex
from viewmatch.recognition.scenes.proposers import UNMOVED
from viewmatch.recognition.views import ViewIndex

PACKING = Packing(384, BinaryCodes())


class Likeness(NamedTuple):
    foreground: float
    coherence: float


@dataclass(frozen=True)
class PatchMatches:
    """Its measurements of a hypothesis are:

    - `foreground`, `coherence`: those of `Correspondences`, for the best view of its label
    - `own_*`: the same for its own view
    - `usual_*`: the same for the shortlist's middle view, which are high where all views look alike
    - `foreground_lead`: `foreground`, less the best of any other label
    - `rivals`: the logarithm of the number of labels
    """

    kind: Kind = "object"
    extractor: Dinov2 = Dinov2()
    unrelated: Likeness = Likeness(0.4, 2.0)
    """About what the closest of a few unrelated views reaches. It stands in for those that a small gallery lacks."""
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

    def propose(self, query: Query) -> Proposal:
        if query.search is not None or query.leads:
            return Proposal()
        settings, found = self.settings, self._shortlist(query)
        if query.closer:
            return Proposal([], found.measure)
        ranked = found.views[
            np.argsort(-(found.coherences if settings.kind == "scene" else found.foregrounds))
        ].tolist()
        best = [ranked[row] for row in query.views.spread(ranked, 1, settings.hypotheses)]
        matrices = [UNMOVED if settings.kind == "scene" else self.matrix(query, view) for view in best]
        return Proposal(list(map(Hypothesis, best, matrices)), found.measure)

    def _shortlist(self, query: Query) -> "_Shortlist":
        return query.features.extracted(_Shortlisting(self, query.views, frozenset(query.exclude)))

    def matrix(self, query: Query, view: int) -> Doubles:
        """The affine map that fits the correspondences of the foreground, or else the whole view on the whole frame."""
        (cutout,), taught, features = query.views.cutouts([view]), self.patches[view], query.features
        found = self._shortlist(query)
        seen, pairs = found.seen, found.pairs(view)
        weights = np.sqrt(pairs.support * taught.foreground[pairs.nearest])[:, None]
        sources = np.column_stack([taught.places[pairs.nearest], np.ones(len(weights))])
        affine = np.vstack([np.linalg.lstsq(weights * sources, weights * seen.places)[0].T, (0, 0, 1)])
        matrix = stretch(features.width, features.height) @ affine @ cutout.into_frame(1, 1)
        is_sound = np.count_nonzero(weights) >= 6 and distortion(matrix) < 0.5
        return matrix if is_sound else cutout.into_frame(features.width, features.height)


class _Shortlist:
    """The views with the closest class tokens, compared with one picture patch by patch."""

    def __init__(self, index: PatchIndex, taught: ViewIndex, exclude: Collection[int], features: Features) -> None:
        token, seen = features.extracted(index.settings.extractor)
        self.seen, self.pairs = seen, cache(lambda view: correspond(seen, index.patches[view]))
        self.views = index.vectors.search(token[None], index.settings.shortlist, exclude)[0]
        pairs = list(map(self.pairs, self.views.tolist()))
        table = np.reshape([(one.foreground, one.coherence) for one in pairs], (-1, 2))
        self.foregrounds, self.coherences = table.T
        self._numbers = taught.numbers
        self._labels = np.array([taught.numbers[view] for view in self.views.tolist()])
        self._unrelated = index.settings.unrelated
        usual = np.median(np.vstack([table, *[self._unrelated] * (index.settings.shortlist - len(table))]), axis=0)
        touched = {taught[view].label for view in exclude if view in taught.views}
        labels = len(taught.labels) - sum(not taught.labels[label].keys() - exclude for label in touched)
        self._context = {
            "usual_foreground": usual[0],
            "usual_coherence": usual[1],
            "rivals": math.log(np.clip(labels, 1, 30)),
        }
        self._measured: dict[int, dict[str, float]] = {}

    def measure(self, hypothesis: Hypothesis) -> dict[str, float]:
        if (view := hypothesis.view) not in self._measured:
            own, is_sibling = self.pairs(view), self._labels == self._numbers[view]
            foreground = self.foregrounds[is_sibling].max(initial=own.foreground)
            self._measured[view] = self._context | {
                "foreground": foreground,
                "foreground_lead": foreground - self.foregrounds[~is_sibling].max(initial=self._unrelated.foreground),
                "coherence": self.coherences[is_sibling].max(initial=own.coherence),
                "own_foreground": own.foreground,
                "own_coherence": own.coherence,
            }
        return self._measured[view]


@dataclass(frozen=True)
class _Shortlisting:
    """An extractor, so that a closer look at the picture shares the work of the first."""

    index: PatchIndex
    taught: ViewIndex
    exclude: frozenset[int]

    def __call__(self, features: Features) -> _Shortlist:
        return _Shortlist(self.index, self.taught, self.exclude, features)
