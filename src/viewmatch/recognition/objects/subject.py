"""The part of a picture that holds the object, at working size. Taught views and queries are prepared alike."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from viewmatch.density.footprint import NO_FOOTPRINT, footprint_cells
from viewmatch.density.texture import texture_histogram
from viewmatch.features.anchors import Anchors, describe_blobs
from viewmatch.features.backdrop import find_foreground
from viewmatch.features.blobs import find_blobs
from viewmatch.features.colourless import is_grey
from viewmatch.features.pyramid import Floats, Pyramid, pyramid_of_planes
from viewmatch.features.reduction import reduce
from viewmatch.features.regions import Mask, extent
from viewmatch.jit import summing_kernel
from viewmatch.media.picture import Picture

SIDE = 128
"""A working picture has about SIDE² pixels."""
RADIUS = 60
"""A cut-out object is brought to this size."""
CENTRE_SPREAD = 0.18
"""An unmarked object is likely near the middle: the deviation of that belief, as a share of the frame."""
NO_BACKDROP = np.full(4, -999, np.float32)
"""Far from every colour."""


@dataclass(frozen=True, eq=False)
class Subject:
    """All places are in pixels of the pyramid's largest level."""

    pyramid: Pyramid
    mask: Floats | None
    """From 0 to 1; None where the object could not be told from its surroundings."""
    circle: tuple[float, float, float]
    """Centre and radius of the circle around the mask, or of one about as large as the frame."""
    frame: tuple[float, float, float, float]
    """Left, top, width and height of the whole picture."""
    grey: bool
    uncropped: tuple[Floats, Mask] | None = None
    """The planes and mask of the whole picture, where the object has been cut out of it."""

    @property
    def footprint(self) -> Floats:
        return footprint_cells(*self.uncropped) if self.uncropped else NO_FOOTPRINT

    @cached_property
    def weights(self) -> Floats:
        """How likely each pixel is to show the object."""
        return _near_the_middle(self.pyramid.width, self.pyramid.height) if self.mask is None else self.mask

    @cached_property
    def backdrop(self) -> Floats:
        """The colour around the object."""
        around = np.empty(0) if self.mask is None else self.pyramid.level(0)[::6, ::6][self.mask[::6, ::6] == 0]
        return np.sort(around, axis=0)[len(around) // 2].astype(np.float32) if len(around) else NO_BACKDROP

    @cached_property
    def blobs(self) -> tuple[Floats, Pyramid]:
        if self.mask is None:
            return find_blobs(self.pyramid)
        # On mid-grey, whatever the backdrop was: that is the least unlike any other that the object will stand on.
        planes = self.pyramid.level(0).transpose(2, 0, 1)[:3] * (self.mask / np.float32(255))
        return find_blobs(pyramid_of_planes(np.ascontiguousarray(planes + np.float32(0.4) * (1 - self.mask))))

    @cached_property
    def texture(self) -> Floats:
        return texture_histogram(self.blobs[1], self.weights)

    def anchors(self, count: int, centring: float, coarseness: float = 0.0) -> Anchors:
        """The strongest anchors, after the weights to the power of `centring` and size to that of `coarseness`."""
        blobs, smooth = self.blobs
        merit = _merit(blobs, self.weights, float(centring), float(coarseness))
        best = (-merit).argsort()[: min(count, np.count_nonzero(merit))]
        return describe_blobs(blobs.take(np.sort(best), axis=0), smooth)


def find_subject(picture: Picture) -> Subject:
    rows, columns, _ = picture.pixels.shape
    width, height = working_size(columns, rows, SIDE**2)
    planes = reduce(picture.pixels, width, height)
    mask = find_foreground(planes) if picture.mask is None else _shrunk(picture.mask, width, height)[0] > 0.3
    if mask is None or not mask.any():
        circle = width / 2, height / 2, (width * height) ** 0.5 * 0.55
        return Subject(
            pyramid_of_planes(planes), None, circle, (0.0, 0.0, float(width), float(height)), is_grey(planes)
        )
    return _cut_out(picture, planes, mask.view(np.uint8))


def working_size(columns: int, rows: int, area: float) -> tuple[int, int]:
    """The same shape with about `area` pixels. A sliver is widened until filters have room."""
    factor = (area / (columns * rows)) ** 0.5
    width, height = (min(max(round(side * factor), 24), round(area / 24)) for side in (columns, rows))
    return width, height


@lru_cache(64)
def _near_the_middle(width: int, height: int) -> Floats:
    down, across = (np.exp(-(np.linspace(-0.5, 0.5, side) ** 2) / (2 * CENTRE_SPREAD**2)) for side in (height, width))
    return np.outer(down, across).astype(np.float32)


@summing_kernel
def _merit(blobs: Floats, weights: Floats, centring: float, coarseness: float) -> Floats:
    merit = np.empty(len(blobs), np.float32)
    for n in range(len(blobs)):
        weight = weights[int(blobs[n, 1]), int(blobs[n, 0])]
        merit[n] = np.sqrt(blobs[n, 3]) * weight ** np.float32(centring) * blobs[n, 2] ** np.float32(coarseness)
    return merit


def _shrunk(mask: NDArray[np.bool_] | Mask, width: int, height: int) -> Floats:
    return reduce(mask.view(np.uint8)[..., None], width, height) * np.float32(255)


def _cut_out(picture: Picture, whole: Floats, mask: Mask) -> Subject:
    """Look again, at the object alone, so that its size in the frame no longer matters."""
    rows, columns, _ = picture.pixels.shape
    across, down = columns / mask.shape[1], rows / mask.shape[0]
    x, y, radius, *bounds = extent(mask, across, down)
    margin = 0.2 * radius
    # The crop follows the mask's own pixels, so that both can be cut alike.
    first, last = max(int(bounds[0] - margin / across), 0), min(int(bounds[2] + margin / across) + 1, mask.shape[1])
    upper, lower = max(int(bounds[1] - margin / down), 0), min(int(bounds[3] + margin / down) + 1, mask.shape[0])
    left, top = min(round(first * across), columns - 1), min(round(upper * down), rows - 1)
    right, bottom = max(round(last * across), left + 1), max(round(lower * down), top + 1)
    width, height = (max(round(side * RADIUS / radius), 24) for side in (right - left, bottom - top))

    planes = reduce(picture.pixels[top:bottom, left:right], width, height)
    cut = mask[upper:lower, first:last] if picture.mask is None else picture.mask[top:bottom, left:right]
    cover, grey = _shrunk(cut, width, height)[0], is_grey(planes)
    if picture.mask is not None and planes.sum() < 0.25 * 3 * cover.sum():
        planes += np.float32(0.5) * (1 - cover)  # A dark cut-out would have no outline against black.
    wide, high = width / (right - left), height / (bottom - top)
    circle = (x - left) * wide, (y - top) * high, float(RADIUS)
    frame = -left * wide, -top * high, columns * wide, rows * high
    return Subject(pyramid_of_planes(planes), cover, circle, frame, grey, (whole, mask))
