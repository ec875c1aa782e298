"""Which of a thing's possible poses is the best, and how probable it is that this one is right.

A pose is right if it is within 15° and a tenth of its distance. What tells is how well it agrees with the picture, and
its margin over the best different pose.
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
"""In log odds for a mesh, and in correlation for a flat thing. More says no more."""
LOST, CLEARLY_BETTER, CLEARLY_BETTER_FLAT = 4.0, 2.0, 0.02
"""The fall of the score that starts a new search, and the gain for which a followed pose may jump."""
RECHECK, RETRY = 60, 8
"""The frames after which the surest pose is searched anew, and a doubtful one."""
MEMORY = 0.8
"""How much of the usual score is carried from each frame to the next."""


class Estimate(NamedTuple):
    """A pose, confirmed or not, with what following it needs."""

    pose: RigidPose
    terms: dict[str, float]
    """Those of its fit, and its `margin`."""
    score: float
    """What it has usually scored of late."""
    age: int = 0
    """The frames since its rivals were searched for."""


def mesh_confidence(estimate: Estimate) -> float:
    return float(fitted("poses", "mesh").probability(estimate.terms))


def flat_confidence(estimate: Estimate) -> float:
    return float(fitted("poses", "flat").probability(estimate.terms))


def best_of(fits: Sequence[Fit], ranking: Logistic) -> Estimate:
    """Of distinct poses of a mesh."""
    best, *others = sorted(fits, key=lambda fit: -ranking.log_odds(fit.terms))
    return _against(best, others, ranking)


def fresh(model: Model, start: RigidPose, frame: Picture, camera: Camera, distance: Range) -> Estimate | None:
    fits = refinement.search(model, [start], frame, camera, distance)
    return best_of(fits, fitted("poses", "ranking")) if fits else None


def followed(
    model: Model, start: RigidPose, before: Estimate, frame: Picture, camera: Camera, distance: Range, confirmed: bool
) -> Estimate | None:
    """From the pose of a moment ago, whose margin holds until it is lost or due. Of equal poses, it keeps its own."""
    ranking = fitted("poses", "ranking")
    fit = refinement.follow(model, before.pose, frame, camera)
    if ranking.log_odds(fit.terms) < before.score - CLEARLY_BETTER:  # It may have moved further, as its detection has.
        was, now = before.pose.apply(model.centre), start.apply(model.centre)
        moved = before.pose._replace(translation=before.pose.translation + now * was[2] / now[2] - was)
        fit = max(fit, refinement.follow(model, moved, frame, camera), key=lambda one: ranking.log_odds(one.terms))
    score = ranking.log_odds(fit.terms)
    usual, lost = MEMORY * before.score + (1 - MEMORY) * score, score < before.score - LOST
    estimate = Estimate(fit.pose, fit.terms | {"margin": before.terms["margin"]}, usual, before.age + 1)
    sureness = max(before.terms["margin"] / WIDEST_MARGIN, 0) * confirmed
    if lost or estimate.age >= max(RECHECK * sureness**2, RETRY):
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
            # From a side on which two poses look alike, the path that led there still tells them apart.
            estimate = own._replace(
                terms=own.terms | {"margin": max(own.terms["margin"], 0 if lost else before.terms["margin"])}
            )
        else:
            estimate = best_of(fits, ranking)
    pose = model.symmetry.nearest(estimate.pose, before.pose.rotation)
    return estimate._replace(pose=steadied(pose, before.pose, model.centre, model.radius))


def flat(fits: Sequence[Fit], radius: float, before: Estimate | None = None) -> Estimate:
    """Of a flat thing's two poses. Where the pixels cannot choose, the one that it had a moment ago wins."""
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
