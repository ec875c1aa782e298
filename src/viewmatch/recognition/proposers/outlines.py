"""Things with an outline and a colour but no print, anywhere in a frame: by a search for their edges."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from viewmatch.features.outlines import TEMPLATE, outline_template
from viewmatch.geometry.transforms import stretch
from viewmatch.matching.outline_search import OutlineSearch, search_outlines
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposal, Query

RECORD = np.dtype([("template", TEMPLATE), ("circle", "<f4", 3), ("scale", "<f4")])


@dataclass(frozen=True)
class Outlines:
    search: OutlineSearch = OutlineSearch(hypotheses=80, rivals=2)
    most_views: int = 3000
    """Time grows with each view. Beyond so many, only the newest are tried."""

    key = "outlines-1"

    def describe(self, view: Features) -> bytes:
        record, matrix = np.zeros((), RECORD), view.from_cutout
        record["template"] = np.frombuffer(outline_template(view.picture.pixels, view.mask), TEMPLATE)[0]
        record["circle"], record["scale"] = (*matrix[:2, 2], matrix[0, 0]), view.picture.scale
        return record.tobytes()

    def index(self) -> "OutlineIndex":
        return OutlineIndex(self)


class OutlineIndex:
    def __init__(self, settings: Outlines) -> None:
        self._settings = settings
        self._records: dict[int, bytes] = {}

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._records.update(zip(views, descriptors, strict=True))

    def remove(self, views: Collection[int]) -> None:
        for view in views:
            del self._records[view]

    def propose(self, query: Query) -> Proposal:
        features, search = query.features, query.search
        if search is None or query.leads:
            return Proposal()
        views = query.views.sought(search.labels, query.exclude)[-self._settings.most_views :]
        records = np.frombuffer(b"".join(self._records[view] for view in views), RECORD)
        if not len(records):
            return Proposal()
        zooms = records["scale"] / features.picture.scale
        scales = search.scales and (search.scales[0] * zooms.min(), search.scales[1] * zooms.max())
        labels = np.unique([query.views.numbers[view] for view in views], return_inverse=True)[1]
        templates = np.ascontiguousarray(records["template"])
        found = search_outlines(features.edges, templates, search.angles, scales, labels, self._settings.search)
        circles = records["circle"][found.templates].tolist()
        return Proposal(
            [
                Hypothesis(views[row], matrix @ stretch(radius, radius, x, y))
                for row, matrix, (x, y, radius) in zip(found.templates.tolist(), found.matrices, circles, strict=True)
            ]
        )
