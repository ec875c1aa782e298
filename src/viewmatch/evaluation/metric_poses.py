"""Scoring `locate` against the rotations and translations of a manifest."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from viewmatch.geometry.rigid import degrees_between
from viewmatch.media.items import Item
from viewmatch.recognition.results import Detection

CLOSE_DEGREES, CLOSE_SHARE = 5, 0.05
SAME_THING = 0.25
"""A detection further from the true place than this share of its distance is not of that thing."""


class PoseMiss(NamedTuple):
    """How far a found pose is from the true one."""

    degrees: float
    millimetres: float
    share: float
    """Of the distance from the camera."""


def posed_pictures(items: Iterable[Item], objects: Collection[str]) -> list[list[Item]]:
    """For each picture, its rows that give the pose of a taught object."""
    pictures = defaultdict(list)
    for item in items:
        if item.measures.translation and item.label in objects and not item.is_video:
            pictures[item.path].append(item)
    return list(pictures.values())


def score_poses(rows: Sequence[Item], detections: Sequence[Detection]) -> list[PoseMiss | None]:
    """For each row, or None if its thing got no pose. The nearest pairs are made first."""
    pairs = sorted(
        (_miss(row, found).share, number, other)
        for number, row in enumerate(rows)
        for other, found in enumerate(detections)
        if found.label == row.label and found.rotation
    )
    chosen: dict[int, int] = {}
    for share, number, other in pairs:
        if share <= SAME_THING and number not in chosen and other not in chosen.values():
            chosen[number] = other
    return [_miss(row, detections[chosen[number]]) if number in chosen else None for number, row in enumerate(rows)]


def pose_figures(misses: Sequence[PoseMiss | None]) -> dict[str, Any] | None:
    if not misses:
        return None
    found = [miss for miss in misses if miss]
    medians = np.median(found, axis=0).tolist() if found else [None] * 3
    close = sum(miss.degrees <= CLOSE_DEGREES and miss.share <= CLOSE_SHARE for miss in found) / len(misses)
    figures = {"shown": len(misses), "found": len(found), "close": close}
    return figures | dict(zip(("median_degrees", "median_mm", "median_share"), medians, strict=True))


def _miss(row: Item, found: Detection) -> PoseMiss:
    true_place = np.array(row.measures.translation)
    off = float(np.linalg.norm(np.array(found.translation) - true_place))
    degrees = degrees_between(np.array(found.rotation), np.array(row.measures.rotation).reshape(3, 3))
    return PoseMiss(degrees, off, off / max(float(np.linalg.norm(true_place)), 1e-9))
