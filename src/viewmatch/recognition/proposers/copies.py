"""Proposing pixel copies of a view, as on a screen. A few probe pixels find even small, thin or plain ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from viewmatch.arrays import Bytes, Flags, Integers
from viewmatch.features.cutout import Cutout
from viewmatch.geometry.transforms import stretch, transformed
from viewmatch.matching.probes import (
    ANCHORS,
    PROBE,
    PROBES,
    anchors_present,
    choose_anchors,
    choose_probes,
    colours_present,
    find_copies,
)
from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, ProposerIndex, Query

RECORD = np.dtype([("probes", PROBE, PROBES), ("anchors", "<u4", ANCHORS), ("circle", "<f4", 3), ("scale", "<f4")])


@dataclass(frozen=True)
class Copies:
    tolerance: int = 28
    """The tolerance of a probe's colour, from 0 to 255."""
    shortlist: int = 128
    most_work: int = 250_000_000
    """The limits on views, and on views times pixels.

    Beyond either, a hash still finds every exact copy, but lossy copies are sought only for the views with the most
    colours in the picture. Keypoints and outlines find the others.
    """

    key = "copies-4"

    def describe(self, view: Features) -> bytes:
        record, matrix = np.zeros((), RECORD), view.from_cutout
        counted = _counted(view.picture, view.cutout)
        record["probes"], record["anchors"] = (
            choose_probes(view.picture.pixels, counted),
            choose_anchors(view.pyramid, counted),
        )
        record["scale"] = view.picture.scale
        record["circle"] = *matrix[:2, 2], matrix[0, 0]
        return record.tobytes()

    def index(self) -> "CopyIndex":
        return CopyIndex(self)


class CopyIndex(ProposerIndex):
    def __init__(self, settings: Copies) -> None:
        self._settings = settings
        self._records: dict[int, bytes] = {}

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._records.update(zip(views, descriptors, strict=True))

    def remove(self, views: Collection[int]) -> None:
        for view in views:
            del self._records[view]

    def propose(self, query: Query) -> list[Hypothesis]:
        features, search = query.features, query.search
        if search is None or not search.allows(0, 1, 1, 1.02):
            return []
        views = query.views.sought(search.labels, query.exclude)
        records = np.frombuffer(b"".join(self._records[view] for view in views), RECORD)
        most = min(self._settings.shortlist, self._settings.most_work // (features.width * features.height) + 1)
        if len(views) > most:
            likely = np.argsort(colours_present(features.pyramid, records["probes"]), kind="stable")[-most:]
            # A mouse pointer may cover one of a copy's anchors.
            rows = np.union1d(
                likely, np.flatnonzero(anchors_present(features.pyramid, records["anchors"]) >= ANCHORS - 1)
            )
            views, records = [views[row] for row in rows], records[rows]
        zooms = records["scale"] / features.picture.scale
        found = find_copies(features.edges.planes, records["probes"], zooms, self._settings.tolerance)
        hypotheses = []

        @cache
        def taught(view: int) -> tuple[Integers, Integers, Bytes]:
            assert query.views.source
            picture = query.views.source.picture(view)
            ys, xs = np.nonzero(_counted(picture, query.cutout(view)))
            return ys, xs, picture.pixels[ys, xs]

        def is_exact(view: int, left: int, top: int) -> bool:
            ys, xs, colours = taught(view)
            inside = (
                min(ys[0] + top, xs.min() + left) >= 0
                and ys[-1] + top < features.height
                and xs.max() + left < features.width
            )
            return bool(inside) and np.array_equal(features.picture.pixels[ys + top, xs + left], colours)

        for row, left, top, error in found.T.tolist():
            x, y, radius = (records["circle"][row] * zooms[row]).tolist()
            exact = not error and zooms[row] == 1 and is_exact(views[row], left, top)
            hypotheses.append(Hypothesis(views[row], stretch(radius, radius, left + x, top + y), exact=exact))
        return sorted(hypotheses, key=lambda one: not one.exact)


def _counted(picture: Picture, cutout: Cutout) -> Flags:
    """The pixels that a copy must share. A plain backdrop counts only where it lies close to the thing."""
    if picture.mask is not None:
        return picture.mask
    rows, columns, _ = picture.pixels.shape
    counted = np.zeros((rows, columns), np.bool_)
    left, top, width, height = cutout.bounds
    placed = transformed(cutout.into_frame(columns, rows), [(left, top), (left + width, top + height)])
    (left, top), (right, bottom) = placed.round().astype(int)
    counted[top:bottom, left:right] = True
    return counted
