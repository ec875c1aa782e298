"""Extract: the pixels of the zones, corrected for the camera's shift and the frame's lighting."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from viewmatch.arrays import Doubles, Flags, Floats
from viewmatch.density.zone_cells import SIDE, zone_cells
from viewmatch.features.colourless import LUMA, in_grey
from viewmatch.geometry.transforms import transformed
from viewmatch.image.local_contrast import log_brightness
from viewmatch.image.reduction import reduce
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import Zone
from viewmatch.verification.registration import Warp

LEAST_SHOWN = 0.7


def rectangle(zone: Zone) -> Doubles:
    """(2, 2): the top left and the bottom right corner, in a frame that runs from -0.5 to 0.5."""
    left, top, width, height = zone.box
    return np.clip(np.array([[left, top], [left + width, top + height]]) / zone.frame_size, 0, 1) - 0.5


def shifted(places: Doubles, warp: Warp) -> Doubles:
    """(..., 2, 2) rectangles, each moved as the warp moves its centre."""
    centres = places.mean(axis=-2, keepdims=True)
    return places + transformed(warp, centres) - centres


class Crops(NamedTuple):
    """Zones of one frame."""

    colours: Floats
    """(zones, 3, SIDE, SIDE)"""
    exposure: float
    lighting: Floats
    """(3,)"""

    def logs(self, grey: bool) -> Floats:
        logs = log_brightness(in_grey(self.colours, LUMA if grey else None), self.exposure)
        logs -= self.lighting.mean() if grey else self.lighting[:, None, None]
        return logs

    def cells(self, grey: bool) -> Floats:
        return zone_cells(self.logs(grey))


def taught_crop(view: Picture, place: Doubles, warp: Warp) -> Floats:
    """The pixels of a view that was cut at `place`, corrected for the camera shift `warp` of its frame."""
    colours = reduce(view.pixels, SIDE, SIDE)
    across, down = SIDE * (place - shifted(place, warp))[0] / np.maximum(place[1] - place[0], 1e-6)
    if abs(across) + abs(down) > 0.5:
        colours = ndimage.shift(colours, (0, down, across), order=1, mode="nearest")
    return colours


def seen_crops(picture: Picture, places: Doubles) -> tuple[Floats, Flags]:
    """The pixels of (zones, 2, 2) rectangles, and whether enough of each lies in the picture."""
    height, width, _ = picture.pixels.shape
    wanted = np.rint((places + 0.5) * (width, height)).astype(int)
    inside = np.clip(wanted, 0, (width, height))
    areas, wanted_areas = (np.diff(corners, axis=1).prod(axis=(1, 2)) for corners in (inside, wanted))
    shown = areas > LEAST_SHOWN * wanted_areas
    colours = np.zeros((len(places), 3, SIDE, SIDE), np.float32)
    for row in np.flatnonzero(shown).tolist():
        (left, top), (right, bottom) = inside[row].tolist()
        part = picture.pixels[top:bottom, left:right]
        if areas[row] < wanted_areas[row]:
            part = np.pad(part, [*abs(inside[row] - wanted[row]).T[::-1], (0, 0)], "edge")
        colours[row] = reduce(part, SIDE, SIDE)
        if picture.mask is not None:
            shown[row] = picture.mask[top:bottom, left:right].mean() > LEAST_SHOWN
    return colours, shown
