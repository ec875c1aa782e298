"""A query: its keypoints and pixels, and the keypoints that query expansion adds from its first hits."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewmatch.archive.description import exposed, find_keypoints, frames_of, kinds_of
from viewmatch.arrays import Doubles, Floats, Integers
from viewmatch.features.keypoints import KINDS, Keypoints
from viewmatch.geometry.transforms import corners, transformed
from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.keypoint_extraction import TiltedView
from viewmatch.verification.overlay import grid_spacing, make_template

AREA, MOST_ZOOM, BLOBS = 200_000, 2.5, 650
TILTS, TILT, TILTED_AREA, TILTED_BLOBS = 4, 2.0, 80_000, 90
"""The query is also described compressed `TILT` times along each of `TILTS` directions, to simulate slant."""
ALIGNED_POINTS, COMPARED_POINTS = 700, 2000
OWN = -1


class Sought:
    """A query picture. Its coordinates are those of its cut-out, in which the object roughly fills the unit circle."""

    def __init__(self, picture: Picture, is_boxed: bool = False) -> None:
        features = Features(picture)
        self.cutout, self.grey, matrix = features.cutout, features.grey, features.from_cutout
        self.outline = corners(*self.cutout.frame) if is_boxed or not self.cutout.masked else self.cutout.hull
        found = find_keypoints(features, AREA, MOST_ZOOM, BLOBS)
        parts = [found._replace(frames=(found.frames - [*matrix[:2, 2], 0, 0]) / matrix[0, 0])]
        self.keypoints = joined(parts + [_tilted(features, 180 * n / TILTS) for n in range(TILTS)])
        self.coarse, self.fine = (
            make_template(self.cutout, grid_spacing(self.cutout, points))
            for points in (ALIGNED_POINTS, COMPARED_POINTS)
        )

    def borrowed(self, records: NDArray[Any], matrix: Doubles, inliers: Floats, most: int) -> Keypoints:
        """Query expansion (Chum et al. 2007): a hit's keypoints on the object, mapped into the query's coordinates.

        Only keypoints within the bounds of the `inliers` are taken, because the rest of a loosely cropped query may lie
        on the hit's background.
        """
        frames, inverse = frames_of(records["frame"]), np.linalg.inv(matrix)
        with np.errstate(all="ignore"):
            places, ends = transformed(inverse, frames[:, :2]), transformed(inverse, frames[:, :2] + frames[:, 2:])
        rows = np.flatnonzero(((places > inliers.min(axis=0) - 0.1) & (places < inliers.max(axis=0) + 0.1)).all(axis=1))
        rows = rows[self.cutout.opacity(places[rows]) > 0.5][:most]
        frames = np.hstack([places, ends - places])[rows].astype(np.float32)
        return Keypoints(frames, records["code"][rows], kinds_of(records["frame"][rows]), frames[:, :0])


class KeypointPool:
    """Keypoints sorted by kind. `origins` holds the indexed picture that each came from, or `OWN` for the query."""

    def __init__(self, parts: dict[int, Keypoints]) -> None:
        kinds = np.concatenate([part.kinds for part in parts.values()])
        order = np.argsort(kinds, kind="stable")
        self.frames = np.concatenate([part.frames for part in parts.values()])[order]
        self.codes = np.ascontiguousarray(np.concatenate([part.codes[:, :2] for part in parts.values()])[order].T)
        self.origins = np.repeat(list(parts), [len(part.kinds) for part in parts.values()])[order]
        self.starts = np.searchsorted(kinds[order], np.arange(KINDS + 2))

    @cached_property
    def cells(self) -> Integers:
        """The grid cell of each keypoint, so that keypoints that lie close together can be counted once."""
        return np.rint(self.frames[:, :2] * 25).astype(np.int64) @ (1, 2**20)


def joined(parts: Sequence[Keypoints]) -> Keypoints:
    whole = Keypoints(*map(np.concatenate, zip(*parts, strict=True)))
    return whole._replace(frames=whole.frames.astype(np.float32))


def _tilted(features: Features, direction: float) -> Keypoints:
    """The keypoints of the query under a simulated slant."""
    cutout, matrix = features.cutout, features.from_cutout
    step = 1.2 * max((cutout.bounds.width * cutout.bounds.height / TILTED_AREA) ** 0.5, 0.5 / matrix[0, 0])
    step = max(step, max(cutout.bounds[2:]) / 600)  # A long, thin thing fills little of the plane that holds it turned.
    tilted = TiltedView(features, step, TILT, direction, least_side=16)
    return tilted.keypoints(exposed(tilted.grey), TILTED_BLOBS, cutout.opacity)
