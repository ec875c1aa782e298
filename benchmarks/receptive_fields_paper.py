"""Repeat the experiments of Schiele and Crowley (1996) on COIL-100, and print our figures beside theirs.

    python -m benchmarks.receptive_fields_paper COIL_FOLDER [--plots FOLDER]

The authors' pictures are not public. Here the first series is one view of each of the first COIL objects, and the
second is the view 5° on. Both are resampled to the authors' scales and angles. Each table is the mean of four such
experiments, a quarter of a turn apart.

The pictures differ from the authors', so compare the order of the figures more than their size. The paper's product is
near chance, and is probably not the normalised one that is used here. The rows without steering, and the experiment
with light and noise on objects, are not in the paper.

Figure 1 sets a sine picture against itself with Gaussian noise. The paper does not say how far its axes reach, and the
result depends on that, so the lower row has axes over the whole range of a normalised response.
"""

import argparse
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.coil import coil_folder, read_view
from benchmarks.receptive_fields_noise import NORMALIZATIONS, figure_1, plot
from viewmatch.density.histogram import Histogram
from viewmatch.density.histogram_stack import HistogramStack
from viewmatch.matching.histogram_measures import closeness
from viewmatch.media.picture import Picture
from viewmatch.recognition.receptive_fields import ReceptiveFields

FIRST_SERIES = (0, 90, 180, 270)
SCALES = [1.1**-step for step in range(6)]
STEERED_SIGMAS = (0.8, 0.9, 1.0, 1.1, 1.2)
MEASURES = ("chi2-t", "chi2-th", "ssd", "intersection")

PUBLISHED_TABLE_1 = {
    "MD": (100.0, 98.9, 89.8, 91.4),
    "DxDy": (97.8, 97.8, 90.9, 62.9),
    "LD": (97.3, 97.3, 88.7, 86.0),
    "LM": (94.1, 94.6, 82.8, 26.9),
    "G3": (86.6, 86.0, 64.0, 43.5),
    "G5": (93.5, 91.4, 81.7, 57.5),
    "G7": (97.8, 97.8, 92.4, 34.4),
}
PUBLISHED_TABLE_2 = {
    "DxDy": (99.4, 99.4, 81.3, 66.9, 10.0),
    "G3": (86.9, 85.0, 53.1, 56.9, 10.6),
    "G5": (88.8, 87.5, 54.4, 19.4, 18.8),
}
PUBLISHED_TABLE_3 = {"mag:1,dir:1": (99.4, 100.0, 19.4, 99.4), "dx:1,dy:1": (98.7, 98.1, 9.0, 91.6)}

VECTORS = (
    ("dx:1,dy:1", 4),
    ("dx:1,dy:1", 8),
    ("dx:1,dy:1", 32),
    ("dx:1,dy:1", 64),
    ("dx:1,dy:1,lap:1", 16),
    ("dx:1,dy:1,dx:2,dy:2", 8),
    ("dx:1,dy:1,lap:1,dx:2,dy:2,lap:2", 4),
    ("dx:1,dy:1,lap:1,dx:2,dy:2,lap:2", 8),
)
TURNS = (5, 15, 30)

Views = Callable[[int, int], Picture]
"""From an object's number and a yaw to its picture."""
Labelled = Sequence[tuple[int, Histogram]]
Rates = NDArray[np.float64]


def resampled(picture: Picture, scale: float, angle: float = 0) -> Picture:
    """The picture turned anticlockwise, then reduced. The corners that turning uncovers are masked."""
    image = Image.fromarray(picture.pixels).convert("RGBA").rotate(angle, Image.Resampling.BICUBIC, expand=True)
    rgba = np.asarray(image.resize([round(side * scale) for side in image.size], Image.Resampling.LANCZOS))
    mask = rgba[..., 3] > 127
    return Picture(rgba[..., :3] * mask[..., None], None if mask.all() else mask)


def rates(taught: Labelled, asked: Labelled, measures: Sequence[str] = MEASURES) -> Rates:
    """For each measure, the percentage of the asked histograms whose closest taught one is of the same object."""
    stack = HistogramStack([histogram for _, histogram in taught])
    right = [
        [taught[closeness(measure, histogram, stack).argmax()][0] == number for measure in measures]
        for number, histogram in asked
    ]
    return 100 * np.mean(right, axis=0)


def series(
    views: Views, objects: int, yaw: int, scales: Sequence[float], angles: Iterable[float] = (0,)
) -> list[tuple[int, Picture]]:
    conditions = product(range(1, objects + 1), scales, angles)
    return [(number, resampled(views(number, yaw), scale, angle)) for number, scale, angle in conditions]


def described(pictures: Iterable[tuple[int, Picture]], **settings: object) -> Labelled:
    method = ReceptiveFields(**settings)
    return [(number, method.histogram(picture)) for number, picture in pictures]


def scale_experiment(views: Views, yaw: int) -> dict[str, Rates]:
    """Table 1: 31 objects at six scales, taught from one series and asked from the other."""
    taught, asked = series(views, 31, yaw, SCALES), series(views, 31, yaw + 5, SCALES)
    return {pair: rates(described(taught, filters=pair), described(asked, filters=pair)) for pair in PUBLISHED_TABLE_1}


def rotation_experiment(views: Views, yaw: int) -> dict[str, Rates]:
    """Table 2: 10 objects at eight angles, taught at the first, third and fifth scale and asked at the two between."""
    taught = series(views, 10, yaw, SCALES[0:5:2], range(0, 360, 45))
    asked = series(views, 10, yaw + 5, SCALES[1:5:2], range(0, 360, 45))
    return {
        pair: rates(described(taught, filters=pair), described(asked, filters=pair), (*MEASURES, "product"))
        for pair in PUBLISHED_TABLE_2
    }


def steering_experiment(views: Views, yaw: int) -> dict[str, Rates]:
    """Table 3: 31 objects, each taught at the middle one of five scales, and asked at all five."""
    taught, asked = series(views, 31, yaw, SCALES[2:3]), series(views, 31, yaw + 5, SCALES[:5])
    scales = [1 / sigma for sigma in STEERED_SIGMAS]
    results = {}
    for filters in PUBLISHED_TABLE_3:
        vector, queries = ReceptiveFields(filters=filters).vector, described(asked, filters=filters)
        steered = [(number, one) for number, picture in taught for one in vector.steered(picture, scales, [0])]
        results[filters] = rates(steered, queries)
        results[f"{filters}, not steered"] = rates(described(taught, filters=filters), queries)
    return results


def vector_experiment(views: Views, yaw: int) -> dict[str, Rates]:
    """More filters with fewer bins: all 100 objects, taught from one view and asked from further round."""
    results = {}
    for filters, bins in VECTORS:
        taught, *turned = (
            described(((n, views(n, yaw + turn)) for n in range(1, 101)), filters=filters, bins=bins)
            for turn in (0, *TURNS)
        )
        name = f"{filters} | {bins} | {bins ** len(filters.split(',')):,}"
        results[name] = np.concatenate([rates(taught, asked, ["chi2-t"]) for asked in turned])
    return results


def lighting_experiment(views: Views, yaw: int) -> dict[str, Rates]:
    """Recognition under each normalisation: 31 objects, asked as they are, in 60% of the light, and with noise."""
    random = np.random.default_rng(yaw)

    def changed(picture: Picture, gain: float, noise: float) -> Picture:
        levels = picture.pixels * gain + random.normal(0, noise, (*picture.pixels.shape[:2], 1))
        return Picture(np.clip(levels, 0, 255).round().astype(np.uint8))

    taught, asked = series(views, 31, yaw, [1]), series(views, 31, yaw + 5, [1])
    trials = [[(n, changed(picture, *change)) for n, picture in asked] for change in ((1, 0), (0.6, 0), (1, 2), (1, 5))]
    results = {}
    for pair, normalization in product(("MD", "G5"), NORMALIZATIONS):
        describe = partial(described, filters=pair, normalization=normalization)
        known = describe(taught)
        results[f"{pair} | {normalization}"] = np.concatenate([rates(known, describe(t), ["chi2-t"]) for t in trials])
    return results


def averaged(experiment: Callable[[Views, int], dict[str, Rates]], views: Views) -> dict[str, Rates]:
    runs = [experiment(views, yaw) for yaw in FIRST_SERIES]
    return {row: np.mean([run[row] for run in runs], axis=0) for row in runs[0]}


def print_table(
    title: str,
    header: Sequence[str],
    rows: Mapping[str, Rates],
    published: Mapping[str, Sequence[float]] | None = None,
    digits: int = 1,
) -> None:
    """In Markdown, with each published figure in brackets after ours."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row, figures in rows.items():
        cells = [f"{figure:.{digits}f}" for figure in figures]
        if published and row in published:
            cells = [f"{ours} ({theirs})" for ours, theirs in zip(cells, published[row], strict=True)]
        print(f"| {row} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("coil", type=coil_folder, metavar="COIL_FOLDER")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="draw figure 1 there")
    arguments = parser.parse_args()
    views = cache(partial(read_view, arguments.coil))

    designs = figure_1()
    means = {
        pair: np.array([curves[name][pair][1:].mean() for curves in designs.values() for name in NORMALIZATIONS])
        for pair in PUBLISHED_TABLE_1
    }
    columns = [f"{name}; {design}" for design in designs for name in NORMALIZATIONS]
    print_table("Figure 1: mean distance over noise levels 1 to 20", ["filters", *columns], means, digits=2)
    if arguments.plots:
        arguments.plots.mkdir(parents=True, exist_ok=True)
        plot(designs, arguments.plots / "receptive-fields-noise.png")

    for title, header, experiment, published in (
        ("Table 1: scale", MEASURES, scale_experiment, PUBLISHED_TABLE_1),
        ("Table 2: scale and rotation", [*MEASURES, "product"], rotation_experiment, PUBLISHED_TABLE_2),
        ("Table 3: scales steered from one view", MEASURES, steering_experiment, PUBLISHED_TABLE_3),
        ("More filters, fewer bins", ["bins", "cells", *(f"{turn}°" for turn in TURNS)], vector_experiment, None),
        ("Light and noise", ["normalisation", "clean", "60% light", "σ = 2", "σ = 5"], lighting_experiment, None),
    ):
        print_table(f"{title} (% recognised)", ["filters", *header], averaged(experiment, views), published)


if __name__ == "__main__":
    main()
