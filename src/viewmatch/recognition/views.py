"""The taught views by id and by label, with their appearance and their neighbours in pose."""

import struct
import threading
from collections import Counter, OrderedDict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from viewmatch.features.cutout import Cutout, pack_cutout, unpack_cutout
from viewmatch.features.keypoints import Keypoints
from viewmatch.features.still_backdrop import without_still_backdrop
from viewmatch.matching.keypoint_table import pack_keypoints, unpack_keypoints
from viewmatch.recognition.method import View, ViewSource
from viewmatch.recognition.pose import Siblings

KEPT_APPEARANCES = 1536
"""Each takes up to 250 kB. The others are read from the gallery when a query comes close to them."""
COMPARED_SIBLINGS = 6
DIGESTED = 8192
"""This many bytes of a summary are hashed to order the views.

Methods with the same first proposers get the same order.
"""
_LENGTH = struct.Struct("<I")


class Appearance(NamedTuple):
    """What verification needs of an object's view. The gallery keeps it as the view's detail."""

    cutout: Cutout
    keypoints: Keypoints

    def packed(self) -> bytes:
        cutout = pack_cutout(self.cutout)
        return _LENGTH.pack(len(cutout)) + cutout + pack_keypoints(self.keypoints)

    @classmethod
    def unpacked(cls, data: bytes) -> "Appearance":
        end = _LENGTH.size + _LENGTH.unpack_from(data)[0]
        return cls(unpack_cutout(data[_LENGTH.size : end]), unpack_keypoints(data[end:]))


class ViewIndex:
    def __init__(self, source: ViewSource) -> None:
        self.views: dict[int, View] = {}
        self.labels: dict[str, dict[int, View]] = {}
        self.source, self._lock = source, threading.Lock()
        self.digests: dict[int, int] = {}
        """A hash of each view's content, which gives an order that does not depend on the order of teaching."""
        self._samples: dict[str, list[int]] = {}
        self._laid_out: dict[str, tuple[frozenset[int], Siblings, dict[int, list[View]]]] = {}
        self._appearances: OrderedDict[int, Appearance] = OrderedDict()
        self._foregrounds: dict[int, tuple[tuple[int, ...], Appearance]] = {}

    def __getitem__(self, view: int) -> View:
        return self.views[view]

    def add(self, views: Sequence[View], summaries: Sequence[bytes | memoryview]) -> None:
        for view, summary in zip(views, summaries, strict=True):
            self.views[view.id] = self.labels.setdefault(view.label, {})[view.id] = view
            self.digests[view.id] = xxh3_64_intdigest(summary[:DIGESTED])
            self._laid_out.pop(view.label, None)
            self._samples.pop(view.label, None)

    def remove(self, ids: Collection[int]) -> None:
        self._foregrounds.clear()
        for view in [self.views.pop(number) for number in ids]:
            self._laid_out.pop(view.label, None)
            self._samples.pop(view.label, None)
            self._appearances.pop(view.id, None)
            del self.digests[view.id]
            del self.labels[view.label][view.id]
            if not self.labels[view.label]:
                del self.labels[view.label]

    def sought(self, labels: Collection[str] | None, exclude: Collection[int]) -> list[int]:
        """The views of these labels, or of all, oldest first."""
        views = self.views if labels is None else [view for label in labels for view in self.labels.get(label, ())]
        return sorted(set(views).difference(exclude))

    def spread(self, views: Sequence[int], each: int, most: int) -> list[int]:
        """The indices of the first `most` of `views`, with at most `each` from one label."""
        rows: list[int] = []
        taken: Counter[str] = Counter()
        for row, view in enumerate(views):
            if len(rows) == most:
                break
            taken[label := self.views[view].label] += 1
            if taken[label] <= each:
                rows.append(row)
        return rows

    def siblings(self, view: int, exclude: Collection[int] = ()) -> tuple[int, ...]:
        """A few other views of its label. They are chosen by their content, so the order of teaching has no effect."""
        if (label := self.views[view].label) not in self._samples:
            self._samples[label] = sorted(self.labels[label], key=self.digests.__getitem__)
        others = (other for other in self._samples[label] if other != view and other not in exclude)
        return tuple(other for other, _ in zip(others, range(COMPARED_SIBLINGS), strict=False))

    def appearances(self, views: Sequence[int], exclude: Collection[int] = ()) -> list[Appearance]:
        """The appearance of each view, without any static backdrop that it shares with its siblings."""
        found = self._stored(views)
        for row, (view, (cutout, keypoints)) in enumerate(zip(views, found, strict=True)):
            if not cutout.masked and (siblings := self.siblings(view, exclude)):
                if (known := self._foregrounds.get(view)) is None or known[0] != siblings:
                    others = (self._stored([sibling])[0].cutout for sibling in siblings)
                    known = self._foregrounds[view] = (
                        siblings,
                        Appearance(without_still_backdrop(cutout, others), keypoints),
                    )
                found[row] = known[1]
        return found

    def neighbours(self, view: View, exclude: Collection[int] = ()) -> list[View]:
        """The views around this one in pose, as if those in `exclude` had never been taught."""
        members = self.labels[view.label]
        left_out = frozenset(number for number in exclude if number in members)
        known = self._laid_out.get(view.label)
        if known is None or known[0] != left_out:
            siblings = Siblings(other for other in members.values() if other.id not in left_out)
            known = self._laid_out[view.label] = left_out, siblings, {}
        if view.id not in known[2]:
            known[2][view.id] = known[1].around(view)
        return known[2][view.id]

    def _stored(self, views: Sequence[int]) -> list[Appearance]:
        """The stored appearances. Those that are not cached are read in one batch, which is much faster."""
        if len(views) == 1 and (known := self._appearances.get(views[0])):
            return [known]  # The same view is requested repeatedly while it is examined.
        with self._lock:
            found = {view: self._appearances[view] for view in views if view in self._appearances}
        if missing := list(set(views) - found.keys()):
            found |= zip(missing, map(Appearance.unpacked, self.source.details(missing)), strict=True)
        with self._lock:
            for view, appearance in found.items():
                self._appearances[view] = appearance
                self._appearances.move_to_end(view)
            while len(self._appearances) > KEPT_APPEARANCES:
                self._foregrounds.pop(self._appearances.popitem(last=False)[0], None)
        return [found[view] for view in views]
