"""Tracking all the objects in a video, each with a persistent id."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np
from scipy.optimize import linear_sum_assignment

from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.recognition.results import Detection
from viewmatch.tracking.box_tracker import HELD, SAME_PLACE, Sighting
from viewmatch.tracking.patches import RotatedBox
from viewmatch.tracking.searching import Searcher
from viewmatch.tracking.track import Track

MEMORY = 30
"""Frames for which a lost object keeps its id."""
_FITTING_CONFIDENCE = 0.15
"""From this confidence up, a detection that is not accepted may still give a tracked object's pose."""
_MOST_FOLLOWED = 8
"""The most objects in one batch of tracking by appearance, which bounds the time that a frame takes."""


class Locate(Protocol):
    def __call__(
        self, picture: Picture, *, min_confidence: float, near: Sequence[Detection], search: bool
    ) -> list[Detection]: ...


class Tracker:
    """Every detection starts a track. It is placed by a taught view while one fits, and else by its own appearance."""

    def __init__(self, locate: Locate, threshold: float = MIN_CONFIDENCE, limit: int | None = None) -> None:
        self._locate, self._threshold, self._limit = locate, threshold, limit
        self._search = partial(locate, min_confidence=threshold, near=(), search=True)
        self._searcher = Searcher(self._search)
        self._tracks: list[Track] = []
        self._ids, self._has_begun = count(1), False
        self._since_search: list[Features] = []
        """The frame that is being searched, and those after it."""
        self._at_search: dict[Track, RotatedBox] = {}

    def __call__(self, picture: Picture) -> list[Detection]:
        """The objects in the next frame."""
        frame = Features(picture)
        if not self._has_begun:
            self._tracks = [Track(frame, found, next(self._ids)) for found in self._searcher.now(picture)]
            self._has_begun = True
            return self._shown()
        if (found := self._searcher.next_frame()) is not None:
            self._admit(found)
        self._advance(frame)
        misses_something = not self._tracks or any(track.hidden for track in self._tracks)
        if self._searcher.start_if_due(picture, misses_something):
            self._since_search = [frame]
            self._at_search = {one: one.box_tracker.region for one in self._tracks if not one.box_tracker.misses}
        elif self._since_search:
            self._since_search.append(frame)
        return self._shown()

    def start_afresh(self) -> None:
        """Drop all tracks after a gap in the video. Their ids are not used again."""
        self._searcher.rest()
        self._searcher, self._tracks, self._has_begun = Searcher(self._search), [], False
        self._since_search, self._at_search = [], {}

    def rest(self) -> None:
        """Wait until the gallery is no longer in use."""
        self._searcher.rest()

    def _shown(self) -> list[Detection]:
        shown = [track.shown for track in self._tracks if track.shown]
        return sorted(shown, key=lambda found: -found.confidence)[: self._limit]

    def _advance(self, frame: Features) -> None:
        # The most confident come first, so that of two similar objects the one in front keeps a contested place.
        tracks = sorted(self._tracks, key=lambda one: (not one.is_verified, one.hidden, -one.box_tracker.confidence))
        guesses = {track: track.box_tracker.expected for track in tracks if track.is_verified}
        taken = [region.box for region in guesses.values()]
        seen = _look(frame, [track for track in tracks if not track.is_verified][:_MOST_FOLLOWED], taken)
        for track in tracks:
            if not track.is_verified and track.wants_verifying:
                is_held = track in seen and seen[track].confidence >= HELD
                guesses[track] = seen[track].region if is_held else track.likely_region
        fitted = self._fit(frame.picture, guesses)
        verified = {track: found for track, found in fitted.items() if found.confidence >= self._threshold}
        taken = [found.box for found in verified.values()]
        failed = [track for track in tracks if track.is_verified and track not in verified]
        seen |= _look(frame, failed[:_MOST_FOLLOWED], taken)
        for track in tracks:
            if track in verified:
                track.verify(frame, verified[track])
            elif track in seen and all(seen[track].region.box.overlap(box) < SAME_PLACE for box in taken):
                track.follow(frame, seen[track], fitted.get(track), self._threshold)
                taken += [track.shown.box] if track.shown else []
            else:
                track.skip(frame)
        self._tracks = [track for track in self._tracks if track.hidden <= MEMORY]

    def _fit(self, picture: Picture, guesses: dict[Track, RotatedBox]) -> dict[Track, Detection]:
        """Each track's taught view, aligned anew where the track is expected."""
        if not guesses:
            return {}
        near, least = [track.carried(region) for track, region in guesses.items()], _FITTING_CONFIDENCE
        found = self._locate(picture, min_confidence=min(least, self._threshold), near=near, search=False)
        costs = [[_cost(one, track, [region]) for track, region in guesses.items()] for one in found]
        tracks = list(guesses)
        return {tracks[column]: found[row] for row, column in _pairs(costs)}

    def _admit(self, found: list[Detection]) -> None:
        """Take in the result of a search that began some frames ago.

        Each detection either confirms a track, or starts a new one that is then tracked up to the current frame.
        """
        (searched, *later), self._since_search, new = self._since_search, [], []
        for one in found:
            same = [track for track, region in self._at_search.items() if _is_at(one, track, region)]
            if not same:
                new.append(Track(searched, one, 0))
            elif not same[0].is_verified:
                same[0].anchor(one, self._at_search[same[0]])
        for frame in later:
            for track, seen in _look(frame, new[:_MOST_FOLLOWED], []).items():
                track.box_tracker.settle(frame, seen)
        held = [track for track in self._tracks if track.shown]
        arrived = [(track, track.carried(track.box_tracker.region)) for track in new]
        arrived = [(track, one) for track, one in arrived if not any(_is_at(one, old) for old in held)]
        # An unverified track may have drifted off its object, so a new detection can take over its id.
        unsure = [track for track in self._tracks if not track.is_verified]
        costs = [[_cost_of_return(one, old) for old in unsure] for _, one in arrived]
        heirs = {row: unsure[column] for row, column in _pairs(costs)}
        for row, (track, _) in enumerate(arrived):
            track.id = heirs[row].id if row in heirs else next(self._ids)
        self._tracks = [old for old in self._tracks if old not in heirs.values()] + [track for track, _ in arrived]


def _look(frame: Features, tracks: list[Track], taken: list[Box]) -> dict[Track, Sighting]:
    seen = {}
    for track in tracks:
        seen[track] = sighting = track.box_tracker.look(frame, taken)
        taken = [*taken, sighting.region.box] if sighting.confidence >= HELD else taken
    return seen


def _is_at(found: Detection, track: Track, region: RotatedBox | None = None) -> bool:
    return found.label == track.label and found.box.overlap((region or track.box_tracker.region).box) > SAME_PLACE


def _cost(found: Detection, track: Track, places: list[RotatedBox]) -> float:
    """The cost of assigning a detection to a track: its distance from the nearest place. From 1 up, they differ."""
    if found.label != track.label:
        return 1.0
    # Each axis has its own reach, or a tall thing's id could jump to its neighbour on the shelf.
    offsets = [np.subtract(found.centre, place[:2]) / (1.5 * np.array(place.box[2:])) for place in places]
    # Of two tracks that fit alike, the one seen more recently is the likelier.
    return min(float(np.hypot(*offset)) for offset in offsets) + 0.2 * track.hidden / MEMORY


def _cost_of_return(found: Detection, track: Track) -> float:
    if track.shown and not track.shown.box.overlap(found.box):
        return 1.0
    return _cost(found, track, [track.box_tracker.expected, track.box_tracker.region])


def _pairs(costs: list[list[float]]) -> list[tuple[int, int]]:
    """The assignment of rows to columns with the least total cost, without pairs that cost 1 or more."""
    if not costs:
        return []
    rows, columns = linear_sum_assignment(np.minimum(costs, 1))
    return [
        (row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if costs[row][column] < 1
    ]
