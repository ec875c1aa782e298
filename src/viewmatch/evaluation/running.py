"""Running an evaluation of a gallery."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from viewmatch.errors import GalleryError, SourceError, UsageError
from viewmatch.evaluation.boxes import ScoredFrame, frames_to_search, score_frame
from viewmatch.evaluation.cases import Case, cases_of, left_out_cases
from viewmatch.evaluation.duplicates import are_duplicates, signature
from viewmatch.evaluation.metric_poses import count_labels, pictures_to_measure, score_poses
from viewmatch.evaluation.outcomes import MISTAKES, Outcome
from viewmatch.evaluation.result import Evaluation
from viewmatch.evaluation.thresholds import TOLERATED
from viewmatch.evaluation.thumbnails import thumbnail
from viewmatch.evaluation.zones import left_out_frames, zone_cases, zone_outcomes
from viewmatch.gallery.gallery import LOCATE_SIDE, Gallery
from viewmatch.geometry.calibration import CameraLike, read_camera
from viewmatch.geometry.camera import Camera
from viewmatch.media.reading import read_picture
from viewmatch.media.sources import Failure, Item, walk
from viewmatch.recognition import methods
from viewmatch.recognition.method import Method
from viewmatch.recognition.methods import DEFAULT_METHOD, can_locate, make_method
from viewmatch.recognition.results import Detection

SCORED_LABELS = 100
"""How many candidates are asked for. In the ROC curve, any further labels tie for last."""


def evaluate(
    gallery: Gallery,
    sources: str | Path | Iterable[str | Path] | None = None,
    *,
    method: str | Method = DEFAULT_METHOD,
    min_confidence: float | None = None,
    label_level: int | None = None,
    label_from_name: bool = False,
    tolerate: float | None = None,
    camera: CameraLike | None = None,
    progress: Callable[[], object] = lambda: None,
    **settings: Any,
) -> Evaluation:
    """Test a gallery on labelled pictures, videos, folders and manifests or, without any, on its own views.

    A picture without a taught label shows an unknown object, and its right answer is "unknown". Where a manifest has
    boxes, `locate` is scored too, and with a `camera` so are its poses. A source that cannot be read is listed in the
    result's `failures`. `progress` is called after each query. `label_level` says which folder names the label, as in
    `teach_sources`. `tolerate` is the share of wrong answers for which the result's `advice` names a threshold.
    """
    if tolerate is not None and not 0 < tolerate < 1:
        raise UsageError(f"the tolerated share must be above 0 and below 1, such as 0.02, not {tolerate}")
    camera = None if camera is None else read_camera(camera)
    labels = gallery.labels()
    if not labels:
        raise GalleryError(f"{gallery.path} has no views to evaluate; teach it some first")
    chosen = make_method(method, **settings)
    test = _Test(gallery, chosen, min_confidence)
    cases = left_out_cases(gallery) if sources is None else test.cases_from(sources, label_level, label_from_name)
    outcomes = []
    for case in cases:
        try:
            outcomes.append(test.ask(case))
        except SourceError as error:
            test.failures.append(Failure(case.name, str(error)))
        progress()
    for outcome in test.zones(is_leave_one_out=sources is None):
        outcomes.append(outcome)
        progress()
    located = []
    if test.items and any(item.box for item in test.items) and can_locate(chosen):
        for frame in test.locate(min_confidence, camera):
            located.append(frame)
            progress()
    misses, counts, meshes = [], Counter[str](), gallery.symmetries()
    for rows in pictures_to_measure(test.items, meshes, camera is not None) if can_locate(chosen) else ():
        if (found := test.detections(rows[0], min_confidence, camera)) is not None:
            misses += score_poses(
                [row for row in rows if camera and row.measures.translation and row.label in test.kinds], found, meshes
            )
            counts += count_labels(rows, found, test.kinds)
        progress()
    shown = {outcome.closest.view for outcome in outcomes if outcome.thumbnail and outcome.closest}
    return Evaluation(
        gallery=gallery.path.name,
        method=chosen,
        min_confidence=methods.MIN_CONFIDENCE if min_confidence is None else min_confidence,
        is_leave_one_out=sources is None,
        taught=labels,
        outcomes=outcomes,
        located=located,
        pose_misses=misses,
        tolerated=tolerate or TOLERATED,
        meshes=frozenset(meshes),
        detections=counts,
        has_true_poses=any(item.measures.translation for item in test.items),
        failures=list(dict.fromkeys(test.failures)),
        thumbnails={view: thumbnail(gallery.picture(view)) for view in shown},
    )


class _Test:
    def __init__(self, gallery: Gallery, method: Method, min_confidence: float | None) -> None:
        self.gallery = gallery
        self.kinds = {info.label: info.kind for info in gallery.labels()}
        self.items: list[Item] = []
        self.failures: list[Failure] = []
        self._of_zones: list[Item] = []
        self._found: dict[Path, list[Detection]] = {}
        top = min(len(self.kinds), SCORED_LABELS)
        self._recognize: Callable[..., Any] = partial(
            gallery.recognize, top=top, method=method, min_confidence=min_confidence
        )
        self._locate = partial(gallery.locate, method=method)
        self._signature = lru_cache(4096)(lambda view: signature(gallery.picture(view)))
        # The first query loads the gallery and the kernels, so it is made here and not timed.
        self._recognize(gallery.picture(gallery.views()[0].id))

    def cases_from(
        self, sources: str | Path | Iterable[str | Path], label_level: int | None, by_name: bool
    ) -> Iterator[Case]:
        sources = [sources] if isinstance(sources, str | os.PathLike) else sources
        for item in walk(sources, label_level, labelled=True, label_from_name=by_name):
            if isinstance(item, Failure):
                self.failures.append(item)
                continue
            if item.zone:
                self._of_zones.append(item)
                continue
            self.items.append(item)
            try:
                yield from cases_of(item, self.kinds)
            except SourceError as error:
                self.failures.append(Failure(item.name, str(error)))

    def ask(self, case: Case) -> Outcome:
        start = time.perf_counter()
        match = self._recognize(case.picture, exclude=case.exclude)
        seconds = time.perf_counter() - start
        scores = {candidate.label: candidate.score for candidate in match.candidates}
        true_score = scores.pop(case.label, -np.inf)
        closest = match.candidates[0] if match.candidates else None
        outcome = Outcome(
            name=case.name,
            label=case.label,
            pose=case.pose,
            is_stranger=case.is_stranger,
            answer=match.label,
            confidence=match.confidence,
            closest=closest,
            true_score=true_score,
            false_scores=np.array(list(scores.values())),
            unlisted=max(len(self.kinds) - (case.label in self.kinds) - len(scores), 0),
            seconds=seconds,
        )
        if outcome.verdict in MISTAKES:
            return replace(outcome, thumbnail=thumbnail(case.picture))
        if closest and not case.exclude and are_duplicates(case.picture, self._signature(closest.view)[None])[0]:
            return replace(outcome, was_taught=True)
        return outcome

    def zones(self, is_leave_one_out: bool) -> Iterator[Outcome]:
        taught = {info.zone: info.labels for info in self.gallery.zones()}
        for case in left_out_frames(self.gallery) if is_leave_one_out else zone_cases(self._of_zones, taught):
            if isinstance(case, Failure):
                self.failures.append(case)
            else:
                yield from zone_outcomes(case, self._recognize, taught)

    def locate(self, min_confidence: float | None, camera: Camera | None) -> Iterator[ScoredFrame]:
        objects = {label for label, kind in self.kinds.items() if kind == "object"}
        for item, truths in frames_to_search(self.items, objects):
            try:
                picture = read_picture(item.path, side=LOCATE_SIDE)
                start = time.perf_counter()
                detections = self._locate(picture, min_confidence=min_confidence, camera=camera)
                self._found[item.path] = detections
                frame = score_frame(item.name, picture, truths, detections, time.perf_counter() - start)
                yield replace(frame, item=item)
            except SourceError as error:
                self.failures.append(Failure(item.name, str(error)))

    def detections(self, item: Item, min_confidence: float | None, camera: Camera | None) -> list[Detection] | None:
        try:
            if item.path not in self._found:
                return self._locate(item.path, min_confidence=min_confidence, camera=camera)
        except SourceError as error:
            self.failures.append(Failure(item.name, str(error)))
        return self._found.get(item.path)
