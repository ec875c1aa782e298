"""Ridge regression for several related tasks, which share some weights and have others to themselves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Doubles, Floats


class Task(NamedTuple):
    """One row for each example."""

    shared: Floats
    own: Floats
    targets: Doubles


def shared_ridge(tasks: Sequence[Task], ridge: float) -> list[tuple[Doubles, Doubles]]:
    """For each task, the (features, targets) weights of its shared and then its own features, and the biases.

    Together they minimise the squared errors plus `ridge` times the squared weights. The intercept is shared and free.
    A task's own features are centred, so they tell its examples apart but cannot move them all.
    """
    # A task's own weights are solved for in the dual. That leaves generalised least squares for the shared ones.
    centre = np.mean([task.shared.mean(axis=0) for task in tasks], axis=0)
    normal, moments, solved = np.diag([1.0] * len(centre) + [0.0]), np.zeros(1), []
    for task in tasks:
        design, own = np.c_[task.shared - centre, np.ones(len(task.shared))], task.own - task.own.mean(axis=0)
        inverse = np.linalg.inv(own @ own.T + ridge * np.eye(len(own)))
        weighted = design.T @ inverse
        normal, moments = normal + weighted @ design, moments + weighted @ task.targets
        solved.append((design, inverse))
    shared, fits = np.linalg.solve(normal, moments), []
    for task, (design, inverse) in zip(tasks, solved, strict=True):
        mean = task.own.mean(axis=0)
        own = (task.own - mean).T @ (inverse @ (task.targets - design @ shared))
        fits.append((np.vstack([shared[:-1], own]), shared[-1] - centre @ shared[:-1] - mean @ own))
    return fits
