"""Choosing the best of an object's candidate poses, and estimating the probability that it is right.

A pose counts as right if it is within 15° and a tenth of its distance. The estimate uses how well the pose agrees with
the picture, and its margin over the best different pose.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from viewmatch.geometry import refinement
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.refinement import Fit, Model
from viewmatch.geometry.rigid import RIGHT_DEGREES, RigidPose, degrees_between
from viewmatch.geometry.steadying import steadied
from viewmatch.media.picture import Picture
from viewmatch.recognition.logistic import Logistic, fitted
from viewmatch.recognition.search import Range

WIDEST_MARGIN, WIDEST_FLAT_MARGIN = 8.0, 0.1
"""The caps on the margin: in log odds for a mesh, and in correlation for a planar object."""
LOST, CLEARLY_BETTER, CLEARLY_BETTER_FLAT = 4.0, 2.0, 0.02
"""The drop in score that starts a new search, and the margins by which another pose must win to replace a tracked one.
"""
RECHECK, RETRY = 60, 8
"""The number of frames between searches for a tracked pose: at the highest confidence, and at the lowest."""
MEMORY = 0.8
"""The decay per frame of the running mean of the score."""


class Estimate(NamedTuple):
    """A pose, confirmed or not, with the state that tracking it needs."""

    pose: RigidPose
    terms: dict[str, float]
    """The terms of its fit, and its `margin`."""
    score: float
    """The running mean of its score."""
    age: int = 0
    """The number of frames since the last search for rival poses."""


def mesh_confidence(estimate: Estimate) -> float:
    return float(fitted("poses", "mesh").probability(estimate.terms))


def flat_confidence(estimate: Estimate) -> float:
    return float(fitted("poses", "flat").probability(estimate.terms))


def best_of(fits: Sequence[Fit], ranking: Logistic) -> Estimate:
    """The best of several distinct poses of a mesh, with its margin over the others."""
    best, *others = sorted(fits, key=lambda fit: -ranking.log_odds(fit.terms))
    return _against(best, others, ranking)


def fresh(model: Model, start: RigidPose, frame: Picture, camera: Camera, distance: Range) -> Estimate | None:
    fits = refinement.search(model, [start], frame, camera, distance)
    return best_of(fits, fitted("poses", "ranking")) if fits else None


def followed(
    model: Model, start: RigidPose, before: Estimate, frame: Picture, camera: Camera, distance: Range, confirmed: bool
) -> Estimate | None:
    """Track a pose from the previous frame.

    The old margin is kept until the score drops or a new search is due. Of poses that are equal by symmetry, the one
    nearest to the previous pose is returned.
    """
    ranking = fitted("poses", "ranking")
    fit = refinement.follow(model, before.pose, frame, camera)
    # The object may have moved far, so try its detection too.
    if ranking.log_odds(fit.terms) < before.score - CLEARLY_BETTER:
        was, now = before.pose.apply(model.centre), start.apply(model.centre)
        moved = before.pose._replace(translation=before.pose.translation + now * was[2] / now[2] - was)
        fit = max(fit, refinement.follow(model, moved, frame, camera), key=lambda one: ranking.log_odds(one.terms))
    score = ranking.log_odds(fit.terms)
    usual, lost = MEMORY * before.score + (1 - MEMORY) * score, score < before.score - LOST
    estimate = Estimate(fit.pose, fit.terms | {"margin": before.terms["margin"]}, usual, before.age + 1)
    certainty = max(before.terms["margin"] / WIDEST_MARGIN, 0) * confirmed
    if lost or estimate.age >= max(RECHECK * certainty**2, RETRY):
        starts = [fit.pose, start] if confirmed and not lost else [start, fit.pose]
        if not (fits := refinement.search(model, starts, frame, camera, distance)):
            return None
        same = model.same(np.array([one.pose.matrix(model.centre, model.radius) for one in (fit, *fits)]))[0, 1:]
        own = _against(
            fits[same.argmax()] if same.any() else fit,
            [one for one, alike in zip(fits, same, strict=True) if not alike],
            ranking,
        )
        if confirmed and own.terms["margin"] > -CLEARLY_BETTER:
            # Two poses may look alike from this side, but the tracked history still tells them apart.
            estimate = own._replace(
                terms=own.terms | {"margin": max(own.terms["margin"], 0 if lost else before.terms["margin"])}
            )
        else:
            estimate = best_of(fits, ranking)
    pose = model.symmetry.nearest(estimate.pose, before.pose.rotation)
    return estimate._replace(pose=steadied(pose, before.pose, model.centre, model.radius))


def flat(fits: Sequence[Fit], radius: float, before: Estimate | None = None) -> Estimate:
    """Choose between the two poses of a planar object. If both fit about equally, the previous pose decides."""
    best, other = sorted(fits, key=lambda fit: -fit.terms["appearance"])
    margin = best.terms["appearance"] - other.terms["appearance"]
    if degrees_between(best.pose.rotation, other.pose.rotation) < RIGHT_DEGREES:
        margin = WIDEST_FLAT_MARGIN
    elif before is not None:
        nearer = min(fits, key=lambda fit: degrees_between(fit.pose.rotation, before.pose.rotation))
        if nearer is best or margin < CLEARLY_BETTER_FLAT:
            best, margin = nearer, max(margin if nearer is best else 0, MEMORY * before.terms["margin"])
    pose = best.pose if before is None else steadied(best.pose, before.pose, np.zeros(3), radius)
    return Estimate(pose, best.terms | {"margin": min(margin, WIDEST_FLAT_MARGIN)}, best.terms["appearance"])


def _against(fit: Fit, rivals: Sequence[Fit], ranking: Logistic) -> Estimate:
    score = ranking.log_odds(fit.terms)
    margin = min([WIDEST_MARGIN, *(score - ranking.log_odds(rival.terms) for rival in rivals)])
    return Estimate(fit.pose, fit.terms | {"margin": margin}, score)
