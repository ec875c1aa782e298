"""Things with an outline and a colour but no print, anywhere in a frame: by a search for their edges."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Doubles
from viewmatch.features.outlines import TEMPLATE, Templates, outline_boxes, outline_template
from viewmatch.geometry.transforms import nearest_similarity
from viewmatch.matching.outline_search import OutlineSearch, refit_outlines, search_outlines
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, ProposerIndex, Query
from viewmatch.verification.contour import MEASUREMENTS, measure_outlines

RECORD = np.dtype([("template", TEMPLATE), ("from_cutout", "<f8", (3, 3)), ("scale", "<f4")], align=True)


@dataclass(frozen=True)
class Outlines:
    search: OutlineSearch = OutlineSearch()

    key = "outlines-3"

    def describe(self, view: Features) -> bytes:
        record = np.zeros((), RECORD)
        record["template"] = np.frombuffer(outline_template(view.picture.pixels, view.mask), TEMPLATE)[0]
        record["from_cutout"], record["scale"] = view.from_cutout, view.picture.scale
        return record.tobytes()

    def index(self) -> "OutlineIndex":
        return OutlineIndex(self)


class OutlineIndex(ProposerIndex):
    def __init__(self, settings: Outlines) -> None:
        self._settings = settings
        self._records: dict[int, bytes] = {}
        self._uncut: dict[int, tuple[tuple[int, ...], bytes] | None] = {}

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._records.update(zip(views, descriptors, strict=True))
        is_cut_out = np.frombuffer(b"".join(descriptors), RECORD)["template"]["cut_out"]
        self._uncut.update((view, None) for view, cut in zip(views, is_cut_out, strict=True) if not cut)

    def remove(self, views: Collection[int]) -> None:
        for view in views:
            del self._records[view]
        self._uncut = dict.fromkeys(self._uncut.keys() - views)

    def propose(self, query: Query) -> list[Hypothesis]:
        features, search = query.features, query.search
        if search is None or not (views := query.views.sought(search.labels, query.exclude)):
            return []
        records = self._records_of(query, views)
        zooms = records["scale"] / features.picture.scale
        scales = search.scales and (search.scales[0] * zooms.min(), search.scales[1] * zooms.max())
        labels = np.unique([query.views[view].label for view in views], return_inverse=True)[1]
        templates = np.ascontiguousarray(records["template"])
        found = search_outlines(features.edges, templates, search.angles, scales, labels, self._settings.search)
        matrices = found.matrices @ records["from_cutout"][found.templates]
        return [Hypothesis(views[row], matrix) for row, matrix in zip(found.templates, matrices, strict=True)]

    def like(self, query: Query, found: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Many more places of the one view that these show, at about their sizes."""
        view, settings = found[0].view, self._settings.search
        records = self._records_of(query, [view])
        scales = [nearest_similarity(one.matrix)[2] / records["from_cutout"][0, 0, 0] for one in found]
        budget = replace(
            settings, hypotheses=settings.hypotheses + 4 * len(found), peaks=settings.peaks + 40 * len(found), rivals=2
        )
        angles, templates = query.search and query.search.angles, np.ascontiguousarray(records["template"])
        more = search_outlines(
            query.features.edges, templates, angles or None, (0.9 * min(scales), 1.1 * max(scales)), None, budget
        )
        return [Hypothesis(view, matrix) for matrix in more.matrices @ records["from_cutout"][0]]

    def refitted(self, query: Query, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Each moved onto the edges near it. Those whose view has no edges are left out."""
        records = self._records_of(query, [one.view for one in hypotheses])
        hypotheses = [one for one, size in zip(hypotheses, records["template"]["size"], strict=True) if size]
        records = records[records["template"]["size"] > 0]
        matrices = refit_outlines(query.features.edges, *self._placed(query, hypotheses)) @ records["from_cutout"]
        return [Hypothesis(one.view, matrix) for one, matrix in zip(hypotheses, matrices, strict=True)]

    def measure(self, query: Query, hypotheses: Sequence[Hypothesis], covered: Bytes) -> Doubles:
        """(hypotheses, the contour's `MEASUREMENTS`), which are 0 for a view without edges."""
        (templates, matrices), found = self._placed(query, hypotheses), np.zeros((len(hypotheses), len(MEASUREMENTS)))
        rows = np.flatnonzero(templates["size"])
        found[rows] = measure_outlines(query.features.edges, templates, rows, matrices[rows], covered)
        return found

    def boxes(self, query: Query, hypotheses: Sequence[Hypothesis]) -> Doubles:
        """(hypotheses, 4) around their edges, which needs no view to be read. A view without any gives its circle."""
        templates, matrices = self._placed(query, hypotheses)
        boxes = outline_boxes(templates, matrices)
        for row in np.flatnonzero(templates["size"] == 0).tolist():
            x, y, radius, _ = nearest_similarity(hypotheses[row].matrix)
            boxes[row] = x - radius, y - radius, 2 * radius, 2 * radius
        return boxes

    def _placed(self, query: Query, hypotheses: Sequence[Hypothesis]) -> tuple[Templates, Doubles]:
        """Their templates, and the matrices from each view's pixels into the frame."""
        records = self._records_of(query, [one.view for one in hypotheses])
        matrices = np.reshape([one.matrix for one in hypotheses], (-1, 3, 3)) @ np.linalg.inv(records["from_cutout"])
        return np.ascontiguousarray(records["template"]), matrices

    def _records_of(self, query: Query, views: Sequence[int]) -> NDArray[np.void]:
        records = (
            self._without_backdrop(query, view) if view in self._uncut else self._records[view] for view in views
        )
        return np.frombuffer(bytearray().join(records), RECORD)

    def _without_backdrop(self, query: Query, view: int) -> bytes:
        """The edges of a still backdrop would be found wherever the camera stays, and never where the thing goes."""
        siblings, known = query.views.siblings(view, query.exclude), self._uncut[view]
        if known is None or known[0] != siblings:
            record = np.frombuffer(bytearray(self._records[view]), RECORD)
            if siblings and (cutout := query.cutout(view)).has_still_backdrop:
                pixels = cutout.pyramid.level(0)
                record["template"] = np.frombuffer(outline_template(pixels[..., :3], pixels[..., 3] > 127), TEMPLATE)
                record["from_cutout"], record["scale"] = cutout.into_pyramid, cutout.radius / cutout.into_pyramid[0, 0]
            known = self._uncut[view] = siblings, record.tobytes()
        return known[1]
