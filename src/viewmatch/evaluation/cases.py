"""The questions that an evaluation asks: labelled pictures, or the gallery's own views, left out in turn."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from viewmatch.evaluation.duplicates import are_duplicates, signature, video_neighbours
from viewmatch.gallery.gallery import RECOGNIZE_SIDE, Gallery
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.sources import Item
from viewmatch.media.transform import trim
from viewmatch.recognition.method import View
from viewmatch.recognition.results import Pose


class Case(NamedTuple):
    """A picture whose right answer is known."""

    name: str
    picture: Picture
    label: str | None
    pose: Pose | None
    is_stranger: bool
    """The right answer is "unknown": the picture has no label, or one that the gallery lacks."""
    exclude: Collection[int] = ()


def cases_of(item: Item, taught: Collection[str]) -> Iterator[Case]:
    """One case for a picture, and one for each frame of a video."""
    is_stranger = item.label not in taught
    if not item.is_video:
        picture = read_picture(item.path, box=item.box, side=RECOGNIZE_SIDE)
        yield Case(item.name, trim(picture), item.label, item.pose, is_stranger)
        return
    from viewmatch.media.video import read_video

    for frame in read_video(item.path):
        picture = read_picture(frame.picture, box=item.box)
        yield Case(f"{item.name}, frame {frame.index}", picture, item.label, item.pose, is_stranger)


def left_out_cases(gallery: Gallery) -> Iterator[Case]:
    """Two cases for each view: one that leaves out its near-duplicates and video neighbours, and one that leaves out
    its whole label, which makes it an unknown object.

    The first is skipped if no view of the label would remain, and the second if the gallery has no other label.
    """
    labels: defaultdict[str, list[View]] = defaultdict(list)
    for view in gallery.views():
        if view.zone is None:
            labels[view.label].append(view)
    neighbours = video_neighbours(gallery.origins())
    for label, views in labels.items():
        ids = np.array([view.id for view in views])
        whole_label = frozenset(ids.tolist())
        signatures = np.array([signature(gallery.picture(view.id)) for view in views])
        for view in views:
            name, picture = f"view {view.id}", gallery.picture(view.id)
            # Only views of its own label are left out: a look-alike with another label is a real cause of mistakes.
            exclude = {*ids[are_duplicates(picture, signatures)].tolist(), *neighbours.get(view.id, ())} & whole_label
            if exclude != whole_label:
                yield Case(name, picture, label, view.pose, False, exclude)
            if len(labels) > 1:
                yield Case(f"{name}, its label left out", picture, label, None, True, whole_label)
