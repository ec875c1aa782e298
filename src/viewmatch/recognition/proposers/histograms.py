"""Proposing objects in ordinary photos from any side, by a position-invariant histogram of receptive fields."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.density import texture
from viewmatch.geometry.transforms import stretch
from viewmatch.matching.approximate import BinaryCodes
from viewmatch.matching.index import Packing
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.proposers.vectors import DensityIndex
from viewmatch.verification.photometric import sharpened

PACKING = Packing(texture.LENGTH, BinaryCodes())
AREA, RADIUS = 128**2, 60
"""The standard size in pixels: of a whole picture, and of a thing that was cut out."""


@dataclass(frozen=True)
class Histograms:
    shortlist: int = 48
    hypotheses: int = 3
    ridge: float = 0.012
    centre_spread: float = 0.18
    """The σ of the prior that an unsegmented object is near the centre, as a share of the frame."""

    @property
    def key(self) -> str:
        return f"histograms-2-{self.centre_spread}"

    def describe(self, view: Features) -> bytes:
        return PACKING.pack(self.histogram(view)).tobytes()

    def histogram(self, features: Features) -> Floats:
        """The histograms of the cut-out at a standard size and at half of that, concatenated."""
        cutout, parts = features.cutout, []
        left, top, width, height = cutout.bounds
        for scale in range(texture.SCALES):
            spacing = 2**scale / (RADIUS if cutout.masked else (AREA / width / height) ** 0.5)
            margin = texture.REACH * cutout.masked
            columns, rows = (max(round(side / spacing), 8) + 2 * margin for side in (width, height))
            grid = stretch(spacing, spacing, left - margin * spacing, top - margin * spacing)
            planes = cutout.pyramid.warp(cutout.into_pyramid @ grid, columns, rows)
            colours, weights = planes[:3], _near_the_middle(columns, rows, self.centre_spread)
            if cutout.masked:
                # Composite on mid-grey, which is the closest on average to any backdrop that the object will have.
                alpha = planes[3] * planes[4]
                colours, weights = colours * planes[4] + np.float32(0.4) * colours.max() * (1 - alpha), alpha**2
            parts.append(texture.texture_histogram(colours, weights, columns))
        return np.concatenate(parts)

    def index(self) -> "HistogramIndex":
        return HistogramIndex(self)


class HistogramIndex(DensityIndex):
    def __init__(self, settings: Histograms) -> None:
        super().__init__(PACKING)
        self._settings = settings

    def propose(self, query: Query) -> list[Hypothesis]:
        if query.search is not None:
            return []
        settings, features = self._settings, query.features
        found, products = self._shortlist(query)
        # Least squares discounts what look-alikes have in common. Over the shortlist alone, it costs the same in any
        # gallery, and there is no factorisation to keep up to date.
        weights = np.linalg.solve(self.vectors.gram(found) + settings.ridge * np.eye(len(found)), products)
        shares: defaultdict[str, float] = defaultdict(float)
        closest: dict[str, int] = {}
        for view, weight in zip(found, weights.tolist(), strict=True):
            shares[label := query.views[view].label] += weight
            closest.setdefault(label, view)
        best = [closest[label] for label in sorted(shares, key=lambda label: -shares[label])[: settings.hypotheses]]
        return [
            Hypothesis(
                view, features.from_cutout if cutout.masked else cutout.into_frame(features.width, features.height)
            )
            for view, cutout in zip(best, map(query.cutout, best), strict=True)
        ]

    def likeness(self, query: Query, view: int) -> dict[str, float]:
        """The similarity of the label's closest view, since a histogram needs no alignment."""
        label = query.views[view].label
        closest = next((other for other in self._shortlist(query)[0] if query.views[other].label == label), view)
        product = self.vectors.vectors([closest])[0] @ query.features.extracted(Histograms.histogram, self._settings)
        return {"histogram": sharpened(product)}

    def _shortlist(self, query: Query) -> tuple[list[int], Floats]:
        return query.features.extracted(self._search, query.exclude)

    def _search(self, exclude: frozenset[int], features: Features) -> tuple[list[int], Floats]:
        seen = features.extracted(Histograms.histogram, self._settings)
        views, products = self.vectors.search(seen[None], self._settings.shortlist, exclude)
        return views.tolist(), products[:, 0]


@lru_cache(64)
def _near_the_middle(columns: int, rows: int, spread: float) -> Floats:
    down, across = (np.exp(-(np.linspace(-0.5, 0.5, side) ** 2) / (2 * spread**2)) for side in (rows, columns))
    return np.outer(down, across).astype(np.float32).ravel()
