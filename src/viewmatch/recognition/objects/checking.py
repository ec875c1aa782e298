"""Proposals under test: aligned coarsely, then finely, then compared point by point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.jit import kernel
from viewmatch.recognition.objects import agreement
from viewmatch.recognition.objects.alignment import Aligned, align
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.proposals import Ids, Proposals

CUES = (*agreement.CUES, "fit", "evidence", "exposure", "same_exposure", "upright", "cut_out", "grey")
FIT = CUES.index("fit")


@dataclass(frozen=True, eq=False)
class Checker:
    """One picture, against which views of `memory` are tried."""

    memory: Memory
    pyramid: Pyramid
    grey: bool
    backdrop: Floats
    mask: Floats | None = None

    def coarse(self, proposals: Proposals, steps: int) -> Aligned:
        shelf, slots = self.memory.shelves.holding(proposals.views)
        return align(
            self.pyramid, self.grey, self.backdrop, shelf.coarse, slots, proposals.maps, np.full(len(slots), steps)
        )

    def fine(self, proposals: Proposals, steps: Ids) -> tuple[Proposals, Floats]:
        """The proposals after so many steps each, with their fit as the score; and their CUES."""
        shelf, slots = self.memory.shelves.holding(proposals.views)
        aligned = align(self.pyramid, self.grey, self.backdrop, shelf.fine, slots, proposals.maps, steps)
        compared = agreement.agreement(self.pyramid, self.grey, self.mask, shelf.fine, slots, aligned)
        more = _circumstances(*aligned, slots, shelf.gains, shelf.cut_out, shelf.grey, self.pyramid.gain, self.grey)
        return Proposals(proposals.views, proposals.labels, aligned.maps, aligned.fit), np.concatenate(
            [compared, more], 1
        )


@kernel
def _circumstances(
    maps: Floats,
    fit: Floats,
    evidence: Floats,
    gains: Floats,
    slots: Ids,
    brightened: Floats,
    cut_out: NDArray[np.bool_],
    grey: NDArray[np.bool_],
    seen_brightened: float,
    seen_grey: bool,
) -> Floats:
    """The CUES after those of agreement. The same light and the same way up are coincidences, and so evidence."""
    cues = np.empty((len(maps), 7), np.float32)
    for n, slot in enumerate(slots):
        exposure = abs(np.log(gains[n, 1] * brightened[slot] / seen_brightened))
        tilt = np.degrees(np.arctan2(maps[n, 0, 1] - maps[n, 1, 0], maps[n, 0, 0] + maps[n, 1, 1]))
        cues[n, 0], cues[n, 1], cues[n, 2] = fit[n], evidence[n], exposure
        cues[n, 3], cues[n, 4] = 1 / (1 + (exposure / 0.06) ** 2), 1 / (1 + (tilt / 12) ** 2)
        cues[n, 5], cues[n, 6] = cut_out[slot], grey[slot] or seen_grey
    return cues
