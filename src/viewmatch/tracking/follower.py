"""Keeping hold of one thing through the frames in which no taught view of it is verified.

Its detection then has a rougher box, a lower confidence and no pose, and nothing is written to the gallery. A thing
that is lost is looked for by its colours, all over the frame, for as long as it keeps its id.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.results import Detection
from viewmatch.tracking.appearance import Appearance, Region, Sighting


@dataclass(frozen=True)
class Following:
    likeness: float = 0.33
    """To its recent looks. The best of a patch of backdrop seldom reaches 0.3."""
    likeness_after_loss: float = 0.38
    colour: float = 0.45
    frames_per_verification: int = 15
    """So that a brief false detection is not followed for long."""
    most_frames: int = 300
    most_things: int = 8
    """In one frame, which bounds its time."""


_IDLE_FRAMES = 20
"""After so many verified frames in a row the looks are dropped, so that a thing that is easy to find costs nothing."""
_FADING = 0.98
_TILTED = 20
"""Degrees, beyond which the looks are too unlike those in the upright box of a verified frame to be mixed with them."""
_UNCHANGED, _STILL = 0.9, 0.02


class Follower:
    def __init__(self, settings: Following) -> None:
        self._settings = settings
        self._verified: deque[tuple[Picture, Detection]] = deque(maxlen=2)
        self._appearance: Appearance | None = None
        self._region = Region(0, 0, 0, 0)
        self._frames_left, self._run, self._lost = -settings.frames_per_verification, 0, False

    def verified(self, picture: Picture, found: Detection) -> None:
        # One poor verification does not undo the sure ones before it.
        earlier = _FADING * self._verified[-1][1].confidence if self._verified else 0.0
        self._verified.append((picture, replace(found, confidence=max(found.confidence, earlier))))
        self._frames_left = min(self._frames_left + self._settings.frames_per_verification, self._settings.most_frames)
        if self._run > _IDLE_FRAMES or abs(self._region.angle) > _TILTED:
            self._appearance = None
        self._region, self._run, self._lost = Region.of(found.box), self._run + 1, False
        if self._appearance:
            self._appearance.learn(picture, self._region, verified=True)

    def give_up(self) -> None:
        """Until it is verified again."""
        self._frames_left = 0

    def follow(self, picture: Picture, expected: Box, taken: list[Box]) -> Detection | None:
        """The thing in this frame, unless it is not to be seen or is where something else has `taken` the place."""
        just_verified, self._run = self._run > 0, 0
        if self._frames_left <= 0:
            return None
        self._frames_left -= 1
        appearance = self._appearance = self._appearance or self._first_looks()
        x, y, *_ = Region.of(expected)
        guesses = [self._region, self._region._replace(x=x, y=y)]
        if self._lost:
            guesses += appearance.likely_places(picture, self._region, 2)
        seen = appearance.find(picture, guesses)
        stayed = math.dist(seen.region[:2], self._region[:2]) < 2 * _STILL * self._region.width
        if just_verified and seen.likeness < _UNCHANGED and stayed and self._stood_still():
            self.give_up()  # It has not turned or blurred but changed, as a button's text does.
            return None
        self._lost = not self._is_it(seen, picture) or any(seen.region.box.overlap(box) > 0.5 for box in taken)
        if self._lost:
            return None
        self._region = seen.region
        appearance.learn(picture, seen.region, verified=False)
        return _carried(self._verified[-1][1], seen, picture)

    def _first_looks(self) -> Appearance:
        (before, earlier), (picture, found) = self._verified
        appearance = Appearance(picture, Region.of(found.box))
        if found.box.overlap(earlier.box) > 0.5:
            appearance.learn(before, Region.of(earlier.box), verified=True)
        return appearance

    def _stood_still(self) -> bool:
        return self._verified[0][1].box.overlap(self._verified[1][1].box) > 1 - _STILL

    def _is_it(self, seen: Sighting, picture: Picture) -> bool:
        least = self._settings.likeness_after_loss if self._lost else self._settings.likeness
        in_frame = seen.region.box.overlap(_within(seen.region.box, picture)) > 0.5
        return in_frame and seen.likeness >= least and seen.colour >= self._settings.colour


def _within(box: Box, picture: Picture) -> Box:
    first = np.array(picture.origin)
    last = first + picture.scale * np.array(picture.pixels.shape[1::-1])
    start, stop = np.clip([box[:2], np.add(box[:2], box[2:])], first, last)
    return Box(*start.tolist(), *(stop - start).tolist())


def _carried(found: Detection, seen: Sighting, picture: Picture) -> Detection:
    """The last verified detection, moved along. Which side it shows is no longer known."""
    before, now = Region.of(found.box), seen.region
    zoom, angle = float(now.width / before.width), float((found.angle + now.angle + 180) % 360 - 180)
    offsets = np.array([complex(x - before.x, y - before.y) for x, y in found.corners])
    moved = offsets * zoom * np.exp(-1j * np.radians(now.angle)) + complex(now.x, now.y)
    corners = tuple((corner.real, corner.imag) for corner in moved.tolist())
    confidence = found.confidence * min(0.4 + 0.75 * seen.likeness, 1)
    return Detection(
        found.label, confidence, _within(now.box, picture), None, found.view, angle, found.scale * zoom, corners
    )
