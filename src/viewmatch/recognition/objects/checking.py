"""Proposals under test: aligned coarsely, then finely, then compared point by point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.recognition.objects import agreement
from viewmatch.recognition.objects.alignment import Aligned, Batch, align
from viewmatch.recognition.objects.description import Model
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.proposals import Proposals

CUES = (*agreement.CUES, "exposure", "same_exposure", "upright", "cut_out", "grey")


@dataclass(frozen=True, eq=False)
class Checker:
    """One picture, against which views of `memory` are tried."""

    memory: Memory
    pyramid: Pyramid
    grey: bool
    backdrop: Floats
    mask: Floats | None = None

    def coarse(self, proposals: Proposals, steps: int) -> Aligned:
        models, which = self._models(proposals)
        batch = Batch.of([model.coarse for model in models], [model.grey or self.grey for model in models])
        return align(self.pyramid, batch, which, proposals.maps, steps, self.backdrop)

    def fine(self, proposals: Proposals, steps: int) -> tuple[Floats, Floats]:
        """The improved maps, and (proposals, CUES)."""
        models, which = self._models(proposals)
        batch = Batch.of([model.fine for model in models], [model.grey or self.grey for model in models])
        aligned = align(self.pyramid, batch, which, proposals.maps, steps, self.backdrop)
        gains, cut_out = np.array([(model.gain, model.cut_out) for model in models])[which].T
        exposure = abs(np.log(aligned.gains[:, 1] * gains / self.pyramid.gain))
        upright = 1 / (1 + (angles(aligned.maps) / 12) ** 2)
        compared = agreement.agreement(self.pyramid, self.mask, batch, which, aligned)
        more = exposure, 1 / (1 + (exposure / 0.06) ** 2), upright, cut_out, batch.grey[which]
        return aligned.maps, np.concatenate([compared, np.array(more).T], axis=1, dtype=np.float32)

    def _models(self, proposals: Proposals) -> tuple[list[Model], NDArray[np.int64]]:
        rows = {view: row for row, view in enumerate(dict.fromkeys(proposals.views))}
        return [self.memory.model(view) for view in rows], np.array([rows[view] for view in proposals.views])


def angles(maps: Floats) -> Floats:
    """The rotation nearest to each map, in degrees anticlockwise as one looks at the picture."""
    return np.degrees(np.arctan2(maps[..., 0, 1] - maps[..., 1, 0], maps[..., 0, 0] + maps[..., 1, 1]))


def sizes(maps: Floats) -> Floats:
    """How long the unit of a view's coordinates becomes."""
    return np.sqrt(abs(maps[..., 0, 0] * maps[..., 1, 1] - maps[..., 0, 1] * maps[..., 1, 0]))
