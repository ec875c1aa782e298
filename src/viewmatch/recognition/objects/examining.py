"""The cascade of `recognize`: from all views to a handful, and what speaks for and against each of those."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from viewmatch.density.texture import strong_colours
from viewmatch.features.pyramid import Floats
from viewmatch.recognition.objects import checking
from viewmatch.recognition.objects.checking import Checker, sizes
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.proposals import by_anchors, by_layout, in_place, joined, spread, windows_of
from viewmatch.recognition.objects.subject import Subject

CUES = (*checking.CUES, "in_place", "size", "plain_backdrop", "share", "histogram", "votes")

BY_LAYOUT, BY_TEXTURE, BY_COLOUR = 300, 48, 24
"""How many views each density puts forward."""
TRIED_IN_PLACE, VOTED_ON, QUERY_ANCHORS = 64, 20, 256
ALIGNED_BY_LAYOUT, ALIGNED_IN_PLACE, ALIGNED_BY_ANCHORS = 20, 10, 8
COMPARED, COMPARED_IN_PLACE, COMPARED_BY_TEXTURE = 8, 4, 3
COARSE_STEPS, FINE_STEPS = 7, 3
RIDGE = 0.012


class Findings(NamedTuple):
    views: list[int]
    maps: Floats
    cues: Floats
    """(views, CUES)"""
    others: list[int]
    """More views that came close, closest first."""


def examine(memory: Memory, subject: Subject, exclude: Collection[int]) -> Findings | None:
    """None where no view is left to compare with."""
    laid_out = by_layout(memory.layouts, subject.pyramid, windows_of(subject), subject.grey, BY_LAYOUT, exclude)
    if not laid_out.views:
        return None
    labels = memory.labels_of
    laid_out = laid_out.take(spread(range(len(laid_out.views)), labels(laid_out.views), 3, TRIED_IN_PLACE))
    alike, likeness, shares = _by_texture(memory, subject.texture, exclude)
    coloured = memory.textures.search(strong_colours(subject.texture)[None], BY_COLOUR, exclude)[0].tolist()

    views = list(dict.fromkeys(alike + laid_out.views[:VOTED_ON]))
    anchored = by_anchors(views, memory.models(views), subject.anchors(QUERY_ANCHORS, centring=0.5), subject.grey)
    anchored = anchored.best(labels(anchored.views), 2, len(views))
    votes, leaders = _votes(labels(anchored.views), anchored.scores)
    favourites = sorted(votes, key=lambda label: -(shares[label] + 0.3 * votes[label]))[:COMPARED_BY_TEXTURE]

    checker = Checker(memory, subject.pyramid, subject.grey, subject.backdrop, subject.mask)
    views = list(dict.fromkeys(laid_out.views + alike + coloured))
    unmoved = in_place(views, memory.models(views), subject)
    unmoved = unmoved._replace(scores=checker.coarse(unmoved, 0).evidence).best(labels(views), 3, ALIGNED_IN_PLACE)

    favoured = [leaders[label] for label in favourites]
    anchored = anchored.take(list(dict.fromkeys(favoured + list(range(len(anchored.views)))))[:ALIGNED_BY_ANCHORS])
    tried = joined(anchored, unmoved, laid_out.take(range(min(ALIGNED_BY_LAYOUT, len(laid_out.views)))))
    aligned = checker.coarse(tried, COARSE_STEPS)
    order = spread(np.argsort(-aligned.evidence - aligned.fit).tolist(), tried.views, 1, len(tried.views))
    rows = spread(order, labels(tried.views), 3, COMPARED) + list(range(len(favoured)))
    moved = tried._replace(maps=aligned.maps).take(list(dict.fromkeys(rows)))
    unmoved = unmoved.best(labels(unmoved.views), 1, COMPARED_IN_PLACE)

    maps, cues = (
        np.concatenate(pair) for pair in zip(checker.fine(moved, FINE_STEPS), checker.fine(unmoved, 0), strict=True)
    )
    views, least = moved.views + unmoved.views, min(likeness.values())
    size = abs(np.log(sizes(maps) / subject.circle[2] + 1e-3)).tolist()
    more = [
        (
            row >= len(moved.views),
            size[row],
            subject.mask is not None,
            shares[label],
            likeness.get(label, least),
            votes.get(label, 0),
        )
        for row, label in enumerate(labels(views))
    ]
    return Findings(
        views, maps, np.concatenate([cues, np.array(more)], axis=1, dtype=np.float32), laid_out.views + alike
    )


def _by_texture(
    memory: Memory, texture: Floats, exclude: Collection[int]
) -> tuple[list[int], dict[str, float], dict[str, float]]:
    """The views with the closest histograms; each label's best likeness; and its share in the mixture that fits best.

    Least squares discounts what look-alikes have in common. Solved over the shortlist alone, it needs no memory and
    costs the same in any gallery.
    """
    ids, products = memory.textures.search(texture[None], BY_TEXTURE, exclude)
    views, vectors = ids.tolist(), memory.textures.vectors(ids.tolist())
    weights = np.linalg.solve(vectors @ vectors.T + RIDGE * np.eye(len(views)), products[:, 0])
    closeness = -np.log(1.02 - np.minimum(products[:, 0], 1))
    likeness: dict[str, float] = {}
    shares: dict[str, float] = defaultdict(float)
    for label, weight, close in zip(memory.labels_of(views), weights.tolist(), closeness.tolist(), strict=True):
        shares[label] += weight
        likeness.setdefault(label, close)
    return views, likeness, shares


def _votes(labels: list[str], support: Floats) -> tuple[dict[str, float], dict[str, int]]:
    """From proposals, best first: the support of each label's two best views, and the row of its best."""
    leaders = {label: row for row, label in reversed(list(enumerate(labels)))}
    seconds = dict(zip(labels, support.tolist(), strict=True))
    return {label: np.log1p(0.6 * support[row] + 0.4 * seconds[label]) for label, row in leaders.items()}, leaders
