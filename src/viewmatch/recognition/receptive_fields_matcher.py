"""Matching pictures against the receptive field histograms of a gallery."""

import struct
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.density.histogram import Histogram, pack, unpack
from viewmatch.density.histogram_fields import FieldVector
from viewmatch.density.histogram_stack import HistogramStack
from viewmatch.errors import GalleryError, SourceError, UsageError
from viewmatch.features.receptive_fields_filtering import grey_levels
from viewmatch.matching.bayes import Likelihoods, all_priors, check_priors, log_mean, log_posteriors
from viewmatch.matching.histogram_measures import closeness
from viewmatch.media.labels import clean_label
from viewmatch.media.limits import MIN_SIDE
from viewmatch.media.picture import Picture
from viewmatch.media.transform import shrink
from viewmatch.recognition.method import TAUGHT_SIDE, View
from viewmatch.recognition.probability_map import MAP_SIDE, ProbabilityMap, map_probabilities
from viewmatch.recognition.ranking import rank
from viewmatch.recognition.results import Match

MIN_CONTRAST = 8
_REDUCTION = struct.Struct("<d")


class Steering(NamedTuple):
    """A taught view has one histogram for each of these scales at each of these rotations."""

    scales: tuple[float, ...]
    rotations: tuple[float, ...]


class _TaughtView(NamedTuple):
    view: View
    reduction: float
    """The factor by which the taught picture was reduced before it was described."""
    histograms: list[Histogram]


def summarize(picture: Picture, vector: FieldVector, steering: Steering) -> bytes:
    """A view's descriptor. It is empty for a blank view, which would otherwise match every blank picture."""
    picture = shrink(picture, TAUGHT_SIDE)
    try:
        _refuse_blank(picture)
    except SourceError:
        return b""
    return _REDUCTION.pack(picture.scale) + pack(list(vector.steered(picture, *steering)))


def clean_priors(priors: Any) -> dict[str, float]:
    try:
        named = dict(priors or ())
    except (TypeError, ValueError):
        raise UsageError("priors is a mapping from labels to probabilities, such as {'mug': 0.5}") from None
    check_priors(named)
    return {clean_label(label): float(prior) for label, prior in named.items()}


class ReceptiveFieldsMatcher:
    """A score is minus a distance, or a similarity, or with `bayes` the logarithm of the label's probability."""

    def __init__(self, vector: FieldVector, steering: Steering, measure: str, priors: Mapping[str, float]) -> None:
        self._vector, self._steering, self._measure, self._priors = vector, steering, measure, priors
        self._memory = _Memory([])

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None:
        added = [
            _TaughtView(view, _REDUCTION.unpack_from(summary)[0], unpack(summary[_REDUCTION.size :], self._vector.bins))
            for view, summary in zip(views, summaries, strict=True)
            if summary
        ]
        self._memory = _Memory(self._memory.taught + added)

    def remove(self, views: Collection[int]) -> None:
        removed = set(views)
        self._memory = _Memory([taught for taught in self._memory.taught if taught.view.id not in removed])

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        picture = shrink(picture, TAUGHT_SIDE)  # Histograms depend on scale, and the taught views were reduced so.
        _refuse_blank(picture)
        observed, memory = self._vector.histogram(picture), self._memory
        if len(observed.cells) == 1:
            raise SourceError("these filters and bins see no detail in the picture, so there is nothing to recognise")
        if not memory.taught:
            return Match(None, None, None, ())
        if self._measure == "bayes":
            scores = memory.likelihoods.of_picture(observed).reshape(len(memory.views), -1)
            match = self._most_probable(scores, top, set(exclude))
        else:
            scores = closeness(self._measure, observed, memory.stack).reshape(len(memory.views), -1)
            match = rank(memory.views, scores.max(axis=1), top, exclude)
        return self._with_steering(match, scores, picture)

    def probability_map(self, picture: Picture, priors: Mapping[str, float] | None = None) -> ProbabilityMap:
        """Each label's probability over the regions of a picture."""
        memory = self._memory
        if not memory.taught:
            raise GalleryError("the gallery has no view with any detail in it, so there is nothing to map")
        labels = list(memory.rows)
        weights = all_priors(labels, clean_priors(priors) or self._priors, labels)
        # Objects fill only a part of such a picture, so it is reduced as much as their views were, not to their size.
        side = max(picture.pixels.shape[:2]) * picture.scale / median(taught.reduction for taught in memory.taught)
        picture = shrink(picture, round(min(max(side, TAUGHT_SIDE), MAP_SIDE)))
        _refuse_blank(picture)
        stack_rows = np.arange(len(memory.stack)).reshape(len(memory.views), -1)
        rows = {label: stack_rows[views].ravel() for label, views in memory.rows.items()}
        return map_probabilities(picture, self._vector.cells(picture), memory.likelihoods, rows, weights)

    def _most_probable(self, log_likelihoods: Doubles, top: int, exclude: set[int]) -> Match:
        views, taught = self._memory.views, self._memory.rows
        kept = {label: [row for row in rows if views[row].id not in exclude] for label, rows in taught.items()}
        kept = {label: rows for label, rows in kept.items() if rows}
        if not kept:
            return Match(None, None, None, ())
        scores = log_posteriors(
            np.array([log_mean(log_likelihoods[rows].ravel()) for rows in kept.values()]),
            all_priors(list(kept), self._priors, taught),
        )
        best = [views[rows[log_likelihoods[rows].max(axis=1).argmax()]] for rows in kept.values()]
        possible = np.flatnonzero(np.isfinite(scores))
        return rank([best[label] for label in possible], scores[possible], top)

    def _with_steering(self, match: Match, scores: Doubles, picture: Picture) -> Match:
        """Report the scale and the angle of the closest histogram, where there was a choice."""
        if not match.candidates or scores.shape[1] == 1:
            return match
        row = next(row for row, view in enumerate(self._memory.views) if view.id == match.candidates[0].view)
        scale, angle = list(product(*self._steering))[scores[row].argmax()]
        return replace(
            match,
            scale=scale * picture.scale / self._memory.taught[row].reduction if self._steering.scales[1:] else None,
            angle=angle if self._steering.rotations[1:] else None,
        )


class _Memory:
    """One state of the gallery. Its tables are built by the first query that needs them, not by each new view."""

    def __init__(self, taught: list[_TaughtView]) -> None:
        self.taught = taught

    @cached_property
    def views(self) -> list[View]:
        return [taught.view for taught in self.taught]

    @cached_property
    def rows(self) -> dict[str, list[int]]:
        """Where each label is in `views`."""
        rows = defaultdict(list)
        for row, view in enumerate(self.views):
            rows[view.label].append(row)
        return dict(sorted(rows.items()))

    @cached_property
    def stack(self) -> HistogramStack:
        return HistogramStack([histogram for taught in self.taught for histogram in taught.histograms])

    @cached_property
    def likelihoods(self) -> Likelihoods:
        return Likelihoods(self.stack)


def _refuse_blank(picture: Picture) -> None:
    """All tiny or flat pictures have much the same histogram, and would match each other perfectly."""
    grey = grey_levels(picture.pixels)
    visible = grey if picture.mask is None else grey[picture.mask]
    if min(grey.shape) < MIN_SIDE or visible.size < MIN_SIDE**2:
        raise SourceError(f"the picture is too small: receptive-fields needs {MIN_SIDE}×{MIN_SIDE} visible pixels")
    if np.ptp(visible) < MIN_CONTRAST:
        raise SourceError("the picture is flat in brightness, so receptive-fields has nothing to recognise")
