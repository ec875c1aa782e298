"""Farthest-point sampling, which spreads a few points evenly over many."""

import numpy as np
from numpy.typing import ArrayLike

from viewmatch.arrays import Floats, Integers
from viewmatch.jit import summing_kernel


def farthest_points(points: ArrayLike, weights: ArrayLike, count: int) -> Integers:
    """The rows of `count` of the (n, axes) points, from the heaviest on. If there are too few, they are repeated.

    Each next one has the largest product of its weight and its squared distance from those before it.
    """
    axes = np.ascontiguousarray(np.transpose(points), np.float32)
    return np.resize(_farthest(axes, np.array(weights, np.float32), min(count, axes.shape[1])), count)


@summing_kernel
def _farthest(axes: Floats, weights: Floats, count: int) -> Integers:
    chosen, gaps, squares = np.zeros(count, np.int64), np.empty_like(weights), np.empty_like(weights)
    for i in range(len(gaps)):
        gaps[i] = weights[i] * np.float32(1e12)
    for n in range(count):
        last = 0
        for i in range(len(gaps)):
            last, squares[i] = i if gaps[i] > gaps[last] else last, 0
        for axis in range(len(axes)):
            here = axes[axis, last]
            for i in range(len(gaps)):
                squares[i] += (axes[axis, i] - here) ** 2
        for i in range(len(gaps)):
            gaps[i] = min(gaps[i], weights[i] * squares[i])
        chosen[n], gaps[last] = last, -1
    return chosen
