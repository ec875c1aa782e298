"""Finding every taught object in a frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from viewmatch.features.colourless import is_grey
from viewmatch.features.pyramid import Floats, pyramid_of_planes
from viewmatch.features.reduction import reduce
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.objects.checking import Checker
from viewmatch.recognition.objects.decision import chances, rules_for
from viewmatch.recognition.objects.maps import applied, followed_by, inverse, sizes
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.placement import bounds, frame_corners, levelled, placement, to_user
from viewmatch.recognition.objects.proposals import Proposals, joined
from viewmatch.recognition.objects.searching import CUES, reconsidered, search, sightings
from viewmatch.recognition.objects.shelf import Model
from viewmatch.recognition.objects.sides import best_sides, has_sides
from viewmatch.recognition.objects.subject import NO_BACKDROP, working_size
from viewmatch.recognition.objects.viewpoint import estimate_pose
from viewmatch.recognition.results import Detection, Pose

LEAST_AREA, MOST_AREA = 400 * 300, 2900 * 2200
"""A frame is searched at half its pixels, within these bounds: an object of 48 pixels then still fills a template."""
VIDEO_AREA = 720 * 576 / 2
HOPELESS, SURE = -4.0, 3.0
"""Log-odds below which a sighting is not even a rival, and above which more certainty adds nothing."""
SAME_EXTENT = 0.85
SAME_SPOT, SAME_THING = 0.5, 0.25
"""How far sightings may overlap and still be two objects: of any label, and of one, whose other face it may be."""


class _Sighting(NamedTuple):
    row: int
    label: int
    model: Model
    placing: Floats
    """Into the user's picture."""
    box: Box

    def share_in(self, other: "_Sighting") -> float:
        """Of the silhouettes. Boxes would join things that only touch."""
        if not self.box.overlap(other.box):
            return 0.0
        there = applied(followed_by(self.placing, inverse(other.placing)), self.model.coarse.solid_points())
        return float(other.model.fine.covers(there).mean())

    def repeats(self, other: "_Sighting") -> bool:
        if self.label == other.label:
            return max(self.share_in(other), other.share_in(self)) > SAME_THING
        return self.share_in(other) > SAME_SPOT


def prepare(memory: Memory, picture: Picture) -> tuple[Checker, Floats]:
    """The frame at working size, and the map from there into the user's picture."""
    rows, columns, _ = picture.pixels.shape
    area = min(max(rows * columns / 2, min(LEAST_AREA, 2 * rows * columns), 64**2), MOST_AREA)
    width, height = working_size(columns, rows, area)
    planes = reduce(picture.pixels, width, height)
    return Checker(memory, pyramid_of_planes(planes), is_grey(planes), NO_BACKDROP), to_user(
        picture, (0, 0, width, height)
    )


def locate(
    memory: Memory, picture: Picture, min_confidence: float, near: Sequence[Detection], everywhere: bool
) -> list[Detection]:
    """The detections, most confident first. Those `near` are tried again; other places only with `everywhere`."""
    near = [detection for detection in near if detection.view in memory.views]
    if not memory.views or not (near or everywhere):
        return []
    checker, outward = prepare(memory, picture)
    parts = search(checker) if everywhere else []
    if near:
        parts.append(reconsidered(checker, _as_before(memory, near, inverse(outward))))
    compared = [sightings(checker, part) for part in parts if part.size]
    if not compared:
        return []
    placed, cues = joined(*(placed for placed, _ in compared)), np.concatenate([cues for _, cues in compared])
    return sorted(
        _detections(checker, placed, cues, picture, outward, min_confidence), key=lambda found: -found.confidence
    )


def _as_before(memory: Memory, near: Sequence[Detection], inward: Floats) -> Proposals:
    views, maps = np.array([detection.view for detection in near]), []
    for detection in near:
        corners = np.vstack([frame_corners(memory.shelves.model(detection.view)), np.ones(4)])
        maps.append(followed_by(np.linalg.lstsq(corners.T, np.array(detection.corners))[0].T, inward))
    return Proposals(views, memory.label_numbers(views), np.array(maps, np.float32), np.zeros(len(near), np.float32))


def _detections(
    checker: Checker, placed: Proposals, cues: Floats, picture: Picture, outward: Floats, min_confidence: float
) -> list[Detection]:
    """Give each spot to its likeliest sighting; the others there are its rivals."""
    memory, pyramid = checker.memory, checker.pyramid
    # A larger frame has more places where something small can look right by chance.
    crowding = pyramid.width * pyramid.height / VIDEO_AREA * np.minimum(40 / sizes(placed.maps), 1) ** 2
    log_odds = rules_for("locate", CUES).log_odds(cues) - np.log(np.maximum(crowding, 1))
    # Among sure sightings, a view of the whole thing goes before one of a single face, stretched to fit.
    wholeness = np.log(sizes(placed.maps)) + 3 * placed.scores - 6 * cues[:, CUES.index("stretch")]
    order = np.lexsort((-wholeness, -np.minimum(log_odds, SURE)))
    waiting = []
    for row in order[: np.count_nonzero(log_odds > HOPELESS)].tolist():
        model, placing = memory.shelves.model(placed.views[row]), followed_by(placed.maps[row], outward)
        waiting.append(_Sighting(row, placed.labels[row], model, placing, bounds(model, placing, picture)))

    claims: list[_Sighting] = []
    found = []
    while waiting:
        rivals = [waiting[0], *(other for other in waiting[1:] if other.box.overlap(waiting[0].box) > SAME_SPOT)]
        rows = [rival.row for rival in rivals]
        waiting = [other for other in waiting if other.row not in rows]
        confidence, first = chances([rival.label for rival in rivals], log_odds[rows])[0]
        own = [rival for rival in rivals if rival.label == rivals[first].label]
        as_whole = [own[0], *(rival for rival in own[1:] if rival.box.overlap(own[0].box) > SAME_EXTENT)]
        best = max(as_whole, key=lambda rival: log_odds[rival.row])
        if not best.box.width * best.box.height or any(best.repeats(claim) for claim in claims):
            continue
        claims.append(best)
        if confidence >= min_confidence:
            alike = placed.take(np.array([best.row, *(rival.row for rival in own if rival is not best)]))
            found.append(_detection(checker, alike, confidence, best.box, outward))
    return found


def _detection(checker: Checker, alike: Proposals, confidence: float, box: Box, outward: Floats) -> Detection:
    memory = checker.memory
    pose: Pose | None
    if has_sides(memory, alike.views[0]):
        alike, pose = best_sides(checker, alike)
    else:
        pose = estimate_pose(memory, checker.pyramid, alike)
    view = memory.views[alike.views[0]]
    where = placement(memory.shelves.model(view.id), followed_by(levelled(alike), outward))
    return Detection(view.label, confidence, box, pose, view.id, *where)
