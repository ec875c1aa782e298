"""Measures between an observed histogram H and taught ones T (Schiele and Crowley 1996, section 4).

Every histogram is scaled to sum to 1 first, so pictures of different sizes can be compared.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles
from viewmatch.density.histogram import Histogram
from viewmatch.density.histogram_stack import HistogramStack
from viewmatch.jit import summing_kernel

_CHI2_T, _CHI2_TH, _SSD, _INTERSECTION, _PRODUCT = range(5)


def chi2_t(observed: Histogram, taught: HistogramStack) -> Doubles:
    """Σ (H - T)² / T, equation 4. In the divisor, a cell that T leaves empty counts as holding one pixel."""
    total, _, unmet_squares = _sums(_CHI2_T, observed, taught)
    return total + unmet_squares * taught.pixels


def chi2_th(observed: Histogram, taught: HistogramStack) -> Doubles:
    """Σ (H - T)² / (H + T), equation 5, from 0 to 2. A cell that is empty in both adds nothing."""
    total, unmet, _ = _sums(_CHI2_TH, observed, taught)
    return total + unmet


def ssd(observed: Histogram, taught: HistogramStack) -> Doubles:
    """Σ (H - T)², equation 3."""
    total, _, unmet_squares = _sums(_SSD, observed, taught)
    return total + unmet_squares


def intersection(observed: Histogram, taught: HistogramStack) -> Doubles:
    """Σ min(H, T), equation 6, from 0 to 1. Higher is closer."""
    return _sums(_INTERSECTION, observed, taught)[0]


def product(observed: Histogram, taught: HistogramStack) -> Doubles:
    """Σ H T / (|H| |T|), from 0 to 1. Higher is closer.

    The paper names this measure without defining it. Without the norms, the most peaked T would beat H itself.
    """
    norms = np.sqrt(np.add.reduceat(taught.shares**2, taught.starts[:-1]) * np.sum(observed.shares**2))
    return _sums(_PRODUCT, observed, taught)[0] / norms


Measure = Callable[[Histogram, HistogramStack], Doubles]
DISTANCES: dict[str, Measure] = {"chi2-t": chi2_t, "chi2-th": chi2_th, "ssd": ssd}
SIMILARITIES: dict[str, Measure] = {"intersection": intersection, "product": product}


def closeness(measure: str, observed: Histogram, taught: HistogramStack) -> Doubles:
    """The named measure, with a distance negated, so that higher is always closer."""
    if measure in DISTANCES:
        return 0.0 - DISTANCES[measure](observed, taught)
    return SIMILARITIES[measure](observed, taught)


def _sums(term: int, observed: Histogram, taught: HistogramStack) -> tuple[Doubles, Doubles, Doubles]:
    """For each T: the sum of a term over its filled cells, then Σ H and Σ H² over its empty ones."""
    total, met, met_squares = _over_filled_cells(
        term, taught.aligned(observed), taught.starts, taught.columns, taught.shares
    )
    return total, np.maximum(1 - met, 0), np.maximum(np.sum(observed.shares**2) - met_squares, 0)


@summing_kernel
def _over_filled_cells(
    term: int, observed: Doubles, starts: NDArray[np.int64], columns: NDArray[np.uint32], shares: Doubles
) -> Doubles:
    sums = np.empty((3, len(starts) - 1))
    for row in range(len(starts) - 1):
        filled, taught = columns[starts[row] : starts[row + 1]], shares[starts[row] : starts[row + 1]]
        total = met = met_squares = 0.0
        for i in range(len(filled)):
            h, t = observed[filled[i]], taught[i]
            if term == _INTERSECTION:
                total += min(h, t)
            elif term == _PRODUCT:
                total += h * t
            else:
                total += (h - t) ** 2 / (t if term == _CHI2_T else h + t if term == _CHI2_TH else 1.0)
            met += h
            met_squares += h * h
        sums[0, row], sums[1, row], sums[2, row] = total, met, met_squares
    return sums
