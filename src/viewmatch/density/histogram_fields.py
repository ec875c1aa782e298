"""A picture's multidimensional receptive field histogram (Schiele and Crowley 1996, sections 2 and 6)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Bytes, Flags, Integers
from viewmatch.density.histogram import BinAxis, Histogram, cells_of
from viewmatch.density.histogram_dxdy import dxdy_histogram
from viewmatch.features.receptive_fields import Field
from viewmatch.features.receptive_fields_filtering import Responses, grey_levels
from viewmatch.media.picture import Picture

STRIP_PIXELS = 1 << 17
"""A picture is filtered in strips of about this size, so that its planes of responses take little memory."""


def axis_of(field: Field, bins: int, normalization: str) -> BinAxis:
    """The bins of a field's axis.

    Responses could reach 1, but in photographs about 95% lie within these spans. Bins spread over the whole
    range would leave nearly every pixel in the middle two.
    """
    if field.kind == "dir":  # Level and upright edges are common, so they get the middle of a bin, not its edge.
        return BinAxis(-180 / bins, 360 - 180 / bins, bins, periodic=True)
    gradient, other = (1.0, 0.4) if normalization == "mean-variance" else (0.25, 0.08)
    span = gradient if field.kind in ("dx", "dy", "mag") else other
    return BinAxis(0.0 if field.kind in ("mag", "gabor") else -span, span, bins)


@dataclass(frozen=True)
class FieldVector:
    """The definition of a histogram: its fields, the number of bins for each, and their normalisation.

    Every pixel within a picture's mask is counted. Where a neighbourhood reaches beyond the mask or the frame, the
    nearest pixel inside is replicated, so the mask's outline does not count as an edge.
    """

    fields: tuple[Field, ...]
    bins: tuple[int, ...]
    normalization: str = "energy"

    @property
    def axes(self) -> list[BinAxis]:
        return [axis_of(field, bins, self.normalization) for field, bins in zip(self.fields, self.bins, strict=True)]

    def cells(self, picture: Picture) -> Integers:
        """The (height, width) cell of each pixel."""
        grey = _filled_grey(picture)
        cells = np.empty(grey.shape, np.int64)
        margin = max(len(field.window()) for field in self.fields) // 2
        rows = max(STRIP_PIXELS // grey.shape[1], 4 * margin)
        for top in range(0, len(grey), rows):
            start = max(top - margin, 0)
            strip = self._cells(Responses(grey[start : top + rows + margin], self.normalization))
            cells[top : top + rows] = strip[top - start : top - start + rows]
        return cells

    def histogram(self, picture: Picture) -> Histogram:
        if self.fields == (Field("dx"), Field("dy")) and self.normalization == "energy" and picture.mask is None:
            return dxdy_histogram(grey_levels(picture.pixels), *self.axes)
        return self._count(self.cells(picture), picture.mask)

    def steered(self, picture: Picture, scales: Sequence[float], rotations: Sequence[float]) -> Iterator[Histogram]:
        """The histograms that the picture would have at each scale and, within it, each anticlockwise rotation.

        The fields are steered and the picture is left alone, unless a field cannot take the scale.
        """
        grey = _filled_grey(picture)
        for scale in scales:
            steerable = all(field.can_scale(scale) for field in self.fields)
            levels, mask = (grey, picture.mask) if steerable else _resampled(grey, picture.mask, scale)
            responses = Responses(levels, self.normalization)
            for rotation in rotations:
                yield self._count(self._cells(responses, scale if steerable else 1.0, rotation), mask)

    def _cells(self, responses: Responses, scale: float = 1.0, rotation: float = 0.0) -> Integers:
        return cells_of((responses[field.steered(scale, rotation)] for field in self.fields), self.axes)

    def _count(self, cells: Integers, mask: Flags | None) -> Histogram:
        return Histogram.count(cells if mask is None else cells[mask], self.bins)


def _filled_grey(picture: Picture) -> Bytes:
    grey = grey_levels(picture.pixels)
    if picture.mask is None:
        return grey
    from scipy.ndimage import distance_transform_edt  # Slow to import, and only pictures with a mask need it.

    return grey[tuple(distance_transform_edt(~picture.mask, return_distances=False, return_indices=True))]


def _resampled(grey: Bytes, mask: Flags | None, scale: float) -> tuple[NDArray[Any], Flags | None]:
    size = max(round(grey.shape[1] * scale), 1), max(round(grey.shape[0] * scale), 1)
    if mask is not None:  # Cut at half its own peak, a thin mask cannot vanish.
        mask = np.asarray(Image.fromarray(mask.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))
        mask = mask >= mask.max() / 2
    return np.asarray(Image.fromarray(grey).resize(size, Image.Resampling.LANCZOS)), mask
