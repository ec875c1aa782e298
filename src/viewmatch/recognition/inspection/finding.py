"""Where a part lies in a picture, however damaged it is.

Three sources propose placements: the place where the part was taught, a search for its edges, and keypoints. Each is
aligned with the good view that it most resembles, and the one that then agrees best is kept.
"""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.features.keypoints import Keypoints, describe_blobs, strongest
from viewmatch.features.scale_space import find_blobs
from viewmatch.geometry.ransac import find_homographies
from viewmatch.geometry.transforms import nearest_similarity, similarity, transformed
from viewmatch.image.filters import smoothed
from viewmatch.image.pyramid import ALPHA, SHOWN
from viewmatch.matching.correspondences import mutual_matches
from viewmatch.media.picture import Box
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.inspection.layout import Layout, Photo, SampleGrid, grid_over
from viewmatch.recognition.inspection.searching import AngleSearch, EdgeSearch
from viewmatch.recognition.keypoint_extraction import placed
from viewmatch.verification.alignment import align
from viewmatch.verification.comparison import PRODUCT, SEEN_ENERGY, TAUGHT_ENERGY, WEIGHT, compare
from viewmatch.verification.overlay import COUNTS, MARGIN, PRIOR, Template

POINTS, STEPS = (500, 3000, 14_000), (10, 6, 4)
"""The points and the Gauss-Newton steps of three alignment grids.

All placements are aligned on the first, the finalists on the second, and the winner on the last.
"""
FINALISTS, SAME_PLACE = 3, 0.03
KEYPOINT_AREA, KEYPOINTS, MATCHED_VIEWS = 70_000, 200, 8
RUNAWAY = 1.4
"""An alignment that changes the size by more than this factor is dropped."""
POOR, OTHER_SIZES = 0.35, (0.75, 1, 1.33)
"""If no agreement reaches `POOR`, the search is repeated at these relative sizes, and without colour."""
IN_FRAME = 0.85
"""A view counts as fully visible if this fraction is. Rotation moves its corners out of a picture of equal size."""
_AGREEMENT = attrgetter("agreement")


class PartFit(NamedTuple):
    placement: Doubles
    agreement: float
    """The correlation of the picture's structure with that of the closest view: 1 for the same, and 0 for none."""
    closest: int


class _PartExample(NamedTuple):
    templates: list[Template]
    keypoints: Keypoints
    """The view's keypoints, in the coordinates that all views of the part share."""


class Finder:
    """Finds a part by its good views, which are numbered in the order of `add`. `first` must be added too."""

    def __init__(self, layout: Layout, first: Photo) -> None:
        self._layout, self._examples, self._thumbnails = layout, list[_PartExample](), list[Floats]()
        area = layout.bounds.width * layout.bounds.height
        self._grids = [grid_over(layout.bounds, max(math.sqrt(area / n), layout.pixel), MARGIN) for n in POINTS]
        self._size = first.picture.scale / layout.pixel
        self._edges = EdgeSearch(layout, first, first.from_cutout)
        self._angles = AngleSearch(layout, first, first.from_cutout)

    def add(self, view: Photo, placement: Doubles) -> None:
        templates = [self._template(view, placement, grid) for grid in self._grids]
        found, inward = view.extracted(_keypoints), np.linalg.inv(placement)
        frames = np.hstack([transformed(inward, found.frames[:, :2]), found.frames[:, 2:] @ inward[:2, :2].T])
        self._examples.append(_PartExample(templates, found._replace(frames=frames.astype(np.float32))))
        self._thumbnails.append(self._thumbnail(view, placement))

    def find(self, picture: Photo, views: Sequence[int]) -> PartFit:
        """The best placement that these views give, however poor it is."""
        best = self._best(picture, views, (1,), grey=False)
        if best.agreement < POOR:
            best = max(best, self._best(picture, views, OTHER_SIZES, grey=True), key=_AGREEMENT)
        if self._angles.is_needed:
            turned = self._angles.placement(picture, best.placement)
            if _distance(turned, best.placement) > SAME_PLACE:
                rough, fine = (self._tried(picture, turned, views, level, False) for level in (0, 1))
                best = max(best, _averaged(rough, fine), key=_AGREEMENT)
        return best._replace(placement=self._aligned(picture, best.closest, 2, best.placement, False))

    def in_place(self, picture: Photo) -> Doubles:
        """The placement at which the first view fills the picture."""
        frame = self._layout.frame
        size = math.sqrt(picture.width * picture.height / (frame.width * frame.height))
        middle = size * (frame.left + frame.width / 2), size * (frame.top + frame.height / 2)
        return similarity(picture.width / 2 - middle[0], picture.height / 2 - middle[1], size)

    def nearest(self, picture: Photo, placement: Doubles, views: Sequence[int]) -> list[int]:
        """The views, sorted by how similar their thumbnails are to the placed part."""
        likeness = np.array([self._thumbnails[view] for view in views]) @ self._thumbnail(picture, placement)
        return [views[row] for row in np.argsort(-likeness)]

    def template(self, view: int) -> Template:
        return self._examples[view].templates[1]

    def _best(self, picture: Photo, views: Sequence[int], sizes: Sequence[float], grey: bool) -> PartFit:
        tried = [self._tried(picture, placement, views, 0, grey) for placement in self._searched(picture, sizes)]
        nearest = self.nearest(picture, max(tried, key=_AGREEMENT).placement, views)[:MATCHED_VIEWS]
        tried += [self._tried(picture, placement, views, 0, grey) for placement in self._matched(picture, nearest)]
        finalists: list[PartFit] = []
        for found in sorted(tried, key=_AGREEMENT, reverse=True):
            if all(_distance(found.placement, other.placement) > SAME_PLACE for other in finalists):
                finalists.append(found)
        closer = (_averaged(one, self._tried(picture, one.placement, views, 1, grey)) for one in finalists[:FINALISTS])
        return max(closer, key=_AGREEMENT)

    def _searched(self, picture: Photo, factors: Sequence[float]) -> Iterator[Doubles]:
        """Propose placements by the edge search.

        The part is assumed to have its taught size in pixels or, in a picture of the same shape, its taught share of
        it.
        """
        yield (in_place := self.in_place(picture))
        frame, sizes = self._layout.frame, [self._size / picture.picture.scale]
        is_same_shape = abs(math.log(picture.width / picture.height * frame.height / frame.width)) < 0.02
        if is_same_shape and abs(math.log(in_place[0, 0] / sizes[0])) > 0.2:
            sizes.append(in_place[0, 0])
        for size in np.outer(sizes, factors).ravel():
            yield from self._edges.placements(picture, size)

    def _matched(self, picture: Photo, views: Sequence[int]) -> Iterator[Doubles]:
        seen, taught = picture.extracted(_keypoints), [self._examples[view].keypoints for view in views]
        pairs = [mutual_matches(seen, known) for known in taught]
        owners = np.repeat(np.arange(len(views)), [len(rows) for rows in pairs])
        known = np.concatenate([known.frames[rows[:, 1]] for known, rows in zip(taught, pairs, strict=True)])
        frames = seen.frames[np.concatenate(pairs)[:, 0]]
        for matrix in find_homographies(owners, known, frames, np.ones(len(owners), np.float32), 2, 4.0).matrices:
            yield similarity(*nearest_similarity(matrix))

    def _tried(self, picture: Photo, placement: Doubles, views: Sequence[int], level: int, grey: bool) -> PartFit:
        closest = self.nearest(picture, placement, views)[0]
        placement = self._aligned(picture, closest, level, placement, grey)
        cells, _, in_frame, *_ = compare(picture.pyramid, self._examples[closest].templates[level], placement, 0, grey)
        # A cell counts by its contrast, and not by the square of that, or one bright label would outweigh its bottle.
        contrast = np.sqrt((cells[TAUGHT_ENERGY] + cells[SEEN_ENERGY]) / 2 + np.float32(1e-9))
        correlation = np.vdot(cells[WEIGHT], cells[PRODUCT] / contrast) / (np.vdot(cells[WEIGHT], contrast) + 1e-9)
        return PartFit(placement, float(correlation * min(in_frame / IN_FRAME, 1)), closest)

    def _aligned(self, picture: Photo, view: int, level: int, placement: Doubles, grey: bool) -> Doubles:
        matrix = align(picture.pyramid, self._examples[view].templates[level], placement, STEPS[level], grey, True)
        x, y, size, angle = nearest_similarity(matrix)
        has_run_away = not 1 / RUNAWAY < size / nearest_similarity(placement)[2] < RUNAWAY
        return placement if has_run_away else similarity(x, y, size, angle)

    def _template(self, view: Photo, placement: Doubles, grid: SampleGrid) -> Template:
        samples, planes = grid.sample(view.layers, placement), np.zeros((6, grid.rows, grid.columns), np.float32)
        planes[: ALPHA + 1], inner = samples[: ALPHA + 1], np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
        if masked := view.picture.mask is not None:
            planes[: ALPHA + 1] *= samples[SHOWN] > 0
        shown = smoothed(smoothed(samples[SHOWN])) > 0.05 if masked else smoothed(samples[SHOWN]) > 0.9
        planes[COUNTS][inner] = (shown * self._layout.on_part(grid))[inner]
        planes[PRIOR] = self._layout.prior(grid)
        return Template(planes.reshape(6, -1), grid.columns, grid.matrix, masked)

    def _thumbnail(self, picture: Photo, placement: Doubles) -> Floats:
        colours = picture.layers.warp(placement @ self._grids[0].matrix, *self._grids[0][1:])[:3]
        weights = self._examples[0].templates[0].planes
        vector = (np.sqrt(colours) * (weights[COUNTS] * weights[PRIOR] * weights[ALPHA])).ravel()
        return vector / (np.linalg.norm(vector) + np.float32(1e-9))


def _averaged(rough: PartFit, fine: PartFit) -> PartFit:
    """Average the coarse and the fine agreement.

    Naturally varying parts agree only coarsely, while a nearly symmetric part shows its angle only in the details.
    """
    return fine._replace(agreement=(rough.agreement + fine.agreement) / 2)


def _distance(first: Doubles, second: Doubles) -> float:
    """About how far apart two placements put a point of the part's rim, in its radii."""
    return float(np.abs(np.linalg.solve(first, second) - np.eye(3)).max())


def _keypoints(picture: Features) -> Keypoints:
    grey, placing = picture.lightness(Box(0, 0, picture.width, picture.height), KEYPOINT_AREA, 2.0)
    blobs, space = find_blobs(grey)
    return placed(describe_blobs(strongest(blobs, KEYPOINTS), space), placing)
