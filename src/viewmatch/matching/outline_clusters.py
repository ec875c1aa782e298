"""A hierarchy of outline templates, after Gavrila (1998), so that a search need not scan with every one.

Prototypes are scanned over the frame, and the templates around a prototype are tried only where it fits. There are
about as many prototypes as templates around each, so both costs grow with the root of the number of templates.
"""

from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Floats, Integers
from viewmatch.features.colour_classes import CLASSES, HUES
from viewmatch.features.outlines import UNIT, Templates

PROTOTYPES = 22.0
"""Times the root of the number of templates. Up to the square of this, each is its own prototype."""
OVERLAP = 2
"""A template belongs to so many prototypes: its closest one may miss what it would find."""
COLOUR = 0.7
_SIDE, _DIRECTIONS, _CHUNK = 5, 6, 1024


class Clusters(NamedTuple):
    prototypes: Integers
    """Rows of the templates."""
    members: dict[int, Integers]
    """The other templates around each prototype."""


def cluster_outlines(templates: Templates, rows: Integers) -> Clusters:
    """Of the templates in these rows. Each next prototype is the farthest from all before it, so none is left alone."""
    rows = rows[templates["size"][rows] > 0]
    if len(rows) <= (count := round(PROTOTYPES * len(rows) ** 0.5)):
        return Clusters(rows, {})
    vectors = np.concatenate([_channels(templates[rows[n : n + _CHUNK]]) for n in range(0, len(rows), _CHUNK)])
    chosen, closest = [0], np.full(len(rows), -np.inf, np.float32)
    while len(chosen) < count:
        np.maximum(closest, vectors @ vectors[chosen[-1]], out=closest)
        closest[chosen[-1]] = np.inf
        chosen.append(int(closest.argmin()))
    others, centres = np.setdiff1d(np.arange(len(rows)), chosen), vectors[chosen].T
    parts = (vectors[others[n : n + _CHUNK]] @ centres for n in range(0, len(others), _CHUNK))
    owners = np.concatenate([np.argpartition(-part, OVERLAP)[:, :OVERLAP].ravel() for part in parts])
    order = np.argsort(owners, kind="stable")
    members = np.split(rows[others[order // OVERLAP]], np.searchsorted(owners[order], np.arange(1, count)))
    return Clusters(rows[chosen], dict(zip(rows[chosen].tolist(), members, strict=True)))


def _channels(templates: Templates) -> Floats:
    """Vectors of one length, whose product is large if two templates respond alike: their edges, and their colours."""
    turns = (templates["direction"][..., None] * np.float32(_DIRECTIONS / 256) - np.arange(_DIRECTIONS)) % _DIRECTIONS
    directions = np.maximum(abs(turns - _DIRECTIONS / 2) + 1 - _DIRECTIONS / 2, 0)
    palette = np.eye(CLASSES, dtype=np.float32)
    palette[:HUES, :HUES] += 0.5 * (np.roll(palette[:HUES, :HUES], 1, 1) + np.roll(palette[:HUES, :HUES], -1, 1))
    shape = _pooled(templates["edge"], directions, _SIDE)
    colours = _pooled(templates["surface"], palette[templates["surface_class"][:, 0]], 2)
    return np.hstack([shape, COLOUR * colours]).astype(np.float32)


def _pooled(places: Integers, values: Floats, side: int) -> Floats:
    """(templates, points, channels) `values`, summed in side² overlapping cells and scaled to length 1."""
    gaps = places[..., None] * np.float32(side / 1.3 / UNIT) - (np.arange(side, dtype=np.float32) - (side - 1) / 2)
    across, down = np.exp(-2 * gaps * gaps).swapaxes(0, 1)
    cells = (across[..., None] * down[..., None, :]).reshape(len(places), -1, side * side)
    vectors = (cells.swapaxes(1, 2) @ values).reshape(len(places), -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
