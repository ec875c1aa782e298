"""One tracked object: its last verified detection, its current position, and the confidence of its label."""

import math
from dataclasses import replace

import numpy as np

from viewmatch.geometry.transforms import transformed
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.logistic import sigmoid
from viewmatch.recognition.results import Detection
from viewmatch.tracking.box_tracker import BoxTracker, Sighting, within
from viewmatch.tracking.patches import RotatedBox

_RETRY = 4
"""Frames between attempts to verify a thing that no taught view has fitted of late."""
_STILL, _UNCHANGED = 0.8, 0.02
_FADING = 0.05
"""The log odds that a label loses in each unverified frame in which its box does not move on the background."""
_AGREEING = 0.7


class Track:
    def __init__(self, frame: Features, found: Detection, number: int) -> None:
        self.id, self.label = number, found.label
        self.box_tracker = BoxTracker(frame, found.box)
        self.shown: Detection | None = replace(found, id=number)
        self.is_verified = True
        """Whether a taught view was accepted for it in the last frame."""
        self.hidden = 0
        """Frames since it was last shown."""
        self._odds, self._unfitted, self._stood_still = -math.inf, 0, False
        self.anchor(found, self.box_tracker.region)

    @property
    def wants_verifying(self) -> bool:
        return self._unfitted < 2 or self._unfitted % _RETRY == 0

    @property
    def likely_region(self) -> RotatedBox:
        """Where to try the view of a lost object: alternately its predicted and its last position."""
        return self.box_tracker.region if self._unfitted % (3 * _RETRY) == 0 else self.box_tracker.expected

    def anchor(self, found: Detection, region: RotatedBox) -> None:
        """Record an accepted detection, and the tracked region in the same frame."""
        self._found, self._region, self._unfitted = found, region, 0
        confidence = min(max(found.confidence, 1e-4), 1 - 1e-4)
        self._odds = max(self._odds, math.log(confidence / (1 - confidence)))

    def carried(self, region: RotatedBox) -> Detection:
        """The last verified detection, moved to `region`. It has no pose, because the viewpoint may have changed."""
        found, before = self._found, self._region
        corners = transformed(region.matrix @ np.linalg.inv(before.matrix), np.array(found.corners, np.float64))
        angle = (found.angle + math.degrees(region.angle - before.angle) + 180) % 360 - 180
        scale = found.scale * math.sqrt(region.width * region.height / (before.width * before.height))
        placed = tuple(map(tuple, corners.tolist()))
        return Detection(found.label, found.confidence, region.box, None, found.view, angle, scale, placed)

    def verify(self, frame: Features, found: Detection) -> None:
        self._stood_still = self.is_verified and found.box.overlap(self._found.box) > 1 - _UNCHANGED
        self.box_tracker.confirm(frame, found.box)
        self.anchor(found, self.box_tracker.region)
        self.is_verified = True
        self._show(found)

    def follow(self, frame: Features, seen: Sighting, fitted: Detection | None, threshold: float) -> None:
        """Follow the object by its appearance.

        `fitted` is a detection below the threshold. It still gives the pose if it agrees with the tracked box.
        """
        if seen.stillness > _STILL:
            self._odds -= _FADING
            stayed = self._region.distance(seen.region) < 2 * _UNCHANGED
            if self.is_verified and self._stood_still and stayed and fitted is None:
                self._odds = -math.inf  # It has not moved, so its content has changed, as a button's text can.
        self.box_tracker.settle(frame, seen)
        self.is_verified, self._unfitted = False, self._unfitted + 1
        confidence = float(sigmoid(self._odds)) * seen.confidence
        if self.box_tracker.misses or confidence < threshold:
            self._show(None)
        elif fitted and fitted.box.overlap(seen.region.box) > _AGREEING:
            self._found, self._region, self._unfitted = fitted, seen.region, 0
            self._show(replace(fitted, confidence=confidence))
        else:
            self._show(replace(self.carried(seen.region), confidence=confidence, box=self.box(frame.picture)))

    def skip(self, frame: Features) -> None:
        """Count the object as unseen in a frame in which it was not looked for, or another took its place."""
        self.follow(frame, Sighting(self.box_tracker.region, 0.0, {}, 0.0, 0.0), None, 1.0)

    def box(self, picture: Picture) -> Box:
        return within(self.box_tracker.region.box, picture)

    def _show(self, found: Detection | None) -> None:
        self.shown, self.hidden = (replace(found, id=self.id), 0) if found else (None, self.hidden + 1)
