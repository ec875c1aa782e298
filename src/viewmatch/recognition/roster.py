"""The taught views by id and by label, and which of them are neighbours in pose."""

from collections.abc import Collection, Sequence

from viewmatch.recognition.method import View
from viewmatch.recognition.pose import Siblings


class Roster:
    def __init__(self) -> None:
        self.views: dict[int, View] = {}
        self.labels: dict[str, dict[int, View]] = {}
        self._laid_out: dict[str, tuple[frozenset[int], Siblings, dict[int, list[View]]]] = {}

    def add(self, views: Sequence[View]) -> None:
        for view in views:
            self.views[view.id] = self.labels.setdefault(view.label, {})[view.id] = view
            self._laid_out.pop(view.label, None)

    def remove(self, ids: Collection[int]) -> None:
        for view in [self.views.pop(number) for number in ids]:
            self._laid_out.pop(view.label, None)
            del self.labels[view.label][view.id]
            if not self.labels[view.label]:
                del self.labels[view.label]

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
