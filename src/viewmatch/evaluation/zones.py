"""Evaluating zones. A frame is recognised once, and each zone whose true state is known gives an outcome."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from viewmatch.errors import SourceError
from viewmatch.evaluation.outcomes import MISTAKES, Outcome
from viewmatch.evaluation.thumbnails import thumbnail
from viewmatch.gallery.gallery import Gallery
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.sources import Failure, Item
from viewmatch.media.transform import crop
from viewmatch.recognition.method import View
from viewmatch.recognition.results import Candidate, Match


class ZoneCase(NamedTuple):
    name: str
    frame: Picture
    labels: Mapping[str, str | None]
    """The true label of each zone."""
    exclude: Collection[int] = ()


def zone_cases(items: Sequence[Item], zones: Collection[str]) -> Iterator[ZoneCase | Failure]:
    """The test cases for those rows of manifests that name a zone."""
    for path, group in groupby(sorted(items, key=lambda item: item.path), lambda item: item.path):
        rows = list(group)
        name, labels = rows[0].name, {row.zone: row.label for row in rows if row.zone and row.zone in zones}
        yield from (Failure(name, f"the gallery has no zone {row.zone!r}") for row in rows if row.zone not in zones)
        try:
            if rows[0].is_video:
                from viewmatch.media.video import read_video

                yield from (
                    ZoneCase(f"{name}, frame {frame.index}", frame.picture, labels) for frame in read_video(path)
                )
            else:
                yield ZoneCase(name, read_picture(path), labels)
        except SourceError as error:
            yield Failure(name, str(error))


def left_out_frames(gallery: Gallery) -> Iterator[ZoneCase]:
    """Leave-one-out cases: each taught frame, rebuilt from its coarse copy and the views of its zones.

    All views that were cut from that frame are left out. A view is not tested if it is the only one of its label in its
    zone.
    """
    frames: defaultdict[tuple[str, tuple[int, int]], list[View]] = defaultdict(list)
    counts: Counter[tuple[str, str]] = Counter()
    for view in gallery.views():
        if view.zone and view.frame_copy:
            frames[view.frame_copy, view.zone.frame_size].append(view)
            counts[view.zone.name, view.label] += 1
    for (_, size), views in frames.items():
        image = Image.fromarray(gallery.frame_copy(views[0].id).pixels).resize(size, Image.Resampling.LANCZOS)
        labels = {}
        for view in views:
            assert view.zone
            left, top, width, height = view.zone.box
            left, top, right, bottom = np.clip([left, top, left + width, top + height], 0, size * 2).round().astype(int)
            image.paste(
                Image.fromarray(gallery.picture(view.id).pixels).resize((right - left, bottom - top)), (left, top)
            )
            if counts[view.zone.name, view.label] > 1:
                labels[view.zone.name] = view.label
        if labels:
            yield ZoneCase(
                f"the frame of view {views[0].id}", Picture(np.array(image)), labels, {view.id for view in views}
            )


def zone_outcomes(
    case: ZoneCase, recognize: Callable[..., Match], taught: Mapping[str, Collection[str]]
) -> Iterator[Outcome]:
    """`taught` holds the labels of each zone."""
    start = time.perf_counter()
    states = recognize(case.frame, exclude=case.exclude).zones
    seconds = time.perf_counter() - start
    for zone, label in case.labels.items():
        state, is_stranger = states[zone], label not in taught[zone]
        closest = Candidate(state.closest, state.confidence, None, state.view) if state.closest and state.view else None
        is_right = closest is not None and closest.label == label
        outcome = Outcome(
            name=f"{case.name}, zone {zone}",
            label=label,
            pose=None,
            is_stranger=is_stranger,
            answer=state.label,
            confidence=state.confidence,
            closest=closest,
            true_score=state.confidence if is_right else -np.inf,
            false_scores=np.array([state.confidence] if closest and not is_right else []),
            unlisted=len(taught[zone]) - (not is_stranger) - bool(closest and not is_right),
            seconds=seconds,
        )
        if outcome.verdict in MISTAKES:
            outcome = replace(outcome, thumbnail=thumbnail(crop(case.frame, state.box) if closest else case.frame))
        yield outcome
