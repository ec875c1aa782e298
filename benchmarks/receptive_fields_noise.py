"""Figure 1 of Schiele and Crowley (1996): how far noise moves the histogram of a sine picture."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from viewmatch.density.histogram import Histogram, cells_of
from viewmatch.density.histogram_stack import HistogramStack
from viewmatch.features.receptive_fields import PAIRS
from viewmatch.features.receptive_fields_filtering import Responses
from viewmatch.matching.histogram_measures import chi2_th
from viewmatch.media.picture import Picture
from viewmatch.recognition.receptive_fields import ReceptiveFields

NORMALIZATIONS = ("none", "mean-variance", "energy")
NOISE_LEVELS = range(21)
WAVELENGTH = 45

Curves = dict[str, dict[str, NDArray[np.float64]]]
"""For each normalisation and pair of filters, the distance at each noise level."""


def sine_picture(noise: float, seed: int = 0, side: int = 256) -> Picture:
    """Grey levels from 64 to 192, so that the noise is hardly ever clipped.

    The wave runs at 30°. Along an axis, one filter of each pair would answer exactly 0 everywhere, which is the edge
    between two bins, and the faintest noise would move half of the histogram.
    """
    y, x = np.mgrid[:side, :side]
    wave = 128 + 64 * np.sin(2 * np.pi * (x * np.cos(np.pi / 6) + y * np.sin(np.pi / 6)) / WAVELENGTH)
    grey = np.clip(wave + np.random.default_rng(seed).normal(0, noise, wave.shape), 0, 255).round().astype(np.uint8)
    return Picture(np.dstack([grey] * 3))


def whole_range_histogram(method: ReceptiveFields, picture: Picture) -> Histogram:
    """With axes that reach to 1, the bound of a normalised response. The paper does not say how far its axes reach."""
    vector, responses = method.vector, Responses(picture.pixels[..., 0], method.normalization)
    axes = [axis if axis.periodic else axis._replace(low=axis.low / axis.high, high=1.0) for axis in vector.axes]
    return Histogram.count(cells_of((responses[field] for field in vector.fields), axes), vector.bins)


def noise_curves(histogram: Callable[[ReceptiveFields, Picture], Histogram]) -> Curves:
    pictures = [sine_picture(noise, seed=noise) for noise in NOISE_LEVELS]

    def distances(method: ReceptiveFields) -> NDArray[np.float64]:
        histograms = [histogram(method, picture) for picture in pictures]
        return chi2_th(histograms[0], HistogramStack(histograms))

    return {
        normalization: {pair: distances(ReceptiveFields(filters=pair, normalization=normalization)) for pair in PAIRS}
        for normalization in NORMALIZATIONS
    }


def figure_1() -> dict[str, Curves]:
    return {"our axes": noise_curves(ReceptiveFields.histogram), "axes to 1": noise_curves(whole_range_histogram)}


def plot(designs: dict[str, Curves], path: Path) -> None:
    figure = Figure(figsize=(9, 5.4), layout="constrained")
    grid = figure.subplots(len(designs), len(NORMALIZATIONS), sharex=True, sharey=True)
    for panels, (design, curves) in zip(grid, designs.items(), strict=True):
        for panel, (normalization, pairs) in zip(panels, curves.items(), strict=True):
            for pair, distances in pairs.items():
                panel.plot(NOISE_LEVELS, distances, "--" if pair.startswith("G") else "-", label=pair)
            panel.set(title=f"{normalization}; {design}", ylim=(-0.05, 2.05), xticks=NOISE_LEVELS[::5])
            panel.grid(alpha=0.3)
    figure.supxlabel("σ of the noise, in grey levels")
    figure.supylabel(r"$\chi^2_{TH}$ to the clean picture")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)
