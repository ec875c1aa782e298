"""Verify: how a zone's cells compare with each of its taught states, and with those of zones that have its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.density.orientations import DIRECTIONS
from viewmatch.density.zone_cells import CELLS, CHANNELS, COLOUR, ENERGY
from viewmatch.recognition.method import View

_LEAST_DISTANCE = 0.005
_PLAIN = 0.01
"""Two cells with less structure than this agree."""


@dataclass(frozen=True)
class Weighing:
    gains: tuple[float, ...] = (1,) * DIRECTIONS + (2, 0.5, 1, 1)
    """Of each channel. Brightness changes most with the weather, so it decides only where nothing else differs."""
    middle: float = 0.55
    """The σ, in half sides, of the weight on a zone's cells. Neighbours reach into its rim."""
    usual_spread: float = 0.03
    """The distance between two views of a label, until there are two."""
    paired: int = 16
    """Of a label's views in one zone, the newest so many are compared with each other."""


class Example(NamedTuple):
    view: View
    cells: Floats
    """(CHANNELS, CELLS, CELLS)"""


class Measured(NamedTuple):
    views: list[list[int]]
    """For each zone and label, the closest of its own views."""
    values: dict[str, Floats]
    """(zones, labels) under each name."""


class Siblings:
    """Zones with the same labels. Their measurements are, for each label:

    - `distance`: the log of that to the nearest view of the label in any of the zones, over the cells that matter
    - `agreement`: how well the edges' directions fit the zone's own views of the label
    - `busier`: the label's edge energy above that of the other labels, as far as no view fits. A car that was never
      taught is like no view, but cars are what covers the ground with edges
    - `energy`: how far the zone's edge energy is from the label's, and `spread`: how much the label's views vary
    - `intact`: the share of the zone's cells that fit any of its views, and `blank`: how much plainer it is than those
    - `stray`: the misfit of a zone that has one label only
    """

    def __init__(self, zones: Sequence[Sequence[Example]], settings: Weighing, grey: bool) -> None:
        self.labels = sorted({example.view.label for example in zones[0]})
        groups = [[one for one in zone if one.view.label == label] for zone in zones for label in self.labels]
        self._shape, counts = (len(zones), len(self.labels)), [len(group) for group in groups]
        self._starts = np.cumsum([0, *counts[:-1]])
        self._ids = np.array([one.view.id for group in groups for one in group])
        self._zone_of, self._label_of = np.divmod(np.repeat(np.arange(len(groups)), counts), len(self.labels))
        self._gains = (
            np.array(settings.gains, np.float32)[:, None] * ((np.arange(CHANNELS) < COLOUR) | (not grey))[:, None]
        )
        self._cells = (
            np.array([one.cells for group in groups for one in group]).reshape(-1, CHANNELS, CELLS**2) * self._gains
        )
        self._edges = _centred(self._cells)
        self._squares, self._edge_squares = (self._cells**2).sum(axis=1), (self._edges**2).sum(axis=1)
        recent = [part[-settings.paired :] for part in np.split(self._cells, self._starts[1:])]
        self._learn(
            [recent[start : start + len(self.labels)] for start in range(0, len(recent), len(self.labels))], settings
        )

    def measure(self, seen: Floats) -> Measured:
        """Of (zones, CHANNELS, CELLS, CELLS) cells."""
        seen, weights, own = seen.reshape(-1, CHANNELS, CELLS**2) * self._gains, self._weights, self._zone_of
        distances = ((seen**2).sum(axis=1) * weights).sum(axis=1)[:, None] + self._weighted_squares
        distances -= 2 * (seen * weights[:, None]).reshape(len(seen), -1) @ self._cells.reshape(len(own), -1).T
        nearest = (
            np.minimum.reduceat(distances, self._starts, axis=1).reshape(len(seen), *self._shape).min(axis=1).clip(0)
        )
        to_own = distances[own, np.arange(len(own))]
        closest = self._ids[np.lexsort((to_own, self._label_of, own))[self._starts]].reshape(self._shape)
        edges = _centred(seen)
        products = np.einsum("vkc,vkc->vc", edges[own], self._edges)
        correlations = (2 * products + _PLAIN) / ((edges**2).sum(axis=1)[own] + self._edge_squares + _PLAIN)
        agreement = np.maximum.reduceat((correlations * weights[own]).sum(axis=1), self._starts).reshape(self._shape)
        energy = np.log(((seen[:, ENERGY] * weights).sum(axis=1)[:, None] + 0.04) / (self._energies + 0.04))
        of_zones = {
            "intact": np.maximum.reduceat(correlations, self._starts[:: len(self.labels)]).mean(axis=1),
            "blank": (-energy.max(axis=1)).clip(0),
            "stray": np.log1p(nearest[:, 0] / _LEAST_DISTANCE) * (len(self.labels) == 1),
        }
        values = {
            "distance": np.log(nearest + _LEAST_DISTANCE),
            "agreement": -np.log(1.02 - agreement),
            "busier": (1 - agreement.max(axis=1, keepdims=True)) * self._busier,
            "energy": abs(energy),
            "spread": np.broadcast_to(self._spread, self._shape),
        }
        return Measured(
            closest.tolist(),
            values | {name: np.broadcast_to(one[:, None], self._shape) for name, one in of_zones.items()},
        )

    def _learn(self, zones: Sequence[Sequence[Floats]], settings: Weighing) -> None:
        """Which cells matter in each zone, and how each label varies. `zones` holds the cells of each label's views."""
        offsets = (np.arange(CELLS) + 0.5) * 2 / CELLS - 1
        middle = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * settings.middle**2)).ravel()
        weights, energies = [], []
        spreads = [[settings.usual_spread] for _ in self.labels]
        for labels in zones:
            pairs = [_differences(one, other).mean(axis=(0, 1)) for n, one in enumerate(labels) for other in labels[:n]]
            between = np.mean(pairs, axis=0) if pairs else np.ones(CELLS**2)
            weight = middle * np.sqrt(between + 1e-6)
            weights.append(weight := weight / weight.sum())
            energies.append([(cells[:, ENERGY] @ weight).mean() for cells in labels])
            for spread, cells in zip(spreads, labels, strict=True):
                if len(cells) > 1:
                    spread.append(np.sort(_differences(cells, cells) @ weight, axis=1)[:, 1].mean())
        self._weights, self._energies = np.array(weights, np.float32), np.array(energies)
        self._weighted_squares = self._weights @ self._squares.T
        self._busier = self._energies.mean(axis=0) - self._energies.mean()
        self._spread = np.log([np.mean(spread) + _LEAST_DISTANCE for spread in spreads])


def _centred(cells: Floats) -> Floats:
    return cells[:, :DIRECTIONS] - cells[:, :DIRECTIONS].mean(axis=1, keepdims=True)


def _differences(first: Floats, second: Floats) -> Floats:
    """(first, second, cells) squares."""
    return ((first[:, None] - second) ** 2).sum(axis=2)
