"""A hierarchy of outline templates, after Gavrila (1998), so that a search need not scan with every one.

Prototypes are scanned over the frame, and the templates around a prototype are tried only where it fits. That misses a
few things that the templates themselves would find, so it is used only in large galleries.
"""

from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Floats, Integers
from viewmatch.features.colour_classes import CLASSES, HUES
from viewmatch.features.outlines import UNIT, Templates
from viewmatch.geometry.farthest_points import farthest_points

ALL_SCANNED = 1024
"""Up to this many templates are each their own prototype. Beyond that, prototypes grow with the cube root."""
OVERLAP = 3
"""A template belongs to this many prototypes, since its closest one may miss what it would find."""
_SIDE, _DIRECTIONS, _CHUNK = 6, 6, 1024


class Clusters(NamedTuple):
    prototypes: Integers
    """Rows of the templates."""
    members: dict[int, Integers]
    """The other templates around each prototype."""


def cluster_outlines(templates: Templates, rows: Integers, all_scanned: int = ALL_SCANNED) -> Clusters:
    """Cluster the templates in these rows. Those without edges are left out."""
    rows = rows[templates["size"][rows] > 0]
    if len(rows) <= (count := round(all_scanned * (len(rows) / all_scanned) ** (1 / 3))):
        return Clusters(rows, {})
    vectors = np.concatenate([_channels(templates[rows[n : n + _CHUNK]]) for n in range(0, len(rows), _CHUNK)])
    # Seeds that lie far apart give a template that resembles no other its own cluster.
    chosen = _medoids(vectors, farthest_points(vectors, np.ones(len(vectors)), count))
    others = np.setdiff1d(np.arange(len(rows)), chosen)
    owners = _closest(vectors[others], vectors[chosen], OVERLAP).ravel()
    order = np.argsort(owners, kind="stable")
    members = np.split(rows[others[order // OVERLAP]], np.searchsorted(owners[order], np.arange(1, count)))
    return Clusters(rows[chosen], dict(zip(rows[chosen].tolist(), members, strict=True)))


def _medoids(vectors: Floats, seeds: Integers) -> Integers:
    """The most typical row of the cluster around each seed."""
    owners, sums = _closest(vectors, vectors[seeds], 1)[:, 0], np.zeros_like(vectors[seeds])
    owners[seeds] = np.arange(len(seeds))
    np.add.at(sums, owners, vectors)
    order = np.lexsort((-np.einsum("nd,nd->n", vectors, sums[owners]), owners))
    return order[np.searchsorted(owners[order], np.arange(len(seeds)))]


def _closest(vectors: Floats, centres: Floats, count: int) -> Integers:
    """The (vectors, count) indices of each vector's closest centres."""
    products = (vectors[n : n + _CHUNK] @ centres.T for n in range(0, len(vectors), _CHUNK))
    return np.concatenate([np.argpartition(-part, count)[:, :count] for part in products])


def _channels(templates: Templates) -> Floats:
    """Descriptors of edges and colours with equal norms, whose product is large if two templates respond alike."""
    turns = (templates["direction"][..., None] * np.float32(_DIRECTIONS / 256) - np.arange(_DIRECTIONS)) % _DIRECTIONS
    directions = np.maximum(abs(turns - _DIRECTIONS / 2) + 1 - _DIRECTIONS / 2, 0)
    palette = np.eye(CLASSES, dtype=np.float32)
    palette[:HUES, :HUES] += 0.5 * (np.roll(palette[:HUES, :HUES], 1, 1) + np.roll(palette[:HUES, :HUES], -1, 1))
    shape = _pooled(templates["edge"], directions, _SIDE)
    colours = _pooled(templates["surface"], palette[templates["surface_class"][:, 0]], 2)
    return np.hstack([shape, colours]).astype(np.float32)


def _pooled(places: Integers, values: Floats, side: int) -> Floats:
    """(templates, points, channels) `values`, summed in side² overlapping cells and scaled to length 1."""
    gaps = places[..., None] * np.float32(side / 1.3 / UNIT) - (np.arange(side, dtype=np.float32) - (side - 1) / 2)
    across, down = np.exp(-2 * gaps * gaps).swapaxes(0, 1)
    cells = (across[..., None] * down[..., None, :]).reshape(len(places), -1, side * side)
    vectors = (cells.swapaxes(1, 2) @ values).reshape(len(places), -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
