"""Printed things anywhere in a frame: by keypoints that correspond, and agree on a homography."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.cutout import Cutout
from viewmatch.features.keypoints import Keypoints, describe_blobs, strongest
from viewmatch.features.scale_space import STRENGTH, ScaleSpace, find_blobs
from viewmatch.geometry.ransac import find_homographies
from viewmatch.geometry.transforms import corners, similarity, stretch, transformed
from viewmatch.matching.correspondences import FARTHEST, KeypointIndex
from viewmatch.matching.cosegmentation import common_region
from viewmatch.matching.keypoint_table import pack_keypoints
from viewmatch.media.picture import Box
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Proposal, Query
from viewmatch.recognition.proposers.tally import Tally

TILE, MARGIN = 96, 16
KEPT_REGIONS = 8192
FEWEST_TILTED = 50
LUMA = np.array([0.3, 0.5, 0.2], np.float32)


@dataclass(frozen=True)
class KeypointMatches:
    """Areas are in pixels: a larger picture is reduced, and a smaller one enlarged up to `most_zoom` times."""

    taught_area: int = 120_000
    taught_count: int = 300
    tilts: int = 4
    tilt: float = 2.0
    tilted_share: float = 0.2
    """A view is also described squeezed `tilt` times in so many directions, each with this share of its keypoints."""
    area: int = 150_000
    count: int = 600
    glanced_count: int = 200
    """A thing on a plain backdrop gets none in a glance: its place is known."""
    most_zoom: float = 2.0
    searched_area: tuple[int, int] = (300_000, 6_400_000)
    """A search keeps the frame's own pixels, within these bounds."""
    pixels_for_each: int = 170
    """There is at most one blob for so many pixels."""
    closer_share: float = 0.5
    """Of a search's blobs, those that a closer look describes."""
    views_of_a_keypoint: int = 8
    slack: int = 18
    hypotheses: int = 12
    views_of_a_label: int = 3
    searched_hypotheses: int = 40
    convincing: float = 5.0
    """In a search, every homography with this much support is proposed besides."""
    least_closer: float = 3.0
    """The support below which a closer look proposes nothing. Weak guesses are the first look's."""
    leads: int = 24
    """In a narrow search, the places that get keypoints."""
    siblings: int = 13
    """So many of a label's other views tell which part of an uncropped one is the thing."""

    @property
    def key(self) -> str:
        taught = self.taught_area, self.taught_count, self.tilts, self.tilt, self.tilted_share
        return "-".join(map(str, ("keypoints", 1, *taught, self.most_zoom, self.pixels_for_each)))

    def describe(self, view: Features) -> bytes:
        found, matrix = self.of_the_thing(view, self.taught_area, self.taught_count, 0.0), view.from_cutout
        count = round(self.tilted_share * len(found.kinds))
        parts = [found._replace(frames=(found.frames - [*matrix[:2, 2], 0, 0]) / matrix[0, 0])]
        parts += [
            self._tilted(view, 180 * n / self.tilts, count) for n in range(self.tilts if count >= FEWEST_TILTED else 0)
        ]
        return b"".join(map(pack_keypoints, parts))

    def _tilted(self, view: Features, direction: float, count: int) -> Keypoints:
        """As a camera at a slant would see them (Morel and Yu 2009), in the coordinates of the view's cut-out."""
        cutout, matrix = view.cutout, view.from_cutout
        step = max(
            (cutout.bounds.width * cutout.bounds.height / self.taught_area) ** 0.5, 1 / matrix[0, 0] / self.most_zoom
        )
        slant = similarity(0, 0, 1.2 * step, direction) @ stretch(self.tilt, 1)
        outline = transformed(np.linalg.inv(slant), corners(*cutout.bounds))
        columns, rows = np.ceil(np.ptp(outline, axis=0)).astype(int).tolist()
        grid = slant @ stretch(1, 1, *outline.min(axis=0))
        blobs, space = find_blobs((LUMA @ view.pyramid.warp(matrix @ grid, columns, rows)[:3]).reshape(rows, columns))
        found = describe_blobs(strongest(blobs, count, _on_the_thing(cutout, transformed(grid, blobs[:, :2]))), space)
        # A frame has no slant of its own. This is the similarity nearest to the one that the view will be seen under.
        axes = found.frames[:, 2:] @ similarity(0, 0, 1.2 * step * self.tilt**0.5, direction)[:2, :2].T
        return found._replace(frames=np.hstack([transformed(grid, found.frames[:, :2]), axes]))

    def index(self) -> "KeypointMatchIndex":
        return KeypointMatchIndex(self)

    def of_the_thing(self, features: Features, area: int, count: int, elsewhere: float) -> Keypoints:
        """Keypoints in and around the cut-out. Those that are unlikely to be on the thing weigh `elsewhere`."""
        blobs, space, placing, weights = features.extracted(_BlobsOfTheThing(area, self.most_zoom))
        most = int(space.levels[0, 1] * space.levels[0, 2]) // self.pixels_for_each + 20
        return _placed(
            describe_blobs(strongest(blobs, min(count, most), np.maximum(weights, elsewhere)), space), placing
        )

    def of_the_frame(self, features: Features, share: float = 1.0) -> Keypoints:
        """Keypoints all over the picture. A faint thing gets its share beside a glaring one."""
        area = np.clip(features.width * features.height, *self.searched_area)
        return self._within(features, Box(0, 0, features.width, features.height), area, share)

    def around(self, features: Features, boxes: Sequence[Box]) -> Keypoints:
        """Those that a search of the frame would find in these boxes."""
        pixels = features.width * features.height
        density = np.clip(pixels, *self.searched_area) / pixels
        parts = [self._within(features, box, density * box.width * box.height, 1.0) for box in boxes]
        return Keypoints(*map(np.concatenate, zip(*parts, strict=True)))

    def _within(self, features: Features, box: Box, area: float, share: float) -> Keypoints:
        grey, placing = features.lightness(box, area, self.most_zoom)
        blobs, space = find_blobs(grey)
        columns, rows = (blobs[:, :2] // TILE).astype(np.int64).T
        tiles = rows * (grey.shape[1] // TILE + 1) + columns
        usual = np.bincount(tiles, blobs[:, STRENGTH]) / np.maximum(np.bincount(tiles), 1)
        chosen = strongest(blobs, int(share * grey.size / self.pixels_for_each) + 20, (usual[tiles] + 0.002) ** -0.6)
        return _placed(describe_blobs(chosen, space), placing)


@dataclass(frozen=True)
class _BlobsOfTheThing:
    area: int
    most_zoom: float

    def __call__(self, features: Features) -> tuple[Floats, ScaleSpace, Doubles, Doubles | Floats]:
        """Also where their plane lies, and how likely each is to be on the thing."""
        cutout, matrix = features.cutout, features.from_cutout
        left, top, width, height = np.array(cutout.bounds) * matrix[0, 0] + (*matrix[:2, 2], 0, 0)
        margin = 0.1 * max(width, height)
        around = Box(left - margin, top - margin, width + 2 * margin, height + 2 * margin)
        grey, placing = features.lightness(around, self.area, self.most_zoom)
        blobs, space = find_blobs(grey)
        places = (blobs[:, :2] * placing[2:] + placing[:2] - matrix[:2, 2]) / matrix[0, 0]
        return blobs, space, placing, _on_the_thing(cutout, places)


def _on_the_thing(cutout: Cutout, places: Doubles) -> Doubles | Floats:
    """How likely each of these places is to be."""
    if cutout.masked:
        return cutout.opacity(places)
    return cutout.opacity(places) * np.exp(-((places / cutout.bounds[2:]) ** 2 @ np.ones(2)) / (2 * 0.28**2))


def _surroundings(query: Query, leads: Sequence[Hypothesis]) -> list[Box]:
    """Boxes that hold each lead with a margin, and do not overlap, so that no keypoint counts twice."""
    from scipy import ndimage  # Slow to import, and only a narrow search needs it.

    features = query.features
    covered = np.zeros((-(-features.height // MARGIN), -(-features.width // MARGIN)), np.bool_)
    for lead, cutout in zip(leads, query.views.cutouts([lead.view for lead in leads]), strict=True):
        cells = transformed(lead.matrix, cutout.hull) / MARGIN
        (left, top), (right, bottom) = np.maximum([cells.min(axis=0) - 0.5, cells.max(axis=0) + 1.5], 0).astype(int)
        covered[top:bottom, left:right] = True
    while True:
        parts = ndimage.find_objects(ndimage.label(covered)[0])
        if all(covered[part].all() for part in parts):
            return [
                Box(*(MARGIN * n for n in (x.start, y.start, x.stop - x.start, y.stop - y.start))) for y, x in parts
            ]
        for part in parts:
            covered[part] = True


def _placed(keypoints: Keypoints, placing: Doubles) -> Keypoints:
    """`placing` is the left and top of the plane that they were found in, and the width and height of its pixels."""
    frames = keypoints.frames * np.tile(placing[2:], 2) + (*placing[:2], 0, 0)
    return keypoints._replace(frames=frames.astype(np.float32))


class KeypointMatchIndex:
    def __init__(self, settings: KeypointMatches) -> None:
        self._settings, self._index = settings, KeypointIndex()
        self._common_region = lru_cache(KEPT_REGIONS)(self._learn_region)

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None:
        self._index.add(views, descriptors)

    def remove(self, views: Collection[int]) -> None:
        self._index.remove(views)

    def propose(self, query: Query) -> Proposal:
        settings, features = self._settings, query.features
        # Where only the place is sought, outlines try every one, and keypoints are needed only at the likeliest.
        follows_leads = bool(query.search and query.search.everywhere and query.search.is_narrow) and not query.closer
        if bool(query.leads) != follows_leads or (query.glance and features.cutout.masked):
            return Proposal()
        if follows_leads:
            seen = settings.around(features, _surroundings(query, query.leads[: settings.leads]))
        elif query.search is None and not query.closer:
            count = settings.glanced_count if query.glance else settings.count
            seen = settings.of_the_thing(features, settings.area, count, 0.3)
        else:
            seen = settings.of_the_frame(features, 1.0 if query.search else settings.closer_share)
        pairs = self._index.search(seen, settings.views_of_a_keypoint, settings.slack, query.exclude)
        frames = seen.frames[pairs.seen]
        weights = np.minimum((FARTHEST + 4 - pairs.distances) / 32, 1).astype(np.float32)
        most = 3 * settings.hypotheses if query.search is None else 2 * settings.searched_hypotheses + len(frames) // 40
        most = most // 3 if query.glance else most
        least = settings.least_closer if query.closer and not query.search else 1.0
        found = find_homographies(pairs.views, pairs.frames, frames, weights, most, least)
        order = np.argsort(-found.support)
        if query.search is None:
            rows = order[
                query.views.spread(found.views[order].tolist(), settings.views_of_a_label, settings.hypotheses)
            ]
        else:
            rows = order[: max(settings.searched_hypotheses, np.count_nonzero(found.support >= settings.convincing))]
        hypotheses = [Hypothesis(int(found.views[row]), found.matrices[row]) for row in rows]
        return Proposal(hypotheses, Tally(query, pairs, frames, found.owners >= 0), partial(self._region, query))

    def _region(self, query: Query, view: int) -> Doubles | None:
        others = [other for other in query.views.sought([query.views[view].label], query.exclude) if other != view]
        others = others[:: max(-(-len(others) // self._settings.siblings), 1)] if self._settings.siblings else []
        return self._common_region(view, *others) if others else None

    def _learn_region(self, *views: int) -> Doubles | None:
        own, *others = self._index.keypoints(views)
        return common_region(own, others)
