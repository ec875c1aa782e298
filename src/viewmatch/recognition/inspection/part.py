"""One side of one part: its good views, the limits that they give, and the verdict on a picture."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from viewmatch.arrays import Doubles, Flags, Floats
from viewmatch.geometry.transforms import corners, transformed
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.inspection.finding import Finder, PartFit
from viewmatch.recognition.inspection.layout import Layout, Photo
from viewmatch.recognition.inspection.levels import LAYOUT, make_levels
from viewmatch.recognition.inspection.lighting import fit_light
from viewmatch.recognition.inspection.limits import allowance, limits
from viewmatch.recognition.inspection.results import Defect, DeviationMap, Inspection

LEAST_AGREEMENT = 0.25
"""Below this agreement, the picture does not show the part, not even a broken one."""
SAME_SURFACE = 0.25
"""A surface counts as the taught one if nine tenths of its patches are nearer than this to a good view's."""
OTHER_VARIANT = 0.9
"""A view this far from all others is the only one of its variant, and is not used to set the limits."""
LEFT_OUT = 24
"""If there are more views than this, an evenly spaced sample of them sets the limits."""
MOST_DEFECTS = 50
CORE = 0.6
"""A defect's box holds the cells that reach this fraction of its peak. The others merely share a patch with it."""

Loader = Callable[[], Picture]
"""Loads a good view. Its pixels are needed twice, and take too much memory to keep."""


class PartModel:
    def __init__(self, label: str, first: Photo, load: Loader, learned: bool) -> None:
        layout = Layout(first)
        self.label, self.finder, self.levels = label, Finder(layout, first), make_levels(layout, learned)
        self._is_cut_out = layout.is_cut_out
        self._coarsest = next(level for level in self.levels if level.comparing is LAYOUT)
        self._lights: list[Doubles] = []
        self._loaders: list[Loader] = []
        self._limits: list[Floats | np.float32] = []
        self._lock = threading.Lock()
        self._add(first, load, first.from_cutout, np.zeros(5))

    def __len__(self) -> int:
        """The number of its views."""
        return len(self._loaders)

    def adopts(self, view: Photo, load: Loader) -> bool:
        """Add a further good view, unless it does not show this side."""
        if (found := self.find(view)).agreement < LEAST_AGREEMENT:
            return False
        self._add(view, load, found.placement, self._light(view, found))
        return True

    def find(self, picture: Photo, without: int | None = None) -> PartFit:
        """Find the part, optionally `without` one of the views.

        A plain or evenly textured surface has no structure to align, so it is assumed to lie where it was taught.
        """
        views = self._views(without)
        found = self.finder.find(picture, views)
        if found.agreement < LEAST_AGREEMENT and not self._is_cut_out:
            place = self.finder.in_place(picture)
            views = self.finder.nearest(picture, place, views)
            surface = PartFit(place, LEAST_AGREEMENT, views[0])
            distances, counts = self._coarsest.distances(picture, place, self._light(picture, surface), views)
            if np.count_nonzero(distances > SAME_SURFACE) < 0.1 * np.count_nonzero(counts):
                return surface
        return found

    def distances(self, picture: Photo, found: PartFit, without: int | None = None) -> list[tuple[Floats, Flags]]:
        """The result of `Level.distances` for each level."""
        views, light = self.finder.nearest(picture, found.placement, self._views(without)), self._light(picture, found)
        return [level.distances(picture, found.placement, light, views) for level in self.levels]

    def left_out(self) -> list[list[Floats]]:
        """For each level, the distances of each view when it is inspected against the others."""
        count, kept = len(self._loaders), []
        for view in np.linspace(0, count - 1, min(count, LEFT_OUT) if count > 1 else 0).round().astype(int).tolist():
            photo = Photo(self._loaders[view]())
            maps = [distances for distances, _ in self.distances(photo, self.find(photo, view), view)]
            if maps[self.levels.index(self._coarsest)].max() < OTHER_VARIANT:
                kept.append(maps)
        return [[maps[level] for maps in kept if len(kept) > 1] for level in range(len(self.levels))]

    @property
    def limits(self) -> list[Floats | np.float32]:
        """They are worked out when the part is first found, since most parts on a shortlist never are."""
        with self._lock:
            if not self._limits:
                pairs = zip(self.left_out(), self.levels, strict=True)
                self._limits = [limits(maps, allowance(level.comparing.name)) for maps, level in pairs]
            return self._limits

    def inspect(self, picture: Photo, found: PartFit, tolerance: float) -> Inspection:
        measured, finest = self.distances(picture, found), self.levels[-1].grid.cells
        if not measured[-1][1].any():  # A part of a few pixels has no cell to compare, and must not pass by default.
            return Inspection()
        values = np.zeros((finest.rows, finest.columns), np.float32)
        for level, (distances, _), limit in zip(self.levels, measured, self.limits, strict=True):
            np.maximum(values, level.grid.cells.spread(distances / limit, finest), out=values)
        values *= measured[-1][1] / np.float32(tolerance)
        matrix = picture.to_user @ found.placement @ finest.matrix
        frame = transformed(picture.to_user, [(0, 0), (picture.width, picture.height)])
        shown = DeviationMap(np.where(measured[-1][1], values, np.float32(np.nan)), matrix)
        return Inspection(self.label, float(values.max()), _defects(values, matrix, frame), shown)

    def _views(self, without: int | None) -> list[int]:
        return [view for view in range(len(self._lights)) if view != without]

    def _add(self, view: Photo, load: Loader, placement: Doubles, light: Doubles) -> None:
        self.finder.add(view, placement)
        self._lights.append(light)
        self._loaders.append(load)
        for level in self.levels:
            level.add(view, placement, light)

    def _light(self, picture: Photo, found: PartFit) -> Doubles:
        """The light relative to the first view.

        It is fitted to the closest view, whose colours are the most similar.
        """
        template = self.finder.template(found.closest)
        return self._lights[found.closest] + fit_light(picture.pyramid, template, found.placement)


def learn_parts(label: str, views: Sequence[Loader], learned: bool) -> list[PartModel]:
    """A label's good views, sorted into the sides that they show."""
    parts: list[PartModel] = []
    for load in views:
        view = Photo(load())
        if not any(part.adopts(view, load) for part in parts):
            parts.append(PartModel(label, view, load, learned))
    return parts


def inspect(parts: Sequence[PartModel], picture: Picture, tolerance: float) -> Inspection:
    """Inspect the picture as each part that is found about as well as the best.

    A result that passes is preferred, and then the one whose part agrees best.
    """
    photo = Photo(picture)
    found = [(part, part.find(photo)) for part in parts]
    least = max([LEAST_AGREEMENT, *(0.85 * place.agreement for _, place in found)])
    answers = [(part.inspect(photo, place, tolerance), place) for part, place in found if place.agreement >= least]
    if not answers:
        return Inspection()
    return max(answers, key=lambda answer: (answer[0].passed, answer[1].agreement))[0]


def _defects(values: Floats, matrix: Doubles, frame: Doubles) -> tuple[Defect, ...]:
    """Each connected region beyond the limit. `frame` is the top left and the bottom right of the picture."""
    regions, _ = ndimage.label(values > 1, np.ones((3, 3)))
    defects = []
    for number, window in enumerate(ndimage.find_objects(regions), 1):
        own = values[window] * (regions[window] == number)
        rows, columns = np.nonzero(own >= CORE * own.max())
        cells = np.column_stack([columns + window[1].start, rows + window[0].start])
        points = transformed(matrix, (cells[:, None] + corners(0, 0, 1, 1)).reshape(-1, 2))
        # What is out of the picture is marked at its edge.
        low, high = points.min(axis=0).clip(frame[0], frame[1] - 1), points.max(axis=0).clip(frame[0] + 1, frame[1])
        defects.append(Defect(Box(*low.tolist(), *(high - low).tolist()), float(own.max())))
    return tuple(sorted(defects, key=lambda defect: -defect.deviation)[:MOST_DEFECTS])
