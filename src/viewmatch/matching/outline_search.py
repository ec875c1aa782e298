"""Proposing where things lie in a frame, by their outlines and colours: scan a coarse grid, then fit the best."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Flags, Integers
from viewmatch.cores import core_count, spread
from viewmatch.features.edges import EdgePyramid
from viewmatch.features.outlines import POINTS, Templates
from viewmatch.jit import kernel
from viewmatch.matching.outline_clusters import Clusters
from viewmatch.matching.outline_fit import fit_outlines
from viewmatch.matching.outline_scan import CELLS, SCORES, edge_responses, probes_of, scan

_OCTAVE_SIZE = 36
"""An object is sought in the octave where its size in pixels is between this and twice this."""
_SMALLEST, _SMALL, _FARTHER = 20, 26, 0.5
_SIZE_STEP = 2 ** (1 / 3)
_SIZE_PRIOR, _UPRIGHT_PRIOR = 0.06, 0.04
"""The bonuses in the ranking for each doubling of size, which leaves fewer chance matches, and for being upright."""
_ROUGH_FIT, _FINE_FIT = np.array([0.12, 0.07, 0.04]), np.array([0.1, 0.07, 0.05, 0.03])
_REFIT = np.array([0.12, 0.08, 0.06, 0.04, 0.03])


@dataclass(frozen=True)
class OutlineSearch:
    """The budget of a search. Its time grows with each setting."""

    peaks: int = 5000
    peaks_per_template: int = 120
    """The most peaks that the scan keeps for each prototype. `peaks` limits the total."""
    most_work: float = 400_000
    """The limit on prototypes times frame area over the smallest size squared. That size is raised to meet it."""
    opened: int = 150
    """The number of best prototype fits at which the members of their clusters are tried."""
    peaks_per_hypothesis: int = 20
    least_hypotheses: int = 100
    """The least number of hypotheses sought, besides the `convincing` ones. Three times as many are fitted finely."""
    convincing: float = 0.8
    rivals: int = 4
    """The most hypotheses of one group at the same location."""


class OutlineHypotheses(NamedTuple):
    """Best first."""

    templates: Integers
    matrices: Doubles
    """(n, 3, 3) affine maps from the view's pixels to the frame's."""
    scores: Doubles
    """From 0 to 1: the share of the points that find their edge and colour."""


def search_outlines(
    frame: EdgePyramid,
    templates: Templates,
    clusters: Clusters,
    groups: Integers,
    angles: tuple[float, float] | None = None,
    scales: Doubles | None = None,
    settings: OutlineSearch = OutlineSearch(),
) -> OutlineHypotheses:
    """`angles` are degrees anticlockwise. `scales` has the least and the greatest magnification of each template.

    Templates with the same number in `groups` show one thing, and compete for a place.
    """
    turns = (-np.pi, np.pi) if angles is None else (-np.radians(angles[1]), -np.radians(angles[0]))
    sizes = _size_ranges(frame, templates["size"].astype(float), scales)
    # The fit may leave a range of angles or sizes that the caller did not set.
    slack = np.inf if turns[1] - turns[0] >= 2 * np.pi else 0
    limits = np.column_stack(
        [np.tile([turns[0] - slack, turns[1] + slack], (len(sizes), 1)), sizes * ([0.8, 1.2] if scales is None else 1)]
    )
    scanned = _scanned_sizes(frame, clusters, sizes, turns, settings.most_work)
    quota = min(max(settings.peaks // max(len(clusters.prototypes), 1), 4), settings.peaks_per_template)
    count = max(
        min(quota * len(clusters.prototypes), settings.peaks) // settings.peaks_per_hypothesis,
        settings.least_hypotheses,
    )
    indices, poses = _scan_sizes(frame, templates, clusters.prototypes, turns, scanned, quota)
    scores = _fit(frame, templates, indices, poses, limits, 48, _ROUGH_FIT)
    if clusters.members and len(indices):
        best = _best(groups[indices], poses, scores, settings.opened, 1.1, 3)
        members = [clusters.members[prototype] for prototype in indices[best].tolist()]
        more, places = np.concatenate([indices[:0], *members]), np.repeat(poses[best], list(map(len, members)), axis=0)
        places[:, 4:] = 0
        scores = np.append(scores, _fit(frame, templates, more, places, limits, 48, _ROUGH_FIT))
        indices, poses = np.append(indices, more), np.vstack([poses, places])
    best = _best(groups[indices], poses, scores, 3 * count, settings.convincing, 3 * settings.rivals)
    indices, poses = indices[best], poses[best]
    scores = _fit(frame, templates, indices, poses, limits, POINTS, _FINE_FIT)
    distinct = _distinct(indices, poses, np.argsort(-scores, kind="stable"), 1, 0.3, len(scores), scores > 0)
    indices, poses, scores = indices[distinct], poses[distinct], scores[distinct]
    best = _best(groups[indices], poses, scores, count, settings.convincing, settings.rivals)
    return OutlineHypotheses(indices[best], _matrices(templates[indices[best]], poses[best]), scores[best])


def refit_outlines(frame: EdgePyramid, templates: Templates, matrices: Doubles) -> Doubles:
    """Each template's own (3, 3) matrix, moved onto the edges near it. Any perspective is lost."""
    centres = np.column_stack([templates["centre"], np.ones(len(templates))])
    mapped = np.einsum("nij,nj->ni", matrices, centres)
    places = mapped[:, :2] / mapped[:, 2:]
    linear = (matrices[:, :2, :2] - places[..., None] * matrices[:, 2:, :2]) / mapped[:, 2:, None]
    right, down = (linear[:, 0] + 1j * linear[:, 1]).T
    turn, stretch = (right - 1j * down) / 2, (right + 1j * down) / 2
    sizes = np.clip(abs(turn) * templates["size"], 1, 2 * max(frame.width, frame.height))
    poses = np.column_stack([places, np.angle(turn), sizes, stretch.real / abs(turn), stretch.imag / abs(turn)])
    indices, limits = np.arange(len(poses)), np.outer(sizes, [-np.inf, np.inf, 0.7, 1.4])
    _fit(frame, templates, indices, poses, limits, POINTS, _REFIT)
    return _matrices(templates, poses)


def octave_of(sizes: Doubles) -> Integers:
    return np.maximum(np.floor(np.log2(sizes / _OCTAVE_SIZE) + 1e-6), 0).astype(np.int64)


def _size_ranges(frame: EdgePyramid, taught: Doubles, scales: Doubles | None) -> Doubles:
    """The (templates, 2) sizes to search, in pixels. In a large frame, only views taught small are sought small."""
    largest = 1.1 * np.sqrt(frame.width * frame.height)
    if scales is not None:
        return np.column_stack(
            [np.maximum(taught * scales[:, 0], _SMALLEST), np.minimum(taught * scales[:, 1], largest)]
        )
    smallest = np.maximum(np.minimum(_FARTHER * taught, max(frame.width, frame.height) / 18), _SMALL)
    smallest = np.maximum(np.minimum(smallest, np.minimum(taught, largest / 2)), _SMALLEST)
    return np.column_stack([smallest, np.full(len(taught), largest)])


def _scanned_sizes(
    frame: EdgePyramid, clusters: Clusters, sizes: Doubles, turns: tuple[float, float], most_work: float
) -> Doubles:
    """A prototype is sought at all the sizes of its members, as far as the work allows."""
    scanned = sizes.copy()
    members = np.concatenate([clusters.prototypes[:0], *clusters.members.values()])
    owners = np.repeat(np.fromiter(clusters.members, np.int64), list(map(len, clusters.members.values())))
    np.minimum.at(scanned[:, 0], owners, sizes[members, 0])
    np.maximum.at(scanned[:, 1], owners, sizes[members, 1])
    work = frame.width * frame.height * len(clusters.prototypes) * max((turns[1] - turns[0]) / (2 * np.pi), 1 / 32)
    scanned[:, 0] = np.maximum(scanned[:, 0], np.sqrt(work / most_work))
    return scanned


def _scan_sizes(
    frame: EdgePyramid, templates: Templates, usable: Integers, turns: tuple[float, float], sizes: Doubles, quota: int
) -> tuple[Integers, Doubles]:
    """Each template's best peaks over all sizes: its index, and its pose in the frame."""
    usable = usable[sizes[usable, 0] <= sizes[usable, 1]]
    if not len(usable):
        return np.empty(0, np.int64), np.empty((0, 6))
    probes, tallies = probes_of(templates, frame.grey), np.zeros((len(templates), SCORES), np.int32)
    # Level k serves the sizes from k to k + 1 steps above the smallest.
    base = sizes[usable, 0].min()
    steps = np.log(sizes[usable] / base) / np.log(_SIZE_STEP)
    first, last = np.floor(steps[:, 0] + 0.1), np.floor(steps[:, 1] - 0.1)
    last, found = np.maximum(first, last), []
    responses = lru_cache(1)(lambda octave: edge_responses(frame.edges(octave), frame.classes(octave)))
    for level in range(int(last.max()), -1, -1):
        wanted = usable[(first <= level) & (level <= last)]
        if not len(wanted):
            continue
        size = np.clip(base * _SIZE_STEP ** (level + 0.5), sizes[wanted, 0].min(), sizes[wanted, 1].max())
        octave = int(octave_of(size))
        # A larger size has fewer positions, so each is more likely to hold an object.
        bonus = min(level * 2 // 3, 8)
        cell = size / CELLS / 2**octave
        peaks = scan(responses(octave), frame.classes(octave), cell, probes, wanted, turns, bonus, quota, tallies)
        found.append(np.column_stack([peaks * [1, 1, 2**octave, 2**octave, 1], np.full(len(peaks), size)]))
    peaks = np.concatenate(found)
    peaks = peaks[np.lexsort((-peaks[:, 1], peaks[:, 0]))]
    peaks = peaks[np.arange(len(peaks)) - np.searchsorted(peaks[:, 0], peaks[:, 0]) < quota]
    return peaks[:, 0].astype(np.int64), np.pad(peaks[:, 2:], ((0, 0), (0, 2)))


def _fit(
    frame: EdgePyramid,
    templates: Templates,
    indices: Integers,
    poses: Doubles,
    limits: Doubles,
    points: int,
    reaches: Doubles,
) -> Doubles:
    """Improves `poses` in place, each in its own octave."""
    scores, octaves = np.empty(len(indices)), octave_of(poses[:, 3])

    planes = {octave: (frame.edges(octave), frame.classes(octave)) for octave in np.unique(octaves).tolist()}

    def fit(rows: Integers) -> None:
        (edges, classes), step = planes[octaves[rows[0]]], 2.0 ** octaves[rows[0]]
        local, bounds = poses[rows] / [step, step, 1, step, 1, 1], limits[indices[rows]] / [1, 1, step, step]
        scores[rows] = fit_outlines(
            edges,
            classes,
            templates,
            int(frame.grey),
            indices[rows],
            local,
            bounds,
            points,
            reaches,
        )
        poses[rows] = local * [step, step, 1, step, 1, 1]

    alike = (np.flatnonzero(octaves == octave) for octave in planes)
    spread(fit, [part for rows in alike for part in np.array_split(rows, core_count()) if len(part)])
    return scores


def _best(groups: Integers, poses: Doubles, scores: Doubles, count: int, convincing: float, rivals: int) -> Integers:
    """Select the best poses, balanced between the groups, since some objects match clutter more easily than others."""
    merits = scores + _SIZE_PRIOR * np.log2(poses[:, 3]) + _UPRIGHT_PRIOR * (np.cos(poses[:, 2]) > 0.7)
    kept = _distinct(groups, poses, np.argsort(-merits, kind="stable"), rivals, np.inf, count, scores >= convincing)
    by_group = np.argsort(groups[kept], kind="stable")
    ranks = np.empty(len(kept))
    ranks[by_group] = np.arange(len(kept)) - np.searchsorted(groups[kept][by_group], groups[kept][by_group])
    chosen = scores[kept] >= convincing
    chosen[np.argsort(0.08 * np.log1p(ranks) - merits[kept], kind="stable")[:count]] = True
    kept = kept[chosen & (scores[kept] > 0.2)]
    return kept[np.argsort(-scores[kept], kind="stable")]


@kernel
def _distinct(
    groups: Integers, poses: Doubles, order: Integers, rivals: int, turn: float, most: int, sure: Flags
) -> Integers:
    """Non-maximum suppression: keep a pose if fewer than `rivals` of its group precede it at a similar pose.

    Once a group has `most`, only those that are `sure` join it.
    """
    kept, count = np.empty_like(order), 0
    latest, earlier = np.full(groups.max() + 1 if len(groups) else 0, -1), np.empty(len(groups), np.int64)
    members = np.zeros(len(latest), np.int64)
    for i in order:
        if members[groups[i]] >= most and not sure[i]:
            continue
        near, j = 0, latest[groups[i]]
        while j >= 0 and near < rivals:
            small, large = min(poses[i, 3], poses[j, 3]), max(poses[i, 3], poses[j, 3])
            if (poses[i, 0] - poses[j, 0]) ** 2 + (poses[i, 1] - poses[j, 1]) ** 2 < (0.2 * small) ** 2:
                near += large < 1.3 * small and abs((poses[i, 2] - poses[j, 2] + np.pi) % (2 * np.pi) - np.pi) < turn
            j = earlier[j]
        if near < rivals:
            kept[count], earlier[i], latest[groups[i]] = i, latest[groups[i]], i
            count, members[groups[i]] = count + 1, members[groups[i]] + 1
    return kept[:count]


def _matrices(templates: Templates, poses: Doubles) -> Doubles:
    turn, stretch = np.exp(1j * poses[:, 2]), poses[:, 4] + 1j * poses[:, 5]
    right, down = np.array([turn + stretch, 1j * (turn - stretch)]) * poses[:, 3] / templates["size"]
    shift = poses[:, 0] + 1j * poses[:, 1] - right * templates["centre"][:, 0] - down * templates["centre"][:, 1]
    matrices = np.tile(np.eye(3), (len(poses), 1, 1))
    columns = np.column_stack([right, down, shift])
    matrices[:, 0], matrices[:, 1] = columns.real, columns.imag
    return matrices
