"""The cascade of `locate`: from every view at every place to a few dozen placements, with the cues of each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from viewmatch.features.anchors import describe_blobs
from viewmatch.features.blobs import find_blobs
from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.matching.votes import vote
from viewmatch.recognition.objects import checking
from viewmatch.recognition.objects.checking import Checker, sizes
from viewmatch.recognition.objects.proposals import Proposals, by_layout_each, joined, spread

CUES = (*checking.CUES, "radius")

P = dict(
    A=2600,
    first=0,
    fl=1.6,
    A0=3500,
    n0=20,
    V0=150,
    V=200,
    VP=12,
    W=160,
    WK=2,
    WL=160,
    bs=2.6,
    s1=4,
    R=32,
    RK=4,
    s2=5,
    F=36,
    FP=3,
    fs=3,
)
SMALLEST = 13
"""The least radius of an object, in pixels of the pyramid."""


class Sightings(NamedTuple):
    views: list[int]
    maps: Floats
    cues: Floats


def search(checker: Checker) -> list[Proposals]:
    """Coarsely aligned placements that deserve a close look."""
    blobs, smooth = find_blobs(checker.pyramid, P["first"])
    return [_search_among(checker, part, smooth) for part in _portions(blobs) if len(part)]


def _portions(blobs: Floats) -> Iterator[Floats]:
    """A large frame in parts about as busy as a video frame: the coarse blobs together, the fine ones by region."""
    if len(blobs) <= 24000:
        yield blobs
        return
    coarse = blobs[:, 2] >= np.partition(blobs[:, 2], -P["A"])[-P["A"]] * 1.1
    yield blobs[coarse]
    fine = blobs[~coarse]
    axis = np.argmax(np.ptp(fine[:, :2], axis=0))
    before = fine[:, axis] < np.median(fine[:, axis])
    yield from _portions(fine[before])
    yield from _portions(fine[~before])


def _search_among(checker: Checker, blobs: Floats, smooth: Pyramid) -> Proposals:
    memory = checker.memory
    finest = blobs[:, 2] < 1.2
    voted = _voted(checker, blobs[~finest], smooth, P["A"], 999, P["V"])
    # The finest level is there for small things, of which only the largest anchors are visible.
    small = _voted(checker, blobs[blobs[:, 2] < P["fl"]], smooth, P["A0"], P["n0"], P["V0"])
    voted = joined(voted, small)

    wide = blobs[blobs[:, 2] * P["bs"] >= SMALLEST]
    wide = wide[np.argsort(-wide[:, 3] * wide[:, 2] ** 0.5)[: P["W"]]]
    windows = np.zeros((len(wide), 2, 3), np.float32)
    windows[:, 0, 0] = windows[:, 1, 1] = wide[:, 2] * P["bs"]
    windows[:, :, 2] = wide[:, :2]
    laid = by_layout_each(memory, checker.pyramid, windows, checker.grey, P["WK"])
    laid = laid.take(np.argsort(-laid.scores)[: P["WL"]].tolist())
    global DBG
    DBG = [voted, laid]
    first = aligned(checker, joined(voted, laid), P["s1"])
    DBG.append(first)
    first = first.best(places(first.maps), 2, P["R"])
    DBG.append(first)
    return reconsidered(checker, first)


def _voted(checker: Checker, blobs: Floats, smooth: Pyramid, anchors: int, each: int, most: int) -> Proposals:
    views, frames, bits, spans = checker.memory.catalogue()
    spans = np.column_stack([np.maximum(spans[:, 0], spans[:, 1] - each), spans[:, 1]])
    strongest = np.sort(np.argsort(-blobs[:, 3] * blobs[:, 2])[:anchors])
    placed = vote(frames, bits, spans, describe_blobs(blobs[strongest], smooth), checker.grey, most=3)
    voted = _large_enough(Proposals(views[placed.views].tolist(), placed.maps, placed.support))
    return voted.best(places(voted.maps), P["VP"], most)


def reconsidered(checker: Checker, found: Proposals) -> Proposals:
    """A near miss still tells where something is. Ask which views fit best just there."""
    if not found.views:
        return found
    windows = np.zeros_like(found.maps)
    windows[:, 0, 0] = windows[:, 1, 1] = sizes(found.maps)
    windows[:, :, 2] = found.maps[:, :, 2]
    again = by_layout_each(checker.memory, checker.pyramid, windows, checker.grey, P["RK"])
    both = aligned(checker, joined(found, again), P["s2"])
    spots = places(both.maps)
    order = spread(np.argsort(-both.scores).tolist(), list(zip(spots, both.views, strict=True)), 1, len(spots))
    return both.take(spread(order, spots, P["FP"], P["F"]))


def aligned(checker: Checker, proposals: Proposals, steps: int) -> Proposals:
    if not proposals.views:
        return proposals
    result = checker.coarse(proposals, steps)
    radii = sizes(result.maps) + 1e-3
    density = result.evidence * (checker.pyramid.width * checker.pyramid.height) ** 0.5 / radii
    return _large_enough(
        Proposals(
            proposals.views, result.maps, result.fit + P.get("e", 0.15) * density + P.get("r", 0.03) * np.log(radii)
        )
    )


def sightings(checker: Checker, proposals: Proposals) -> Sightings:
    maps, cues = checker.fine(proposals, P["fs"])
    radii = sizes(maps) + 1e-3
    cues[:, CUES.index("evidence")] *= (checker.pyramid.width * checker.pyramid.height) ** 0.5 / radii
    return Sightings(proposals.views, maps, np.column_stack([cues, np.log(np.minimum(radii, 100))]))


def places(maps: Floats) -> list[int]:
    """A number that placements of about one size at about one spot tend to share."""
    octaves = np.round(np.log2(sizes(maps) + 1e-3))
    columns, rows = (maps[:, :, 2] // 2 ** octaves[:, None]).astype(np.int64).T
    return (((columns << 20) + rows << 10) + octaves.astype(np.int64)).tolist()


def _large_enough(proposals: Proposals) -> Proposals:
    return proposals.take(np.flatnonzero(sizes(proposals.maps) >= SMALLEST).tolist())
