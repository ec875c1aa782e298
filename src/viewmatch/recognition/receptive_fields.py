"""Schiele and Crowley's method: a joint histogram of the responses of local filters, compared cell by cell.

Where the paper is silent, or cannot be followed to the letter, these are the choices:

- A Gabor filter is one octave wide at half height (σ = 0.56 λ). Its envelope is round, and so separable at every angle.
  Its value is the pair's magnitude, since the paper has one axis for each pair. The even mask is corrected to sum to
  zero, or it would measure brightness.
- Windows are 2.5 λ wide (7, 15 and 29 pixels for the published 7, 15 and 30), or 6 σ, and their end pixels count in
  part. An even window has no centre, and one of whole pixels would jump as the scale is steered.
- The axes reach to 0.25 for first derivatives and 0.08 for the rest, or to 1 and 0.4 with `mean-variance`. About 95% of
  the responses in photographs lie within these, and the others go to the end bins.
- `none` divides by the energy of a mid-grey neighbourhood, so that it can share its axes with `energy`.
- In a flat or black neighbourhood, where the formulas give 0/0, every response and the direction are 0.
- The nearest visible pixel stands in for those outside, since the outline of a cut-out is no edge of the object.
- Histograms sum to 1. They depend on scale, so a query is reduced to 384 pixels, as taught views are.
- χ²_T divides by one pixel's share where T is empty. If it skipped such cells, what a query has and a view lacks would
  cost next to nothing. χ²_TH skips cells that are empty in both.
- `product` is the inner product over both norms. A bare one prefers the most peaked histogram to an equal one.
- For Bayes' rule, 1% of each density is spread over all cells, so that one pixel cannot rule a label out. A label's
  likelihood is the mean over its views and steerings, so that many views do not make it more probable. Nine pixels
  count as one, since their neighbourhoods overlap. A whole picture still gives probabilities near 0 and 1, which are no
  confidence.
- Steering turns and resizes the filters. If one is a 3×3 mask or would leave its range of sizes, the picture is
  resampled instead.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.density.histogram import Histogram
from viewmatch.density.histogram_fields import FieldVector
from viewmatch.errors import UsageError
from viewmatch.features.receptive_fields import parse_fields
from viewmatch.features.receptive_fields_filtering import check_normalization
from viewmatch.matching.histogram_measures import DISTANCES, SIMILARITIES
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import TAUGHT_SIDE, Descriptor, Kind, ViewSource
from viewmatch.recognition.receptive_fields_matcher import ReceptiveFieldsMatcher, Steering, clean_priors, summarize

MEASURES = (*DISTANCES, *SIMILARITIES, "bayes")

MAX_FILTERS = 32
MAX_BINS = 1024
MAX_CELLS = 10**18
"""A cell is named by one 64-bit number."""
MAX_STEERINGS = 360
MAX_FILLED_CELLS = 1_000_000
"""The most cells that all the steered histograms of one view could fill."""
SCALE_RANGE = (0.25, 4.0)


@dataclass(frozen=True)
class ReceptiveFields:
    """The method `receptive-fields`. Settings are checked and stored in one form, so that equal ones compare equal."""

    measure: str = "chi2-t"
    filters: Any = "MD"
    """A named pair, or a vector such as "dx:1,dy:1,lap:2": see `features.receptive_fields`."""
    bins: Any = 32
    """One number for all axes, or one for each."""
    normalization: str = "energy"
    scales: Any = 1.0
    """The factors, from 0.25 to 4, by which a query may be larger than a taught view."""
    rotations: Any = 1
    """The anticlockwise angles by which it may be turned, in degrees. A lone number counts even steps round a turn."""
    priors: Any = ()
    """For `bayes`, a mapping from labels to their probabilities. The other labels share the rest."""

    def __post_init__(self) -> None:
        if self.measure not in MEASURES:
            raise UsageError(f"receptive-fields has no measure {self.measure!r}; choose from {', '.join(MEASURES)}")
        check_normalization(self.normalization)
        fields = parse_fields(self.filters)
        if len(fields) > MAX_FILTERS:
            raise UsageError(f"there are {len(fields)} filters; the limit is {MAX_FILTERS}")
        settings = {
            "filters": ",".join(map(str, fields)),
            "bins": _checked_bins(self.bins, len(fields)),
            "scales": _checked_scales(self.scales),
            "rotations": _checked_rotations(self.rotations),
            "priors": tuple(sorted(clean_priors(self.priors).items())),
        }
        for name, value in settings.items():
            object.__setattr__(self, name, value)
        if self.priors and self.measure != "bayes":
            raise UsageError("priors need the measure bayes")
        self._check_size()

    @property
    def key(self) -> str:
        numbers = (",".join(map(str, values)) for values in (self.bins, self.scales, self.rotations))
        return "/".join(["receptive-fields/1", self.filters, self.normalization, *numbers])

    @property
    def vector(self) -> FieldVector:
        return FieldVector(parse_fields(self.filters), self.bins, self.normalization)

    def histogram(self, picture: Picture) -> Histogram:
        """The filled cells of the histogram of every visible pixel."""
        return self.vector.histogram(picture)

    def encode(self, picture: Picture) -> Floats:
        """The same histogram as an array with one axis for each filter, which sums to 1."""
        return self.histogram(picture).dense()

    def describe(self, picture: Picture, kind: Kind) -> Descriptor:
        return Descriptor(summarize(picture, self.vector, Steering(self.scales, self.rotations)))

    def matcher(self, source: ViewSource) -> ReceptiveFieldsMatcher:
        steering = Steering(self.scales, self.rotations)
        return ReceptiveFieldsMatcher(self.vector, steering, self.measure, dict(self.priors))

    def _check_size(self) -> None:
        steerings = len(self.scales) * len(self.rotations)
        if steerings > MAX_STEERINGS:
            raise UsageError(f"these scales and rotations make {steerings:,} histograms; the limit is {MAX_STEERINGS}")
        # A histogram cannot fill more cells than its picture has pixels.
        pixels = (round(TAUGHT_SIDE * max(scale, 1)) ** 2 for scale in self.scales)
        filled = len(self.rotations) * sum(min(math.prod(self.bins), count) for count in pixels)
        if filled > MAX_FILLED_CELLS:
            raise UsageError(
                f"a view's descriptor could fill {filled:,} cells, and the limit is {MAX_FILLED_CELLS:,}; "
                "use fewer bins, filters, scales or rotations"
            )


def _numbers(given: Any, setting: str) -> list[float]:
    """A number, or a sequence of them, as a list."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    values = given if isinstance(given, list | tuple | range) else [given]
    if not 0 < len(values) <= MAX_STEERINGS:
        raise UsageError(f"{setting} needs from 1 to {MAX_STEERINGS} numbers")
    for value in values:
        is_number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
        if not (is_number and abs(value) < 1e15):
            raise UsageError(f"{setting} needs a number or a list of numbers, not {value!r}")
    return [float(value) for value in values]


def _checked_bins(given: Any, filters: int) -> tuple[int, ...]:
    counts = _numbers(given, "bins")
    if len(counts) not in (1, filters) or not all(count.is_integer() and 2 <= count <= MAX_BINS for count in counts):
        raise UsageError(f"bins needs a whole number from 2 to {MAX_BINS}, or one for each of the {filters} filters")
    bins = tuple(map(int, counts)) * (filters // len(counts))
    if math.prod(bins) > MAX_CELLS:
        raise UsageError(f"these bins make {math.prod(bins):.1e} cells; the limit is {MAX_CELLS:.0e}")
    return bins


def _checked_scales(given: Any) -> tuple[float, ...]:
    scales = _numbers(given, "scales")
    if not all(SCALE_RANGE[0] <= scale <= SCALE_RANGE[1] for scale in scales):
        raise UsageError(f"scales are factors from {SCALE_RANGE[0]:g} to {SCALE_RANGE[1]:g}, such as 0.8,1,1.25")
    return tuple(sorted(set(scales)))


def _checked_rotations(given: Any) -> tuple[float, ...]:
    angles = _numbers(given, "rotations")
    if len(angles) == 1 and angles[0] != 0:
        if not (angles[0].is_integer() and 1 <= angles[0] <= MAX_STEERINGS):
            raise UsageError(f"rotations needs a count from 1 to {MAX_STEERINGS}, or several angles such as -20,0,20")
        angles = [360 * step / angles[0] for step in range(int(angles[0]))]
    distinct = sorted({round(180 - (180 - angle) % 360, 9) for angle in angles})
    if len(distinct) == 1 and distinct[0] != 0:
        raise UsageError("rotations needs a count, or several different angles such as -20,0,20")
    return tuple(distinct)
