"""Propose: which taught places a frame may show. A hypothesis leads from the view's keypoints to the frame's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from viewmatch.density.scene_layout import CHANNELS, COLUMNS, ROWS
from viewmatch.geometry.transforms import distortion
from viewmatch.matching.approximate import BinaryCodes
from viewmatch.matching.correspondences import FARTHEST, KeypointIndex
from viewmatch.matching.index import Packing, VectorIndex
from viewmatch.matching.keypoint_table import pack_keypoints
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.consensus import homographies
from viewmatch.recognition.proposers.protocol import Hypothesis, ProposerIndex, Query
from viewmatch.recognition.scenes.extraction import SceneExtractor

UNMOVED = np.eye(3)
"""The matrix of a hypothesis for which the frame is compared without any warp."""

_PACKING = Packing(CHANNELS * ROWS * COLUMNS // 4, BinaryCodes())


@dataclass(frozen=True)
class SceneLayouts:
    """Proposes views from about the same standpoint, in any light."""

    extractor: SceneExtractor = SceneExtractor()
    hypotheses: int = 32
    searched: int = 256
    """The length of the shortlist. It is long, so that a label with many views of one place cannot hide its rival."""
    labels: int = 5
    rivals: int = 12
    """Up to this many labels within `margin` of the closest are proposed too, with two views each."""
    margin: float = 0.3

    @property
    def key(self) -> str:
        return f"scene-layouts-{self.extractor.key}"

    def describe(self, view: Features) -> bytes:
        return _PACKING.pack(self.extractor.of_view(view).layout).tobytes()

    def index(self) -> "SceneLayoutIndex":
        return SceneLayoutIndex(self)


class SceneLayoutIndex(ProposerIndex):
    def __init__(self, settings: SceneLayouts) -> None:
        self._settings, self._index = settings, VectorIndex(_PACKING)

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._index.add(views, np.frombuffer(b"".join(descriptors), _PACKING.dtype))

    def remove(self, views: Collection[int]) -> None:
        self._index.remove(views)

    def propose(self, query: Query) -> list[Hypothesis]:
        settings, layouts = self._settings, query.features.extracted(self._settings.extractor).shifted_layouts
        ids, products = self._index.search(layouts, settings.searched, query.exclude)
        scores = products.max(axis=1).tolist()
        chosen: list[Hypothesis] = []
        counts: dict[str, int] = {}
        for rank, (view, score) in enumerate(zip(ids.tolist(), scores, strict=True)):
            label, is_near = query.views[view].label, score > (1 - settings.margin) * scores[0]
            if label in counts:
                wanted = is_near and counts[label] < 2
            else:
                wanted = len(counts) < (settings.rivals if is_near else settings.labels)
            if wanted or rank < settings.hypotheses:
                chosen.append(Hypothesis(view, UNMOVED))
                counts[label] = counts.get(label, 0) + 1
        return chosen


@dataclass(frozen=True)
class SceneKeypoints:
    """Proposes views under any roll, zoom and slant."""

    extractor: SceneExtractor = SceneExtractor()
    hypotheses: int = 3
    views_of_a_keypoint: int = 6
    slack: int = 14
    least_support: float = 5.0
    most_distortion: float = 0.6
    least_warp: float = 0.08
    """Below this much roll, zoom and slant the frame is not warped, since the patches tolerate that and any shift."""

    @property
    def key(self) -> str:
        return f"scene-keypoints-{self.extractor.key}"

    def describe(self, view: Features) -> bytes:
        return pack_keypoints(self.extractor.of_view(view).keypoints)

    def index(self) -> "SceneKeypointIndex":
        return SceneKeypointIndex(self)


class SceneKeypointIndex(ProposerIndex):
    def __init__(self, settings: SceneKeypoints) -> None:
        self._settings, self._index = settings, KeypointIndex()

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._index.add(views, descriptors)

    def remove(self, views: Collection[int]) -> None:
        self._index.remove(views)

    def propose(self, query: Query) -> list[Hypothesis]:
        settings, seen = self._settings, query.features.extracted(self._settings.extractor).keypoints
        pairs = self._index.search(seen, settings.views_of_a_keypoint, settings.slack, query.exclude)
        weights = ((FARTHEST + 6 - pairs.distances) / 30).astype(np.float32)
        found = homographies(query.views, pairs, seen, weights, 8 * settings.hypotheses, settings.least_support)
        best: dict[int, Hypothesis] = {}
        for row in np.argsort(-found.support):
            if distortion(found.matrices[row]) < settings.most_distortion:
                view, matrix = int(found.views[row]), found.matrices[row]
                is_unmoved = abs(matrix / matrix[2, 2] - UNMOVED)[:, :2].max() < settings.least_warp
                best.setdefault(view, Hypothesis(view, UNMOVED if is_unmoved else matrix))
        return list(best.values())[: settings.hypotheses]
