"""The objects, each a few textured surfaces that stay in the picture however it is turned."""

from functools import cache

import numpy as np

from viewmatch.demo.rendering import artwork
from viewmatch.demo.rendering.surfaces import TexturedSurface, ellipsoid, lathe, panel, part, rounded, tube


def _mug() -> list[TexturedSurface]:
    handle = [(0.58, 0.42, 0.08), (1.02, 0.52, 0.08), (1.08, -0.15, 0.075), (0.58, -0.46, 0.08)]
    return [
        part(lathe([(0, 0.42), (0.58, 0.42)]), "#4a2a17", 0),
        part(lathe([(0.57, 0.4), (0.58, 0.72)]), artwork.gradient("#b9b2a2", artwork.CREAM)),
        part(lathe(rounded([(0.58, 0.7), (0.58, 0.77), (0.66, 0.77), (0.66, 0.68)])), artwork.NAVY),
        part(lathe([(0.65, y) for y in np.linspace(0.7, -0.66, 7)]), artwork.mountains(), 0.6),
        part(lathe(rounded([(0.65, -0.66), (0.65, -0.78), (0.45, -0.78)])), artwork.NAVY),
        part(tube(handle), artwork.NAVY, 0.7),
    ]


def _jar() -> list[TexturedSurface]:
    glass = [(0.52, 0.66), (0.52, 0.52), (0.66, 0.46), (0.66, 0.2), (0.66, -0.66), (0.66, -0.88), (0.4, -0.88)]
    return [
        part(lathe([(0, 0.88), (0.3, 0.88), (0.55, 0.87)]), "#cd233c", 0.2),
        part(lathe(rounded([(0.55, 0.87), (0.6, 0.87), (0.6, 0.76), (0.6, 0.6)])), artwork.gingham(), 0.3),
        part(lathe(rounded(glass)), artwork.gradient("#a3173a", "#560b25"), 0.9),
        part(lathe([(0.67, y) for y in np.linspace(0.26, -0.62, 5)]), artwork.jam_label(), 0.1),
    ]


def _box() -> list[TexturedSurface]:
    x, y, z = 0.6, 0.83, 0.38
    down = (0, -2 * y, 0)
    return [
        part(panel((-x, y, z), (2 * x, 0, 0), down), artwork.tea_front(), 0.05),
        part(panel((x, y, z), (0, 0, -2 * z), down), artwork.tea_facts(), 0.05),
        part(panel((x, y, -z), (-2 * x, 0, 0), down), artwork.tea_back(), 0.05),
        part(panel((-x, y, -z), (0, 0, 2 * z), down), artwork.tea_lemons(), 0.05),
        part(panel((-x, y, -z), (2 * x, 0, 0), (0, 0, 2 * z)), "#2c9668", 0.05),
        part(panel((-x, -y, z), (2 * x, 0, 0), (0, 0, -2 * z)), "#2c9668", 0.05),
    ]


def _can() -> list[TexturedSurface]:
    metal = "#c9ced6"
    rim = [(0.38, 0.88), (0.39, 0.97), (0.46, 0.97), (0.43, 0.88), (0.52, 0.82), (0.52, 0.76)]
    return [
        part(lathe([(0, 0.89), (0.39, 0.89)]), "#aab0ba"),
        part(ellipsoid((0, 0.9, 0.14), (0.1, 0.015, 0.17)), "#555b66"),
        part(lathe(rounded(rim)), metal, 0.9),
        part(lathe([(0.52, y) for y in np.linspace(0.76, -0.84, 7)]), artwork.soda(), 0.6),
        part(lathe(rounded([(0.52, -0.84), (0.52, -0.9), (0.42, -0.97), (0.3, -0.97)])), metal, 0.9),
    ]


def _teapot() -> list[TexturedSurface]:
    body = [(0.36, 0.42), (0.66, 0.3), (0.78, -0.2), (0.6, -0.6), (0.38, -0.66)]
    spout = [(-0.55, -0.3, 0.19), (-0.92, -0.2, 0.13), (-0.88, 0.22, 0.08), (-1.07, 0.38, 0.055)]
    handle = [(0.56, 0.2, 0.06), (1.02, 0.42, 0.06), (1.14, -0.12, 0.055), (0.58, -0.42, 0.06)]
    return [
        part(ellipsoid((0, 0.64, 0), (0.11, 0.1, 0.11)), "#f2b134", 0.9),
        part(ellipsoid((0, 0.41, 0), (0.39, 0.16, 0.39)), "#f7f8fb", 0.8),
        part(lathe(rounded(body)), artwork.porcelain(), 0.8),
        part(lathe([(0.4, -0.62), (0.44, -0.72)]), artwork.COBALT),
        part(tube(spout), artwork.COBALT, 0.8),
        part(tube(handle), artwork.COBALT, 0.8),
    ]


def _duck() -> list[TexturedSurface]:
    """The textureless object: a shape with almost no print."""
    yellow = "#ffcf1f"
    tail = [(0.3, -0.42, 0.4), (0.72, -0.3, 0.3), (0.92, 0.0, 0.14), (0.97, 0.16, 0.005)]
    return [
        part(ellipsoid((0.04, -0.38, 0), (0.8, 0.47, 0.6)), yellow),
        part(tube(tail), yellow),
        part(ellipsoid((-0.32, 0.38, 0), (0.42, 0.42, 0.4)), yellow),
        part(ellipsoid((-0.74, 0.28, 0), (0.25, 0.08, 0.21)), "#ff6b1a"),
        *(part(ellipsoid((0.14, -0.32, z), (0.42, 0.24, 0.16)), "#fdbf12") for z in (-0.5, 0.5)),
        *(part(ellipsoid((-0.55, 0.5, z), (0.06, 0.075, 0.06)), "#1b1b1f", 1) for z in (-0.27, 0.27)),
    ]


_BUILDERS = {"mug": _mug, "jar": _jar, "box": _box, "can": _can, "teapot": _teapot, "duck": _duck}
OBJECTS = tuple(_BUILDERS)


@cache
def model(name: str) -> list[TexturedSurface]:
    return _BUILDERS[name]()
