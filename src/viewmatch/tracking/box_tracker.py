"""Tracking one box from frame to frame by the appearance of its contents.

A correlation filter and a colour model find the translation. Aligning a running template then gives the scale, the
aspect ratio and the rotation, and the spread of the object's colours keeps these from drifting. Nothing is learnt from
a frame in which the object is probably not visible, so the box does not lock on to the background or an occluder.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from viewmatch.arrays import Floats
from viewmatch.media.picture import Box, Picture
from viewmatch.media.transform import crop
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.logistic import Logistic, fitted
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.tracking.colours import ColourModel
from viewmatch.tracking.correlation import CorrelationFilter, shifts
from viewmatch.tracking.patches import AROUND, CELLS, CORE, INNER, RotatedBox, deformation, likeness, sample

HELD = 0.15
"""From this confidence up, the box moves and the models are updated.

It is low, because an object that changes fast has a low confidence and must still be followed.
"""
SAME_PLACE = 0.5
"""The intersection over union from which two boxes are taken to hold the same object."""

_COLOUR_WEIGHT = 0.2
_DISTANCE_COST = 0.06
"""The penalty on a peak's height for each box side of distance from the expected position."""
_WEAK = 0.6
"""A peak below this share of the usual height may be another thing's, so a wider area is searched."""
_ALIGNING_GAINS = np.array([0.5, 0.5, 0.8, 0.4, 0.5])
_COLOUR_GAINS = np.array([0.45, 0.45, 0.15, 0.15])
_TEMPLATE_RATE, _FILTER_RATE, _FILTER_EVERY = 0.04, 0.06, 2
_ASPECT_GAIN = 0.02
_CONFIRMED_EVERY = 2
_LIKELY_PLACES = 3
_FIRST_PEAK, _GOOD_FIT = 0.5, 0.8
"""The assumed peak height until one has been seen, and the correlation from which an alignment is fully trusted."""
_GLIMPSED = 0.02
"""A sighting below `HELD` but above this confidence is where the search starts in the next frame."""


class Sighting(NamedTuple):
    """The likeliest place of the thing in a frame."""

    region: RotatedBox
    confidence: float
    """The probability that the region is on the thing."""
    terms: dict[str, float]
    peak: float
    stillness: float
    """The correlation of the surroundings with recent ones. It is near 1 if the box is not moving on its background."""


class BoxTracker:
    """Tracks one box. Create it with a picture and a box, and pass each later picture to `follow`.

    `follow` calls `look` and then `settle`. A caller with other evidence can use those two and `confirm` directly.
    """

    def __init__(self, picture: Picture | Features, box: Sequence[float], model: Logistic | None = None) -> None:
        if isinstance(picture, Picture):
            crop(picture, box)  # This raises an error if the box is invalid or outside the picture.
        frame = Features(picture) if isinstance(picture, Picture) else picture
        self.region = RotatedBox.of(Box(*map(float, box)))
        self.confidence = 1.0
        """The confidence of the sighting in the last frame."""
        self.misses = 0
        """Frames since the thing was last seen."""
        self._model = model or fitted("tracking", "on_the_thing")
        patch = sample(frame, self.region)
        self._filter, self._colours = CorrelationFilter(patch.channels), ColourModel(patch)
        self._template = patch.channels
        self._velocity, self._moves = np.zeros(2), 0
        self._usual_peak, self._aspect = _FIRST_PEAK, self.region.width / self.region.height
        self._glimpse: RotatedBox | None = None

    def follow(self, picture: Picture, min_confidence: float = MIN_CONFIDENCE) -> Box | None:
        """The box in the next picture, clipped to it. None while the object is lost, although the search goes on."""
        frame = Features(picture)
        self.settle(frame, seen := self.look(frame))
        return within(seen.region.box, picture) if seen.confidence >= min_confidence else None

    @property
    def expected(self) -> RotatedBox:
        """Where a steady motion takes the thing by the next frame."""
        right, down = (self._velocity * (self.misses + 1)).tolist()
        return self.region._replace(x=self.region.x + right, y=self.region.y + down)

    def look(self, frame: Features, taken: Sequence[Box] = ()) -> Sighting:
        """Find the most likely position of the object, outside the boxes that other objects have `taken`."""
        expected = self.expected
        peak, region = self._peak(frame, self._glimpse or expected, CELLS, taken)
        peak -= self._cost(region)
        if self.misses or peak < _WEAK * self._usual_peak:
            _, far = self._peak(frame, self._where_else(frame), 2 * CELLS, taken)
            far_peak, far = self._peak(frame, far, CELLS, taken)
            peak, region = max((peak, region), (far_peak - self._cost(far), far))
        peak += self._cost(region)
        patch = sample(frame, region)
        owned = self._colours.ownership(patch)
        terms = self._colours.terms(owned) | {
            "peak": math.log(min(max(peak, 0) / self._usual_peak, 1) + 0.05),
            "likeness": likeness(patch.channels, self._template),
            "steadiness": -float(self.misses > 0),
            "nearness": -math.log1p(self._surprise(region)),
        }
        change = _ALIGNING_GAINS * deformation(patch.channels, self._template, region.width / region.height)
        # A template that fits poorly shrinks onto whichever part of it still does.
        right, down, zoom, aspect, turn = change * min(max(terms["likeness"], 0) / _GOOD_FIT, 1) ** 2
        change = np.array([right, down, zoom + aspect, zoom - aspect])
        # A neighbour's colours would attract the box.
        if not any(region.changed(0, 0, 0.4, 0.4).box.overlap(box) for box in taken):
            change += _COLOUR_GAINS * self._colours.deformation(owned)
        # The aspect is the least certain, so it is drawn back to the last one that was known.
        change[2:] += np.array([1, -1]) * _ASPECT_GAIN * math.log(self._aspect * region.height / region.width)
        region = region.changed(*[*change.tolist(), turn])
        in_frame = within(region.box, frame.picture).overlap(region.box) > 0.25
        confidence = float(self._model.probability(terms)) if in_frame else 0.0
        return Sighting(region, confidence, terms, peak, likeness(patch.channels, self._template, AROUND))

    def settle(self, frame: Features, seen: Sighting) -> None:
        """Move to the sighting and update the models, unless it is probably not the object."""
        self.confidence = seen.confidence
        if seen.confidence >= HELD:
            self._usual_peak = max(0.9 * self._usual_peak + 0.1 * seen.peak, 0.05)
            self._move(seen.region)
            self._learn(frame, 1, verified=False)
        else:
            self.misses += 1
            place = self.region._replace(x=seen.region.x, y=seen.region.y)
            self._glimpse = place if seen.confidence > _GLIMPSED else None

    def confirm(self, frame: Features, box: Box) -> None:
        """Go to a box in which the thing is known to be."""
        self.confidence = 1.0
        self._move(_fitted_to(self.region, box))
        self._aspect = self.region.width / self.region.height
        if self._moves % _CONFIRMED_EVERY == 0:
            self._learn(frame, _CONFIRMED_EVERY, verified=True)

    def _move(self, region: RotatedBox) -> None:
        step = np.array([region.x - self.region.x, region.y - self.region.y]) / (self.misses + 1)
        self._velocity += 0.5 * (step - self._velocity)
        self.region, self.misses, self._moves, self._glimpse = region, 0, self._moves + 1, None

    def _learn(self, frame: Features, frames: int, verified: bool) -> None:
        """Update the models as if from this many `frames`. The first few frames count for more, as in a plain mean."""
        patch, early = sample(frame, self.region), 1 / (self._moves + 3)
        self._colours.learn(patch, verified)
        self._template = self._template + frames * max(_TEMPLATE_RATE, early) * (patch.channels - self._template)
        if verified or self._moves == 1 or self._moves % _FILTER_EVERY == 0:
            self._filter.learn(patch.channels, frames * max(_FILTER_RATE, early))

    def _surprise(self, region: RotatedBox) -> float:
        """The distance from the last or the predicted position, discounted by how long the object has been lost."""
        return min(self.expected.distance(region), self.region.distance(region)) / (1 + self.misses) ** 0.7

    def _cost(self, region: RotatedBox) -> float:
        return _DISTANCE_COST * self._surprise(region)

    def _where_else(self, frame: Features) -> RotatedBox:
        """Where to search next: in turn the last position, the predicted one, and the best colour match."""
        rank, turn = divmod(self.misses, 3)
        if turn == 2:
            return self._colours.likely_place(frame, self.region, rank % _LIKELY_PLACES)
        return self.expected if turn else self.region

    def _peak(self, frame: Features, around: RotatedBox, cells: int, taken: Sequence[Box]) -> tuple[float, RotatedBox]:
        patch, steps = sample(frame, around, cells), shifts(cells)
        colours = fft.irfft2(fft.rfft2(self._colours.ownership(patch)) * _core_spectrum(cells))
        response = (1 - _COLOUR_WEIGHT) * self._filter.response(patch.channels) + _COLOUR_WEIGHT * colours
        scores = response - _costs(cells)
        peaks = np.flatnonzero(scores == ndimage.maximum_filter(scores, 3, mode="wrap")) if taken else [scores.argmax()]
        for place in sorted(peaks, key=lambda place: -scores.flat[place])[: len(taken) + 1]:
            row, column = divmod(int(place), cells)
            right, down = steps[column] + _vertex(response[row], column), steps[row] + _vertex(response[:, column], row)
            region = around.changed(2 * right / INNER, 2 * down / INNER)
            if all(region.box.overlap(box) < SAME_PLACE for box in taken):
                return float(scores[row, column]), region
        return 0.0, around


def within(box: Box, picture: Picture) -> Box:
    """The part of a box that lies in the picture."""
    first = np.array(picture.origin)
    last = first + picture.scale * np.array(picture.pixels.shape[1::-1])
    start, stop = np.clip([box[:2], np.add(box[:2], box[2:])], first, last)
    return Box(*start.tolist(), *(stop - start).tolist())


def _fitted_to(region: RotatedBox, box: Box) -> RotatedBox:
    """The region, keeping its rotation, moved to an upright box and resized to about that box's size."""
    target, now, share = RotatedBox.of(box), region.box, math.cos(region.angle) ** 2
    wider, higher = math.log(target.width / now.width), math.log(target.height / now.height)
    resized = region.changed(0, 0, share * wider + (1 - share) * higher, share * higher + (1 - share) * wider)
    return resized._replace(x=target.x, y=target.y)


@cache
def _core_spectrum(cells: int) -> NDArray[np.complex64]:
    return fft.rfft2(np.pad(CORE, (cells - CELLS) // 2)).conj()


@cache
def _costs(cells: int) -> Floats:
    """The penalty of each shift. One that takes the box over the patch's edge is ruled out."""
    steps = abs(shifts(cells))
    beyond = np.maximum(steps, steps[:, None]) > cells / 2 - 4
    return (_DISTANCE_COST * np.hypot(steps, steps[:, None]) / INNER + beyond).astype(np.float32)


def _vertex(values: Floats, peak: int) -> float:
    """Where the parabola through a peak and its neighbours is highest."""
    before, here, after = values.take([peak - 1, peak, peak + 1], mode="wrap").tolist()
    return min(max(0.5 * (after - before) / max(2 * here - before - after, 1e-9), -0.6), 0.6)
