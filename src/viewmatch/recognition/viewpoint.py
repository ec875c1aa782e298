"""Estimating the viewpoint of an object between its taught views.

On a plain backdrop or with a fixed camera, the pose comes from the mixture of neighbouring views that explains the
picture best. These views are not aligned individually, since alignment would absorb a rotation of the object as a shift
or a tilt. In clutter the background would bias the mixture, so the pose comes from how well each view agrees after
alignment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.density import shape
from viewmatch.features.cutout import Cutout
from viewmatch.geometry.transforms import corners, distortion, nearest_similarity, similarity, stretch, transformed
from viewmatch.recognition.dense import DenseVerifier
from viewmatch.recognition.evidence import Evidence, Measurements
from viewmatch.recognition.method import View
from viewmatch.recognition.pose import blend_poses, mixture_weights
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.results import Pose
from viewmatch.verification.photometric import Photometric


@dataclass(frozen=True)
class Viewpoints:
    aligner: DenseVerifier = DenseVerifier()
    in_place: float = 0.075
    """The camera counts as fixed if the view's corners are within this share of the frame of their taught positions."""
    most_sides: int = 72
    """The most views of one label that are compared with the picture's channels."""
    surveyed: int = 24
    """The most views of one label that are sampled for alignment in clutter."""
    nearly_upright: float = 30
    """An in-plane rotation of up to this many degrees may really be a turn of the object, seen from above."""
    fixed_camera: float = 0.88
    """The factor on the residual that favours laying the whole taught picture on the whole frame."""
    other_side: float = 1.1
    """The factor on the residual that penalises a view that aligned less well, since the channels ignore colour."""
    weight_exponent: float = 0.84
    """The exponent of the weights. Channels overlap less with distance, which would underweight the farther view."""
    one_step: float = 0.8
    """The typical drop in merit from one view to the next."""

    def estimate(self, query: Query, fitting: Sequence[Evidence]) -> tuple[Hypothesis, Pose | None]:
        """The closest view and the pose, from the evidence for one label at one location, sorted best first."""
        view, features = query.views[fitting[0].hypothesis.view], query.features
        if not query.views.neighbours(view, query.exclude):
            return fitting[0].hypothesis, view.pose
        # A homography can match one face of a box from any side, which gives its label but not its pose.
        fitting = sorted((one for one in fitting if query.views[one.hypothesis.view].pose), key=_merit_of, reverse=True)
        best, cutout = fitting[0].hypothesis, query.cutout(fitting[0].hypothesis.view)
        offsets = transformed(best.matrix, corners(*cutout.frame)) / (features.width, features.height) - corners(
            0, 0, 1, 1
        )
        has_outline = query.search is None and features.cutout.masked
        if cutout.masked and not has_outline and (query.search is not None or abs(offsets).mean() > self.in_place):
            return self._by_alignment(query, fitting)
        return _levelled(fitting), self._by_mixture(query, fitting, has_outline and cutout.masked)

    def _by_mixture(self, query: Query, fitting: Sequence[Evidence], cut_out: bool) -> Pose | None:
        """Fit groups of neighbouring views to a few windows of the picture. The lowest residual gives the pose."""
        views, features = query.views, query.features
        windows, framed = self._windows(query, fitting[0].hypothesis.matrix, cut_out)
        if cut_out:
            samples = features.cutout.windows(np.linalg.inv(features.from_cutout) @ windows, shape.SIDE)
        else:
            samples = np.ascontiguousarray(features.pyramid.windows(windows, shape.SIDE)[:, :4])
        queries, starts = shape.shape_channels(samples), [views[one.hypothesis.view] for one in fitting[:2]]
        # If the object has the same outline from all sides, the right view may not be among those that were aligned.
        if cut_out and len(sides := views.sought([fitting[0].label], query.exclude)) <= self.most_sides:
            residuals = np.array([_channels(side)[int(framed[-1])] for side in map(query.cutout, sides)]) - queries[-1]
            starts.append(views[sides[np.einsum("spc,spc->s", residuals, residuals).argmin()]])
        groups: list[list[View]] = []
        for start in starts:
            if start.pose and all(start.id != group[0].id for group in groups):
                groups.append([start, *views.neighbours(start, query.exclude)])

        least, pose = np.inf, starts[0].pose
        for rank, group in enumerate(groups):
            channels = np.array([_channels(query.cutout(side.id)) for side in group])
            for seen, in_frame in zip(queries, framed, strict=True):
                taught = np.ascontiguousarray(channels[:, int(in_frame)])
                if not cut_out:
                    seen, taught = _without_surroundings(seen, taught)
                weights = mixture_weights(seen, taught)
                mixture = (weights.astype(np.float32) @ taught.reshape(len(group), -1)).reshape(seen.shape)
                squares = (mixture - seen) ** 2
                residual = np.sqrt(squares.sum(axis=1)).sum() / (np.sqrt((seen**2).sum(axis=1)).sum() + 1e-6)
                residual *= (self.fixed_camera if in_frame else 1) * self.other_side**rank
                if residual < least:
                    least = residual
                    pose = blend_poses([side.pose or {} for side in group], weights**self.weight_exponent)
        return pose

    def _windows(self, query: Query, matrix: Doubles, cut_out: bool) -> tuple[Doubles, list[bool]]:
        """The windows as maps from the unit square, and whether each matches the views' whole pictures or circles."""
        x, y, radius, angle = nearest_similarity(matrix)
        if cut_out:
            own_x, own_y, own, _ = nearest_similarity(query.features.from_cutout)
            if np.hypot(own_x - x, own_y - y) + abs(own - radius) < 0.3 * radius:
                x, y, radius = own_x, own_y, own
        windows = [similarity(x, y, radius, angle)]
        if abs(angle) < self.nearly_upright:
            windows.append(similarity(x, y, radius))
            if query.search is None:
                windows.append(_window(0, 0, query.features.width, query.features.height))
        return np.array(windows), [False, False, True][: len(windows)]

    def _by_alignment(self, query: Query, fitting: Sequence[Evidence]) -> tuple[Hypothesis, Pose | None]:
        """Climb to the view that aligns best. Recognition may have matched any view, as most suffice for the label."""
        views, aligner, verification = query.views, self.aligner, self.aligner.begin(query)
        tried: dict[int, tuple[float, Hypothesis]] = {}

        def attempt(sides: Sequence[int], matrix: Doubles, alignments: Sequence[tuple[int, int]]) -> None:
            for side in sides:
                found = verification.screen(start := Hypothesis(side, matrix), alignments, displacement=0)
                merit = _merit(found.photometric, found.hypothesis) if found else 0.0
                if side not in tried or merit > tried[side][0]:
                    tried[side] = merit, found.hypothesis if found else start

        def upright(hypothesis: Hypothesis) -> Doubles:
            """The nearest similarity, since one view's distortion does not apply to another."""
            return similarity(*nearest_similarity(hypothesis.matrix))

        posed = [side for side in views.sought([fitting[0].label], query.exclude) if views[side].pose]
        for one in fitting:
            if one.hypothesis.view in posed:
                attempt([one.hypothesis.view], one.hypothesis.matrix, ())
        afresh = aligner.coarse, aligner.medium
        if query.search is None or query.search.everywhere:  # A tracked object only turns to neighbouring views.
            attempt(posed[:: -(-len(posed) // self.surveyed)], upright(fitting[0].hypothesis), afresh)
        while True:
            best = max(tried, key=lambda side: tried[side][0])
            around = [side.id for side in views.neighbours(views[best], query.exclude)]
            if not (untried := [side for side in around if side not in tried]):
                break
            attempt(untried, upright(tried[best][1]), afresh)
        sides = [best, *around]
        merits = np.array([tried[side][0] for side in sides])
        # A view's weight is its merit above the worst. At the end of a row of views, `one_step` sets that floor.
        floor = merits.min() if len(sides) > 2 else min(merits.min(), merits.max() - self.one_step)
        pose = blend_poses([views[side].pose or {} for side in sides], merits - floor)
        return _at_mean_angle([tried[side][1] for side in sides], merits - floor + 1e-6), pose


def _merit(found: Photometric | Measurements, hypothesis: Hypothesis) -> float:
    """A score that falls about linearly with the angle from the view."""
    return found.structure + found.closeness + 0.5 * found.closure - 100 * distortion(hypothesis.matrix) ** 2


def _merit_of(evidence: Evidence) -> float:
    return _merit(evidence.measured, evidence.hypothesis)


def _levelled(fitting: Sequence[Evidence]) -> Hypothesis:
    return _at_mean_angle([one.hypothesis for one in fitting], np.exp([2 * one.measured.agreement for one in fitting]))


def _at_mean_angle(sides: Sequence[Hypothesis], weights: Doubles) -> Hypothesis:
    """Average the in-plane angles. Between two taught views, an object appears rolled in opposite ways against each."""
    angles = np.array([nearest_similarity(side.matrix)[3] for side in sides])
    tilts = (angles - angles[0] + 180) % 360 - 180
    weights = weights * (abs(tilts) < 30)
    return sides[0]._replace(matrix=sides[0].matrix @ similarity(0, 0, 1, weights @ tilts / weights.sum()))


def _window(left: float, top: float, width: float, height: float) -> Doubles:
    return stretch(width / 2, height / 2, left + width / 2, top + height / 2)


def _channels(cutout: Cutout) -> Floats:
    """The view's shape channels: over its circle, and over its whole picture."""
    if cutout not in _CHANNELS:
        _CHANNELS[cutout] = shape.shape_channels(
            cutout.windows(np.array([np.eye(3), _window(*cutout.frame)]), shape.SIDE)
        )
    return _CHANNELS[cutout]


_CHANNELS: WeakKeyDictionary[Cutout, Floats] = WeakKeyDictionary()


def _without_surroundings(seen: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """For an unsegmented picture, keep only the edge channels, in the cells that some view covers."""
    cover = sides[:, :, shape.COVER].max(axis=0)[:, None] ** 4
    return seen[:, shape.EDGES] * cover, sides[:, :, shape.EDGES] * cover
