"""Felsberg and Hedborg's method: a density of local features, compared by divergence or by least squares.

- `kl`: a label scores minus the Kullback-Leibler divergence from its closest view to the query, and has that view's
  pose.
- `svd`: the query is fitted to all views by least squares, and a label scores the sum of its views' weights, about 1
  for a good match. The pose of the first candidate is blended from the heaviest view and those of its neighbours that
  have positive weights, since a distant view's weight says nothing of the pose.
- `ridge`: the same on the densities' square roots, with a penalty on the squared weights. It is not in the paper.

The paper leaves some things open. Here ε is 0.01 over the number of cells, the gradient is a central difference, grey
has hue 0, and a flat pixel has orientation 0. Transparent pixels are left out.

A view's descriptor takes two bytes for each channel, 9.2 kB by default. The tests hold the fast encoder's density
within 0.02 of the plain formulas', summed over all cells.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.density.b1_channels import to_b1_channels, to_density
from viewmatch.density.feature_space import FeatureSpace
from viewmatch.density.picture_channels import picture_p_channels
from viewmatch.errors import SourceError, UsageError
from viewmatch.matching.divergence import Divergences
from viewmatch.matching.least_squares import VANISHING_RIDGE, LeastSquares
from viewmatch.media.limits import MIN_SIDE
from viewmatch.media.picture import Picture
from viewmatch.media.transform import shrink
from viewmatch.recognition.method import TAUGHT_SIDE, Descriptor, Kind, View, ViewSource
from viewmatch.recognition.pose import blend_poses, neighbours
from viewmatch.recognition.ranking import rank
from viewmatch.recognition.results import Match

MEASURES = ("kl", "svd", "ridge")
RIDGE = 0.001
"""The ridge penalty. The square roots of a density have length 1, so it is relative to one view."""

MIN_CONTRAST = 8
"""A picture in which no colour varies by this many levels shows nothing to recognise."""


@dataclass(frozen=True)
class PChannels:
    """The method `p-channels`. `features` and `channels` are those of a `FeatureSpace`."""

    measure: str = "kl"
    features: str = "hso"
    channels: Sequence[int] | int | None = None

    def __post_init__(self) -> None:
        if self.measure not in MEASURES:
            raise UsageError(f"p-channels has no measure {self.measure!r}; choose from {', '.join(MEASURES)}")
        object.__setattr__(self, "channels", self.space.shape)

    @cached_property
    def space(self) -> FeatureSpace:
        return FeatureSpace(self.features, self.channels)

    @property
    def key(self) -> str:
        return f"p-channels/2/{self.features}/{'x'.join(map(str, self.space.shape))}"

    def encode(self, picture: Picture) -> Floats:
        """The density of the features of every visible pixel, as B1 channels that sum to 1."""
        return to_density(to_b1_channels(picture_p_channels(picture, self.space), self.space.axes))

    def describe(self, picture: Picture, kind: Kind) -> Descriptor:
        """The density's square roots in half precision; nothing for a blank view, which must not spoil a gallery."""
        if _why_blank(picture):
            return Descriptor(b"")
        return Descriptor(np.sqrt(self.encode(picture)).astype("<f2").tobytes())

    def matcher(self, source: ViewSource) -> "PChannelsMatcher":
        return PChannelsMatcher(self)


class PChannelsMatcher:
    """The taught densities under one measure. A score is minus the divergence, or a label's least-squares weight."""

    def __init__(self, method: PChannels) -> None:
        self._method = method
        self._views: list[View] = []
        cells = method.space.size
        ridge = RIDGE if method.measure == "ridge" else VANISHING_RIDGE
        self._memory = Divergences(cells) if method.measure == "kl" else LeastSquares(cells, ridge)

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        shown = [view for view, summary in zip(views, summaries, strict=True) if summary]
        if shown:
            roots = np.frombuffer(b"".join(summaries), "<f2").reshape(len(shown), -1)
            self._memory.add(self._vectors(np.square(roots, dtype=np.float32)))
            self._views += shown

    def remove(self, views: Collection[int]) -> None:
        if rows := self._rows(views):
            self._memory.remove(rows)
            for row in reversed(rows):
                del self._views[row]

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        # Orientation depends on scale: a large photo's is mostly grain. Video frames are close enough as they are.
        if max(picture.pixels.shape) > 2 * TAUGHT_SIDE:
            picture = shrink(picture, TAUGHT_SIDE)
        if reason := _why_blank(picture):
            raise SourceError(reason)
        query = self._vectors(self._method.encode(picture).reshape(1, -1))[0]
        if isinstance(self._memory, Divergences):
            return rank(self._views, -self._memory.to(query), top, exclude)
        weights = self._memory.weights(query, self._rows(exclude))
        return self._with_blended_pose(rank(self._views, weights, top, exclude, summed=True), weights, exclude)

    def _vectors(self, densities: Floats) -> Floats:
        return np.sqrt(densities) if self._method.measure == "ridge" else densities

    def _rows(self, ids: Collection[int]) -> list[int]:
        wanted = set(ids)
        return [row for row, view in enumerate(self._views) if view.id in wanted] if wanted else []

    def _with_blended_pose(self, match: Match, weights: Doubles, exclude: Collection[int]) -> Match:
        """Interpolate the pose between the best view and its neighbours, by their weights."""
        if not match.pose:
            return match
        first, *others = match.candidates
        rows = {view.id: row for row, view in enumerate(self._views) if view.label == first.label}
        best = self._views[rows[first.view]]
        siblings = [self._views[row] for view, row in rows.items() if view not in exclude]
        near = [best, *neighbours(best, siblings)]
        pose = blend_poses([view.pose or {} for view in near], [max(weights[rows[view.id]], 0) for view in near])
        return replace(match, pose=pose, candidates=(replace(first, pose=pose), *others))


def _why_blank(picture: Picture) -> str | None:
    """Why the picture cannot be recognised, if it cannot: all such pictures would match each other perfectly."""
    height, width = picture.pixels.shape[:2]
    visible = height * width if picture.mask is None else np.count_nonzero(picture.mask)
    if min(height, width) < MIN_SIDE or visible < MIN_SIDE**2:
        return f"the picture is too small to recognise: p-channels needs {MIN_SIDE}×{MIN_SIDE} visible pixels"
    # A coarse grid decides for nearly every picture, which saves a second pass over all its pixels.
    for step in (max(height, width) // MIN_SIDE, 1):
        grid = picture.pixels[::step, ::step]
        colours = grid.reshape(-1, 3) if picture.mask is None else grid[picture.mask[::step, ::step]]
        if len(colours) and any(np.ptp(colour) >= MIN_CONTRAST for colour in colours.T):
            return None
    return "the picture is one flat colour, with nothing to recognise"
