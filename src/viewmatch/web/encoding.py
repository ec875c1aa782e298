"""Results as JSON, with what the page needs to draw them if the client asks for an `overlay`."""

from typing import Any

import numpy as np

from viewmatch.geometry.transforms import corners, transformed
from viewmatch.media.picture import Box
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.results import Detection, Match
from viewmatch.web.forms import InspectOptions, LocateOptions, RecognizeOptions

Json = dict[str, Any]


def box_json(box: Box | None) -> list[float] | None:
    return None if box is None else [round(float(number), 1) for number in box]


def recognized(match: Match, options: RecognizeOptions) -> Json:
    answer = match.to_json()
    if options.overlay:
        for name, state in match.zones.items():
            answer["zones"][name] |= {"box": np.round(state.box, 1).tolist(), "view": state.view}
    return answer


def located(detections: list[Detection], options: LocateOptions) -> Json:
    def overlay(found: Detection) -> Json:
        if not (options.overlay and found.fit):
            return {}
        lines = [np.round(line, 1).tolist() for line in (found.fit.axes, *found.fit.outline)]
        return {"axes": lines[0], "outline": lines[1:]}

    return {"detections": [found.to_json() | overlay(found) for found in detections]}


def inspected(found: Inspection, options: InspectOptions) -> Json:
    if not (options.overlay and found.map):
        return found.to_json()
    rows, columns = found.map.values.shape
    return found.to_json() | {"corners": transformed(found.map.matrix, corners(0, 0, columns, rows)).round(1).tolist()}
