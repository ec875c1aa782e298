"""Verify: scoring each zone's cells for each label, by ridge regression over the zones of one camera."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from viewmatch.arrays import Doubles, Flags, Floats, Integers
from viewmatch.density.orientations import DIRECTIONS
from viewmatch.density.zone_cells import BRIGHTNESS, CELLS, CHANNELS, LEVELS, compare_cells
from viewmatch.matching.shared_ridge import Task, shared_ridge
from viewmatch.recognition.zones.augmentation import augmented, intruded
from viewmatch.recognition.zones.extraction import Crops

GAINS = np.array([1.5] * DIRECTIONS + [0.5] * LEVELS + [2, 2] + [0.5] * 3, np.float32)[:, None]
"""The gain of each channel. Brightness and tint vary most with the weather, so they get little weight."""
RIDGE = 5.0
AGREEMENT = 1.5
"""The weight of the agreement of edges, which is added to a regression whose targets are 0 and 1."""
OWN_GAIN = 0.15
"""The gain of a zone's individual cells, relative to the pooled channels whose weights the zones share."""

_OFFSETS = (np.arange(CELLS) + 0.5) * 2 / CELLS - 1


def _bell(sigma: float) -> Floats:
    weights = np.exp(-(_OFFSETS[:, None] ** 2 + _OFFSETS**2) / (2 * sigma**2)).ravel()
    return (weights / weights.sum()).astype(np.float32)


def _pools() -> Floats:
    """(CELLS², 11): the whole zone, its middle, and a grid of three by three."""
    tents = np.maximum(1 - abs(np.clip(1.5 * _OFFSETS, -1, 1) - np.array([[-1], [0], [1]])), 0)
    pools = np.vstack([np.ones(CELLS**2), _bell(0.4), np.kron(tents, tents)])
    return (pools / pools.sum(axis=1, keepdims=True)).T.astype(np.float32)


_POOLS = _pools()
_MIDDLE = _bell(0.5)
"""Weights that favour a zone's centre, because neighbouring objects reach into its rim."""


class Example(NamedTuple):
    view: int
    crop: Crops
    is_grey: bool


class Scored(NamedTuple):
    """One entry for each zone."""

    labels: list[str]
    """The best of each zone's own labels."""
    views: list[int]
    """The closest view of that label."""
    has_rival: Flags
    terms: dict[str, Doubles]


class StateClassifier:
    """A label's score is that of the regression, plus how much better than usual the edges of its views agree.

    What is usual comes from the gallery: the empty bay is always alike, and no two cars are. Where a label has a
    single view, that is not known, and the regression decides alone. Zones that have a label in common learn together,
    and all their labels compete in each of them. The terms of the best label are:

    - `margin`: its score above that of the next
    - `agreement`: the correlation of edges with its best view, less the usual one
    - `nearness`: the log of the usual distance from its closest view over the present one
    """

    def __init__(self, zones: Sequence[Mapping[str, Sequence[Example]]], grey: bool) -> None:
        groups = _sharing_labels(zones)
        self._labels: list[list[str]] = [[] for _ in zones]
        for rows, labels in groups:
            for row in rows:
                self._labels[row] = labels
        shape = len(zones), max(len(labels) for _, labels in groups)
        self._weights = np.zeros((*shape, CHANNELS * (_POOLS.shape[1] + CELLS**2)), np.float32)
        self._biases = np.full(shape, -np.inf)
        self._knows_usual = np.ones((len(zones), 1), bool)
        self._usual = np.zeros((*shape, 2), np.float32)
        views: dict[tuple[int, int], Floats] = {}
        for rows, labels in groups:
            views |= self._learn({row: zones[row] for row in rows}, labels, grey)
        self._cells = np.concatenate(list(views.values()))
        self._ids = np.array([one.view for row, slot in views for one in zones[row][self._labels[row][slot]]])
        self._slots = np.repeat(list(views), [len(cells) for cells in views.values()], axis=0)
        """The zone and the label of each view."""
        self._pairs = np.c_[self._slots[:, 0], np.arange(len(self._slots))]
        self._owners, self._starts = np.transpose(list(views)), np.cumsum([0, *map(len, views.values())])[:-1]
        self._is_own = np.zeros(shape, bool)
        self._is_own[*self._owners] = True

    def score(self, cells: Floats) -> Scored:
        """Score the (zones, CHANNELS, CELLS²) cells of one frame."""
        rows, of_views = np.arange(len(cells)), _fits(cells * GAINS, self._cells, self._pairs)
        fits = self._usual.copy()
        fits[*self._owners] = np.maximum.reduceat(of_views, self._starts)
        excess = fits - self._usual
        scores = (
            (self._weights @ np.hstack(_features(cells))[..., None])[..., 0]
            + self._biases
            + AGREEMENT * self._knows_usual * excess[..., 0]
        )
        best = np.where(self._is_own, scores, -np.inf).argmax(axis=1)
        top, scores[rows, best] = scores[rows, best], -np.inf
        rival = scores.max(axis=1)
        of_best = np.flatnonzero(self._slots[:, 1] == best[self._slots[:, 0]])
        ordered = of_best[np.lexsort((-of_views[of_best, 1], self._slots[of_best, 0]))]
        closest = ordered[np.searchsorted(self._slots[ordered, 0], rows)]
        agreement, nearness = excess[rows, best].T
        terms = {
            "margin": np.where(np.isfinite(rival), top - rival, 0),
            "agreement": agreement,
            "nearness": nearness,
        }
        labels = [own[slot] for own, slot in zip(self._labels, best.tolist(), strict=True)]
        return Scored(labels, self._ids[closest].tolist(), np.isfinite(rival), terms)

    def _learn(
        self, zones: Mapping[int, Mapping[str, Sequence[Example]]], labels: list[str], grey: bool
    ) -> dict[tuple[int, int], Floats]:
        """Fill in the rows of zones that learn together, and return the cells of their views by zone and label."""
        tasks, views, usual = [], {}, {}
        counts = {label: sum(len(zone.get(label, ())) for zone in zones.values()) for label in labels}
        for seed, (row, zone) in enumerate(zones.items()):
            copies = {
                labels.index(label): augmented([one.crop for one in own], grey, seed) for label, own in zone.items()
            }
            slots = np.repeat(list(copies), [len(cells) for cells in copies.values()])
            parts, targets = list(copies.values()), np.eye(len(labels))[slots]
            if min(counts[label] for label in zone) == 1:
                # Without these, anything that lacks the details of that one view would pass for the other label.
                parts.append(intruded([own[-1].crop for own in zone.values()], grey, seed))
                targets = np.vstack([targets, np.full((len(parts[-1]), len(labels)), 1 / len(labels))])
            tasks.append(Task(*_features(np.concatenate(parts)), targets))
            for slot, cells in copies.items():
                views[row, slot] = cells[: len(zone[labels[slot]])] * GAINS
                usual[row, slot] = _usual_fit(cells * GAINS, views[row, slot])
        for row, (weights, biases) in zip(zones, shared_ridge(tasks, RIDGE), strict=True):
            self._weights[row, : len(labels)], self._biases[row, : len(labels)] = weights.T, biases
        for slot in range(len(labels)):
            own = [key for key in views if key[1] == slot]
            # A single view can only be compared with its own copies, which says nothing about how the label varies.
            telling = [key for key in own if len(views[key]) > 1] or own
            rows = [row for row, _ in own]
            self._knows_usual[list(zones)] &= len(views[telling[0]]) > 1
            self._usual[rows, slot] = np.mean([usual[key] for key in telling], axis=0)
        return views


def _features(cells: Floats) -> tuple[Floats, Floats]:
    """The pooled channels and the single cells, each as rows."""
    densities = np.concatenate([cells[:, :BRIGHTNESS] ** 2, cells[:, BRIGHTNESS:]], axis=1)
    pools = (densities.reshape(-1, CELLS**2) @ _POOLS).reshape(len(cells), CHANNELS, -1)
    pools[:, :BRIGHTNESS] = np.sqrt(pools[:, :BRIGHTNESS])
    return (pools * GAINS).reshape(len(cells), -1), (cells * (OWN_GAIN * GAINS)).reshape(len(cells), -1)


def _usual_fit(copies: Floats, views: Floats) -> Floats:
    """The mean fit of a label's copies with its other views, or else with its only one."""
    is_other = (np.arange(len(copies))[:, None] % len(views) != np.arange(len(views))) | (len(views) == 1)
    fits = _fits(copies, views, np.ascontiguousarray(np.argwhere(is_other)))
    return fits.reshape(len(copies), -1, 2).max(axis=1).mean(axis=0)


def _fits(seen: Floats, views: Floats, pairs: Integers) -> Floats:
    """(pairs, 2): the agreement of edges, and minus the log of the squared distance over all channels."""
    figures = compare_cells(seen, views, pairs, _MIDDLE)
    return np.c_[figures[:, 0], -np.log(figures[:, 1] + 0.02)]


def _sharing_labels(zones: Sequence[Mapping[str, object]]) -> list[tuple[list[int], list[str]]]:
    """The groups of zones that are connected by shared labels, each with all its labels."""
    labels = sorted({label for zone in zones for label in zone})
    has = np.array([[label in zone for label in labels] for zone in zones], np.float32)
    count, group_of = connected_components(has @ has.T > 0, directed=False)
    groups = [np.flatnonzero(group_of == group).tolist() for group in range(count)]
    return [(rows, sorted({label for row in rows for label in zones[row]})) for rows in groups]
