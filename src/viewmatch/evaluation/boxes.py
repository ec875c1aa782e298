"""Scoring `locate` against the boxes of a manifest."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from viewmatch.drawing.annotate import caption, draw_box
from viewmatch.drawing.palette import INK
from viewmatch.drawing.text import draw_text, line_height, text_width
from viewmatch.evaluation.thumbnails import jpeg
from viewmatch.media.picture import Box, Picture
from viewmatch.media.sources import Item
from viewmatch.media.transform import shrink
from viewmatch.recognition.results import Detection

MIN_OVERLAP = 0.5
DRAWING_SIDE = 560
MISSED, FALSE = (255, 214, 64), (255, 112, 112)


class Truth(NamedTuple):
    label: str
    box: Box


@dataclass(frozen=True)
class ScoredFrame:
    """One picture's detections, scored against its true boxes."""

    name: str
    overlaps: list[float]
    """Intersection over union, for each box that was found."""
    missed: list[Truth]
    false: list[Detection]
    seconds: float
    drawing: bytes | None
    """A JPEG, kept for pictures with a mistake only."""
    item: Item | None = None

    def to_json(self) -> dict[str, Any]:
        missed = [{"label": label, "box": [round(number, 1) for number in box]} for label, box in self.missed]
        return {"source": self.name, "missed": missed, "false": [found.to_json() for found in self.false]}


def frames_to_search(items: Iterable[Item], objects: Collection[str]) -> list[tuple[Item, list[Truth]]]:
    """The pictures in which every taught object has a box, with those boxes. Empty if no object has a box at all.

    A picture that shows only unknown objects is included, since nothing should be detected in it.
    """
    pictures = defaultdict(list)
    for item in items:
        if not item.is_video:
            pictures[item.path].append(item)
    frames = []
    for rows in pictures.values():
        known = [row for row in rows if row.label in objects]
        if all(row.box for row in known):
            frames.append((rows[0], [Truth(row.label, row.box) for row in known if row.label and row.box]))
    return frames if any(truths for _, truths in frames) else []


def score_frame(
    name: str, picture: Picture, truths: Sequence[Truth], detections: Sequence[Detection], seconds: float
) -> ScoredFrame:
    """Match detections to boxes greedily, by falling confidence.

    Each takes the unmatched box of its label that it overlaps most, if the intersection over union is at least 0.5.
    """
    missed, overlaps, false = list(truths), [], []
    for detection in sorted(detections, key=lambda detection: -detection.confidence):
        options = [(detection.box.overlap(truth.box), truth) for truth in missed if truth.label == detection.label]
        if options and (best := max(options))[0] >= MIN_OVERLAP:
            overlaps.append(best[0])
            missed.remove(best[1])
        else:
            false.append(detection)
    drawing = jpeg(draw_mistakes(picture, missed, false, DRAWING_SIDE)) if missed or false else None
    return ScoredFrame(name, overlaps, missed, false, seconds, drawing)


def box_figures(frames: Sequence[ScoredFrame]) -> dict[str, Any] | None:
    if not frames:
        return None
    overlaps = [overlap for frame in frames for overlap in frame.overlaps]
    found, missed, false = len(overlaps), sum(len(f.missed) for f in frames), sum(len(f.false) for f in frames)
    return {
        "pictures": len(frames),
        "found": found,
        "missed": missed,
        "false": false,
        "precision": found / (found + false) if found + false else None,
        "recall": found / (found + missed) if found + missed else None,
        "f1": 2 * found / (2 * found + missed + false) if found + missed + false else None,
        "median_overlap": float(np.median(overlaps)) if overlaps else None,
        "median_ms": 1000 * float(np.median([frame.seconds for frame in frames])),
    }


def draw_mistakes(picture: Picture, missed: Sequence[Truth], false: Sequence[Detection], side: int) -> Image.Image:
    """Draw missed and false boxes. They often coincide, so one kind is captioned below and the other above."""
    small = shrink(picture, side)
    image = Image.fromarray(small.pixels)
    size = max(11, round(max(image.size) / 50))
    marks = [(truth.box, f"missed: {truth.label}", MISSED) for truth in missed]
    marks += [(found.box, f"false: {caption(found)}", FALSE) for found in false]
    marks = [(Box(*(number / small.scale for number in box)), text, colour) for box, text, colour in marks]
    for box, _, colour in marks:
        draw_box(image, box, colour)
    for box, text, colour in marks:
        width, height = text_width(text, size, image.width) + 6, line_height(size)
        top = box.top + box.height if colour == MISSED else box.top - height
        left, top = max(min(box.left, image.width - width), 0), max(min(top, image.height - height), 0)
        ImageDraw.Draw(image).rectangle((left, top, left + width, top + height), colour)
        draw_text(image, (left + 3, top), text, size, INK, image.width)
    return image
