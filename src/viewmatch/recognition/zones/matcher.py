"""The zones of a gallery, sorted into their cameras, and their states in a frame."""

import threading
from collections.abc import Collection, Sequence
from functools import cache, cached_property

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.density.zone_cells import SIDE
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import View, ViewSource, Zone
from viewmatch.recognition.results import ZoneState
from viewmatch.recognition.zones.camera import SAME_CAMERA, CoarseFrame, FixedCamera, Registration, thinned
from viewmatch.recognition.zones.classifier import Example
from viewmatch.recognition.zones.decision import CameraZones
from viewmatch.recognition.zones.extraction import Crops, rectangle, shifted, taught_crop
from viewmatch.verification.registration import Warp

KEPT_VIEWS = 64
"""The most views of one label in one zone that the regression uses."""


class ZoneMatcher:
    """As with a `Matcher`, many threads may ask at once, and `add` and `remove` run only while nothing else does."""

    def __init__(self, source: ViewSource) -> None:
        self._source = source
        self.views: dict[int, View] = {}
        self._lock = threading.Lock()
        self._learned: tuple[frozenset[int], list[str], list[tuple[list[str], CameraZones]]] | None = None

    def add(self, views: Sequence[View]) -> None:
        self.views |= {view.id: view for view in views}
        self._forget_learned()

    def remove(self, views: Collection[int]) -> None:
        for view in views:
            self.views.pop(view, None)
        self._forget_learned()

    @cached_property
    def needed_side(self) -> float:
        """The longer side of a frame in which every zone has the pixels that are compared."""
        zones = {view.zone for view in self.views.values() if view.zone}
        return max((SIDE * max(zone.frame_size) / min(zone.box.width, zone.box.height) for zone in zones), default=0)

    def states(self, picture: Picture, exclude: Collection[int] = ()) -> dict[str, ZoneState]:
        """The state of each zone, with its closest label. The gallery applies the threshold for "unknown"."""
        left_out = frozenset(view for view in exclude if view in self.views)
        if len(left_out) == len(self.views):
            return {}
        with self._lock:
            if self._learned is None or self._learned[0] != left_out:
                views = [view for _, view in sorted(self.views.items()) if view.id not in left_out]
                names = list(dict.fromkeys(view.zone.name for view in views if view.zone))
                self._learned = left_out, names, learn_cameras(views, self._source)
            _, names, cameras = self._learned
        frame = CoarseFrame(picture)
        states: dict[str, ZoneState] = {}
        for own, camera in cameras:
            states |= dict(zip(own, camera.states(picture, frame), strict=True))
        return {name: states[name] for name in names}

    def _forget_learned(self) -> None:
        self._learned = None
        vars(self).pop("needed_side", None)


def learn_cameras(views: Sequence[View], source: ViewSource) -> list[tuple[list[str], CameraZones]]:
    """Each camera with the names of its zones. A zone belongs to the camera that took its first frame."""
    frame = cache(lambda key: CoarseFrame(source.frame_copy(key)))
    place = cache(lambda camera, key: camera.place(frame(key)))
    zones: dict[str, tuple[Zone, str, dict[str, list[View]]]] = {}
    for view in views:
        assert view.zone and view.frame_copy
        zones.setdefault(view.zone.name, (view.zone, view.frame_copy, {}))[2].setdefault(view.label, []).append(view)
    cameras: dict[FixedCamera, list[str]] = {}
    for name, (_, key, _) in zones.items():
        known = (one for one in cameras if one.first is frame(key) or place(one, key).likeness >= SAME_CAMERA)
        cameras.setdefault(next(known, None) or FixedCamera(frame(key)), []).append(name)

    def learned(camera: FixedCamera, names: list[str]) -> CameraZones:
        placements: dict[str | None, Registration] = {}

        def example(view: View, drawn: Doubles, warp: Warp) -> Example:
            whole = frame(view.frame_copy)
            placement = placements[view.frame_copy] = place(camera, view.frame_copy)
            crop = taught_crop(source.picture(view.id), drawn, placement.warp @ warp)
            return Example(view.id, Crops(crop[None], whole.exposure, camera.lighting(whole)), whole.is_grey)

        places, examples = [], []
        for zone, key, labels in (zones[name] for name in names):
            # The box was drawn on the zone's own first frame, by when the camera may have shifted.
            drawn, back = rectangle(zone), np.linalg.inv(place(camera, key).warp)
            places.append(shifted(drawn, back))
            kept = {label: thinned(own, KEPT_VIEWS) for label, own in labels.items()}
            examples.append({label: [example(view, drawn, back) for view in own] for label, own in kept.items()})
        camera.learn(list(placements.values()))
        return CameraZones(camera, np.array(places), examples)

    return [(names, learned(camera, names)) for camera, names in cameras.items()]
