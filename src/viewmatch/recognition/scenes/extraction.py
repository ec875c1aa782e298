"""Extract: what is compared of a whole frame, each part made once and only when it is asked for.

A frame's coordinates run from -0.5 to 0.5 across and down. Its keypoints are in half diagonals from its centre.
"""

import math
import struct
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from viewmatch.arrays import Doubles, Floats
from viewmatch.density.orientations import DIRECTIONS, orientation_cells
from viewmatch.density.patch_codes import PatchCodes, patch_codes
from viewmatch.density.scene_layout import CHANNELS, COLUMNS, ROWS, layout_cells, layout_vectors, texture
from viewmatch.features.borders import small_frame
from viewmatch.features.keypoints import Keypoints, describe_blobs, strongest
from viewmatch.features.scale_space import find_blobs
from viewmatch.geometry.transforms import stretch
from viewmatch.image.local_contrast import CELL, even_contrast, log_brightness, pooled
from viewmatch.image.pyramid import ALPHA, SHOWN, Pyramid, build_pyramid
from viewmatch.image.reduction import reduce
from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features

_HEADER = struct.Struct("<2f3H")
_SHIFTS = range(-4, 5)
"""The horizontal shifts that are tried, in cells of the layout."""
_BLANK = 0.05
_WIDEST = 6
"""A frame more than this many times as wide as high, or the reverse, is squeezed."""


@dataclass(frozen=True)
class SceneExtractor:
    coarse_area: int = 256 * 144
    """The area in pixels at which the layout and the patches are computed."""
    fine_area: int = 90_000
    """The area in pixels at which keypoints are detected."""
    faint: float = 0.02
    """A gradient of log brightness that is mostly noise."""
    stride: int = 1
    keypoints: int = 700

    @property
    def key(self) -> str:
        return "-".join(map(str, (2, *vars(self).values())))

    def of_view(self, view: Features) -> "SeenScene":
        """The scene of a taught view. It keeps a quarter of the patches, which is enough since a query has them all."""
        return view.extracted(replace(self, stride=2 * self.stride, keypoints=5 * self.keypoints // 7))

    def __call__(self, features: Features) -> "SeenScene":
        return SeenScene(features.picture, self)


class Scene:
    """What a taught view and a query have in common."""

    size: tuple[float, float]
    """Width and height, in the user's pixels."""
    grid: tuple[int, int]
    """Columns and rows of coarse orientation cells."""
    cells: Floats
    """The cells of the layout."""
    patches: PatchCodes

    @cached_property
    def layout(self) -> Floats:
        return layout_vectors(self.cells, [0])[0]

    @cached_property
    def shifted_layouts(self) -> Floats:
        return layout_vectors(self.cells, _SHIFTS)

    @cached_property
    def is_grey(self) -> bool:
        return bool(np.abs(self.cells[CHANNELS - 2 : CHANNELS]).max() < 0.02)

    @cached_property
    def in_colour(self) -> Floats:
        """The texture and its weights, for registration."""
        return np.concatenate([texture(self.cells), self.cells[CHANNELS:] ** 2])

    @cached_property
    def in_grey(self) -> Floats:
        cells = self.cells.copy()
        cells[CHANNELS - 2 : CHANNELS] = 0
        return np.concatenate([texture(cells), cells[CHANNELS:] ** 2])

    @property
    def from_keypoints(self) -> Doubles:
        """The matrix from the keypoints' coordinates to the frame's."""
        radius = math.hypot(*self.size) / 2
        return stretch(radius / self.size[0], radius / self.size[1])


class TaughtScene(Scene):
    """Read from the bytes that `SeenScene.packed` gave."""

    def __init__(self, packed: bytes) -> None:
        width, height, columns, rows, count = _HEADER.unpack_from(packed)
        self.size, self.grid = (width, height), (columns, rows)
        (record,) = np.frombuffer(packed, _record(count), 1, _HEADER.size)
        self.cells = record["cells"].astype(np.float32)
        self.patches = PatchCodes(record["codes"].copy(), record["places"].copy())


class SeenScene(Scene):
    """A scene that is computed from a picture's pixels."""

    def __init__(self, picture: Picture, settings: SceneExtractor) -> None:
        self.picture, self._settings = picture, settings
        height, width, _ = picture.pixels.shape
        self.size = width * picture.scale, height * picture.scale
        self.grid = _grid(self.size, settings.coarse_area)
        self.to_user = stretch(*self.size, *np.add(picture.origin, np.divide(self.size, 2)))
        colours, self._shown = small_frame(picture, CELL * self.grid[0], CELL * self.grid[1])
        grey, shown = colours.sum(axis=0) * np.float32(1 / 3), self._shown.astype(np.float32)
        self._exposure = float(np.vdot(grey, shown) / max(shown.sum(), 1))
        light = log_brightness(grey, self._exposure)
        orientations = orientation_cells(light, shown, settings.faint)[:DIRECTIONS]
        if orientations.max() < _BLANK:  # Whitening would make a pattern of the rounding errors.
            self._shown[:] = shown[:] = 0
        self.cells = layout_cells(orientations, colours, light, shown)
        self._orientations, self._shown_cells = orientations, pooled(shown)
        self.patches = patch_codes(orientations, self._shown_cells, settings.stride)

    @cached_property
    def mirrored(self) -> PatchCodes:
        """The patches that a taught view of the frame's mirror image would have."""
        directions = (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS
        cells, shown = self._orientations[directions, :, ::-1].copy(), self._shown_cells[:, ::-1].copy()
        return patch_codes(cells, shown, 2 * self._settings.stride)

    @cached_property
    def keypoints(self) -> Keypoints:
        light, shown = self._fine_planes
        (height, width), (blobs, space) = light.shape, find_blobs(even_contrast(light, shown))
        counting = shown[blobs[:, 1].astype(int), blobs[:, 0].astype(int)]
        found = describe_blobs(strongest(blobs, self._settings.keypoints, counting), space)
        units = np.tile(np.divide(self.size, (width, height)), 2) / (math.hypot(*self.size) / 2)
        return found._replace(frames=((found.frames - (width / 2, height / 2, 0, 0)) * units).astype(np.float32))

    def packed(self) -> bytes:
        count = self.patches.codes.shape[1]
        record = np.array((self.cells, *self.patches), _record(count))
        return _HEADER.pack(*self.size, *self.grid, count) + record.tobytes()

    def warped(self, matrix: Doubles, size: tuple[float, float]) -> Picture:
        """The picture as another camera would see it.

        `matrix` maps that camera's frame, of this `size`, to this one.
        """
        width, height = (CELL * cells for cells in _grid(size, self._settings.fine_area))
        rows, columns, _ = self.picture.pixels.shape
        onto = stretch(columns, rows, columns / 2, rows / 2) @ matrix @ stretch(1 / width, 1 / height, -0.5, -0.5)
        planes = self._pyramid.warp(onto, width, height).reshape(-1, height, width)
        mask = planes[ALPHA] * planes[SHOWN] > 0.98
        return Picture(
            np.stack(list((planes[:3] * (mask * np.float32(255)) + np.float32(0.5)).astype(np.uint8)), axis=2), mask
        )

    @cached_property
    def _fine_planes(self) -> tuple[Floats, Floats]:
        """Log brightness, and what is shown."""
        width, height = (CELL * cells for cells in _grid(self.size, self._settings.fine_area))
        grey = reduce(self.picture.pixels, width, height).sum(axis=0) * np.float32(1 / 3)
        return log_brightness(grey, self._exposure), self._shown_at(width, height).astype(np.float32)

    @cached_property
    def _pyramid(self) -> Pyramid:
        """The picture's pyramid.

        Any black border is made transparent, because it could not be detected after a warp.
        """
        height, width, _ = self.picture.pixels.shape
        if self._shown.all():
            return build_pyramid(self.picture.pixels)
        return build_pyramid(np.dstack([self.picture.pixels, self._shown_at(width, height) * np.uint8(255)]))

    def _shown_at(self, width: int, height: int) -> np.ndarray:
        rows, columns = self._shown.shape
        lines = self._shown.take((2 * np.arange(width) + 1) * columns // (2 * width), 1)
        return lines.take((2 * np.arange(height) + 1) * rows // (2 * height), 0)


def _record(patches: int) -> np.dtype:
    return np.dtype(
        [
            ("cells", "<f2", (CHANNELS + 1, ROWS, COLUMNS)),
            ("codes", "<u8", (2, patches)),
            ("places", "<i2", (2, patches)),
        ]
    )


def _grid(size: tuple[float, float], area: int) -> tuple[int, int]:
    """Columns and rows of square cells, so that a camera held upright sees things at the same size."""
    aspect = min(max(size[0] / size[1], 1 / _WIDEST), _WIDEST)
    return round(math.sqrt(area * aspect) / CELL), round(math.sqrt(area / aspect) / CELL)
