"""What is sought: a picture's keypoints and pixels, and the keypoints that its first hits add to them."""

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
"""It is also described squeezed `TILT` times in so many directions."""
ALIGNED_POINTS, COMPARED_POINTS = 700, 2000
OWN = -1


class Sought:
    """Its coordinates are those of its cut-out, in which the thing lies about within the unit circle."""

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
        """The keypoints of a hit that lie on the thing, as the query would have them (Chum et al. 2007).

        Only those among the `inliers` are taken: the rest of a loose query may lie on the hit's background.
        """
        frames, inverse = frames_of(records["frame"]), np.linalg.inv(matrix)
        with np.errstate(all="ignore"):
            places, ends = transformed(inverse, frames[:, :2]), transformed(inverse, frames[:, :2] + frames[:, 2:])
        rows = np.flatnonzero(((places > inliers.min(axis=0) - 0.1) & (places < inliers.max(axis=0) + 0.1)).all(axis=1))
        rows = rows[self.cutout.opacity(places[rows]) > 0.5][:most]
        frames = np.hstack([places, ends - places])[rows].astype(np.float32)
        return Keypoints(frames, records["code"][rows], kinds_of(records["frame"][rows]), frames[:, :0])


class KeypointPool:
    """Keypoints in the order of their kinds, each with the picture of the index that it is from, or `OWN`."""

    def __init__(self, parts: dict[int, Keypoints]) -> None:
        kinds = np.concatenate([part.kinds for part in parts.values()])
        order = np.argsort(kinds, kind="stable")
        self.frames = np.concatenate([part.frames for part in parts.values()])[order]
        self.codes = np.ascontiguousarray(np.concatenate([part.codes[:, :2] for part in parts.values()])[order].T)
        self.origins = np.repeat(list(parts), [len(part.kinds) for part in parts.values()])[order]
        self.starts = np.searchsorted(kinds[order], np.arange(KINDS + 2))

    @cached_property
    def cells(self) -> Integers:
        """A number for each keypoint's place, the same for those that lie close together."""
        return np.rint(self.frames[:, :2] * 25).astype(np.int64) @ (1, 2**20)


def joined(parts: Sequence[Keypoints]) -> Keypoints:
    whole = Keypoints(*map(np.concatenate, zip(*parts, strict=True)))
    return whole._replace(frames=whole.frames.astype(np.float32))


def _tilted(features: Features, direction: float) -> Keypoints:
    """As a camera at a slant would see them (Morel and Yu 2009)."""
    cutout, matrix = features.cutout, features.from_cutout
    step = 1.2 * max((cutout.bounds.width * cutout.bounds.height / TILTED_AREA) ** 0.5, 0.5 / matrix[0, 0])
    step = max(step, max(cutout.bounds[2:]) / 600)  # A long, thin thing fills little of the plane that holds it turned.
    tilted = TiltedView(features, step, TILT, direction, least_side=16)
    return tilted.keypoints(exposed(tilted.grey), TILTED_BLOBS, cutout.opacity)
