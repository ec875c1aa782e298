"""Recognise a place: shortlist by layout, compare patch by patch, then look closer where labels are alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from viewmatch.matching.approximate import BinaryCodes
from viewmatch.matching.index import Packing, VectorIndex
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import Descriptor, Kind, View, ViewSource
from viewmatch.recognition.results import Candidate, Match
from viewmatch.recognition.scenes.cells import CHANNELS, COLUMNS, ROWS, blur
from viewmatch.recognition.scenes.comparison import Comparison, Scene
from viewmatch.recognition.scenes.frame import Planes
from viewmatch.recognition.scenes.labels import VIEWS_OF_A_RIVAL, label_shares
from viewmatch.recognition.scenes.memory import Memory, pack
from viewmatch.recognition.scenes.viewpoint import geometry, scene_pose
from viewmatch.recognition.views import ViewIndex

_SEARCHED = 256
"""Far more views than are compared, so that a label with many views of one place does not hide its rival."""
_SHORTLIST = 8
_MOST_RIVALS = 12
_RIVAL_MARGIN = 0.3
_SHIFTS = (-4, -2, 0, 2, 4)
"""Sideways shifts of the query, in cells, under which the index is searched."""
_PACKING = Packing(CHANNELS * ROWS * COLUMNS // 4, BinaryCodes())


@dataclass(frozen=True)
class Scenes:
    """The method for views of kind "scene"."""

    @property
    def key(self) -> str:
        return "scenes-2"

    def describe(self, picture: Picture, kind: Kind) -> Descriptor:
        scene = Scene.of(picture)
        return Descriptor(_PACKING.pack(_index_vectors(scene.layout, [0])[0]).tobytes(), pack(scene))

    def matcher(self, source: ViewSource) -> "SceneMatcher":
        return SceneMatcher(source)


class SceneMatcher:
    def __init__(self, source: ViewSource) -> None:
        self._index = VectorIndex(_PACKING)
        self._roster = ViewIndex()
        self._views = self._roster.views
        self._source = source
        self._memory = Memory(source)

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        self._index.add([view.id for view in views], np.frombuffer(b"".join(summaries), _PACKING.dtype))
        self._roster.add(views)

    def remove(self, views: Collection[int]) -> None:
        if known := [view for view in views if view in self._views]:
            self._index.remove(known)
            self._roster.remove(known)
            self._memory = Memory(self._source)

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        if not self._views:
            return Match(None, 0.0, None, ())
        query = Scene.of(picture)
        compare = cache(lambda view: Comparison(query, self._views[view], self._memory.scene(view)))
        by_label: dict[str, list[Comparison]] = {}
        for found in sorted(map(compare, self._shortlist(query, top, exclude)), key=lambda found: -found.closeness):
            by_label.setdefault(found.view.label, []).append(found)
        if not by_label:
            return Match(None, 0.0, None, ())
        shares = label_shares(picture, by_label, self._memory)
        first, *others = sorted(by_label, key=lambda label: -shares[label])[: max(top, 1)]
        best = by_label[first][0]
        left_out = frozenset(view for view in exclude if view in self._views)
        same_place = max(found.same_place(len(self._views) - len(left_out)) for found in by_label[first][:2])
        neighbours = self._roster.neighbours
        pose = scene_pose(
            by_label[first], lambda found: [compare(view.id) for view in neighbours(found.view, left_out)]
        )
        candidates = [Candidate(first, same_place * shares[first], pose, best.view.id)]
        for label in others:
            view = by_label[label][0].view
            candidates.append(Candidate(label, same_place * shares[label], view.pose, view.id))
        return Match(first, candidates[0].score, pose, tuple(candidates), *geometry(best, picture.origin))

    def _shortlist(self, query: Scene, top: int, exclude: Collection[int]) -> list[int]:
        """The closest views, two of each label that comes near them, and one of enough labels to list `top`."""
        ids, products = self._index.search(_index_vectors(query.layout, _SHIFTS), _SEARCHED, exclude)
        scores = products.max(axis=1).tolist()
        chosen: list[int] = []
        counts: dict[str, int] = {}
        for rank, (view, score) in enumerate(zip(ids.tolist(), scores, strict=True)):
            label, is_near = self._views[view].label, score > (1 - _RIVAL_MARGIN) * scores[0]
            if label in counts:
                wanted = is_near and counts[label] < VIEWS_OF_A_RIVAL
            else:
                wanted = len(counts) < (max(top, _MOST_RIVALS) if is_near else top)
            if wanted or rank < _SHORTLIST:
                chosen.append(view)
                counts[label] = counts.get(label, 0) + 1
        return chosen


def _index_vectors(planes: Planes, shifts: Sequence[int]) -> NDArray[np.float32]:
    """For each shift, every second cell of the blurred planes, at unit length."""
    padded = np.zeros((CHANNELS, ROWS // 2, 3 * COLUMNS), np.float32)
    padded[..., COLUMNS:-COLUMNS] = blur(planes, 1.0)[:, ::2]
    vectors = np.array([padded[..., COLUMNS + shift : 2 * COLUMNS + shift : 2] for shift in shifts])
    vectors = vectors.reshape(len(shifts), -1)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-6))
