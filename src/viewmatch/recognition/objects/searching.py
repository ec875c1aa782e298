"""The cascade of `locate`: from every view at every place to a few dozen placements, with the cues of each."""

from collections.abc import Iterator

import numpy as np

from viewmatch.density.layout import layouts
from viewmatch.features.anchors import describe_blobs
from viewmatch.features.blobs import find_blobs
from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.recognition.objects import checking
from viewmatch.recognition.objects.checking import Checker
from viewmatch.recognition.objects.maps import sizes
from viewmatch.recognition.objects.proposals import Ids, Proposals, joined, spread

CUES = (*checking.CUES, "radius", "views")

SMALLEST = 13
"""The least radius of an object, in pixels of the pyramid."""
PORTION = 24000
"""A frame with more blobs is searched in parts, each with the budgets below."""
BLOB_RADIUS = 2.6
"""Of a plain object, in pixels of the level where it is one blob."""
ANCHORS, SMALL_ANCHORS, WINDOWS = 2600, 3000, 128
BY_ANCHORS, BY_SMALL_ANCHORS, BY_LAYOUT = 160, 100, 110
RECONSIDERED, ALTERNATIVES, COMPARED = 28, 4, 30
FIRST_STEPS, SECOND_STEPS, FINE_STEPS = 4, 5, 4
NUDGED = 8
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
    return [_search_among(checker, part, smooth) for part in _portions(blobs) if len(part)]


def reconsidered(checker: Checker, found: Proposals) -> Proposals:
    """A near miss still tells where something is: ask which views fit best just there."""
    again = _by_layout(checker, found.maps[:, :, 2], sizes(found.maps), ALTERNATIVES, found.labels)
    both = _aligned(checker, joined(found, again, _nudged(found.take(slice(NUDGED)))), SECOND_STEPS)
    spots = _spots(both.maps)
    order = spread(np.argsort(-both.scores), spots * 1_000_003 + both.views, 1, both.size)
    return both.take(spread(order, spots, 3, max(COMPARED, found.size)))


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
    levels = blobs[:, 2] / blobs[:, 2].min()
    wide = blobs[blobs[:, 2] * BLOB_RADIUS >= SMALLEST]
    wide = wide[np.argsort(-wide[:, 3] * wide[:, 2] ** 0.5)[:WINDOWS]]
    plain = _by_layout(checker, wide[:, :2], wide[:, 2] * BLOB_RADIUS, 2)
    proposals = joined(
        _by_anchors(checker, blobs[levels > 1.2], smooth, ANCHORS, 1.0, BY_ANCHORS),
        # The finest levels are there for small things, of which only the largest anchors are visible.
        _by_anchors(checker, blobs[levels < 1.6], smooth, SMALL_ANCHORS, 0.35, BY_SMALL_ANCHORS),
        plain.take(np.argsort(-plain.scores)[:BY_LAYOUT]),
    )
    first = _aligned(checker, proposals, FIRST_STEPS)
    return reconsidered(checker, first.best(_spots(first.maps), 2, RECONSIDERED))


def _by_anchors(checker: Checker, blobs: Floats, smooth: Pyramid, anchors: int, share: float, most: int) -> Proposals:
    strongest = np.sort(np.argsort(-blobs[:, 3] * blobs[:, 2])[:anchors])
    seen = describe_blobs(blobs[strongest], smooth)
    voted = _large_enough(checker.memory.catalogue().by_anchors(seen, checker.grey, share))
    return voted.best(_spots(voted.maps), 12, most)


def _by_layout(checker: Checker, centres: Floats, radii: Floats, count: int, hints: Ids | None = None) -> Proposals:
    windows = np.zeros((len(centres), 2, 3), np.float32)
    windows[:, 0, 0], windows[:, 1, 1], windows[:, :, 2] = radii, radii, centres
    return checker.memory.catalogue().by_layout(layouts(checker.pyramid, windows, checker.grey), windows, count, hints)


def _aligned(checker: Checker, proposals: Proposals, steps: int) -> Proposals:
    result = checker.coarse(proposals, steps)
    radii = sizes(result.maps)
    scores = result.fit + 0.15 * result.evidence * _side(checker.pyramid) / radii + 0.03 * np.log(radii)
    return _large_enough(proposals._replace(maps=result.maps, scores=scores))


def _side(pyramid: Pyramid) -> float:
    """Evidence grows with an object's share of the frame. Here the frame says nothing, so that is taken out again."""
    return (pyramid.width * pyramid.height) ** 0.5


def _spots(maps: Floats) -> Ids:
    """A number that placements of about one size at about one spot tend to share."""
    octaves = np.round(np.log2(sizes(maps)))
    columns, rows = (maps[:, :, 2] // 2 ** octaves[:, None]).astype(np.int64).T
    return (((columns << 14) + rows) << 6) + octaves.astype(np.int64)


def _large_enough(proposals: Proposals) -> Proposals:
    return proposals.take(np.flatnonzero(sizes(proposals.maps) >= SMALLEST))
