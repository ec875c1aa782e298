"""Proposing textureless objects at any angle, by the layout of their colours and edges in a round window."""

from dataclasses import dataclass

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.density import layout
from viewmatch.geometry.transforms import similarity, stretch
from viewmatch.matching.approximate import Invariants
from viewmatch.matching.index import Packing
from viewmatch.matching.rotations import products_at_rotations, rotation_invariants, round_coefficients, to_fourier
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.proposers.vectors import DensityIndex

PACKING = Packing(layout.LENGTH, Invariants(rotation_invariants), products_at_rotations, round_coefficients)
_SQUARE = stretch(layout.WINDOW, layout.WINDOW)


@dataclass(frozen=True)
class Layouts:
    shortlist: int = 96
    hypotheses: int = 14
    views_of_a_label: int = 3

    key = "layouts-2"

    def describe(self, view: Features) -> bytes:
        cutout = view.cutout
        (samples,), (own,) = _samples(view, view.from_cutout[None]), cutout.windows(_SQUARE[None], layout.SIDE)
        inside = own[3] ** 2
        if not cutout.masked:
            steps = np.exp(-(np.linspace(-1, 1, layout.SIDE, dtype=np.float32) ** 2))
            inside *= np.outer(steps, steps).ravel()
        elif view.picture.mask is not None and own[:3].sum() < 0.25 * 3 * own[3].sum():
            samples[:3] += 0.5 * (1 - own[3])  # A dark cut-out would have no outline against black.
        return PACKING.pack(to_fourier(layout.taught_layout(samples, inside, cutout.grey))[0]).tobytes()

    def index(self) -> "LayoutIndex":
        return LayoutIndex(self)


class LayoutIndex(DensityIndex):
    def __init__(self, settings: Layouts) -> None:
        super().__init__(PACKING)
        self._settings = settings

    def propose(self, query: Query) -> list[Hypothesis]:
        if query.search is not None:
            return []
        settings, windows = self._settings, _central_windows(query.features)
        seen = to_fourier(layout.layouts(_samples(query.features, windows), query.features.grey))
        views, products = self.vectors.search(seen, settings.shortlist, query.exclude)
        rows = query.views.spread(views.tolist(), settings.views_of_a_label, settings.hypotheses)
        found = [Hypothesis(int(views[row]), _at_peak(products[row], windows)) for row in rows]
        # A layout is often too coarse to tell an object from its rotation by 180°, so the best is tried both ways.
        found[2:2] = [Hypothesis(one.view, one.matrix @ similarity(0, 0, 1, 180)) for one in found[:1]]
        return found


def _samples(features: Features, windows: Doubles) -> Floats:
    return features.pyramid.windows(windows @ _SQUARE, layout.SIDE)


def _at_peak(products: Floats, windows: Doubles) -> Doubles:
    """The best window, rotated to the peak of its products over all angles."""
    window, step = divmod(int(products.argmax()), layout.SECTORS)
    before, peak, after = (float(products[window * layout.SECTORS + (step + k) % layout.SECTORS]) for k in (-1, 0, 1))
    turn = step + 0.5 * (after - before) / (2 * peak - before - after + 1e-6)
    return windows[window] @ similarity(0, 0, 1, -360 * turn / layout.SECTORS)


def _central_windows(features: Features) -> Doubles:
    """The windows in which the object may be: most of the frame, and its own outline if it was segmented."""
    width, height = features.width, features.height
    radii = [(size * (width * height) ** 0.5,) * 2 for size in (0.62, 0.49)]
    if abs(np.log(width / height)) > 0.15:
        # Either the thing is no higher than the frame, or the picture was stretched to this shape.
        radii = [(0.58 * width, 0.58 * height), (0.54 * min(width, height),) * 2]
    windows = [stretch(across, down, width / 2, height / 2) for across, down in radii]
    return np.array(windows + [features.from_cutout] * features.cutout.masked)
