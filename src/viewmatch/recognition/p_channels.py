"""Felsberg and Hedborg's method: a density of local features, compared by divergence or by least squares."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import prod
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from viewmatch.density.b1_channels import to_b1_channels, to_density
from viewmatch.density.p_channels import Axis
from viewmatch.density.picture_channels import picture_p_channels
from viewmatch.errors import SourceError, UsageError
from viewmatch.matching.divergence import Divergences
from viewmatch.matching.least_squares import VANISHING_RIDGE, LeastSquares
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import Descriptor, Kind, View, ViewSource
from viewmatch.recognition.pose import blend_poses, neighbours
from viewmatch.recognition.ranking import rank
from viewmatch.recognition.results import Match

MEASURES = ("kl", "svd", "ridge")
FEATURES = {
    "hso": {"hue": 12, "saturation": 4, "orientation": 6, "y": 4, "x": 4},
    "orientation": {"orientation": 8, "y": 8, "x": 8},
    "rgb": {"red": 6, "green": 6, "blue": 6, "y": 4, "x": 4},
}
"""Each feature set's axes, with their default numbers of channels."""
PERIODIC = ("hue", "orientation")

MAX_CHANNELS = 64
MAX_CELLS = 32_768
"""The most channels on one axis, and the most in all. A view's descriptor takes two bytes a cell."""

RIDGE = 0.1
MIN_SIDE = 8
MIN_CONTRAST = 8
"""A picture with a shorter side, or in which no colour varies by this many levels, shows nothing to recognise."""


@dataclass(frozen=True)
class PChannels:
    """The method `p-channels`. `channels` has a count for each axis of `FEATURES[features]`, in that order."""

    measure: str = "kl"
    features: str = "hso"
    channels: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if self.measure not in MEASURES:
            raise UsageError(f"p-channels has no measure {self.measure!r}; choose from {', '.join(MEASURES)}")
        if self.features not in tuple(FEATURES):
            raise UsageError(f"p-channels has no features {self.features!r}; choose from {', '.join(FEATURES)}")
        object.__setattr__(self, "channels", _checked_channels(self.channels, FEATURES[self.features]))

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The axes of the density."""
        named = zip(FEATURES[self.features], self.channels or (), strict=True)
        return tuple(Axis(channels, name in PERIODIC) for name, channels in named)

    @property
    def key(self) -> str:
        return f"p-channels/1/{self.features}/{'x'.join(str(axis.channels) for axis in self.axes)}"

    def encode(self, picture: Picture) -> NDArray[np.float32]:
        """The density of the features of every visible pixel, as B1 channels that sum to 1."""
        axes = self.axes
        return to_density(to_b1_channels(picture_p_channels(picture, self.features, axes), axes))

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
        cells = prod(axis.channels for axis in method.axes)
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
        if reason := _why_blank(picture):
            raise SourceError(reason)
        query = self._vectors(self._method.encode(picture).reshape(1, -1))[0]
        if isinstance(self._memory, Divergences):
            return rank(self._views, -self._memory.to(query), top, exclude)
        weights = self._memory.weights(query, self._rows(exclude))
        return self._with_blended_pose(rank(self._views, weights, top, exclude, summed=True), weights, exclude)

    def _vectors(self, densities: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.sqrt(densities) if self._method.measure == "ridge" else densities

    def _rows(self, ids: Collection[int]) -> list[int]:
        wanted = set(ids)
        return [row for row, view in enumerate(self._views) if view.id in wanted] if wanted else []

    def _with_blended_pose(self, match: Match, weights: NDArray[np.float64], exclude: Collection[int]) -> Match:
        """Move the pose from the best view toward its neighbours, as far as their weights say."""
        if not match.pose:
            return match
        first, *others = match.candidates
        rows = {view.id: row for row, view in enumerate(self._views) if view.label == first.label}
        best = self._views[rows[first.view]]
        siblings = [self._views[row] for view, row in rows.items() if view not in exclude]
        near = [best, *neighbours(best, siblings)]
        pose = blend_poses([view.pose or {} for view in near], [max(weights[rows[view.id]], 0) for view in near])
        return replace(match, pose=pose, candidates=(replace(first, pose=pose), *others))


def _checked_channels(given: Sequence[int] | None, defaults: dict[str, int]) -> tuple[int, ...]:
    counts = list(defaults.values()) if given is None else np.atleast_1d(np.array(given, object)).tolist()
    if len(counts) == 1:
        counts *= len(defaults)
    if len(counts) != len(defaults) or not all(isinstance(n, Integral) and 1 <= int(n) <= MAX_CHANNELS for n in counts):
        raise UsageError(f"channels needs a whole number from 1 to {MAX_CHANNELS} for each of {', '.join(defaults)}")
    channels = tuple(map(int, counts))
    if not 1 < prod(channels) <= MAX_CELLS:
        raise UsageError(f"the product of these channels is {prod(channels):,}; it must be from 2 to {MAX_CELLS:,}")
    return channels


def _why_blank(picture: Picture) -> str | None:
    """Why the picture cannot be recognised, if it cannot: all such pictures would match each other perfectly."""
    height, width = picture.pixels.shape[:2]
    visible = height * width if picture.mask is None else np.count_nonzero(picture.mask)
    if min(height, width) < MIN_SIDE or visible < MIN_SIDE**2:
        return f"the picture is too small to recognise: p-channels needs {MIN_SIDE}×{MIN_SIDE} visible pixels"
    # A coarse grid settles nearly every picture, and spares a second pass over all its pixels.
    for step in (max(height, width) // MIN_SIDE, 1):
        grid = picture.pixels[::step, ::step]
        colours = grid.reshape(-1, 3) if picture.mask is None else grid[picture.mask[::step, ::step]]
        if len(colours) and any(np.ptp(colour) >= MIN_CONTRAST for colour in colours.T):
            return None
    return "the picture is one flat colour, with nothing to recognise"
