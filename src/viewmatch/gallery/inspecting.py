"""Inspection against a gallery: choosing the views that serve as good parts, and caching their models."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

from viewmatch.errors import GalleryError, UsageError
from viewmatch.gallery import changes
from viewmatch.gallery.database import Database
from viewmatch.gallery.lessons import visible_part
from viewmatch.gallery.store import MissingView, Store
from viewmatch.gallery.threads import one_blas_thread
from viewmatch.media.picture import Picture
from viewmatch.media.transform import shrink
from viewmatch.recognition import methods
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.method import Method
from viewmatch.recognition.results import Match
from viewmatch.recognition.search import clean_labels

if TYPE_CHECKING:
    from viewmatch.recognition.inspection.part import PartModel

INSPECTING_METHODS = ("robust", "learned")
MOST_VIEWS = 100
"""If a label has more views, only the newest serve as good parts. Each takes up to 2 MB of memory."""
TRIED_LABELS = 3
"""How many labels are tried if none is named."""
KEPT_VIEWS = 8 * MOST_VIEWS
"""The most recently used labels keep their models in memory, up to this many views in all."""
SHORTLIST_SIDE = 1600
"""A larger picture is reduced to this before the labels are shortlisted."""
TOLERANCES = (0.01, 100)


class Inspecting(NamedTuple):
    """The options of an inspection, checked."""

    labels: frozenset[str] | None
    tolerance: float
    learned: bool


def inspecting(label: str | Collection[str] | None, tolerance: float, method: str | Method | None) -> Inspecting:
    if not isinstance(tolerance, Real) or not TOLERANCES[0] <= float(tolerance) <= TOLERANCES[1]:
        raise UsageError(f"the tolerance must be a number from {TOLERANCES[0]} to {TOLERANCES[1]}, not {tolerance!r}")
    chosen = methods.make_method(method)
    if not methods.can_locate(chosen):
        raise UsageError(f"only the methods {' and '.join(INSPECTING_METHODS)} can inspect")
    return Inspecting(clean_labels(label), float(tolerance), type(chosen).__module__ == methods.METHODS["learned"][0])


def frame_inspector(
    gallery: Any,
    inspect: bool,
    locate: bool,
    labels: str | Collection[str] | None,
    tolerance: float,
    method: str | Method,
) -> Callable[..., Inspection] | None:
    """The function with which `watch` inspects each frame, or None without `inspect`. Wrong options raise at once."""
    if not inspect:
        if tolerance != 1:
            raise UsageError("a tolerance is that of an inspection; add --inspect (inspect=True)")
        return None
    if locate:
        raise UsageError("a watch either locates or inspects; inspecting finds the part by itself")
    inspecting(labels, tolerance, method)
    return partial(gallery.inspect, label=labels, tolerance=tolerance, method=method)


class Inspector:
    """Keeps a model of each label's good parts, and builds it again when the views of that label change."""

    def __init__(self, database: Database) -> None:
        self._database, self._store, self._lock = database, Store(database), threading.Lock()
        self.clear()

    def clear(self) -> None:
        self._position: changes.Position | None = None
        self._views: dict[str, list[int]] = {}
        self._parts: OrderedDict[tuple[str, bool], list[PartModel]] = OrderedDict()

    def inspect(self, picture: Picture, asked: Inspecting, recognize: Callable[..., Match]) -> Inspection:
        """`recognize` is used only to shortlist the labels of a large gallery. Its confidence is ignored."""
        from viewmatch.recognition.inspection.part import inspect  # Looking after a gallery needs no Numba.

        picture = visible_part(picture)
        with one_blas_thread():
            while True:
                latest = changes.latest(self._database)
                try:
                    labels = self._labels(picture, asked.labels, recognize)
                    parts = [part for label in labels for part in self._learned(label, asked.learned)]
                    return inspect(parts, picture, asked.tolerance)
                except MissingView:  # A view was just forgotten. The next attempt reads that from the change log.
                    if changes.latest(self._database) == latest:
                        raise

    def _labels(
        self, picture: Picture, named: Collection[str] | None, recognize: Callable[..., Match]
    ) -> Sequence[str]:
        with self._lock:
            known = self._catch_up()
        wanted = "photographs of an object; places, zones and meshes are not inspected"
        if missing := sorted(set(named or ()) - known.keys()):
            raise GalleryError(f"{self._database.name} has no label {missing[0]!r} that is taught by {wanted}")
        if not known:
            raise GalleryError(f"{self._database.name} has no good parts; teach it {wanted}")
        if named or len(known) <= TRIED_LABELS:
            return sorted(named or known)
        ranked = recognize(shrink(picture, SHORTLIST_SIDE), top=4 * TRIED_LABELS).candidates
        return [candidate.label for candidate in ranked if candidate.label in known][:TRIED_LABELS]

    def _catch_up(self) -> dict[str, list[int]]:
        if (latest := changes.latest(self._database)) != self._position:
            if self._position is None or changes.since(self._database, self._position) is None:
                self.clear()  # It may be another file, in which the same ids stand for other pictures.
            views: dict[str, list[int]] = {}
            for view in self._store.views():
                if view.kind == "object" and view.zone is None and view.mesh is None:
                    views.setdefault(view.label, []).append(view.id)
            for key in [key for key in self._parts if views.get(key[0]) != self._views.get(key[0])]:
                del self._parts[key]
            self._views, self._position = views, latest
        return self._views

    def _learned(self, label: str, with_network: bool) -> "list[PartModel]":
        from viewmatch.recognition.inspection.part import learn_parts

        with self._lock:
            if (key := (label, with_network)) not in self._parts:
                views = self._views.get(label, [])[-MOST_VIEWS:]
                loaders = [partial(self._store.picture, view, detailed=True) for view in views]
                self._parts[key] = learn_parts(label, loaders, with_network)
                while sum(len(part) for parts in self._parts.values() for part in parts) > KEPT_VIEWS:
                    self._parts.popitem(last=False)
            self._parts.move_to_end(key)
            return self._parts[key]
