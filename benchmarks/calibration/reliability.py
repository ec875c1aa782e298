"""The reliability plot: the share of right answers against the confidence that was claimed for them."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

EDGES = (0, 0.05, 0.3, 0.6, 0.8, 0.95, 1.01)
FEWEST = 8
"""A bin with fewer answers is not drawn."""


class Scored(NamedTuple):
    data_sets: np.ndarray
    confidences: np.ndarray
    right: np.ndarray


def plot_reliability(tasks: Mapping[str, Scored], path: Path) -> None:
    columns = min(len(tasks), 3)
    rows = -(-len(tasks) // columns)
    figure = Figure((3.7 * columns, 4.2 * rows + 0.3), layout="constrained")
    figure.suptitle("Each data set, scored by a fit that left it out")
    for number, (task, (data_sets, confidences, right)) in enumerate(tasks.items()):
        axes = figure.add_subplot(rows, columns, number + 1, title=task, xlabel="confidence", ylabel="share right")
        axes.plot([0, 1], [0, 1], color="0.8")
        for name in dict.fromkeys(data_sets):
            bins = [(data_sets == name) & (confidences >= low) & (confidences < high) for low, high in pairwise(EDGES)]
            points = [(confidences[inside].mean(), right[inside].mean()) for inside in bins if inside.sum() >= FEWEST]
            axes.plot(*np.reshape(points, (-1, 2)).T, "o-", markersize=3, linewidth=1, label=name)
        axes.legend(fontsize=7, frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.17))
    figure.savefig(path, dpi=100)
