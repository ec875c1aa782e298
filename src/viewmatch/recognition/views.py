"""The taught views by id and by label, their cut-outs, and which of them are neighbours in pose."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Collection, Sequence

from viewmatch.features.cutout import Cutout, unpack_cutout
from viewmatch.recognition.method import View, ViewSource
from viewmatch.recognition.pose import Siblings

KEPT_CUTOUTS = 1536
"""Each takes up to 200 kB. The others are read from the gallery when a query comes close to them."""


class ViewIndex:
    def __init__(self, source: ViewSource | None = None) -> None:
        self.views: dict[int, View] = {}
        self.labels: dict[str, dict[int, View]] = {}
        self._laid_out: dict[str, tuple[frozenset[int], Siblings, dict[int, list[View]]]] = {}
        self.numbers: dict[int, int] = {}
        """For each view a number that stands for its label, as kernels can compare it."""
        self.source, self._lock = source, threading.Lock()
        self._label_numbers: dict[str, int] = {}
        self._cutouts: OrderedDict[int, Cutout] = OrderedDict()

    def __getitem__(self, view: int) -> View:
        return self.views[view]

    def add(self, views: Sequence[View]) -> None:
        for view in views:
            self.views[view.id] = self.labels.setdefault(view.label, {})[view.id] = view
            self._laid_out.pop(view.label, None)
            self.numbers[view.id] = self._label_numbers.setdefault(view.label, len(self._label_numbers))

    def remove(self, ids: Collection[int]) -> None:
        for view in [self.views.pop(number) for number in ids]:
            self._laid_out.pop(view.label, None)
            self._cutouts.pop(view.id, None)
            del self.numbers[view.id]
            del self.labels[view.label][view.id]
            if not self.labels[view.label]:
                del self.labels[view.label]

    def sought(self, labels: Collection[str] | None, exclude: Collection[int]) -> list[int]:
        """The views of these labels, or of all, oldest first."""
        views = self.views if labels is None else [view for label in labels for view in self.labels.get(label, ())]
        return sorted(set(views).difference(exclude))

    def spread(self, views: Sequence[int], each: int, most: int) -> list[int]:
        """The places in `views` of the first `most`, with no more than `each` of one label."""
        rows: list[int] = []
        taken: Counter[str] = Counter()
        for row, view in enumerate(views):
            label = self.views[view].label
            taken[label] += 1
            if taken[label] <= each and len(rows) < most:
                rows.append(row)
        return rows

    def cutouts(self, views: Sequence[int]) -> list[Cutout]:
        """Those that are not in memory are read together, which takes a fraction of the time."""
        if len(views) == 1 and (known := self._cutouts.get(views[0])):
            return [known]  # One view is asked for again and again while it is examined.
        with self._lock:
            found = {view: self._cutouts[view] for view in views if view in self._cutouts}
        if self.source and (missing := list(set(views) - found.keys())):
            found |= zip(missing, map(unpack_cutout, self.source.details(missing)), strict=True)
        with self._lock:
            for view, cutout in found.items():
                self._cutouts[view] = cutout
                self._cutouts.move_to_end(view)
            while len(self._cutouts) > KEPT_CUTOUTS:
                self._cutouts.popitem(last=False)
        return [found[view] for view in views]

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
