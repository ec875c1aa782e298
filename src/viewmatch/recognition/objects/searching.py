"""The cascade of `locate`: from every view at every place to a few dozen placements, with the cues of each."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from viewmatch.density.layout import layouts
from viewmatch.features.anchors import Anchors, describe_blobs
from viewmatch.features.blobs import find_blobs
from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.features.regions import find_regions
from viewmatch.matching.sieves import largest
from viewmatch.recognition.objects import checking
from viewmatch.recognition.objects.checking import Checker
from viewmatch.recognition.objects.maps import similarity, sizes
from viewmatch.recognition.objects.proposals import Proposals, joined

CUES = (*checking.CUES, "radius", "views")

SMALLEST = 13
"""The least radius of an object, in pixels of the pyramid."""
PORTION = 24000
"""A frame with more blobs is searched in parts, each with the budgets below."""
ANCHORS, BY_ANCHORS = 2600, 200
SMALL_ANCHORS, BY_SMALL_ANCHORS, SMALL_SHARE = 3400, 140, 0.35
"""The finest levels are there for small things, of which only the largest anchors are visible."""
REGIONS = 12
RECONSIDERED, ALTERNATIVES, NUDGED, COMPARED = 36, 2, 5, 32
FIRST_STEPS, SECOND_STEPS, FINE_STEPS = 2, 4, 6
_NUDGES = np.array(
    [
        [[size, 0, u], [0, size, v], [0, 0, 1]]
        for size, u, v in ((1.18, 0, 0), (1.08, 0.12, 0), (1.08, -0.12, 0), (1.08, 0, 0.15), (1.08, 0, -0.15))
    ],
    np.float32,
)


def search(checker: Checker) -> list[Proposals]:
    """Coarsely aligned placements that deserve a close look."""
    blobs, smooth = find_blobs(checker.pyramid)
    found = [_search_among(checker, part, smooth) for part in _portions(blobs) if len(part)]
    return [joined(*found[:1], _by_regions(checker)).best_apart(4, COMPARED + 4), *found[1:]]


def reconsidered(checker: Checker, found: Proposals) -> Proposals:
    """A near miss still tells where something is: ask which views fit best just there."""
    windows = found.maps.copy()
    windows[:, :, :2] = sizes(found.maps)[:, None, None] * np.eye(2)
    cells = layouts(checker.pyramid, windows, checker.grey)
    again = checker.memory.catalogue().by_layout(cells, windows, ALTERNATIVES, found.labels)
    both = _aligned(checker, joined(found, again, _nudged(found.take(slice(NUDGED)))), SECOND_STEPS)
    return both.best_apart(4, max(COMPARED, found.size))


def sightings(checker: Checker, proposals: Proposals) -> tuple[Proposals, Floats]:
    """After fine alignment, with their CUES."""
    placed, cues = checker.fine(proposals, np.full(proposals.size, FINE_STEPS))
    radii = sizes(placed.maps)
    cues[:, CUES.index("evidence")] *= _side(checker.pyramid) / radii
    # The more views are tried, the likelier one of them is to fit by chance.
    tried = np.full(placed.size, np.log(min(len(checker.memory.views), 400)), np.float32)
    return placed, np.column_stack([cues, np.log(np.minimum(radii, 100)), tried])


def _nudged(found: Proposals) -> Proposals:
    """Each placement a little larger, and a little to each side: alignment may have stuck on the wrong edge."""
    copies = found.take(np.repeat(np.arange(found.size), len(_NUDGES)))
    return copies._replace(maps=(found.maps[:, None] @ _NUDGES).reshape(-1, 2, 3))


def _portions(blobs: Floats) -> Iterator[Floats]:
    """A large frame in parts about as busy as a video frame: the coarse blobs together, the fine ones by region."""
    if len(blobs) <= PORTION:
        yield blobs
        return
    coarse = blobs[:, 2] > 1.1 * np.partition(blobs[:, 2], -PORTION // 2)[-PORTION // 2]
    yield blobs[coarse]
    yield from _regions(blobs[~coarse])


def _regions(blobs: Floats) -> Iterator[Floats]:
    if len(blobs) <= PORTION:
        yield blobs
        return
    axis = np.argmax(np.ptp(blobs[:, :2], axis=0))
    before = blobs[:, axis] < np.median(blobs[:, axis])
    yield from _regions(blobs[before])
    yield from _regions(blobs[~before])


def _search_among(checker: Checker, blobs: Floats, smooth: Pyramid) -> Proposals:
    levels, strengths = blobs[:, 2] / blobs[:, 2].min(), blobs[:, 3] * blobs[:, 2]
    large, small = _strongest(strengths, levels > 1.2, ANCHORS), _strongest(strengths, levels < 1.6, SMALL_ANCHORS)
    either = large | small
    seen = describe_blobs(blobs[either], smooth)
    proposals = joined(
        _by_anchors(checker, seen.take(large[either]), 1.0, BY_ANCHORS),
        _by_anchors(checker, seen.take(small[either]), SMALL_SHARE, BY_SMALL_ANCHORS),
    )
    first = _aligned(checker, proposals, FIRST_STEPS)
    return reconsidered(checker, first.best_apart(3, RECONSIDERED))


def _by_regions(checker: Checker) -> Proposals:
    """A plain thing may have no anchor that matches, but its outline closes."""
    circles = [circle for circle in find_regions(checker.pyramid, REGIONS).tolist() if circle[2] >= SMALLEST]
    windows = np.array([similarity(*circle) for circle in circles], np.float32).reshape(-1, 2, 3)
    cells = layouts(checker.pyramid, windows, checker.grey)
    proposals = checker.memory.catalogue().by_layout(cells, windows, ALTERNATIVES, np.full(len(windows), -1))
    return _aligned(checker, proposals, SECOND_STEPS)


def _strongest(strengths: Floats, among: NDArray[np.bool_], count: int) -> NDArray[np.bool_]:
    rows, chosen = among.nonzero()[0], np.zeros_like(among)
    chosen[rows[largest(strengths[rows], count)]] = True
    return chosen


def _by_anchors(checker: Checker, seen: Anchors, share: float, most: int) -> Proposals:
    voted = _large_enough(checker.memory.catalogue().by_anchors(seen, checker.grey, share))
    return voted.best_apart(10, most)


def _aligned(checker: Checker, proposals: Proposals, steps: int) -> Proposals:
    result = checker.coarse(proposals, steps)
    radii = sizes(result.maps)
    scores = result.fit + 0.3 * result.evidence * _side(checker.pyramid) / radii + 0.12 * np.log(radii)
    return _large_enough(proposals._replace(maps=result.maps, scores=scores.astype(np.float32)))


def _side(pyramid: Pyramid) -> float:
    """Evidence grows with an object's share of the frame. Here the frame says nothing, so that is taken out again."""
    return (pyramid.width * pyramid.height) ** 0.5


def _large_enough(proposals: Proposals) -> Proposals:
    return proposals.take(np.flatnonzero(sizes(proposals.maps) >= SMALLEST))
