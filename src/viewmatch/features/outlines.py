"""A view as a template of points: on its outline and inner edges, and on its surface."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Bytes, Doubles
from viewmatch.features.colour_classes import ANY, BRIGHTER, HUES, taught_class
from viewmatch.features.colourless import are_grey
from viewmatch.features.edges import HALF_TURN, SIDE, Edges, find_edges
from viewmatch.geometry.farthest_points import farthest_points
from viewmatch.image.filters import dilated

POINTS = 128
UNIT = 4096
"""A template's size in its own coordinates, whose origin is its centre."""
TEMPLATE = np.dtype(
    [
        ("centre", "<f4", 2),  # In the view's pixels, like `size`.
        ("size", "<f4"),  # The geometric mean of length and width, but at least half of the length. 0: no edges.
        ("cut_out", "u1"),
        ("grey", "u1"),
        # Each list is ordered so that any prefix of it is spread evenly.
        ("edge", "<i2", (2, POINTS)),
        ("direction", "u1", POINTS),  # Across the edge, towards the side that has the class; in 256ths of a turn.
        ("on_outline", "u1", POINTS),  # If so, the direction is inward.
        ("calm", "u1", POINTS),  # The side has no other edge near.
        ("side", "u1", (3, POINTS)),  # Its RGB.
        ("bend", "u1", POINTS),  # How much the edge turns nearby, up to 255 for 28 degrees.
        ("edge_class", "u1", (2, POINTS)),  # For a colour camera, and for a grey one.
        ("surface", "<i2", (2, POINTS)),
        ("colour", "u1", (3, POINTS)),
        ("grain", "u1", (2, POINTS)),  # The orientation and the strength of the gradient.
        ("neighbour", "u1", POINTS),  # Another point, about a tenth of the size away.
        ("plain", "u1", POINTS),  # No edge is near.
        ("surface_class", "u1", (2, POINTS)),
    ],
    align=True,
)
Templates = NDArray[np.void]


_SIZE = 56
"""The size in pixels at which a view is described: the middle of the range in which it is sought."""
_MARGIN = 5
_NEARBY = 0.1 * _SIZE
_INNER_STRENGTH = 44
_FEWEST_EDGES = 12


def outline_template(pixels: Bytes, mask: NDArray[np.bool_] | None = None) -> bytes:
    """One `TEMPLATE`, from (height, width, 3) RGB. Without a mask, any edge may be the thing's."""
    template = np.zeros((), TEMPLATE)
    solid = np.ones(pixels.shape[:2], bool) if mask is None else mask
    if not solid.any():
        return template.tobytes()
    rows, columns = np.flatnonzero(solid.any(axis=1)), np.flatnonzero(solid.any(axis=0))
    window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    pixels, solid = pixels[window], solid[window]
    extent = np.array(solid.shape[::-1])
    centre, size = _centre_and_size(solid)
    shape = np.maximum(np.round(extent * _SIZE / size), 1).astype(int)
    planes, alpha = _resized(pixels, solid, shape, mask is not None)
    edges = find_edges(planes, _INNER_STRENGTH if mask is not None else None)
    cover = find_edges(np.stack([alpha] * 3), 64)
    colours = np.minimum(edges.colours * (255 / np.maximum(cover.colours[0], 1)), 255).astype(np.uint8)
    middle = centre * shape / extent + _MARGIN

    points, normals, outer, weights = _edge_points(edges, cover, colours, middle, mask is not None)
    if len(points) < _FEWEST_EDGES:
        return template.tobytes()
    inside = _surface_points(cover.colours[0], middle, shape, mask is not None)
    busy = _grown(_marked(points[~outer], alpha.shape), 1)
    chosen = farthest_points(points, weights**2, POINTS)
    points, normals, outer = points[chosen], normals[chosen], outer[chosen]
    inside = inside[farthest_points(inside, np.ones(len(inside)), POINTS)]

    grey = are_grey(_at(colours, inside).T / 255)
    sides = taught_class(_at(colours, points + SIDE * normals))
    if mask is not None:
        sides[~outer, 1] = BRIGHTER
        sides[~outer & (sides[:, 0] >= HUES), 0] = BRIGHTER
    template["centre"], template["size"] = centre + np.array([columns[0], rows[0]]), size
    template["cut_out"], template["grey"] = mask is not None, grey
    for name, places in (("edge", points), ("surface", inside)):
        template[name] = np.round((places - middle) * extent / shape * UNIT / size).clip(-32767, 32767).T
    template["direction"] = np.round(np.arctan2(normals[:, 1], normals[:, 0]) * 128 / np.pi) % 256
    template["on_outline"], template["plain"] = outer, ~_at(_grown(busy, 2), inside)
    template["calm"] = ~(_at(busy, points + 4 * normals) | _at(busy, points + 6 * normals))
    template["calm"] &= _at(cover.slope, points + 5 * normals) < 80
    template["grain"] = _at(edges.orientation, inside), _at(edges.strength, inside) * (_at(cover.slope, inside) < 25)
    template["side"] = _at(colours, points + SIDE * normals).T
    template["bend"] = _bends(points, normals)
    template["neighbour"] = abs(_distances(inside) - _NEARBY).argmin(axis=1)
    template["colour"] = _at(colours, inside).T
    # A grey view may be a rendered mesh, or an object of any colour seen by a grey camera.
    template["edge_class"] = ANY if grey else sides.T
    template["surface_class"] = ANY if grey else taught_class(_at(colours, inside)).T
    return template.tobytes()


def outline_boxes(templates: Templates, matrices: Doubles) -> Doubles:
    """Left, top, width and height round each template's edges, under its own matrix from the view's pixels."""
    points = templates["edge"] * (templates["size"] / UNIT)[:, None, None] + templates["centre"][..., None]
    mapped = matrices[:, :, :2] @ points + matrices[:, :, 2:]
    points = mapped[:, :2] / mapped[:, 2:]
    return np.hstack([points.min(axis=2), np.ptp(points, axis=2)])


def _centre_and_size(solid: NDArray[np.bool_]) -> tuple[Doubles, float]:
    """The centre and size of the smallest rectangle around the mask, among a few orientations."""
    rows = np.flatnonzero(solid.any(axis=1))
    left, right = solid[rows].argmax(axis=1), solid.shape[1] - solid[rows, ::-1].argmax(axis=1)
    rim = np.concatenate([left + 1j * rows, right + 1j * rows, left + 1j * (rows + 1), right + 1j * (rows + 1)])
    turns = np.exp(1j * np.radians(np.arange(0, 90, 10)))
    turned = (rim[:, None] / turns).view(np.float64).reshape(len(rim), -1, 2)
    low, high = turned.min(axis=0), turned.max(axis=0)
    best = np.prod(high - low, axis=1).argmin()
    sides, centre = (high - low)[best], complex(*(high + low)[best] / 2) * turns[best]
    return np.array([centre.real, centre.imag]), float(max(np.sqrt(sides.prod()), sides.max() / 2))


def _resized(pixels: Bytes, solid: NDArray[np.bool_], shape: NDArray[np.int_], cut_out: bool) -> tuple[Bytes, Bytes]:
    """RGB planes that are black outside the mask, and the mask's own plane, both with a margin."""
    layers = pixels * solid[..., None], solid * np.uint8(255)
    rgb, alpha = (Image.fromarray(layer).resize(shape.tolist(), Image.Resampling.HAMMING) for layer in layers)
    planes = np.concatenate([np.moveaxis(np.asarray(rgb), 2, 0), np.asarray(alpha)[None]])
    margins = (0, 0), (_MARGIN, _MARGIN), (_MARGIN, _MARGIN)
    planes = np.pad(planes, margins) if cut_out else np.pad(planes, margins, "edge")
    return planes[:3], planes[3]


def _edge_points(
    edges: Edges, cover: Edges, colours: Bytes, middle: Doubles, cut_out: bool
) -> tuple[Doubles, Doubles, NDArray[np.bool_], Doubles]:
    """The positions of the edge points, their normals, whether each is on the outline, and their sampling weights."""
    alpha = cover.colours[0]
    allowed = np.zeros(alpha.shape, bool)
    allowed[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = True
    inner, across = _edgel_points(edges, allowed & ~_grown(alpha < 200, 2))
    strength = _at(edges.strength, inner)
    if not cut_out:  # The side facing the centre, and edges near it, more likely belong to the object.
        across *= np.where(((middle - inner) * across).sum(axis=1) < 0, -1, 1)[:, None]
        corner = (((inner - middle) / (middle - _MARGIN)) ** 2).sum(axis=1)
        return inner, across, np.zeros(len(inner), bool), strength * np.minimum(2.2 - corner, 1)
    outline, inward = _edgel_points(cover, alpha >= 0)
    for points, normals, plane in ((outline, inward, alpha), (inner, across, colours.sum(axis=0))):
        normals[_at(plane, points + 1.5 * normals) < _at(plane, points - 1.5 * normals)] *= -1
    weights = np.concatenate([np.ones(len(outline)), 0.7 * np.minimum(strength / 90, 1)])
    outer = np.arange(len(weights)) < len(outline)
    return np.concatenate([outline, inner]), np.concatenate([inward, across]), outer, weights


def _edgel_points(edges: Edges, allowed: NDArray[np.bool_]) -> tuple[Doubles, Doubles]:
    """The subpixel positions and the normals of the edgels."""
    y, x = np.nonzero((edges.edgels > 0) & allowed)
    angles = edges.orientation[y, x] * (np.pi / HALF_TURN)
    normals = np.stack([np.cos(angles), np.sin(angles)], 1)
    dy = ((edges.orientation[y, x] - np.uint8(64)) < 128).astype(int)
    before, here, after = (edges.slope[y + k * dy, x + k * (1 - dy)].astype(float) ** 2 for k in (-1, 0, 1))
    shift = 0.5 * (after - before) / (2 * here - before - after)
    return np.stack([x + 0.5 + shift * (1 - dy), y + 0.5 + shift * dy], 1), normals


def _surface_points(alpha: Bytes, middle: Doubles, shape: NDArray[np.int_], cut_out: bool) -> Doubles:
    """Pixels clear of the outline if the thing is thick enough; without a mask, those of the middle."""
    if cut_out:
        solid = alpha >= alpha.max() * 0.6
        core = ~_grown(~solid, 2)
        return np.argwhere(core if core.sum() > 0.3 * solid.sum() else solid)[:, ::-1].astype(np.float64) + 0.5
    points = np.argwhere(alpha)[:, ::-1] + 0.5
    return points[(((points - middle) / (0.4 * shape + 1)) ** 2).sum(axis=1) <= 1]


def _bends(points: Doubles, normals: Doubles) -> Doubles:
    cosines = normals @ normals.T
    further_along = (abs(_distances(points) / _NEARBY - 1) - cosines).argmin(axis=1)
    angles = np.arccos(cosines[np.arange(len(points)), further_along].clip(-1, 1))
    return np.minimum(angles / np.radians(28), 1) * 255


def _distances(points: Doubles) -> Doubles:
    places = points @ np.array([1, 1j])
    return np.abs(places[:, None] - places).astype(np.float64)


def _at(planes: NDArray, points: Doubles) -> NDArray:
    x, y = np.clip(points, 0, np.array(planes.shape[:-3:-1]) - 1).astype(int).T
    return planes[..., y, x].T


def _marked(points: Doubles, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    marks = np.zeros(shape, bool)
    marks[points[:, 1].astype(int), points[:, 0].astype(int)] = True
    return marks


def _grown(marks: NDArray[np.bool_], steps: int) -> NDArray[np.bool_]:
    mask = np.pad(marks, steps).view(np.uint8)
    for _ in range(steps):
        mask = dilated(mask)
    return mask[steps:-steps, steps:-steps].view(np.bool_)
