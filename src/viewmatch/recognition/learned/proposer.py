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
from viewmatch.recognition.learned.correspondences import Correspondences, correspond
from viewmatch.recognition.learned.extraction import Dinov2, Patches
from viewmatch.recognition.method import Kind
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposal, Query
from viewmatch.recognition.proposers.vectors import DensityIndex
from viewmatch.recognition.scenes.proposers import UNMOVED

PACKING = Packing(384, BinaryCodes())


class Likeness(NamedTuple):
    token: float
    foreground: float
    coherence: float


UNRELATED = Likeness(0.2, 0.4, 2.0)
"""About what the closest of a few unrelated views reaches. It stands in for the rivals that a small gallery lacks."""


@dataclass(frozen=True)
class PatchMatches:
    """It measures each part of a `Likeness` for the closest views of the hypothesis's label, and also:

    - `*_lead`: that, less the best of any other label
    - `*_behind`: the hypothesis's own view, less its label's best
    - `chance`: the coherence of the shortlist's middle view, which is high where all views look alike
    - `rivals`: the logarithm of the number of labels
    """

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

    def propose(self, query: Query) -> Proposal:
        if query.search is not None:
            return Proposal()
        settings, views = self.settings, query.views
        token, seen = query.features.extracted(settings.extractor)
        shortlist = self.vectors.search(token[None], settings.shortlist, query.exclude)[0].tolist()
        if not shortlist:
            return Proposal()
        pairs = cache(lambda view: correspond(seen, self.patches[view]))

        @cache
        def likeness(view: int) -> Likeness:
            return Likeness(
                float(self.vectors.vectors([view])[0] @ token), pairs(view).foreground, pairs(view).coherence
            )

        table, labels = np.array(list(map(likeness, shortlist))), np.array([views.numbers[view] for view in shortlist])
        chance = np.median(np.append(table[:, 2], [UNRELATED.coherence] * (settings.shortlist - len(shortlist))))
        context = {"chance": float(chance), "rivals": math.log(min(len(views.labels), 30))}

        @cache
        def of_view(view: int) -> dict[str, float]:
            own, is_sibling = np.array(likeness(view)), labels == views.numbers[view]
            best, rival = np.vstack([table[is_sibling], own]).max(0), np.vstack([table[~is_sibling], UNRELATED]).max(0)
            parts = {"": best, "_lead": best - rival, "_behind": own - best}
            return context | {
                name + part: value
                for part, values in parts.items()
                for name, value in zip(Likeness._fields, values.tolist(), strict=True)
            }

        ranked = [shortlist[row] for row in np.argsort(-table[:, 2 if settings.kind == "scene" else 1])]
        best = [] if query.closer else [ranked[row] for row in views.spread(ranked, 1, settings.hypotheses)]
        hypotheses = [
            Hypothesis(view, UNMOVED if settings.kind == "scene" else self._matrix(query, view, seen, pairs(view)))
            for view in best
        ]
        return Proposal(hypotheses, lambda hypothesis: of_view(hypothesis.view))

    def _matrix(self, query: Query, view: int, seen: Patches, pairs: Correspondences) -> Doubles:
        """The affine map that fits the correspondences of the foreground, or else the whole view on the whole frame."""
        (cutout,), taught, features = query.views.cutouts([view]), self.patches[view], query.features
        weights = np.sqrt(pairs.support * taught.foreground[pairs.nearest])[:, None]
        sources = np.column_stack([taught.places[pairs.nearest], np.ones(len(weights))])
        affine = np.vstack([np.linalg.lstsq(weights * sources, weights * seen.places)[0].T, (0, 0, 1)])
        matrix = stretch(features.width, features.height) @ affine @ cutout.into_frame(1, 1)
        is_sound = np.count_nonzero(weights) >= 6 and distortion(matrix) < 0.5
        return matrix if is_sound else cutout.into_frame(features.width, features.height)
