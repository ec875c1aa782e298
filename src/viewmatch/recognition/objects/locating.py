"""Finding every taught object in a frame."""

from collections.abc import Collection, Sequence

import numpy as np

from viewmatch.features.pyramid import Floats, pyramid_of_planes
from viewmatch.features.reduction import reduce
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.objects.checking import Checker, sizes
from viewmatch.recognition.objects.decision import chances, rules_for
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.placement import bounds, followed_by, frame_corners, placement, to_user
from viewmatch.recognition.objects.proposals import Proposals, joined
from viewmatch.recognition.objects.searching import CUES, Sightings, reconsidered, search, sightings
from viewmatch.recognition.objects.subject import NO_BACKDROP, is_grey, working_size
from viewmatch.recognition.objects.viewpoint import estimate_pose
from viewmatch.recognition.results import Detection

LEAST_AREA, MOST_AREA = 400 * 300, 2900 * 2200
"""A frame is searched at half its pixels, within these bounds: an object of 48 pixels then still fills a template."""
VIDEO_AREA = 720 * 576 / 2
HOPELESS = -4.0
"""Log-odds below which a sighting is not even a rival."""
SAME_SPOT = 0.5


def prepare(memory: Memory, picture: Picture) -> Checker:
    rows, columns, _ = picture.pixels.shape
    area = min(max(rows * columns / 2, min(LEAST_AREA, 2 * rows * columns)), MOST_AREA)
    planes = reduce(picture.pixels, *working_size(columns, rows, max(area, 64**2)))
    return Checker(memory, pyramid_of_planes(planes), is_grey(planes), NO_BACKDROP)


def locate(
    memory: Memory, picture: Picture, min_confidence: float, near: Sequence[Detection], everywhere: bool
) -> list[Detection]:
    """The detections, most confident first. Those `near` are tried again; other places only with `everywhere`."""
    near = [detection for detection in near if detection.view in memory.views]
    if not memory.views or not (near or everywhere):
        return []
    checker = prepare(memory, picture)
    outward = to_user(picture, (0, 0, checker.pyramid.width, checker.pyramid.height))
    parts = search(checker) if everywhere else []
    if near:
        parts.append(reconsidered(checker, _as_before(memory, near, outward)))
    if not any(part.views for part in parts):
        return []
    return _detections(checker, sightings(checker, joined(*parts)), picture, outward, min_confidence)


def _as_before(memory: Memory, near: Sequence[Detection], outward: Floats) -> Proposals:
    maps = []
    for detection in near:
        corners = np.vstack([frame_corners(memory.model(detection.view)), np.ones(4)])
        placing = np.linalg.lstsq(corners.T, np.array(detection.corners))[0].T
        maps.append(followed_by(placing, np.linalg.inv(outward)))
    return Proposals(
        [detection.view for detection in near], np.array(maps, np.float32), np.zeros(len(near), np.float32)
    )


def _detections(
    checker: Checker, seen: Sightings, picture: Picture, outward: Floats, min_confidence: float
) -> list[Detection]:
    """Give each spot to its likeliest sighting; the others there are its rivals."""
    memory, pyramid = checker.memory, checker.pyramid
    # A larger frame has more places where something small can look right by chance.
    crowding = np.maximum(
        pyramid.width * pyramid.height / VIDEO_AREA * np.minimum(40 / (sizes(seen.maps) + 1e-3), 1) ** 2, 1
    )
    log_odds = rules_for("locate", CUES).log_odds(seen.cues) - np.log(crowding)
    rows = [row for row in np.argsort(-log_odds).tolist() if log_odds[row] > HOPELESS]
    placings = {row: followed_by(seen.maps[row], outward) for row in rows}
    boxes = {row: bounds(memory.model(seen.views[row]), placings[row], picture) for row in rows}
    claims: list[int] = []
    found = []
    while rows:
        rivals = [row for row in rows if row == rows[0] or boxes[row].overlap(boxes[rows[0]]) > SAME_SPOT]
        rows = [row for row in rows if row not in rivals]
        confidence, best = chances(memory.labels_of([seen.views[row] for row in rivals]), log_odds[rivals])[0]
        row = rivals[best]
        if any(_shared(memory, seen, row, other) > SAME_SPOT for other in claims if boxes[row].overlap(boxes[other])):
            continue
        claims.append(row)
        if confidence >= min_confidence and boxes[row].width * boxes[row].height > 0:
            view = memory.views[seen.views[row]]
            pose = estimate_pose(memory, pyramid, [(view, seen.maps[row])])
            where = placement(memory.model(view.id), placings[row])
            found.append(Detection(view.label, confidence, boxes[row], pose, view.id, *where))
    return sorted(found, key=lambda detection: -detection.confidence)


def _shared(memory: Memory, seen: Sightings, first: int, second: int) -> float:
    """The share of the first sighting's silhouette that lies in the second's. Boxes would join things that only touch."""
    points = seen.maps[first, :, :2] @ memory.model(seen.views[first]).coarse.solid_points() + seen.maps[first, :, 2:]
    there = np.linalg.pinv(seen.maps[second, :, :2]) @ (points - seen.maps[second, :, 2:])
    return float(memory.model(seen.views[second]).fine.covers(np.array([[0, 0, 1, 0]], np.float32), there).mean())
