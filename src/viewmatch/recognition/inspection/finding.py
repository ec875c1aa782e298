"""Where a part lies in a picture, however damaged it is.

Three sources propose placements: the place where the part was taught, a search for its edges at every angle, and
keypoints. Each is aligned with the good view that it most resembles, and the one that then agrees best is kept.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.keypoints import Keypoints, describe_blobs, strongest
from viewmatch.features.scale_space import find_blobs
from viewmatch.geometry.ransac import find_homographies
from viewmatch.geometry.transforms import nearest_similarity, similarity, stretch, transformed
from viewmatch.image.local_contrast import smoothed
from viewmatch.image.pyramid import ALPHA, SHOWN, build_pyramid
from viewmatch.matching.correspondences import mutual_matches
from viewmatch.media.picture import Box
from viewmatch.recognition.inspection.layout import Grid, Layout, Photo, grid_over
from viewmatch.verification.alignment import align
from viewmatch.verification.comparison import PRODUCT, SEEN_ENERGY, TAUGHT_ENERGY, WEIGHT, compare
from viewmatch.verification.overlay import CENTRE_SPREAD, COUNTS, MARGIN, PRIOR, Template

POINTS = (500, 3000, 14_000)
"""Of the grids on which a placement is aligned, one after the other. Only the best goes on to the last."""
STEPS = (10, 6, 4)
SEARCHED_AREA, MOST_SEARCHED = 20**2, 160**2
"""The pixels of the part in the search for its edges, and the most that the whole picture has there."""
ANGLES, PEAKS = 32, 3
KEYPOINT_AREA, KEYPOINTS, MATCHED_VIEWS = 70_000, 200, 8
FINALISTS, SAME_PLACE = 3, 0.03
SIZES = (0.7, 1.4)
"""Aligning may change a proposal's size within these factors. Beyond them it has run away."""


class Found(NamedTuple):
    placement: Doubles
    agreement: float
    """The correlation of the picture's structure with that of the closest view: 1 for the same, and 0 for none."""
    closest: int


class _Example(NamedTuple):
    templates: list[Template]
    keypoints: Keypoints
    """In the shared coordinates."""


class Finder:
    """The good views of one part, numbered in the order in which they were added."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._examples = layout, list[_Example]()
        area = layout.bounds.width * layout.bounds.height
        self._grids = [grid_over(layout.bounds, max(math.sqrt(area / n), layout.pixel), MARGIN) for n in POINTS]
        self._spacing = math.sqrt(area / SEARCHED_AREA)
        self._size = 0.0
        self._thumbnails: list[Floats] = []
        self._edges = np.zeros(0, np.float32)
        self._spectra: tuple[tuple[int, ...], np.ndarray] | None = None

    def add(self, view: Photo, placement: Doubles) -> None:
        templates = [self._template(view, placement, grid) for grid in self._grids]
        found, inward = view.extracted(_keypoints), np.linalg.inv(placement)
        frames = np.hstack([transformed(inward, found.frames[:, :2]), found.frames[:, 2:] @ inward[:2, :2].T])
        self._examples.append(_Example(templates, found._replace(frames=frames.astype(np.float32))))
        self._thumbnails.append(self._thumbnail(view, placement))
        if len(self._examples) == 1:
            self._size = placement[0, 0] * view.picture.scale
            self._edges = self._turned_edges(view, placement)

    def find(self, picture: Photo, exclude: Collection[int] = ()) -> Found:
        views = [number for number in range(len(self._examples)) if number not in exclude]
        tried = [self._tried(picture, placement, views, 0) for placement in self._searched(picture)]
        nearest = self.nearest(picture, max(tried, key=_agreement).placement, views)[:MATCHED_VIEWS]
        tried += [self._tried(picture, placement, views, 0) for placement in self._matched(picture, nearest)]
        finalists: list[Found] = []
        for found in sorted(tried, key=_agreement, reverse=True):
            if len(finalists) < FINALISTS and all(_distance(found, other) > SAME_PLACE for other in finalists):
                finalists.append(found)
        closer = [self._tried(picture, found.placement, views, 1) for found in finalists]
        both = zip(finalists, closer, strict=True)
        best = max(
            (fine._replace(agreement=(rough.agreement + fine.agreement) / 2) for rough, fine in both), key=_agreement
        )
        return best._replace(placement=self._aligned(picture, best.closest, 2, best.placement))

    def nearest(self, picture: Photo, placement: Doubles, views: list[int]) -> list[int]:
        """The views in the order of their likeness to the placed part, at a glance."""
        likeness = np.array([self._thumbnails[view] for view in views]) @ self._thumbnail(picture, placement)
        return [views[row] for row in np.argsort(-likeness)]

    def template(self, view: int) -> Template:
        return self._examples[view].templates[1]

    def _tried(self, picture: Photo, placement: Doubles, views: list[int], level: int) -> Found:
        closest = self.nearest(picture, placement, views)[0]
        placement = self._aligned(picture, closest, level, placement)
        cells, _, in_frame, *_ = compare(picture.pyramid, self._examples[closest].templates[level], placement, 0, False)
        # A cell counts by its contrast, and not by the square of that, or one bright label would outweigh its bottle.
        contrast = np.sqrt((cells[TAUGHT_ENERGY] + cells[SEEN_ENERGY]) / 2 + np.float32(1e-9))
        correlation = np.vdot(cells[WEIGHT], cells[PRODUCT] / contrast) / (np.vdot(cells[WEIGHT], contrast) + 1e-9)
        return Found(placement, float(correlation * in_frame), closest)

    def _aligned(self, picture: Photo, view: int, level: int, placement: Doubles) -> Doubles:
        template = self._examples[view].templates[level]
        x, y, size, angle = nearest_similarity(align(picture.pyramid, template, placement, STEPS[level], False, True))
        return (
            similarity(x, y, size, angle)
            if SIZES[0] < size / nearest_similarity(placement)[2] < SIZES[1]
            else placement
        )

    def _template(self, view: Photo, placement: Doubles, grid: Grid) -> Template:
        samples, planes = grid.sample(view.layers, placement), np.zeros((6, grid.rows, grid.columns), np.float32)
        planes[: ALPHA + 1], inner = samples[: ALPHA + 1], np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
        if masked := view.picture.mask is not None:
            planes[: ALPHA + 1] *= samples[SHOWN] > 0
        shown = smoothed(smoothed(samples[SHOWN])) > 0.05 if masked else smoothed(samples[SHOWN]) > 0.9
        planes[COUNTS][inner] = (shown * self._layout.on_part(grid))[inner]
        planes[PRIOR] = self._prior(grid)
        return Template(planes.reshape(6, -1), grid.columns, grid.matrix, masked)

    def _prior(self, grid: Grid) -> Floats:
        """A part that could not be cut out is taken to be near the middle."""
        if self._layout.is_cut_out:
            return np.ones((grid.rows, grid.columns), np.float32)
        down, across = (
            np.exp(-(np.linspace(-0.5, 0.5, n) ** 2) / (2 * CENTRE_SPREAD**2)) for n in (grid.rows, grid.columns)
        )
        return np.outer(down, across).astype(np.float32)

    def _thumbnail(self, picture: Photo, placement: Doubles) -> Floats:
        colours = self._grids[0].sample(picture.layers, placement)[:3].reshape(3, -1)
        weights = self._examples[0].templates[0].planes
        vector = (np.sqrt(colours) * weights[COUNTS] * weights[PRIOR]).ravel()
        return vector / (np.linalg.norm(vector) + np.float32(1e-9))

    def _turned_edges(self, view: Photo, placement: Doubles) -> Floats:
        """(ANGLES, side, side) patterns around the middle of the part, each with a mean of 0 where it counts."""
        bounds, upright = self._layout.bounds, grid_over(self._layout.bounds, self._spacing / 2, MARGIN)
        weights = self._layout.on_part(upright) * self._prior(upright) * upright.sample(view.pyramid, placement)[SHOWN]
        weights = build_pyramid(np.dstack([(255 * weights).astype(np.uint8)] * 3))
        side = math.ceil(math.hypot(bounds.width, bounds.height) / self._spacing)
        patterns = np.empty((ANGLES, side, side), np.float32)
        for step in range(ANGLES):
            turn = similarity(*_middle(bounds), self._spacing, -360 * step / ANGLES) @ stretch(
                1, 1, -side / 2, -side / 2
            )
            edges = _edges(Grid(turn @ stretch(0.5, 0.5), 2 * side, 2 * side).sample(view.layers, placement))
            counts = Grid(turn, side, side).sample(weights, np.linalg.inv(upright.matrix))
            counts = counts[0] * counts[SHOWN]
            pattern = counts * (edges - (counts * edges).sum() / (counts.sum() + 1e-9))
            patterns[step] = pattern / (np.linalg.norm(pattern) + 1e-9)
        return patterns

    def _searched(self, picture: Photo) -> Iterator[Doubles]:
        """The part is taken to be as large as it was taught, or to fill as much of the picture."""
        frame, taught = self._layout.frame, self._size / picture.picture.scale
        filling = math.sqrt(picture.width * picture.height / (frame.width * frame.height))
        yield similarity(picture.width / 2, picture.height / 2, filling) @ stretch(1, 1, *-_middle(frame))
        is_same_shape = abs(math.log(picture.width / picture.height * frame.height / frame.width)) < 0.02
        for size in [taught, filling] if is_same_shape and abs(math.log(filling / taught)) > 0.2 else [taught]:
            yield from self._peaks(picture, size)

    def _peaks(self, picture: Photo, size: float) -> Iterator[Doubles]:
        step, side = size * self._spacing, self._edges.shape[1]
        columns, rows = math.ceil(picture.width / step), math.ceil(picture.height / step)
        if columns * rows > MOST_SEARCHED or min(columns, rows) < 4:
            return
        edges = _edges(Grid(stretch(step / 2, step / 2), 2 * columns, 2 * rows).sample(picture.layers, np.eye(3)))
        shape = tuple(fft.next_fast_len(max(n + side // 2, side), real=True) for n in (rows, columns))
        if (known := self._spectra) is None or known[0] != shape:
            known = self._spectra = shape, fft.rfft2(self._edges[:, ::-1, ::-1], shape)
        first = side // 2
        scores = fft.irfft2(known[1] * fft.rfft2(edges - edges.mean(), shape), shape)[
            :, first : first + rows, first : first + columns
        ]
        for _ in range(PEAKS):
            angle, y, x = np.unravel_index(scores.argmax(), scores.shape)
            centre = (np.array([x, y]) + first + 1 - side / 2) * step
            yield similarity(*centre, size, 360 * angle / ANGLES) @ stretch(1, 1, *-_middle(self._layout.bounds))
            scores[(angle + np.arange(-2, 3)) % ANGLES, max(y - 4, 0) : y + 5, max(x - 4, 0) : x + 5] = -np.inf

    def _matched(self, picture: Photo, views: list[int]) -> Iterator[Doubles]:
        seen = picture.extracted(_keypoints)
        taught = [self._examples[view].keypoints for view in views]
        pairs = [mutual_matches(seen, known) for known in taught]
        owners = np.repeat(np.arange(len(views)), [len(rows) for rows in pairs])
        known = np.concatenate([known.frames[rows[:, 1]] for known, rows in zip(taught, pairs, strict=True)])
        frames = seen.frames[np.concatenate(pairs)[:, 0]]
        found = find_homographies(owners, known, frames, np.ones(len(owners), np.float32), 2, 4.0)
        for matrix in found.matrices:
            yield similarity(*nearest_similarity(matrix))


def _agreement(found: Found) -> float:
    return found.agreement


def _distance(first: Found, second: Found) -> float:
    """About how far apart the two put a point of the part's rim, in its radii."""
    return float(np.abs(np.linalg.solve(first.placement, second.placement) - np.eye(3)).max())


def _middle(box: Box) -> Doubles:
    return np.array([box.left + box.width / 2, box.top + box.height / 2])


def _edges(samples: Floats) -> Floats:
    """How steep the colours are, at half the samples' resolution. Roots let dark glass count beside print."""
    roots, rows, columns = np.sqrt(samples[:3] + np.float32(0.01)), *samples.shape[1:]
    across, down = np.diff(roots, axis=2, append=roots[:, :, -1:]), np.diff(roots, axis=1, append=roots[:, -1:])
    slopes = np.sqrt(np.sqrt((across * across + down * down).sum(axis=0)) + np.float32(0.02))
    return smoothed(slopes.reshape(rows // 2, 2, columns // 2, 2).mean(axis=(1, 3)))


def _keypoints(picture: Photo) -> Keypoints:
    grey, placing = picture.lightness(Box(0, 0, picture.width, picture.height), KEYPOINT_AREA, 2.0)
    blobs, space = find_blobs(grey)
    found = describe_blobs(strongest(blobs, KEYPOINTS), space)
    return found._replace(frames=(found.frames * np.tile(placing[2:], 2) + (*placing[:2], 0, 0)).astype(np.float32))
