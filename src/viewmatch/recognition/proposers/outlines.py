"""Proposing textureless objects anywhere in a frame, by a search for their edges and colours."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from viewmatch.arrays import Bytes, Doubles, Flags, Integers
from viewmatch.features.cutout import Cutout
from viewmatch.features.figure import figure_of
from viewmatch.features.outlines import TEMPLATE, outline_boxes, outline_template
from viewmatch.geometry.transforms import nearest_similarity
from viewmatch.matching.outline_clusters import Clusters, cluster_outlines
from viewmatch.matching.outline_search import OutlineSearch, refit_outlines, search_outlines
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, ProposerIndex, Query
from viewmatch.recognition.views import ViewIndex
from viewmatch.verification.contour import MEASUREMENTS, measure_outlines

RECORD = np.dtype([("template", TEMPLATE), ("from_cutout", "<f8", (3, 3)), ("scale", "<f4"), ("cut", "?")], align=True)
"""`cut` says that the view has a mask or a plain backdrop, so that no other view can change its outline."""


@dataclass(frozen=True)
class Outlines:
    search: OutlineSearch = OutlineSearch()

    key = "outlines-6"

    def describe(self, view: Features) -> bytes:
        if (figure := figure_of(view.cutout)) is not view.cutout:
            return _record_of(figure, view.cutout.masked)
        return _record(view.picture.pixels, view.mask, view.from_cutout, view.picture.scale, view.cutout.masked)

    def index(self) -> "OutlineIndex":
        return OutlineIndex(self)


class OutlineTable:
    """The templates of a gallery as it is now, in an order that does not depend on when they were taught."""

    def __init__(self, views: ViewIndex, ids: Sequence[int], records: Sequence[bytes]) -> None:
        table = np.frombuffer(b"".join(records), RECORD)
        self.ids, self.rows = ids, {view: row for row, view in enumerate(ids)}
        self.templates, self.from_cutout, self.scales = (
            table[name].copy() for name in ("template", "from_cutout", "scale")
        )
        self.to_cutout = np.linalg.inv(self.from_cutout)
        self._names, self.labels = np.unique([views[view].label for view in ids], return_inverse=True)
        self.clusters = lru_cache(8)(self._clusters)

    def _clusters(self, labels: frozenset[str] | None) -> Clusters:
        is_sought = np.array([labels is None or name in labels for name in self._names.tolist()])
        return cluster_outlines(self.templates, np.flatnonzero(is_sought[self.labels]))

    def placed(self, hypotheses: Sequence[Hypothesis]) -> tuple[Integers, Doubles]:
        """The table rows of the hypotheses, and the matrices from each view's pixels into the frame."""
        rows = np.array([self.rows[one.view] for one in hypotheses], np.int64)
        return rows, np.reshape([one.matrix for one in hypotheses], (-1, 3, 3)) @ self.to_cutout[rows]

    def hypotheses(self, rows: Integers, matrices: Doubles) -> list[Hypothesis]:
        """The reverse of `placed`."""
        placed = zip(rows.tolist(), matrices @ self.from_cutout[rows], strict=True)
        return [Hypothesis(self.ids[row], matrix) for row, matrix in placed]


class OutlineIndex(ProposerIndex):
    def __init__(self, settings: Outlines) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._records: dict[int, bytes] = {}
        self._uncut: dict[int, tuple[tuple[int, ...], bytes]] = {}
        self._built: OutlineTable | None = None

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._records.update(zip(views, descriptors, strict=True))
        self._built = None

    def remove(self, views: Collection[int]) -> None:
        for view in views:
            del self._records[view]
            self._uncut.pop(view, None)
        self._built = None

    def propose(self, query: Query) -> list[Hypothesis]:
        if (search := query.search) is None:
            return []
        table, edges = self._table(query), query.features.edges
        clusters = table.clusters(None if search.labels is None else frozenset(search.labels))
        zooms = table.scales / query.features.picture.scale
        scales = search.scales and np.outer(zooms, search.scales)
        settings = self._settings.search
        return table.hypotheses(
            *search_outlines(edges, table.templates, clusters, table.labels, search.angles, scales, settings)[:2]
        )

    def like(self, query: Query, found: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Propose further instances of the view that `found` shows, at similar sizes."""
        table, settings, count = self._table(query), self._settings.search, len(found)
        row = table.rows[found[0].view]
        sizes = [nearest_similarity(one.matrix)[2] / table.from_cutout[row, 0, 0] for one in found]
        peaks = settings.peaks + 80 * count
        budget = replace(settings, peaks=peaks, peaks_per_template=peaks, rivals=2)
        only, angles = np.zeros(1, np.int64), query.search.angles if query.search else None
        templates, scales = table.templates[row : row + 1], np.array([[0.9 * min(sizes), 1.1 * max(sizes)]])
        more = search_outlines(query.features.edges, templates, Clusters(only, {}), only, angles, scales, budget)
        return table.hypotheses(more.templates + row, more.matrices)

    def refitted(self, query: Query, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Fit each hypothesis to the nearby edges. Those whose view has no edges are left out."""
        table = self._table(query)
        rows, matrices = table.placed(hypotheses)
        kept = table.templates["size"][rows] > 0
        rows, matrices = rows[kept], matrices[kept]
        return table.hypotheses(rows, refit_outlines(query.features.edges, table.templates[rows], matrices))

    def measure(self, query: Query, hypotheses: Sequence[Hypothesis], covered: Bytes) -> Doubles:
        """(hypotheses, the contour's `MEASUREMENTS`), which are 0 for a view without edges."""
        table, found = self._table(query), np.zeros((len(hypotheses), len(MEASUREMENTS)))
        rows, matrices = table.placed(hypotheses)
        kept = table.templates["size"][rows] > 0
        found[kept] = measure_outlines(query.features.edges, table.templates, rows[kept], matrices[kept], covered)
        return found

    def boxes(self, query: Query, hypotheses: Sequence[Hypothesis]) -> Doubles:
        """The (hypotheses, 4) boxes around their edges, without reading any view.

        A view with no edges uses its circle.
        """
        table = self._table(query)
        rows, matrices = table.placed(hypotheses)
        boxes = outline_boxes(templates := table.templates[rows], matrices)
        for row in np.flatnonzero(templates["size"] == 0).tolist():
            x, y, radius, _ = nearest_similarity(hypotheses[row].matrix)
            boxes[row] = x - radius, y - radius, 2 * radius, 2 * radius
        return boxes

    def _table(self, query: Query) -> OutlineTable:
        """The table is built at the first search after a change, so `recognize` never pays for it."""
        with self._lock:
            if self._built is None:
                ids = sorted(self._records, key=query.views.digests.__getitem__)
                self._built = OutlineTable(query.views, ids, [self._without_backdrop(query, view) for view in ids])
            return self._built

    def _without_backdrop(self, query: Query, view: int) -> bytes:
        """The record without a static backdrop, whose edges would match in place even after the object has moved."""
        record = self._records[view]
        if np.frombuffer(record, RECORD)["cut"][0] or not (siblings := query.views.siblings(view)):
            return record
        if (known := self._uncut.get(view)) is None or known[0] != siblings:
            cutout = query.views.appearances([view])[0].cutout
            known = self._uncut[view] = siblings, _record_of(cutout) if cutout.has_still_backdrop else record
        return known[1]


def _record(pixels: Bytes, mask: Flags | None, from_cutout: Doubles, scale: float, cut: bool) -> bytes:
    record = np.zeros((), RECORD)
    record["template"] = np.frombuffer(outline_template(pixels, mask), TEMPLATE)[0]
    record["from_cutout"], record["scale"], record["cut"] = from_cutout, scale, cut
    return record.tobytes()


def _record_of(cutout: Cutout, cut: bool = False) -> bytes:
    """A record made from the cut-out's own pixels and opacity."""
    pixels, matrix = cutout.pyramid.level(0), cutout.into_pyramid
    return _record(pixels[..., :3], pixels[..., 3] > 127, matrix, cutout.radius / matrix[0, 0], cut)
