"""Bayes' rule for each region of a picture: where each taught object probably is.

The picture is first reduced by the same factor as the median taught view was, though not below 384 pixels, and always
to `MAP_SIDE` or fewer.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Doubles, Floats, Integers
from viewmatch.errors import UsageError
from viewmatch.matching.bayes import Likelihoods, log_mean, log_posteriors
from viewmatch.media.labels import clean_label
from viewmatch.media.picture import Box, Picture

MAP_SIDE = 1024
"""The longest side, in pixels, at which a picture is mapped."""
TILE = 8
REGION = 5
"""Each tile of TILE×TILE pixels is judged by the REGION×REGION tiles around it."""
MAX_PROBABILITIES = 20_000_000

_HISTOGRAMS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    """`probabilities[row, column]` has a value for each of `labels`, and they sum to 1.

    The rule chooses among the taught labels only, so a backdrop too goes to whichever it resembles most.
    """

    labels: tuple[str, ...]
    probabilities: Floats
    box: Box
    """The part of the user's picture that the rows and columns divide evenly."""

    def __getitem__(self, label: str) -> Floats:
        """One label's (rows, columns) probabilities."""
        if (label := clean_label(label)) not in self.labels:
            raise UsageError(f"the map has no label {label!r}")
        return self.probabilities[..., self.labels.index(label)]


def map_probabilities(
    picture: Picture,
    cells: Integers,
    likelihoods: Likelihoods,
    rows: Mapping[str, NDArray[np.intp]],
    priors: Doubles,
) -> ProbabilityMap:
    """The map of a picture, from the cell of each pixel. `rows` says where each label's histograms are in the stack.

    A region without visible pixels keeps the priors.
    """
    height, width = cells.shape
    down, across = -(-height // TILE), -(-width // TILE)
    if down * across * len(rows) > MAX_PROBABILITIES:
        raise UsageError(
            f"a map of {len(rows):,} labels over {down * across:,} regions is beyond the limit of "
            f"{MAX_PROBABILITIES:,} probabilities; map a smaller part of the picture"
        )
    tiles = np.add.outer(np.arange(height) * down // height * across, np.arange(width) * across // width)
    visible = np.ones(cells.shape, bool) if picture.mask is None else picture.mask
    tally = likelihoods.tally(cells[visible], tiles[visible], down * across)
    evidence = np.full((down, across, len(rows)), -np.inf)
    for label, histograms in enumerate(rows.values()):
        for start in range(0, len(histograms), _HISTOGRAMS_AT_ONCE):
            some = histograms[start : start + _HISTOGRAMS_AT_ONCE]
            regions = _over_regions(likelihoods.of_groups(tally, some).reshape(-1, down, across))
            part = log_mean(regions) + np.log(len(some) / len(histograms))
            evidence[..., label] = np.logaddexp(evidence[..., label], part)
    probabilities = np.exp(log_posteriors(evidence, priors)).astype(np.float32)
    box = Box(*picture.origin, width * picture.scale, height * picture.scale)
    return ProbabilityMap(tuple(rows), probabilities, box)


def _over_regions(tiles: Doubles) -> Doubles:
    """The sum over the region around each tile, on the last two axes."""
    from scipy.ndimage import uniform_filter  # Slow to import, and recognising a whole picture does not need it.

    return uniform_filter(tiles, REGION, mode="constant", axes=(-2, -1)) * REGION**2
