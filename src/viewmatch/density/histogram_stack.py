"""Many histograms of one shape, laid out so that one more can be compared with them all."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Flags, Integers
from viewmatch.density.histogram import Histogram
from viewmatch.errors import UsageError


class HistogramStack:
    """A sparse matrix in compressed rows: a row of shares for each histogram, a column for each cell that any fills."""

    def __init__(self, histograms: Sequence[Histogram]) -> None:
        if len({histogram.shape for histogram in histograms}) != 1:
            raise UsageError("a stack needs one or more histograms, all of one shape")
        self.shape = histograms[0].shape
        self.pixels = np.array([histogram.pixels for histogram in histograms], np.float64)
        self.starts = np.cumsum([0, *(len(histogram.cells) for histogram in histograms)])
        self.shares = np.concatenate([histogram.shares for histogram in histograms])
        cells = np.concatenate([histogram.cells for histogram in histograms])
        self.cells = Histogram.count(cells, self.shape).cells
        self.columns = np.searchsorted(self.cells, cells).astype(np.uint32)

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def size(self) -> int:
        """The number of cells in each histogram, filled or not."""
        return math.prod(self.shape)

    def columns_of(self, cells: Integers) -> tuple[NDArray[np.intp], Flags]:
        """The column of each cell, and whether it has one at all."""
        columns = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        return columns, self.cells[columns] == cells

    def aligned(self, histogram: Histogram) -> Doubles:
        """A histogram's share in each column. What it holds in other cells is left out."""
        if histogram.shape != self.shape:
            raise UsageError(f"a histogram of shape {histogram.shape} cannot be compared with those of {self.shape}")
        columns, known = self.columns_of(histogram.cells)
        shares = np.zeros(len(self.cells))
        shares[columns[known]] = histogram.shares[known]
        return shares
