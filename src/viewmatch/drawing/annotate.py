"""An answer, drawn on its picture."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from viewmatch.drawing.palette import INK, label_colour
from viewmatch.drawing.text import Colour, draw_text, line_height, text_width
from viewmatch.media.picture import Box
from viewmatch.media.poses import ANGLE_AXES
from viewmatch.recognition.results import Detection, Match, ZoneState

AXIS_COLOURS = (255, 60, 50), (60, 220, 70), (70, 130, 255)
"""x, y and z, as in most 3-D programs."""
HIDDEN = 0.1
"""The largest share of a tag that may cover other objects and tags."""


def annotate(pixels: NDArray[np.uint8], answer: Match | Sequence[Detection], scale: float = 1.0) -> Image.Image:
    """A copy of the pixels with a box and a tag for each detection, or with a match's tag and outline.

    A thing with a metric pose has its outline and axes in place of the box. `scale` is the `Picture.scale` of the
    pixels: the answer's coordinates are divided by it.
    """
    image = Image.fromarray(pixels)
    size = max(11, round(max(image.size) / 50))
    if isinstance(answer, Match):
        if answer.label is not None and answer.corners is not None:
            draw_outline(image, np.array(answer.corners) / scale, label_colour(answer.label))
        zones = {name: state for name, state in answer.zones.items() if state.closest}  # Not those of other cameras.
        _draw_zones(image, zones, scale, size)
        if answer.candidates or not zones:
            _draw_tag(image, _tag_box(image, answer, size, 0, 0), answer, size)
        return image
    boxes = [Box(*(number / scale for number in detection.box)) for detection in answer]
    for detection, box in zip(answer, boxes, strict=True):
        if detection.fit is None:
            draw_box(image, box, label_colour(detection.label))
        else:
            for line in detection.fit.outline or [detection.corners]:
                draw_outline(image, np.array(line) / scale, label_colour(detection.label))
            _draw_axes(image, np.array(detection.fit.axes) / scale)
    _draw_tags(image, answer, boxes, size)  # Last, so that no line crosses them.
    return image


def caption(answer: Match | Detection) -> str:
    """Such as `mug 97% · yaw 42°`."""
    return "unknown" if answer.label is None else answer.label + _details(answer)


def draw_box(image: Image.Image, box: Box, colour: Colour) -> None:
    left, top, right, bottom = box.left, box.top, box.left + box.width, box.top + box.height
    draw_outline(image, np.array([(left, top), (right, top), (right, bottom), (left, bottom)]), colour)


def draw_outline(image: Image.Image, corners: NDArray[np.floating], colour: Colour) -> None:
    """A closed line with a dark rim, which shows on any backdrop."""
    _draw_line(image, np.array([*corners, *corners[:2]]), colour)


def _draw_axes(image: Image.Image, axes: NDArray[np.floating]) -> None:
    for end, colour in zip(axes[1:], AXIS_COLOURS, strict=True):
        _draw_line(image, np.array([axes[0], end]), colour)


def _draw_line(image: Image.Image, places: NDArray[np.floating], colour: Colour) -> None:
    width = max(2, round(max(image.size) / 320))
    # A point near the camera's plane projects further than Pillow can count.
    points = [(x, y) for x, y in np.round(places).clip(-(10**6), 10**6).tolist()]
    pen = ImageDraw.Draw(image)
    pen.line(points, INK, width + 2, joint="curve")
    pen.line(points, colour, width, joint="curve")


def _draw_tags(image: Image.Image, found: Sequence[Detection], boxes: Sequence[Box], size: int) -> None:
    """Put each tag where it covers least. If there is no room, as on a full shelf, it goes inside its own box."""
    tags: list[Box] = []
    for detection, box in zip(found, boxes, strict=True):
        width = _tag_box(image, detection, size, 0, 0).width
        tops = box.top - line_height(size), box.top + box.height
        places = [
            _tag_box(image, detection, size, x, y) for y in tops for x in (box.left, box.left + box.width - width)
        ]
        others = np.reshape([*tags, *(other for other in boxes if other is not box)], (-1, 4))
        hidden = [_shared_area(place, others) for place in places]
        place = places[int(np.argmin(hidden))]
        if min(hidden) > HIDDEN * place.width * place.height:
            place = _draw_label_within(image, detection.label, box, size)
        else:
            _draw_tag(image, place, detection, size)
        tags.append(place)


def _shared_area(box: Box, others: NDArray[np.floating]) -> float:
    ends = np.minimum(others[:, :2] + others[:, 2:], np.add(box[:2], box[2:]))
    return float(np.maximum(ends - np.maximum(others[:, :2], box[:2]), 0).prod(axis=1).sum())


def _draw_label_within(image: Image.Image, label: str, box: Box, size: int) -> Box:
    """Draw the label in small letters along the lower edge of the box."""
    small, room = max(9, min(size, round(min(box.height, box.width) / 7))), max(round(box.width) - 4, 12)
    strip = Box(box.left, box.top + box.height - small - 3, text_width(label, small, room) + 3, small + 3)
    edges = strip.left, strip.top, strip.left + strip.width, strip.top + strip.height
    ImageDraw.Draw(image).rectangle(edges, label_colour(label))
    draw_text(image, (strip.left + 2, strip.top - small // 5), label, small, INK, room)
    return strip


def _draw_zones(image: Image.Image, zones: Mapping[str, ZoneState], scale: float, size: int) -> None:
    """Each tag stays inside its box, since zones often lie side by side."""
    boxes = [Box(*(number / scale for number in state.box)) for state in zones.values()]
    for state, box in zip(zones.values(), boxes, strict=True):
        draw_box(image, box, label_colour(state.label))
    for (name, state), box in zip(zones.items(), boxes, strict=True):
        small, room = max(9, min(size, round(min(box.height, box.width) / 7))), max(round(box.width) - 4, 30)
        for line, text in enumerate((name, state.label or "unknown")):
            left, top = max(box.left, 0), max(box.top, 0) + line * line_height(small)
            edges = left, top, left + text_width(text, small, room) + 4, top + line_height(small)
            ImageDraw.Draw(image).rectangle(edges, label_colour(state.label))
            draw_text(image, (left + 2, top), text, small, INK, room)


def _details(answer: Match | Detection) -> str:
    text = f" #{answer.id}" if isinstance(answer, Detection) and answer.id is not None else ""
    if answer.confidence is not None:
        text += f" {min(answer.confidence, 0.99):.0%}"  # Rounding must not claim certainty.
    if isinstance(answer, Detection) and answer.translation is not None:
        return f"{text} · {np.linalg.norm(answer.translation):,.0f} mm"
    for axis, value in (answer.pose or {}).items():
        text += f" · {axis} {round(value)}°" if axis in ANGLE_AXES else f" · {axis} {round(value, 2) + 0:.8g}"
    return text


def _tag_box(image: Image.Image, answer: Match | Detection, size: int, left: float, top: float) -> Box:
    """The box of a tag, as near to (left, top) as the picture's edges allow."""
    width = sum(text_width(text, size, room) for text, room in _tag_parts(image, answer, size)) + size * 2 // 3
    height = line_height(size)
    return Box(max(min(left - 1, image.width - width), 0), max(min(top, image.height - height), 0), width, height)


def _draw_tag(image: Image.Image, tag: Box, answer: Match | Detection, size: int) -> None:
    edges = (tag.left, tag.top, tag.left + tag.width, tag.top + tag.height)
    ImageDraw.Draw(image).rounded_rectangle(edges, size // 5, label_colour(answer.label))
    left = tag.left + size // 3
    for text, room in _tag_parts(image, answer, size):
        draw_text(image, (left, tag.top), text, size, INK, room)
        left += text_width(text, size, room)


def _tag_parts(image: Image.Image, answer: Match | Detection, size: int) -> list[tuple[str, int]]:
    """The label and the details, each with its greatest width.

    They are drawn separately, so that a long label cannot push the numbers out, and a right-to-left one cannot reorder
    them.
    """
    if answer.label is None:
        return [("unknown", image.width)]
    room = min(image.width - size, 16 * size)
    return [(answer.label, room), (_details(answer), image.width - size - text_width(answer.label, size, room))]
