"""The report's plots, as SVG."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from viewmatch.evaluation.metrics import Bin
from viewmatch.evaluation.roc import Roc

ACCENT, MUTED, RULE = "#0b7a75", "#5d6778", "#e2e6ec"


def roc_plot(roc: Roc) -> bytes:
    """The ROC curve, with a logarithmic axis of false positives. On a linear one a good curve is just a corner."""
    axes = _axes("false labels accepted", "right labels accepted")
    rates = roc.false_positive_rate
    least = float(np.clip(10 ** np.floor(np.log10(rates[rates > 0].min())), 1e-5, 1e-2))
    # Sampled, because a million points would swell the page, and a straight piece bends on this axis.
    across = np.geomspace(least, 1, 600)
    heights = np.interp(across, rates, roc.true_positive_rate)
    floor = float(np.clip(np.floor(heights[0] * 10 - 0.2) / 10, 0, 0.9))
    axes.fill_between(across, floor, heights, color=ACCENT, alpha=0.08, linewidth=0)
    axes.plot(across, heights, color=ACCENT, linewidth=2.2)
    axes.set(xscale="log", xlim=(least, 1), ylim=(floor, 1 + (1 - floor) * 0.04))
    axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.minorticks_off()
    return _svg(axes)


def reliability_plot(bins: Sequence[Bin]) -> bytes:
    """Each point has its number of pictures, and the 95% Wilson interval that follows from that number."""
    axes = _axes("confidence", "closest label was right")
    confidence, right, pictures = np.array(bins).T
    widening = 1.96**2 / pictures
    middle = (right + widening / 2) / (1 + widening)
    reach = np.sqrt(widening * right * (1 - right) + widening**2 / 4) / (1 + widening)
    axes.plot((0, 1), (0, 1), color=MUTED, linewidth=1, linestyle=(0, (4, 4)))
    axes.vlines(confidence, middle - reach, middle + reach, color=ACCENT, alpha=0.22, linewidth=5)
    axes.plot(confidence, right, "o", color=ACCENT, markersize=7, markeredgecolor="white")
    for row in bins:
        axes.text(row.confidence, 1.06, f"{row.pictures:,}", ha="center", fontsize=7.5, color=MUTED)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.04, 1.04))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _svg(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(5.2, 3.7), layout="constrained").add_subplot()
    axes.set_xlabel(across, color=MUTED)
    axes.set_ylabel(up, color=MUTED)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(length=0, labelcolor=MUTED, labelsize=9, pad=6)
    axes.grid(color=RULE)
    axes.set(axisbelow=True, frame_on=False)
    return axes


def _svg(axes: Axes) -> bytes:
    file = BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None}, transparent=True)
    return file.getvalue()
