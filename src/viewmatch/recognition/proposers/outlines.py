"""Things with an outline and a colour but no print, anywhere in a frame: by a search for their edges."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Doubles
from viewmatch.features.outlines import TEMPLATE, Templates, outline_template
from viewmatch.geometry.transforms import nearest_similarity
from viewmatch.matching.outline_search import OutlineSearch, refit_outlines, search_outlines
from viewmatch.recognition.decision import Decision, calibrated
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposal, Query
from viewmatch.verification.outline import MEASUREMENTS, measure_outlines

RECORD = np.dtype([("template", TEMPLATE), ("from_cutout", "<f8", (3, 3)), ("scale", "<f4")], align=True)
USUAL_AMOUNT = 3.0


@dataclass(frozen=True)
class Outlines:
    search: OutlineSearch = OutlineSearch()
    decision: Decision = field(default_factory=lambda: calibrated("solids"))
    """Chooses which of the search's hypotheses are proposed."""
    proposed: int = 24
    """Besides those that the search finds convincing."""
    most_views: int = 3000
    """Time grows with each view. Beyond so many, only the newest are tried."""

    key = "outlines-2"

    def describe(self, view: Features) -> bytes:
        record = np.zeros((), RECORD)
        record["template"] = np.frombuffer(outline_template(view.picture.pixels, view.mask), TEMPLATE)[0]
        record["from_cutout"], record["scale"] = view.from_cutout, view.picture.scale
        return record.tobytes()

    def index(self) -> "OutlineIndex":
        return OutlineIndex(self)


class Placed(NamedTuple):
    """Hypotheses with their templates, as arrays."""

    hypotheses: list[Hypothesis]
    templates: Templates
    matrices: Doubles
    """From each view's pixels into the frame."""

    def measure(self, features: Features, rows: NDArray[np.int64], covered: Bytes | None = None) -> Doubles:
        return measure_outlines(features.edges, self.templates, rows, self.matrices[rows], covered)


class OutlineIndex:
    def __init__(self, settings: Outlines) -> None:
        self._settings = settings
        self._records: dict[int, bytes] = {}
        self._searched: WeakKeyDictionary[Features, list[Hypothesis]] = WeakKeyDictionary()

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._records.update(zip(views, descriptors, strict=True))

    def remove(self, views: Collection[int]) -> None:
        for view in views:
            del self._records[view]

    def propose(self, query: Query) -> Proposal:
        features, search, settings = query.features, query.search, self._settings
        if search is None or query.leads or query.closer:
            return Proposal()
        views = query.views.sought(search.labels, query.exclude)[-settings.most_views :]
        if not views:
            return Proposal()
        records = self._records_of(views)
        zooms = records["scale"] / features.picture.scale
        scales = search.scales and (search.scales[0] * zooms.min(), search.scales[1] * zooms.max())
        labels = np.unique([query.views.numbers[view] for view in views], return_inverse=True)[1]
        templates = np.ascontiguousarray(records["template"])
        found = search_outlines(features.edges, templates, search.angles, scales, labels, settings.search)
        matrices = found.matrices @ records["from_cutout"][found.templates]
        hypotheses = [Hypothesis(views[row], matrix) for row, matrix in zip(found.templates, matrices, strict=True)]
        self._searched[features] = hypotheses
        measured = measure_outlines(features.edges, templates, found.templates, found.matrices)
        chosen = found.scores >= settings.search.convincing
        chosen[np.argsort(-log_odds(settings.decision, measured))[: settings.proposed]] = True
        return Proposal([hypotheses[row] for row in np.flatnonzero(chosen)])

    def like(self, query: Query, found: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Many more places of the one view that these show, at about their sizes."""
        view, settings = found[0].view, self._settings.search
        records = self._records_of([view])
        scales = [nearest_similarity(one.matrix)[2] / records["from_cutout"][0, 0, 0] for one in found]
        budget = replace(
            settings, hypotheses=settings.hypotheses + 4 * len(found), peaks=settings.peaks + 40 * len(found), rivals=2
        )
        angles, templates = query.search and query.search.angles, np.ascontiguousarray(records["template"])
        more = search_outlines(
            query.features.edges, templates, angles or None, (0.9 * min(scales), 1.1 * max(scales)), None, budget
        )
        return [Hypothesis(view, matrix) for matrix in more.matrices @ records["from_cutout"][0]]

    def searched(self, features: Features) -> list[Hypothesis]:
        """All that the search of this picture found, of which only the best were proposed."""
        return self._searched.get(features, [])

    def refitted(self, features: Features, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Each moved onto the edges near it."""
        records = self._records_of([one.view for one in hypotheses])
        placed = self.placed(hypotheses)
        matrices = refit_outlines(features.edges, placed.templates, placed.matrices) @ records["from_cutout"]
        return [Hypothesis(one.view, matrix) for one, matrix in zip(hypotheses, matrices, strict=True)]

    def placed(self, hypotheses: Sequence[Hypothesis]) -> Placed:
        records = self._records_of([one.view for one in hypotheses])
        matrices = np.reshape([one.matrix for one in hypotheses], (-1, 3, 3)) @ np.linalg.inv(records["from_cutout"])
        return Placed(list(hypotheses), np.ascontiguousarray(records["template"]), matrices)

    def has_edges(self, view: int) -> bool:
        return bool(self._records_of([view])["template"]["size"][0])

    def _records_of(self, views: Sequence[int]) -> NDArray[np.void]:
        return np.frombuffer(bytearray().join(self._records[view] for view in views), RECORD)


def log_odds(decision: Decision, measured: Doubles) -> Doubles:
    """For rows of the outline's measurements, by the decision's first reason. Of the dense comparison's, which are not
    known yet, `amount` is taken to be usual and the others to be 0."""
    weights = dict(decision.reasons[0])
    constant = weights["constant"] + USUAL_AMOUNT * weights.get("amount", 0.0)
    return measured @ np.array([weights.get(name, 0.0) for name in MEASUREMENTS]) + constant
