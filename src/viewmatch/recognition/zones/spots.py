"""Labels that were taught from one standpoint: the spot in which their views differ becomes a zone."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import ndimage

from viewmatch.arrays import Doubles, Floats
from viewmatch.image.filters import smoothed
from viewmatch.image.reduction import reduce
from viewmatch.media.picture import Picture
from viewmatch.recognition.zones.camera import HEIGHT, WIDTH, CoarseFrame, FixedCamera
from viewmatch.recognition.zones.classifier import Example
from viewmatch.recognition.zones.decision import CameraZones
from viewmatch.recognition.zones.extraction import Crops, seen_crops, shifted
from viewmatch.verification.registration import Warp, resample

ONE_STANDPOINT = 0.55
"""The correlation from which two views are taken to differ in one spot at most. Parallax lowers it."""
VISIBLE = 0.12
"""The least difference in log colour that is not noise."""
_SIZE = 3 * WIDTH, 3 * HEIGHT
"""The size at which a query is warped onto a view. A spot a tenth of the frame wide then has enough pixels."""


class Spots:
    """A cache of registrations and zones for the most recent views. Replace it when a view is forgotten."""

    def __init__(self, picture: Callable[[int], Picture]) -> None:
        self._picture = picture
        self._frame = lru_cache(64)(lambda view: CoarseFrame(picture(view)))
        self.share_a_standpoint = lru_cache(8192)(self._share_a_standpoint)
        self.zone = lru_cache(64)(self._zone)

    def _share_a_standpoint(self, first: int, second: int) -> bool:
        return first == second or FixedCamera(self._frame(first)).place(self._frame(second)).likeness >= ONE_STANDPOINT

    def _zone(self, *labels: tuple[str, tuple[int, ...]]) -> CameraZones | None:
        """The zone that tells two labels apart, each with its views. None if they differ nowhere."""
        frames = {view: self._frame(view) for _, views in labels for view in views}
        camera = FixedCamera(frames[min(frames)])
        placements = {view: camera.place(frame) for view, frame in frames.items()}
        camera.learn(list(placements.values()))
        grey = any(frame.is_grey for frame in frames.values())

        def laid_over(view: int) -> Floats:
            logs = frames[view].logs - camera.lighting(frames[view])[:, None, None]
            planes = [logs.mean(axis=0)] * 3 if grey else logs
            return resample(np.array([*planes, frames[view].shown]), placements[view].warp)

        if (place := _spot(*([laid_over(view) for view in views] for _, views in labels))) is None:
            return None

        def example(view: int) -> Example:
            colours, _ = seen_crops(self._picture(view), shifted(place, placements[view].warp))
            return Example(
                view, Crops(colours, frames[view].exposure, camera.lighting(frames[view])), frames[view].is_grey
            )

        return CameraZones(camera, place, [{label: [example(view) for view in views] for label, views in labels}])


def as_the_view(query: Picture, warp: Warp) -> Picture:
    """The query as a view's camera would have taken it, from the warp that leads from the query to the view."""
    shown = np.ones(query.pixels.shape[:2], bool) if query.mask is None else query.mask
    planes = resample(
        reduce(np.dstack([query.pixels, shown * np.uint8(255)]), *_SIZE), np.linalg.inv(warp).astype(np.float64)
    )
    return Picture(
        np.ascontiguousarray(np.rint(255 * planes[:3]).astype(np.uint8).transpose(1, 2, 0)), planes[3] > 0.99
    )


def _spot(first: Sequence[Floats], second: Sequence[Floats]) -> Doubles | None:
    """The (1, 2, 2) rectangle around the pixels in which each view of one label differs from each of the other."""
    shown = ndimage.minimum_filter(np.min([view[3] for view in (*first, *second)], axis=0), 3) > 0.99
    gaps = ([smoothed(plane) for plane in a[:3] - b[:3]] for a, b in product(first, second))
    apart = np.min([np.sqrt(np.mean(np.square(gap), axis=0)) for gap in gaps], axis=0) * shown
    # Slight misalignment leaves thin lines along edges; a spot has some width.
    solid = ndimage.minimum_filter(apart, 3)
    if not shown.any() or solid.max() <= (noise := max(VISIBLE, 2 * np.median(apart[shown]))):
        return None
    rows, columns = np.nonzero(solid > max(noise, 0.3 * solid.max()))
    corners = np.array([[[columns.min() - 2, rows.min() - 2], [columns.max() + 3, rows.max() + 3]]])
    return np.clip(corners / (WIDTH, HEIGHT), 0, 1) - 0.5
