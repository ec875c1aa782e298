"""Homographies from correspondences of which most are wrong, for many views and any number of copies at once.

This is locally optimised RANSAC (Chum, Matas and Kittler 2003) with nothing left to chance: a correspondence of two
keypoints' frames is a whole similarity, so each is a minimal sample, and those with the most support are tried first.
"""

from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Bytes, Doubles, Floats, Integers
from viewmatch.geometry.homography import identity, prefer_similarity, product, solve
from viewmatch.instructions import LANES, places_below
from viewmatch.jit import inline, summing_kernel

REACH = 2.2
"""The largest distance between two keypoints of one view, in the view's coordinates."""
TOLERANCES = (0.18, 0.12, 0.07, 0.05)
"""The inlier threshold of each round, in the view's coordinates. Half of a keypoint's σ is added to it."""
STIFFNESS = 0.01
MOST_SEEDS = 1024
"""Of more correspondences than this within reach of each other, a sample is tried, so that time grows only linearly."""
_PRODUCTS = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
"""Where the product of two of u, v and 1 is among their six moments."""


class Consensus(NamedTuple):
    views: Integers
    matrices: Doubles
    """(found, 3, 3), from each view into the picture."""
    support: Doubles
    """The inliers' summed weights."""
    owners: Integers
    """For each correspondence, the row of the matrix whose inlier it is, or -1."""


def find_homographies(
    views: Integers, taught: Floats, seen: Floats, weights: Floats, most: int, least_support: float = 0.0
) -> Consensus:
    """Up to `most` homographies, roughly the best first. A correspondence is an inlier of one at most.

    Each correspondence has a view, and the frame (x, y, and its own x axis) of a keypoint in the view and in the
    picture. A view's coordinates are such that it lies about within the unit circle.
    """
    order = np.argsort(views * 2.0**20 + seen[:, 0])
    views, table = views[order], _table(taught[order], seen[order], weights[order])
    firsts, lasts, support = _support(views, table)
    seeds, matrices, totals, owners = _optimise(
        table, firsts, lasts, support, np.argsort(-support), most, float(least_support)
    )
    unsorted = np.empty_like(owners)
    unsorted[order] = owners
    return Consensus(views[seeds], matrices, totals, unsorted)


def best_support(views: Integers, taught: Floats, seen: Floats, weights: Floats, count: int) -> Floats:
    """For each of `count` views, the most weight that agrees with one of its correspondences. Nothing is fitted."""
    order, best = np.argsort(views * 2.0**20 + seen[:, 0]), np.zeros(count, np.float32)
    table = _table(taught.take(order, axis=0), seen.take(order, axis=0), weights[order])
    views = views[order]
    firsts = np.flatnonzero(np.diff(views, prepend=-1))
    best[views[firsts]] = np.maximum.reduceat(_support(views, table)[2], firsts)
    return best


_U, _V, _X, _Y, _COS, _SIN, _SIGMA, _WEIGHT = range(8)
"""The rows of a table: the place in the view, in the picture, the similarity, the σ in the view, and the weight."""


def _table(taught: Floats, seen: Floats, weights: Floats) -> Floats:
    axes = taught[:, 2] + 1j * taught[:, 3]
    turns = (seen[:, 2] + 1j * seen[:, 3]) / axes
    return np.array([*taught.T[:2], *seen.T[:2], turns.real, turns.imag, abs(axes), weights], np.float32)


@inline
def _agrees(near: Floats, i: int | np.uint64, u: float, v: float, x: float, y: float, cos: float, sin: float) -> bool:
    """Whether correspondence i could be of the same thing as the one given. Slant makes errors grow with distance."""
    du, dv, square = near[_U, i] - u, near[_V, i] - v, cos * cos + sin * sin
    dx, dy = near[_X, i] - x - (cos * du - sin * dv), near[_Y, i] - y - (sin * du + cos * dv)
    placed = dx * dx + dy * dy < square * (np.float32(0.36**2) * (du * du + dv * dv) + np.float32(0.03**2))
    dc, ds = near[_COS, i] - cos, near[_SIN, i] - sin
    return placed & (dc * dc + ds * ds < np.float32(0.45**2) * square)


@summing_kernel
def _support(views: Integers, table: Floats) -> tuple[Integers, Integers, Floats]:
    """For each correspondence: the range of those within its reach, and the total weight of those that agree."""
    count, xs = len(views), table[_X]
    firsts, lasts, support = np.empty(count, np.int64), np.empty(count, np.int64), np.zeros(count, np.float32)
    start = stop = 0
    for n in range(count):
        if n == stop:
            start = n
            while stop < count and views[stop] == views[n]:
                stop += 1
        u, v, x, y, cos, sin = table[_U, n], table[_V, n], xs[n], table[_Y, n], table[_COS, n], table[_SIN, n]
        reach = REACH * np.sqrt(cos * cos + sin * sin)
        first, last = _bisect(xs, start, n, x - reach), _bisect(xs, n, stop, x + reach)
        firsts[n], lasts[n], total = first, last, np.float32(0)
        is_sampled = (n - start) % (1 + (last - first) // MOST_SEEDS) == 0
        for i in range(np.uint64(first), np.uint64(last if is_sampled else first)):
            total += table[_WEIGHT, i] * np.float32(_agrees(table, i, u, v, x, y, cos, sin))
        support[n] = total
    return firsts, lasts, support


@inline
def _bisect(ordered: Floats, low: int, high: int, value: float) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low


@summing_kernel
def _optimise(
    table: Floats, firsts: Integers, lasts: Integers, support: Floats, order: Integers, most: int, least: float
) -> tuple[Integers, Doubles, Doubles, Integers]:
    seeds, matrices, totals = np.empty(most, np.int64), np.empty((most, 3, 3)), np.empty(most)
    owners, spent, count = np.full(len(order), -1), np.zeros(len(order), np.bool_), 0
    inliers, flags, system = np.empty(len(order), np.int64), np.zeros(len(order) + LANES, np.uint8), np.empty((8, 9))
    for seed in order:
        if count == most or support[seed] < least:
            break
        if spent[seed]:
            continue
        u, v, x, y = table[_U, seed], table[_V, seed], table[_X, seed], table[_Y, seed]
        cos, sin, left = table[_COS, seed], table[_SIN, seed], 0.0
        first = np.uint64(firsts[seed])
        for k in range(np.uint64(lasts[seed]) - first):
            flags[k] = not (owners[first + k] < 0) & _agrees(table, first + k, u, v, x, y, cos, sin)
        found = places_below(flags, lasts[seed] - firsts[seed], 1, inliers)
        for n in range(found):
            i = inliers[n] = inliers[n] + firsts[seed]
            left, spent[i] = left + table[_WEIGHT, i] * (not spent[i]), True
        if left < 0.5 * support[seed]:
            continue  # Mostly the inliers of an earlier one.
        start = identity()
        start[0, 0], start[0, 1], start[0, 2] = cos, -sin, x - cos * u + sin * v
        start[1, 0], start[1, 1], start[1, 2] = sin, cos, y - sin * u - cos * v
        fitted, total = identity(), 0.0
        for tolerance in TOLERANCES:
            fitted = _fit(table, inliers[:found], start, fitted, tolerance, system)
            matrix, total = product(start, fitted), 0.0
            _flag_outliers(table, owners, firsts[seed], lasts[seed], matrix, tolerance, flags)
            found = places_below(flags, lasts[seed] - firsts[seed], 1, inliers)
            for n in range(found):
                inliers[n] += firsts[seed]
                total += table[_WEIGHT, inliers[n]]
        if found and total >= least:
            for i in inliers[:found]:
                owners[i], spent[i] = count, True
            for entry in range(9):  # Assigning a whole array would compile its error message, for two seconds.
                matrices[count, entry // 3, entry % 3] = matrix[entry // 3, entry % 3]
            seeds[count], totals[count] = seed, total
            count += 1
    return seeds[:count], matrices[:count], totals[:count], owners


@summing_kernel
def _flag_outliers(
    table: Floats, owners: Integers, first: int, last: int, m: Doubles, tolerance: float, flags: Bytes
) -> None:
    """Flag each correspondence from `first` to `last` that does not fit the matrix, or that has an owner already."""
    xu, xv, x0, yu, yv, y0, zu, zv, z0 = m[0, 0], m[0, 1], m[0, 2], m[1, 0], m[1, 1], m[1, 2], m[2, 0], m[2, 1], m[2, 2]
    for k in range(np.uint64(last - first)):
        i = np.uint64(first) + k
        u, v = table[_U, i], table[_V, i]
        depth = zu * u + zv * v + z0
        x, y = (xu * u + xv * v + x0) / depth, (yu * u + yv * v + y0) / depth
        cos, sin = (xu - x * zu + yv - y * zv) / (2 * depth), (yu - y * zu - xv + x * zv) / (2 * depth)
        square = cos * cos + sin * sin
        placed = (x - table[_X, i]) ** 2 + (y - table[_Y, i]) ** 2 < square * (tolerance + 0.5 * table[_SIGMA, i]) ** 2
        turned = (table[_COS, i] - cos) ** 2 + (table[_SIN, i] - sin) ** 2 < 0.6**2 * square
        flags[k] = not placed & turned & (depth > 0) & (owners[i] < 0)


@summing_kernel
def _fit(
    table: Floats, inliers: Integers, start: Doubles, before: Doubles, tolerance: float, system: Doubles
) -> Doubles:
    """Fit the homography that is applied before the similarity `start`. Outliers of the fit `before` weigh less."""
    system[:] = 0
    cos, sin = start[0, 0], start[1, 0]
    square, moments = cos * cos + sin * sin, np.zeros((7, 6))
    for i in inliers:
        u, v = np.float64(table[_U, i]), np.float64(table[_V, i])
        dx, dy = table[_X, i] - start[0, 2], table[_Y, i] - start[1, 2]
        x, y = (cos * dx + sin * dy) / square, (cos * dy - sin * dx) / square
        depth = before[2, 0] * u + before[2, 1] * v + 1
        residual = ((before[0, 0] * u + before[0, 1] * v + before[0, 2]) / depth - x) ** 2
        residual += ((before[1, 0] * u + before[1, 1] * v + before[1, 2]) / depth - y) ** 2
        weight = table[_WEIGHT, i] / (1 + 2 * residual / tolerance**2)
        # Each block of the normal equations is the moments of (u, v, 1) under one of these factors.
        inward = x * (x - u) + y * (y - v)
        for block, factor in enumerate((1.0, -x, -y, x * x + y * y, x - u, y - v, -inward)):
            for k, power in enumerate((u * u, u * v, u, v * v, v, 1.0)):
                moments[block, k] += weight * factor * power
    for block, top, left in ((0, 0, 0), (0, 3, 3), (1, 0, 6), (2, 3, 6), (3, 6, 6)):
        for j in range(min(3, 8 - top)):
            for k in range(min(3, 8 - left)):
                system[top + j, left + k] = system[left + k, top + j] = moments[block, _PRODUCTS[j, k]]
    for row in range(8):
        system[row, 8] = moments[4 + row // 3, _PRODUCTS[2, row % 3]]
    prefer_similarity(system, identity(), STIFFNESS)
    return solve(system, 1e-3)
