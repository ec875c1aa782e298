"""Keypoints for a taught view, for a picture of one object, and for a frame that is searched."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.cutout import Cutout
from viewmatch.features.keypoints import Keypoints, describe_blobs, strongest
from viewmatch.features.scale_space import STRENGTH, find_blobs
from viewmatch.geometry.transforms import corners, similarity, stretch, transformed
from viewmatch.media.picture import Box
from viewmatch.recognition.extraction import Features

TILE = 96
FEWEST_TILTED = 50
LUMA = np.array([0.3, 0.5, 0.2], np.float32)


@dataclass(frozen=True)
class KeypointExtractor:
    """Areas are in pixels: a larger picture is reduced, and a smaller one enlarged up to `most_zoom` times."""

    taught_area: int = 120_000
    taught_count: int = 300
    tilts: int = 4
    tilt: float = 2.0
    tilted_share: float = 0.2
    """A view is also described compressed by `tilt` in `tilts` directions, each with this share of its keypoints."""
    area: int = 150_000
    count: int = 500
    most_zoom: float = 2.0
    searched_area: tuple[int, int] = (300_000, 6_400_000)
    """A frame is searched at its own resolution, unless its area is outside these bounds."""
    pixels_for_each: int = 170
    """At most one blob is kept for this many pixels."""

    @property
    def key(self) -> str:
        taught = self.taught_area, self.taught_count, self.tilts, self.tilt, self.tilted_share
        return "-".join(map(str, ("keypoints", 2, *taught, self.most_zoom, self.pixels_for_each)))

    def taught(self, view: Features) -> Keypoints:
        """The keypoints of a view, in the coordinates of its cut-out."""
        return view.extracted(KeypointExtractor._of_a_view, self)

    def seen(self, features: Features, everywhere: bool) -> Keypoints:
        """The keypoints of a query, in its pixels: over the whole frame, or concentrated on the likely object."""
        if everywhere:
            return features.extracted(KeypointExtractor._of_the_frame, self)
        return features.extracted(KeypointExtractor._of_the_thing, self, self.area, self.count, 0.3)

    def _of_a_view(self, view: Features) -> Keypoints:
        found, matrix = self._of_the_thing(self.taught_area, self.taught_count, 0.0, view), view.from_cutout
        count = round(self.tilted_share * len(found.kinds))
        parts = [found._replace(frames=(found.frames - [*matrix[:2, 2], 0, 0]) / matrix[0, 0])]
        parts += [
            self._tilted(view, 180 * n / self.tilts, count) for n in range(self.tilts if count >= FEWEST_TILTED else 0)
        ]
        return Keypoints(*map(np.concatenate, zip(*parts, strict=True)))

    def _tilted(self, view: Features, direction: float, count: int) -> Keypoints:
        """The keypoints of a `TiltedView`, in the coordinates of the view's cut-out."""
        cutout, matrix = view.cutout, view.from_cutout
        step = max(
            (cutout.bounds.width * cutout.bounds.height / self.taught_area) ** 0.5, 1 / matrix[0, 0] / self.most_zoom
        )
        tilted = TiltedView(view, 1.2 * step, self.tilt, direction)
        return tilted.keypoints(tilted.grey, count, partial(_on_the_thing, cutout))

    def _of_the_thing(self, area: int, count: int, elsewhere: float, features: Features) -> Keypoints:
        """The keypoints in and around the cut-out.

        Those that are probably off the object get the weight `elsewhere`.
        """
        cutout, matrix = features.cutout, features.from_cutout
        left, top, width, height = np.array(cutout.bounds) * matrix[0, 0] + (*matrix[:2, 2], 0, 0)
        margin = 0.1 * max(width, height)
        around = Box(left - margin, top - margin, width + 2 * margin, height + 2 * margin)
        grey, placing = features.lightness(around, area, self.most_zoom)
        blobs, space = find_blobs(grey)
        weights = _on_the_thing(cutout, (blobs[:, :2] * placing[2:] + placing[:2] - matrix[:2, 2]) / matrix[0, 0])
        most = min(count, grey.size // self.pixels_for_each + 20)
        return placed(describe_blobs(strongest(blobs, most, np.maximum(weights, elsewhere)), space), placing)

    def _of_the_frame(self, features: Features) -> Keypoints:
        """The keypoints of the whole frame, balanced between tiles of low and high contrast."""
        area = np.clip(features.width * features.height, *self.searched_area)
        grey, placing = features.lightness(Box(0, 0, features.width, features.height), area, self.most_zoom)
        blobs, space = find_blobs(grey)
        chosen = strongest(blobs, grey.size // self.pixels_for_each + 20, tile_weights(blobs, grey.shape[1]))
        return placed(describe_blobs(chosen, space), placing)


class TiltedView:
    """A cut-out as a camera at a slant would see it (Morel and Yu 2009): compressed `tilt` times along `direction`.

    `step` is the size of its pixels across that direction, in the cut-out's coordinates.
    """

    def __init__(self, view: Features, step: float, tilt: float, direction: float, least_side: int = 0) -> None:
        slant = similarity(0, 0, step, direction) @ stretch(tilt, 1)
        outline = transformed(np.linalg.inv(slant), corners(*view.cutout.bounds))
        columns, rows = np.maximum(np.ceil(np.ptp(outline, axis=0)), least_side).astype(int).tolist()
        self._grid = slant @ stretch(1, 1, *outline.min(axis=0))
        self.grey = (LUMA @ view.pyramid.warp(view.from_cutout @ self._grid, columns, rows)[:3]).reshape(rows, columns)
        # A keypoint's frame cannot hold a slant, so it gets the similarity that is nearest to this one.
        self._axes = similarity(0, 0, step * tilt**0.5, direction)[:2, :2].T

    def keypoints(self, grey: Floats, count: int, weigh: Callable[[Doubles], Doubles | Floats]) -> Keypoints:
        """Describe `count` blobs of `self.grey`, or of a brightened copy, in the coordinates of the cut-out."""
        blobs, space = find_blobs(grey)
        found = describe_blobs(strongest(blobs, count, weigh(transformed(self._grid, blobs[:, :2]))), space)
        places = transformed(self._grid, found.frames[:, :2])
        return found._replace(frames=np.hstack([places, found.frames[:, 2:] @ self._axes]))


def tile_weights(blobs: Floats, width: int) -> Doubles:
    """Weights that favour the blobs of low-contrast tiles, so that a faint object gets keypoints beside a bold one."""
    columns, rows = (blobs[:, :2] // TILE).astype(np.int64).T
    tiles = rows * (width // TILE + 1) + columns
    usual = np.bincount(tiles, blobs[:, STRENGTH]) / np.maximum(np.bincount(tiles), 1)
    return (usual[tiles] + 0.002) ** -0.6


def _on_the_thing(cutout: Cutout, places: Doubles) -> Doubles | Floats:
    """The probability that each point lies on the object."""
    if cutout.masked:
        return cutout.opacity(places)
    return cutout.opacity(places) * np.exp(-((places / cutout.bounds[2:]) ** 2 @ np.ones(2)) / (2 * 0.28**2))


def placed(keypoints: Keypoints, placing: Doubles) -> Keypoints:
    """Map keypoints into the picture. `placing` is the left and top of their plane, and the size of its pixels."""
    frames = keypoints.frames * np.tile(placing[2:], 2) + (*placing[:2], 0, 0)
    return keypoints._replace(frames=frames.astype(np.float32))
