"""Decide: the zones of one camera in a frame, each with its best label and the probability that this is right."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.logistic import fitted
from viewmatch.recognition.results import ZoneState
from viewmatch.recognition.zones.camera import SAME_CAMERA, CoarseFrame, FixedCamera, surroundings
from viewmatch.recognition.zones.classifier import Example, Scored, StateClassifier
from viewmatch.recognition.zones.extraction import Crops, seen_crops, shifted


def confidence(terms: Mapping[str, Doubles], has_rival: np.ndarray) -> Doubles:
    """The confidence of each zone. Without a rival label, it depends on the distance from the taught views."""
    state = np.where(
        has_rival, fitted("zones", "state").probability(terms), fitted("zones", "alone").probability(terms)
    )
    return state * fitted("zones", "visible").probability(terms)


class CameraZones:
    """The zones of one camera. `places` are (zones, 2, 2) rectangles in its first frame, and `zones` their views."""

    def __init__(self, camera: FixedCamera, places: Doubles, zones: Sequence[Mapping[str, Sequence[Example]]]) -> None:
        self._camera, self._places, self._around = camera, places, surroundings(places)
        self._zones = zones
        # A label that was only seen in night mode has no colours to compare.
        self._is_grey = np.array(
            [any(all(one.is_grey for one in own) for own in zone.values()) for zone in self._zones]
        )
        self._classifiers: dict[bool, StateClassifier] = {}
        self._lock = threading.Lock()

    def states(self, picture: Picture, frame: CoarseFrame) -> list[ZoneState]:
        """The state of each zone, without a threshold. It has no label if it is out of view or on another camera."""
        places, found = self.examine(picture, frame)
        corners = (places + 0.5) * picture.pixels.shape[1::-1] * picture.scale + picture.origin
        boxes = [Box(left, top, right - left, bottom - top) for (left, top), (right, bottom) in corners.tolist()]
        states: dict[int, ZoneState] = {}
        for rows, (labels, views, has_rival, terms) in found:
            sureness = confidence(terms, has_rival).tolist()
            states |= {row: ZoneState(labels[row], sureness[row], labels[row], views[row], boxes[row]) for row in rows}
        return [states.get(row) or ZoneState(None, 0.0, None, None, box) for row, box in enumerate(boxes)]

    def examine(self, picture: Picture, frame: CoarseFrame) -> tuple[Doubles, list[tuple[list[int], Scored]]]:
        """Where the zones lie, and their scores in colour and in grey, each with the zones that it applies to."""
        placement = self._camera.place(frame)
        if placement.likeness < SAME_CAMERA:
            return self._places, []
        places, found = shifted(self._places, placement.warp), []
        colours, shown = seen_crops(picture, places)
        crops = Crops(colours, frame.exposure, self._camera.lighting(frame))
        around = self._camera.unchanged(placement.edges, self._around)
        for grey in (False, True):
            if rows := np.flatnonzero(shown & ((self._is_grey | frame.is_grey) == grey)).tolist():
                scored = self._classifier(grey).score(crops.cells(grey))
                scored.terms["surroundings"] = around
                found.append((rows, scored))
        return places, found

    def _classifier(self, grey: bool) -> StateClassifier:
        with self._lock:
            if grey not in self._classifiers:
                self._classifiers[grey] = StateClassifier(self._zones, grey)
            return self._classifiers[grey]
