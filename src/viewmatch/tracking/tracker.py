"""Following objects from frame to frame, with few full searches and with ids that last."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.recognition.results import Detection
from viewmatch.tracking.follower import Follower, Following


class Locate(Protocol):
    def __call__(
        self, picture: Picture, *, min_confidence: float, near: Sequence[Detection], search: bool
    ) -> list[Detection]: ...


_KEEPING_CONFIDENCE = 0.15
"""Enough for an object that is where it was a moment ago. With one threshold, a borderline object would flicker."""
_SEARCH_COST = 6
"""Frames that pay for one full search, so that at most one in six has one, whatever the video shows."""
_SAVINGS = 3 * _SEARCH_COST
_LONGEST_WAIT = 12
"""Frames between searches while nothing new moves. Something newly taught is found after this many at most."""
_MEMORY = 30
"""Frames for which a lost object keeps its id."""
_COASTING = 5
"""Frames for which a lost object is still looked for where its motion would have taken it."""
_CHANGED_LEVELS = 24
_CUT_SHARE, _MOTION_SHARE = 0.4, 0.002


@dataclass
class _Track:
    found: Detection
    seen: int
    follower: Follower
    velocity: NDArray[np.float64] | None = None
    """Pixels a frame; None until it has been seen twice."""
    misses: int = 0
    verified: bool = True
    """Whether a taught view fitted it in the last frame."""

    def expected(self, frame: int) -> Detection:
        if self.velocity is None:
            return self.found
        return moved(self.found, *(self.velocity * (frame - self.seen)).tolist())

    def update(self, found: Detection, frame: int) -> None:
        step = np.subtract(centre(found), centre(self.found)) / (frame - self.seen)
        self.velocity = step if self.velocity is None else (2 * self.velocity + step) / 3
        self.found, self.seen, self.misses = replace(found, id=self.found.id), frame, 0


class Tracker:
    """Aligns the known objects anew in each frame, and searches after a cut, after a loss, and now and then.

    An object that no taught view fits for the moment is followed by its present looks.
    """

    def __init__(self, locate: Locate, min_confidence: float | None = None, following: Following | None = None) -> None:
        self._locate, self._following = locate, following or Following()
        self._to_begin = MIN_CONFIDENCE if min_confidence is None else min_confidence
        self._to_keep = _KEEPING_CONFIDENCE if min_confidence is None else min_confidence
        self._tracks: list[_Track] = []
        self._ids = count(1)
        self._credit, self._waited = _SAVINGS, 0
        self._urgent = self._restless = False
        self._previous = self._searched = np.empty(0, np.int16)

    def __call__(self, picture: Picture, frame: int) -> list[Detection]:
        """The objects in the frame of this number. Numbers must rise, but may skip."""
        self._credit, self._waited = min(self._credit + 1, _SAVINGS), self._waited + 1
        samples = _samples(picture)
        is_cut = _changed_share(samples, self._previous) > _CUT_SHARE
        self._urgent |= is_cut
        self._previous = samples
        near = [track.expected(frame) for track in self._tracks if track.misses <= _COASTING]
        if not self._wants_search(samples):
            found = self._find(picture, near, False) if near else []
            pairs = self._pairs(found, frame)
            self._urgent |= any(track.verified and row not in pairs.values() for row, track in enumerate(self._tracks))
            if not self._wants_search(samples):
                return self._update(picture, found, pairs, frame, is_cut)
        found = self._find(picture, near, True)
        pairs = self._pairs(found, frame)
        # Motion that brought nothing new is mostly that of known things or of strangers, and will go on.
        self._restless = len(pairs) == len(found) and not is_cut and self._has_moved(samples)
        self._credit, self._waited, self._urgent, self._searched = self._credit - _SEARCH_COST, 0, False, samples
        return self._update(picture, found, pairs, frame, is_cut)

    def _find(self, picture: Picture, near: list[Detection], search: bool) -> list[Detection]:
        return [
            new
            for new in self._locate(picture, min_confidence=self._to_keep, near=near, search=search)
            if new.confidence >= self._to_begin
            or any(old.label == new.label and old.box.overlap(new.box) > 0.5 for old in near)
        ]

    def _wants_search(self, samples: NDArray[np.int16]) -> bool:
        if self._urgent:
            return self._credit >= _SEARCH_COST
        # Mere motion may not spend the savings, which are there to answer a cut or a loss at once.
        if self._credit < _SAVINGS:
            return False
        holds_all = bool(self._tracks) and all(track.verified for track in self._tracks)
        return self._waited >= _LONGEST_WAIT or (not (self._restless and holds_all) and self._has_moved(samples))

    def _has_moved(self, samples: NDArray[np.int16]) -> bool:
        return _changed_share(samples, self._searched) > _MOTION_SHARE

    def _pairs(self, found: list[Detection], frame: int) -> dict[int, int]:
        """The track of each detection that has one, such that all lie as near as can be to where they were expected."""
        from scipy.optimize import linear_sum_assignment

        if not found or not self._tracks:
            return {}
        costs = np.array([[_distance(new, track, frame) for track in self._tracks] for new in found])
        rows, columns = linear_sum_assignment(np.minimum(costs, 1))
        return {
            row: column for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if costs[row, column] < 1
        }

    def _update(
        self, picture: Picture, found: list[Detection], pairs: dict[int, int], frame: int, is_cut: bool
    ) -> list[Detection]:
        for track in self._tracks:
            track.misses, track.verified = track.misses + 1, False
        for row, new in enumerate(found):
            if row in pairs:
                track = self._tracks[pairs[row]]
                track.update(new, frame)
            else:
                track = _Track(replace(new, id=next(self._ids)), frame, Follower(self._following))
                self._tracks.append(track)
            track.verified = True
            track.follower.verified(picture, new)
        self._follow(picture, [new.box for new in found], frame, is_cut)
        self._tracks = [track for track in self._tracks if track.misses <= _MEMORY]
        return [track.found for track in self._tracks if not track.misses]

    def _follow(self, picture: Picture, taken: list[Box], frame: int, is_cut: bool) -> None:
        """Look for the tracks that were not verified by their present looks, those seen last first."""
        missed = sorted((track for track in self._tracks if track.misses), key=lambda track: track.misses)
        for track in missed[: self._following.most_things]:
            expected = track.expected(frame) if track.misses <= _COASTING else track.found
            followed = track.follower.follow(picture, expected.box, taken)
            if followed and followed.confidence >= self._to_keep:
                track.update(followed, frame)
                taken.append(followed.box)
            elif is_cut:
                track.follower.give_up()


def centre(found: Detection) -> tuple[float, float]:
    return found.box.left + found.box.width / 2, found.box.top + found.box.height / 2


def moved(found: Detection, right: float, down: float) -> Detection:
    box = found.box._replace(left=found.box.left + right, top=found.box.top + down)
    return replace(found, box=box, corners=tuple((x + right, y + down) for x, y in found.corners))


def _distance(found: Detection, track: _Track, frame: int) -> float:
    """From where the track was expected; from 1 on, it is another object."""
    if found.label != track.found.label:
        return np.inf
    # Each axis has its own reach, or a tall thing's id could jump to its neighbour on the shelf.
    reach = 1.5 * np.maximum(track.found.box[2:], 1)

    def offset(other: Detection) -> float:
        return float(np.hypot(*(np.subtract(centre(found), centre(other)) / reach)))

    distance = offset(track.expected(frame))
    if track.misses:  # It may as well have stopped while it was out of sight.
        distance = min(distance, offset(track.found) + 0.2)
    # Of two tracks that fit alike, the one seen more recently is the likelier.
    return distance + 0.2 * track.misses / _MEMORY


def _samples(picture: Picture) -> NDArray[np.int16]:
    """Some 2,000 pixels on a grid, which is fine enough to notice the smallest object that can be located."""
    step = max(max(picture.pixels.shape[:2]) // 48, 1)
    return picture.pixels[step // 2 :: step, step // 2 :: step].astype(np.int16)


def _changed_share(samples: NDArray[np.int16], earlier: NDArray[np.int16]) -> float:
    if samples.shape != earlier.shape:
        return 1.0
    return float(np.mean(np.abs(samples - earlier) > _CHANGED_LEVELS))
