"""Scoring `locate` against the rotations and translations of a manifest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from viewmatch.geometry.rigid import RIGHT_DEGREES, RIGHT_SHARE, RigidPose, degrees_between
from viewmatch.geometry.symmetry import NO_SYMMETRY, Symmetry
from viewmatch.media.items import Item
from viewmatch.recognition.results import Detection

CLOSE_DEGREES, CLOSE_SHARE = 5, 0.05
SAME_THING = 0.25
"""A detection is not matched to a true pose that is further away than this fraction of the camera's distance."""


class PoseMiss(NamedTuple):
    """How far a found pose is from the true one."""

    degrees: float
    millimetres: float
    share: float
    """The translation error as a fraction of the distance from the camera."""


def pictures_to_measure(items: Iterable[Item], meshes: Collection[str], with_camera: bool) -> list[list[Item]]:
    """The rows of each picture that has a true pose. If the gallery has a mesh, the rows of every picture."""
    pictures = defaultdict(list)
    for item in items:
        if not item.is_video:
            pictures[item.path].append(item)
    return [
        rows for rows in pictures.values() if meshes or (with_camera and any(row.measures.translation for row in rows))
    ]


def score_poses(
    rows: Sequence[Item], detections: Sequence[Detection], symmetries: Mapping[str, Symmetry]
) -> list[PoseMiss | None]:
    """The pose error for each row, or None if its object got no pose. The closest pairs are matched first."""
    pairs = sorted(
        (_miss(row, found, symmetries).share, number, other)
        for number, row in enumerate(rows)
        for other, found in enumerate(detections)
        if found.label == row.label and found.rotation
    )
    chosen: dict[int, int] = {}
    for share, number, other in pairs:
        if share <= SAME_THING and number not in chosen and other not in chosen.values():
            chosen[number] = other
    return [
        _miss(row, detections[chosen[number]], symmetries) if number in chosen else None
        for number, row in enumerate(rows)
    ]


def count_labels(rows: Sequence[Item], detections: Sequence[Detection], taught: Collection[str]) -> Counter[str]:
    """Count one picture's objects as `found`, `missed` or `false` by their labels alone, and the poses `given`."""
    shown = Counter(row.label for row in rows if row.label and row.label in taught)
    named = Counter(one.label for one in detections)
    scored = any(row.measures.translation for row in rows) or not shown
    counts = {"found": shown & named, "missed": shown - named, "false": named - shown}
    given = sum(bool(one.rotation) for one in detections) * scored
    return Counter({name: labels.total() for name, labels in counts.items()} | {"given": given})


def pose_figures(misses: Sequence[PoseMiss | None], given: int = 0) -> dict[str, Any] | None:
    if not misses:
        return None
    found = [miss for miss in misses if miss]
    medians = np.median(found, axis=0).tolist() if found else [None] * 3
    close = sum(miss.degrees <= CLOSE_DEGREES and miss.share <= CLOSE_SHARE for miss in found) / len(misses)
    figures = {"shown": len(misses), "found": len(found), "close": close, "given": max(given, len(found))}
    figures["right"] = sum(miss.degrees <= RIGHT_DEGREES and miss.share <= RIGHT_SHARE for miss in found)
    return figures | dict(zip(("median_degrees", "median_mm", "median_share"), medians, strict=True))


def _miss(row: Item, found: Detection, symmetries: Mapping[str, Symmetry]) -> PoseMiss:
    """The error at the object's centre, since its origin may lie far outside. Symmetric poses count as equal."""
    symmetry = symmetries.get(found.label, NO_SYMMETRY)
    truth = RigidPose(np.array(row.measures.rotation).reshape(3, 3), np.array(row.measures.translation))
    pose = symmetry.nearest(RigidPose(np.array(found.rotation), np.array(found.translation)), truth.rotation)
    place = truth.apply(symmetry.centre)
    off = float(np.linalg.norm(pose.apply(symmetry.centre) - place))
    return PoseMiss(degrees_between(pose.rotation, truth.rotation), off, off / max(float(np.linalg.norm(place)), 1e-9))
