"""Proposing textured objects anywhere in a frame, by keypoint correspondences that agree on a homography."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.matching.correspondences import FARTHEST, KeypointIndex
from viewmatch.matching.keypoint_table import pack_keypoints
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.keypoint_extraction import KeypointExtractor
from viewmatch.recognition.proposers.consensus import homographies
from viewmatch.recognition.proposers.protocol import Hypothesis, ProposerIndex, Query

FEWEST_IN_A_REGION = 8


@dataclass(frozen=True)
class KeypointMatches:
    extractor: KeypointExtractor = KeypointExtractor()
    views_of_a_keypoint: int = 8
    slack: int = 18
    hypotheses: int = 12
    views_of_a_label: int = 3
    searched_hypotheses: tuple[int, int] = (16, 120)
    """The range of the number of hypotheses in a search. It grows with the number of correspondences."""

    @property
    def key(self) -> str:
        return self.extractor.key

    def describe(self, view: Features) -> bytes:
        return pack_keypoints(self.extractor.taught(view))

    def index(self) -> "KeypointMatchIndex":
        return KeypointMatchIndex(self)


class KeypointMatchIndex(ProposerIndex):
    def __init__(self, settings: KeypointMatches) -> None:
        self._settings, self._index = settings, KeypointIndex()

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._index.add(views, descriptors)

    def remove(self, views: Collection[int]) -> None:
        self._index.remove(views)

    def propose(self, query: Query) -> list[Hypothesis]:
        settings, is_search = self._settings, query.search is not None
        seen = settings.extractor.seen(query.features, is_search)
        pairs = self._index.search(seen, settings.views_of_a_keypoint, settings.slack, query.exclude)
        weights = np.minimum((FARTHEST + 4 - pairs.distances) / 32, 1).astype(np.float32)
        least, most = settings.searched_hypotheses
        wanted = min(least + len(weights) // 200, most) if is_search else settings.hypotheses
        found = homographies(
            query.views, pairs, seen, weights, wanted + 2 * settings.hypotheses, 2.0 if is_search else 1.0
        )
        rows = np.argsort(-found.support)
        spread = query.views.spread(found.views[rows].tolist(), settings.views_of_a_label, wanted)
        # A search also keeps the best regardless of label, since an object may appear many times.
        rows = rows[sorted({*spread, *range(min(wanted, len(rows)) if is_search else 0)})]
        regions = [None if is_search else region_of(pairs.frames[found.owners == row]) for row in rows]
        return [
            Hypothesis(int(found.views[row]), found.matrices[row], float(found.support[row]), region=region)
            for row, region in zip(rows, regions, strict=True)
        ]


def region_of(frames: Floats) -> Doubles | None:
    """A `Hypothesis.region` around these keypoints of a view, or None if they are too few."""
    if len(frames) < FEWEST_IN_A_REGION:
        return None
    # The backdrop may match too, so favour the centre, where the object usually is.
    weights = np.exp(-(frames[:, :2] ** 2).sum(axis=1) / (2 * 0.6**2))
    weights /= weights.sum()
    offsets = frames[:, :2] - (centre := weights @ frames[:, :2])
    # Points that fill an ellipse reach 2σ from its centre. Keypoints stop short of the outline, so allow more.
    inward = np.linalg.inv(np.linalg.cholesky((offsets.T * weights) @ offsets + 0.1**2 * np.eye(2))) / 2.4
    return np.column_stack([inward, -inward @ centre])
