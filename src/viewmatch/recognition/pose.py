"""Interpolating the pose of a query between the taught views."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.jit import inline, summing_kernel
from viewmatch.media.poses import WRAPPING_AXES
from viewmatch.recognition.method import View
from viewmatch.recognition.results import Pose

MOST_NEIGHBOURS = 8
WIDEST_STEP = 3.5
"""A step this many times the usual one is a gap: two missing views are bridged, three are not."""
WIDEST_TURN = 90.0
"""Degrees. Views further apart show different sides, however evenly they were taught."""

_NEARBY = 48
_REWEIGHTINGS = 4
_SWEEPS = 1000


def blend_poses(poses: Sequence[Pose], weights: Sequence[float] | NDArray[np.floating]) -> Pose:
    """The weighted mean on each axis of the heaviest pose. Angles go the short way round, and end in 0..360.

    Weights may be negative and need not sum to one. If their sum is not positive, the heaviest pose is returned.
    """
    shares = [float(weight) for weight in weights]
    blended = dict(poses[shares.index(max(shares))])
    for axis, anchor in blended.items():
        known = [(pose[axis] - anchor, share) for pose, share in zip(poses, shares, strict=True) if axis in pose]
        total = sum(share for _, share in known)
        wraps = axis in WRAPPING_AXES
        moment = sum(share * ((offset + 180) % 360 - 180 if wraps else offset) for offset, share in known)
        value = anchor + moment / total if total > 1e-12 else anchor
        # Round first, or a tiny negative angle would come out as 360.
        blended[axis] = round(value, 9) % 360 if wraps else value
    return blended


def neighbours(view: View, siblings: Sequence[View]) -> list[View]:
    """The nearest of `siblings` in each direction of pose from `view`, nearest first, with no gap in between.

    `siblings` are the views of the label, with or without `view`. Only those with the same axes count.
    """
    return Siblings([view, *siblings]).around(view)


class Siblings:
    """The views of one label, indexed once so that the neighbours of each are quick to find."""

    def __init__(self, views: Iterable[View]) -> None:
        by_axes: dict[frozenset[str], list[View]] = {}
        for view in {view.id: view for view in views}.values():
            if view.pose:
                by_axes.setdefault(frozenset(view.pose), []).append(view)
        self._spaces = {axes: _PoseSpace(sorted(axes), members) for axes, members in by_axes.items()}

    def around(self, view: View) -> list[View]:
        """The `neighbours` of one of the views."""
        return self._spaces[frozenset(view.pose)].around(view.pose) if view.pose else []


class _PoseSpace:
    def __init__(self, axes: list[str], views: list[View]) -> None:
        self._axes, self._views = axes, views
        self._poses = np.array([[view.pose[axis] for axis in axes] for view in views if view.pose], float)
        self._wraps = np.array([axis in WRAPPING_AXES for axis in axes])
        # Axes have different units, so each is normalised by its median step.
        self._units = np.array([_usual_step(column) for column in self._offsets(self._poses[0]).T])

    def around(self, pose: Pose) -> list[View]:
        offsets = self._offsets(np.array([pose[axis] for axis in self._axes]))
        steps = offsets / self._units
        nearby = np.argsort(np.linalg.norm(steps, axis=1), kind="stable")[:_NEARBY]
        distances = np.linalg.norm(steps[nearby, None] - steps[nearby], axis=2)
        spacings = np.where(distances > 1e-6, distances, np.inf).min(axis=1)
        # Views may be irregular, or sparser in one part than elsewhere. There, the local spacing sets the reach.
        reaches = WIDEST_STEP * np.maximum(max(1, np.median(spacings)), np.minimum(spacings, spacings[0]))
        turns = np.abs(offsets[nearby][:, self._wraps]).max(axis=1, initial=0)
        supported = nearby[(distances[0] > 1e-6) & (distances[0] <= reaches) & (turns <= WIDEST_TURN)]
        directions = np.rint(steps[supported] / np.abs(steps[supported]).max(axis=1, keepdims=True))
        by_direction: dict[tuple[float, ...], View] = {}
        for row, direction in zip(supported.tolist(), directions.tolist(), strict=True):
            by_direction.setdefault(tuple(direction), self._views[row])
        return list(by_direction.values())[:MOST_NEIGHBOURS]

    def _offsets(self, origin: NDArray[np.float64]) -> NDArray[np.float64]:
        offsets = self._poses - origin
        offsets[:, self._wraps] = (offsets[:, self._wraps] + 180) % 360 - 180
        return offsets


def _usual_step(values: NDArray[np.float64]) -> float:
    steps = np.diff(np.unique(values.round(6)))
    return float(np.median(steps)) if len(steps) else 1.0


@summing_kernel
def mixture_weights(query: NDArray[np.float32], views: NDArray[np.float32]) -> NDArray[np.float64]:
    """Robust non-negative least squares. Cells that no mixture explains, such as a passer-by, are down-weighted."""
    count, places, channels = views.shape
    # The query is the last row and column of each cell's Gram matrix, so the iterations do not read the channels.
    products = np.empty((places, count + 1, count + 1))
    for place in range(places):
        for i in range(count + 1):
            first = views[i, place] if i < count else query[place]
            for j in range(i + 1):
                second = views[j, place] if j < count else query[place]
                total = np.float32(0)
                for channel in range(channels):
                    total += first[channel] * second[channel]
                products[place, i, j] = products[place, j, i] = total
    weights = np.zeros(count + 1)
    weights[count] = -1
    errors, robust_weights = np.empty(places), np.ones(places)
    for _ in range(_REWEIGHTINGS):
        normal = np.zeros((count + 1, count + 1))
        for place in range(places):
            for i in range(count + 1):
                for j in range(count + 1):
                    normal[i, j] += robust_weights[place] * products[place, i, j]
        _descend(normal, weights)
        usual, shown = 1e-12, 0
        for place in range(places):
            error = 0.0
            for i in range(count + 1):
                for j in range(count + 1):
                    error += weights[i] * weights[j] * products[place, i, j]
            errors[place] = max(error, 0.0)
            # Cells that are empty in the query, such as a black border, are left out of the typical error.
            if products[place, count, count] > 0:
                usual += np.sqrt(errors[place])
                shown += 1
        usual = (usual / max(shown, 1)) ** 2
        for place in range(places):
            robust_weights[place] = 1 / (1 + errors[place] / (2 * usual)) ** 2
    return weights[:count]


@inline
def _descend(normal: NDArray[np.float64], weights: NDArray[np.float64]) -> None:
    """Minimise weights' @ normal @ weights over all but the last weight, one at a time, keeping them non-negative."""
    for _ in range(_SWEEPS):
        moved = 0.0
        for i in range(len(weights) - 1):
            if normal[i, i] > 0:
                slope = 0.0
                for j in range(len(weights)):
                    slope += normal[i, j] * weights[j]
                step = max(-slope / normal[i, i], -weights[i])
                weights[i] += step
                moved += abs(step)
        if moved < 1e-5:
            break
