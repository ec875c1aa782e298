"""What speaks for a label whatever the layout: its histogram of receptive fields, and the votes of its anchors.

These carry hand-held photos, in which no single affine map explains a solid thing.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats
from viewmatch.jit import kernel
from viewmatch.matching.votes import vote
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.proposals import Ids, Proposals, distinct, spread
from viewmatch.recognition.objects.subject import Subject

SURFACE_CUES = ("share", "histogram", "votes")

BY_HISTOGRAM, VOTED_ON = 48, 36
QUERY_ANCHORS = 256
RIDGE = 0.012
FAVOURITES = 3


class Surface:
    def __init__(self, memory: Memory, subject: Subject, also: Ids, exclude: Collection[int]) -> None:
        """`also` are views to vote on whatever their histograms say."""
        alike, products = memory.textures.search(subject.texture[None], BY_HISTOGRAM, exclude)
        # Least squares discounts what look-alikes have in common. Over the shortlist alone, it costs the same in any
        # gallery, and there is no factorisation to keep up to date.
        gram = memory.textures.gram(alike.tolist())
        weights = np.linalg.solve(gram + RIDGE * np.eye(len(gram)), products[:, 0])

        views = distinct(alike, also)
        labels = memory.label_numbers(views)
        self._histograms = labels[: len(weights)], weights, products[:, 0].copy()
        rows = np.concatenate([np.arange(min(VOTED_ON, len(weights))), np.arange(len(weights), len(views))])
        shelf, slots = memory.shelves.holding(views[rows])
        seen = subject.anchors(QUERY_ANCHORS, centring=0.5)
        placed = vote(shelf.anchor_frames, shelf.anchor_bits, shelf.anchor_spans[slots], seen, subject.grey, most=1)
        rows = rows[placed.views]
        voted = Proposals(views[rows], labels[rows], placed.maps, placed.support)
        self._voted = voted.best(voted.labels, 2, voted.size)
        cues = self.cues(self._voted.labels)
        order = np.argsort(-cues[:, 0] - 0.3 * cues[:, 2], kind="stable")
        self._favourites = spread(order, self._voted.labels, 1, FAVOURITES)

    @property
    def favourites(self) -> int:
        """So many of the first `proposals` stand for the labels that these cues favour."""
        return len(self._favourites)

    def proposals(self, most: int) -> Proposals:
        return self._voted.take(distinct(self._favourites, np.arange(self._voted.size))[:most])

    def cues(self, labels: Ids) -> Floats:
        """(labels, SURFACE_CUES)"""
        return _cues(labels, *self._histograms, self._voted.labels, self._voted.scores)


@kernel
def _cues(
    labels: Ids, alike: Ids, weights: NDArray[np.floating], likeness: Floats, voted: Ids, support: Floats
) -> Floats:
    """Each label's share in the mixture that fits best, its best likeness, and the support of its two best views."""
    cues = np.empty((len(labels), 3), np.float32)
    for n, label in enumerate(labels):
        share, closest, first, second = 0.0, likeness[-1], 0.0, 0.0
        for i in range(len(alike)):
            if alike[i] == label:
                share, closest = share + weights[i], max(closest, likeness[i])
        for i in range(len(voted)):
            if voted[i] == label:
                first, second = max(first, support[i]), support[i]
        cues[n, 0], cues[n, 1], cues[n, 2] = (
            share,
            -np.log(1.02 - min(closest, 1)),
            np.log1p(0.6 * first + 0.4 * second),
        )
    return cues
