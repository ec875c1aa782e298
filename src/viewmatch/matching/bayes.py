"""Bayes' rule on histograms, in the log domain (Schiele and Crowley 1996, equation 7)."""

import math
from collections.abc import Collection, Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from viewmatch.arrays import Doubles
from viewmatch.density.histogram import Histogram
from viewmatch.density.histogram_stack import HistogramStack
from viewmatch.errors import UsageError

STRAY = 0.01
"""The share of an object's density that is spread over all cells, so that no single pixel can rule the object out."""
PIXELS_PER_MEASUREMENT = 9
"""The rule multiplies independent measurements, and even the smallest neighbourhoods overlap within 3×3 pixels."""


class Likelihoods:
    """The density p(M | T) of each histogram T of a stack.

    Log likelihoods are relative to that of the same number of measurements in empty cells. That offset is equal for
    every T, so it cancels in the rule, and empty cells can stay out of the matrix.
    """

    def __init__(self, taught: HistogramStack) -> None:
        self._taught = taught
        gains = np.log1p(taught.shares * ((1 - STRAY) / STRAY * taught.size)) / PIXELS_PER_MEASUREMENT
        self._gains = csr_array((gains, taught.columns, taught.starts), shape=(len(taught), len(taught.cells)))

    def of_picture(self, observed: Histogram) -> Doubles:
        """log Π p(M | T) over all the pixels of a histogram, for each T."""
        return self._gains @ (self._taught.aligned(observed) * observed.pixels)

    def tally(self, cells: NDArray[np.int64], groups: NDArray[np.intp], count: int) -> csr_array:
        """Pixels sorted into `count` groups, from the cell and the group of each, for `of_groups`."""
        columns, known = self._taught.columns_of(cells)
        return csr_array((np.ones(known.sum()), (columns[known], groups[known])), (len(self._taught.cells), count))

    def of_groups(self, tally: csr_array, rows: NDArray[np.intp]) -> Doubles:
        """log Π p(M | T) as (rows, groups), for the histograms in these rows of the stack."""
        return (self._gains[rows] @ tally).toarray()


def log_mean(log_likelihoods: Doubles) -> Doubles:
    """An object's likelihood from those of its histograms, on the first axis, each as probable as the next."""
    return np.logaddexp.reduce(log_likelihoods, axis=0) - math.log(len(log_likelihoods))


def log_posteriors(log_likelihoods: Doubles, priors: Doubles) -> Doubles:
    """Equation 7, with the objects on the last axis. An object with a prior of 0 gets minus infinity."""
    with np.errstate(divide="ignore"):
        joint = log_likelihoods + np.log(priors)
    joint -= joint.max(axis=-1, keepdims=True)
    return joint - np.logaddexp.reduce(joint, axis=-1, keepdims=True)


def check_priors(priors: Mapping[str, float]) -> None:
    for label, prior in priors.items():
        if not (isinstance(prior, Real) and 0 <= float(prior) <= 1):
            raise UsageError(f"the prior of {label!r} must be a number from 0 to 1, not {prior!r}")
    if sum(priors.values()) > 1 + 1e-6:
        raise UsageError(f"the priors add up to {sum(priors.values()):g}, which is more than 1")


def all_priors(labels: Sequence[str], priors: Mapping[str, float], taught: Collection[str]) -> Doubles:
    """The prior of each of `labels`. The taught labels that `priors` does not name share what it leaves, equally."""
    check_priors(priors)
    if unknown := [label for label in priors if label not in taught]:
        raise UsageError(f"there is a prior for {unknown[0]!r}, but no such label has been taught")
    left = 1 - math.fsum(priors.values())
    share = left / max(len(taught) - len(priors), 1) if left > 1e-12 else 0.0
    values = np.array([priors.get(label, share) for label in labels], np.float64)
    if not values.any():
        raise UsageError("the priors rule out every label")
    return values / values.sum()
