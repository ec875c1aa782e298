"""Following one box from frame to frame, by what it held when it was given and has held since.

A correlation filter and the thing's colours find the shift. Aligning a running template then gives the zoom, the aspect
and the turn, and the spread of the colours keeps these from drifting. Nothing is learnt from a frame in which the thing
is probably not seen, so the box does not settle on the backdrop or on what covers the thing.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from viewmatch.arrays import Floats
from viewmatch.media.picture import Box, Picture
from viewmatch.media.transform import clean_box, crop
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.logistic import Logistic, fitted
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.tracking.colours import ColourModel
from viewmatch.tracking.correlation import CorrelationFilter, Spectrum, shifts
from viewmatch.tracking.patches import CELLS, CORE, INNER, Region, deformation, likeness, sample

HELD = 0.5
"""From this confidence on, the box moves and its contents are learnt."""
SAME_PLACE = 0.5
"""The overlap from which two boxes hold one thing."""

_COLOUR_WEIGHT = 0.2
_DISTANCE_COST = 0.06
"""Of a peak's height, for each side of the box that it lies from where it was expected."""
_WEAK = 0.6
"""A peak below this share of the usual height may be another thing's, so a wider area is searched."""
_ALIGNING_GAINS = np.array([0.5, 0.5, 0.8, 0.4, 0.5])
_COLOUR_GAINS = np.array([0.6, 0.6, 0.15, 0.15])
_TEMPLATE_RATE, _FILTER_RATE, _FILTER_EVERY = 0.06, 0.06, 2
_LIKELY_PLACES = 3


class Sighting(NamedTuple):
    """The likeliest place of the thing in a frame."""

    region: Region
    confidence: float
    """The probability that the region is on the thing."""
    terms: dict[str, float]
    peak: float


class BoxTracker:
    """Start it with a picture and a box, and give `follow` each picture after that.

    `follow` is `look`, and then `move` or `miss`. These are for a caller that has other evidence too.
    """

    def __init__(self, picture: Picture | Features, box: Sequence[float], model: Logistic | None = None) -> None:
        frame = picture if isinstance(picture, Features) else Features(picture)
        crop(frame.picture, box)  # It refuses a box that holds none of the picture.
        self.region = Region.of(clean_box(box))
        self.confidence = 1.0
        """That of the last frame's sighting."""
        self.misses = 0
        """Frames since the thing was last seen."""
        self._model = model or fitted("tracking", "on_the_thing")
        patch = sample(frame, self.region)
        self._filter, self._colours = CorrelationFilter(patch.channels), ColourModel(patch)
        self._first = self._template = patch.channels
        self._velocity, self._moves = np.zeros(2), 0
        self._usual_peak: float | None = None

    def follow(self, picture: Picture, min_confidence: float = MIN_CONFIDENCE) -> Box | None:
        """The box in the next picture, cut to it. None while the thing is lost; it is still looked for."""
        frame = Features(picture)
        seen = self.look(frame)
        if seen.confidence >= HELD:
            self.move(frame, seen)
        else:
            self.miss(seen)
        return within(seen.region.box, picture) if seen.confidence >= min_confidence else None

    @property
    def expected(self) -> Region:
        """Where a steady motion takes the thing by the next frame."""
        right, down = (self._velocity * (self.misses + 1)).tolist()
        return self.region._replace(x=self.region.x + right, y=self.region.y + down)

    def look(self, frame: Features, taken: Sequence[Box] = ()) -> Sighting:
        """The thing is not looked for where other things have `taken` the place."""
        expected = self.expected
        peak, region = (-math.inf, expected) if self.misses else self._peak(frame, expected, CELLS, taken)
        if self._usual_peak is None or peak < _WEAK * self._usual_peak:
            _, far = self._peak(frame, self._where_else(frame), 2 * CELLS, taken)
            far_peak, far = self._peak(frame, far, CELLS, taken)
            if far_peak - _DISTANCE_COST * expected.distance(far) > peak:
                peak, region = far_peak, far
        patch = sample(frame, region)
        owned = self._colours.ownership(patch)
        terms = self._colours.terms(patch, owned) | {
            "peak": math.log(min(max(peak, 0) / (self._usual_peak or 0.5), 1) + 0.05),
            "likeness": likeness(patch.channels, self._template),
            "first_likeness": likeness(patch.channels, self._first),
            "nearness": -math.log1p(min(expected.distance(region), self.region.distance(region))),
            "recency": -math.log1p(self.misses),
        }
        change = _ALIGNING_GAINS * deformation(patch.channels, self._template, region.width / region.height)
        right, down, zoom, aspect, turn = change
        change = np.array([right, down, zoom + aspect, zoom - aspect])
        if not any(region.changed(0, 0, 0.4, 0.4).box.overlap(box) for box in taken):  # Or its colours would pull.
            change += _COLOUR_GAINS * self._colours.deformation(owned)
        region = region.changed(*change.tolist(), turn)
        in_frame = within(region.box, frame.picture).overlap(region.box) > 0.25
        return Sighting(region, float(self._model.probability(terms)) if in_frame else 0.0, terms, peak)

    def move(self, frame: Features, seen: Sighting, verified: Box | None = None) -> None:
        """Go to the sighting, or to the box in which a taught view was `verified`, and learn what is there."""
        region = seen.region if verified is None else _fitted_to(seen.region, verified)
        step = np.array([region.x - self.region.x, region.y - self.region.y]) / (self.misses + 1)
        self._velocity += 0.5 * (step - self._velocity)
        self.region, self.confidence, self.misses, self._moves = region, seen.confidence, 0, self._moves + 1
        usual = seen.peak if self._usual_peak is None else 0.9 * self._usual_peak + 0.1 * seen.peak
        self._usual_peak = max(usual, 0.05)
        patch = sample(frame, region)
        self._colours.learn(patch, verified is not None)
        self._template = self._template + _TEMPLATE_RATE * (patch.channels - self._template)
        if verified is not None:
            self._first = patch.channels
        if self._moves <= _FILTER_EVERY or self._moves % _FILTER_EVERY == 0:
            self._filter.learn(patch.channels, max(_FILTER_RATE, 1 / (self._moves + 3)))

    def miss(self, seen: Sighting) -> None:
        self.confidence, self.misses = seen.confidence, self.misses + 1

    def _where_else(self, frame: Features) -> Region:
        """In turns: where the thing was, where it was going, and where the frame has most of its colours."""
        rank, turn = divmod(self.misses, 3)
        if turn == 2:
            return self._colours.likely_place(frame, self.region, rank % _LIKELY_PLACES)
        return self.expected if turn else self.region

    def _peak(self, frame: Features, around: Region, cells: int, taken: Sequence[Box]) -> tuple[float, Region]:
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


def _fitted_to(region: Region, box: Box) -> Region:
    """The region with its turn, at the place and about the size of an upright box."""
    target, now, share = Region.of(box), region.box, math.cos(region.angle) ** 2
    wider, higher = math.log(target.width / now.width), math.log(target.height / now.height)
    resized = region.changed(0, 0, share * wider + (1 - share) * higher, share * higher + (1 - share) * wider)
    return resized._replace(x=target.x, y=target.y)


@cache
def _core_spectrum(cells: int) -> Spectrum:
    return fft.rfft2(np.pad(CORE, (cells - CELLS) // 2)).conj()


@cache
def _costs(cells: int) -> Floats:
    """Of each shift. One that takes the box over the patch's edge is out of the question."""
    steps = abs(shifts(cells))
    beyond = np.maximum(steps, steps[:, None]) > cells / 2 - 4
    return _DISTANCE_COST * np.hypot(steps, steps[:, None]) / INNER + beyond


def _vertex(values: Floats, peak: int) -> float:
    """Where the parabola through a peak and its neighbours is highest."""
    before, here, after = values.take([peak - 1, peak, peak + 1], mode="wrap").tolist()
    return min(max(0.5 * (after - before) / max(2 * here - before - after, 1e-9), -0.6), 0.6)
