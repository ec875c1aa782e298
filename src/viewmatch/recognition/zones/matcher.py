"""The state of every zone in a frame. Nothing needs proposing: each of a zone's labels is a hypothesis, at its box."""

import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.density.zone_cells import SIDE
from viewmatch.features.colourless import LUMA, OTHER_MIXES, Mix
from viewmatch.geometry.transforms import transformed
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.decision import Decision, calibrated
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.method import View, ViewSource, Zone
from viewmatch.recognition.proposers.protocol import Hypothesis
from viewmatch.recognition.results import ZoneState
from viewmatch.recognition.zones.camera import ALIGNED, Camera, Nudge, Overview, surroundings
from viewmatch.recognition.zones.extraction import Crops, rectangle, seen_crops, taught_crop
from viewmatch.recognition.zones.verifier import Example, Siblings, Weighing


@dataclass(frozen=True)
class Zones:
    weighing: Weighing = Weighing()
    deciding: Decision = field(default_factory=lambda: calibrated("zones"))


class Examined(NamedTuple):
    evidence: list[Evidence]
    """For each of the zone's labels; none if the zone is out of the picture, or only colour could tell."""
    box: Box


class ZoneMatcher:
    """As with a `Matcher`, many threads may ask at once, and `add` and `remove` run only while nothing else does."""

    def __init__(self, source: ViewSource, settings: Zones | None = None) -> None:
        self._source, self._settings = source, settings or Zones()
        self.views: dict[int, View] = {}
        self._lock = threading.Lock()
        self._model: tuple[frozenset[int], _Model] | None = None

    def add(self, views: Sequence[View]) -> None:
        self.views |= {view.id: view for view in views}
        self._model = None

    def remove(self, views: Collection[int]) -> None:
        for view in views:
            self.views.pop(view, None)
        self._model = None

    @property
    def needed_side(self) -> float:
        """The longer side of a frame in which every zone has the pixels that are compared."""
        zones = {view.zone for view in self.views.values() if view.zone}
        return max((SIDE * max(zone.frame_size) / min(zone.box.width, zone.box.height) for zone in zones), default=0)

    def states(self, picture: Picture, exclude: Collection[int] = ()) -> dict[str, ZoneState]:
        """Each names its closest label: the gallery applies the threshold for "unknown"."""
        states = {}
        for name, (evidence, box) in self.examine(picture, exclude).items():
            states[name] = ZoneState(None, 0.0, None, None, box)
            if evidence:
                (best, *_), confidence, _ = self._settings.deciding.decide(evidence)
                states[name] = ZoneState(best.label, confidence, best.label, best.hypothesis.view, box)
        return states

    def examine(self, picture: Picture, exclude: Collection[int] = ()) -> dict[str, Examined]:
        left_out = frozenset(view for view in exclude if view in self.views)
        if len(left_out) == len(self.views):
            return {}
        with self._lock:
            if self._model is None or self._model[0] != left_out:
                views = [view for _, view in sorted(self.views.items()) if view.id not in left_out]
                self._model = left_out, _Model(views, self._source, self._settings)
            model = self._model[1]
        return model.examine(picture)


class _Model:
    """All that follows from the taught views."""

    def __init__(self, views: Sequence[View], source: ViewSource, settings: Zones) -> None:
        cameras = _Cameras(source)
        zones: dict[str, tuple[Zone, Camera, list[_Taught]]] = {}
        for view in views:
            assert view.zone and view.frame_copy
            if view.zone.name not in zones:
                zones[view.zone.name] = view.zone, cameras.of(view.frame_copy), []
            zone, camera, taught = zones[view.zone.name]
            frame, nudge, lighting = cameras.laid_over(view.frame_copy, camera)
            crop = taught_crop(source.picture(view.id), rectangle(zone), nudge.warp)
            taught.append(_Taught(view, Crops(crop[None], frame.exposure, lighting[None]), frame.is_grey))
        self._names, self._places = list(zones), np.array([rectangle(zone) for zone, _, _ in zones.values()])
        self._around = surroundings(self._places)
        self._cameras: dict[Camera, list[int]] = {}
        by_labels: dict[frozenset[str], list[int]] = {}
        for row, (_, camera, taught) in enumerate(zones.values()):
            self._cameras.setdefault(camera, []).append(row)
            by_labels.setdefault(frozenset(one.view.label for one in taught), []).append(row)
        self._groups = [
            (rows, _Group([zones[self._names[row]][2] for row in rows], settings)) for rows in by_labels.values()
        ]

    def examine(self, picture: Picture) -> dict[str, Examined]:
        frame, count = Overview(picture), len(self._names)
        lighting, around, places = np.empty((count, 3), np.float32), np.empty(count), self._places.copy()
        for camera, rows in self._cameras.items():
            nudge, centres = camera.nudge(frame), places[rows].mean(axis=1, keepdims=True)
            places[rows] += transformed(nudge.warp, centres) - centres
            lighting[rows] = camera.lighting(frame)
            around[rows] = self._around[rows] @ camera.unchanged(frame, nudge).ravel()
        (colours, shown), boxes, found = seen_crops(picture, places), list(_boxes(picture, places)), {}
        for rows, group in self._groups:
            seen = Crops(colours[rows], frame.exposure, lighting[rows])
            for row, evidence in zip(rows, group.evidence(seen, around[rows], frame.is_grey), strict=True):
                found[self._names[row]] = Examined(evidence if shown[row] else [], boxes[row])
        return {name: found[name] for name in self._names}


class _Taught(NamedTuple):
    view: View
    crop: Crops
    is_grey: bool


class _Group:
    """Zones with the same labels."""

    def __init__(self, zones: Sequence[Sequence[_Taught]], settings: Zones) -> None:
        self._zones, self._settings = zones, settings
        self._siblings: dict[Mix | None, Siblings] = {}
        # A label that was only seen in night mode has no colours to compare.
        coloured = {(one.view.zone, one.view.label) for zone in zones for one in zone if not one.is_grey}
        self._has_colours = coloured == {(one.view.zone, one.view.label) for zone in zones for one in zone}

    def evidence(self, seen: Crops, around: Doubles, is_grey: bool) -> list[list[Evidence]]:
        """For each zone. There is none where the winner depends on how colours turn grey."""
        if self._has_colours and not is_grey:
            return self._under(None, seen, around)
        trials = zip(*(self._under(mix, seen, around) for mix in (LUMA, *OTHER_MIXES)), strict=True)
        score = self._settings.deciding.score
        return [mixes[0] if len({max(one, key=score).label for one in mixes}) == 1 else [] for mixes in trials]

    def _under(self, mix: Mix | None, seen: Crops, around: Doubles) -> list[list[Evidence]]:
        if mix not in self._siblings:
            examples = [[Example(one.view, one.crop.cells(mix)[0]) for one in zone] for zone in self._zones]
            self._siblings[mix] = Siblings(examples, self._settings.weighing, mix is not None)
        siblings, unmoved = self._siblings[mix], np.eye(3)
        views, values = siblings.measure(seen.cells(mix))
        names = [*values, "surroundings"]
        table = np.dstack([*values.values(), np.broadcast_to(around[:, None], np.shape(views))]).tolist()
        return [
            [
                Evidence(Hypothesis(view, unmoved), label, dict(zip(names, measured, strict=True)))
                for view, label, measured in zip(closest, siblings.labels, numbers, strict=True)
            ]
            for closest, numbers in zip(views, table, strict=True)
        ]


class _Cameras:
    """The copies of frames, by their keys, sorted into the cameras that took them."""

    def __init__(self, source: ViewSource) -> None:
        self._source = source
        self._cameras: list[Camera] = []
        self._frames: dict[str, Overview] = {}
        self._laid: dict[tuple[str, Camera], tuple[Overview, Nudge, Floats]] = {}

    def of(self, key: str) -> Camera:
        for camera in self._cameras:
            if (key, camera) in self._laid or camera.nudge(self._frame(key)).correlation >= ALIGNED:
                return camera
        self._cameras.append(camera := Camera(self._frame(key)))
        self._laid[key, camera] = camera.first, Nudge(np.eye(3), 1), np.zeros(3, np.float32)
        return camera

    def laid_over(self, key: str, camera: Camera) -> tuple[Overview, Nudge, Floats]:
        """The frame, and its nudge and lighting against the camera's first."""
        if (key, camera) not in self._laid:
            frame = self._frame(key)
            camera.add(frame, nudge := camera.nudge(frame))
            self._laid[key, camera] = frame, nudge, camera.lighting(frame)
        return self._laid[key, camera]

    def _frame(self, key: str) -> Overview:
        if key not in self._frames:
            self._frames[key] = Overview(self._source.frame_copy(key))
        return self._frames[key]


def _boxes(picture: Picture, places: Doubles) -> Iterator[Box]:
    corners = (places + 0.5) * picture.pixels.shape[1::-1] * picture.scale + picture.origin
    return (Box(left, top, right - left, bottom - top) for (left, top), (right, bottom) in corners.tolist())
