"""Table 1 and figure 2 of Felsberg and Hedborg: 12 views of each COIL-100 object taught, the other 6,000 asked."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from benchmarks.coil import OBJECTS, YAWS, coil_folder, read_view
from viewmatch.evaluation.roc import Roc, roc_curve
from viewmatch.recognition.method import View
from viewmatch.recognition.p_channels import MEASURES, PChannels, PChannelsMatcher

TAUGHT_YAWS = range(0, 360, 30)
# The paper gives every set the same number of channels, at most 8 an axis. Orientation, y and x so allow 512.
CHANNELS = {"orientation": (8, 8, 8), "rgb": (4, 4, 4, 4, 2), "hso": (4, 8, 4, 2, 2)}
PUBLISHED = {
    ("orientation", "kl"): 0.9817,
    ("orientation", "svd"): 0.9840,
    ("rgb", "kl"): 0.9983,
    ("rgb", "svd"): 0.9998,
    ("hso", "kl"): 0.9939,
    ("hso", "svd"): 1.0000,
}


class Result(NamedTuple):
    roc: Roc
    top1: float
    median_yaw_error: float
    """In degrees, among the pictures that were named rightly."""


def teach(folder: Path, method: PChannels) -> PChannelsMatcher:
    taught = [(number, yaw) for number in OBJECTS for yaw in TAUGHT_YAWS]
    matcher = PChannelsMatcher(method)
    matcher.add(
        [View(row, str(number), "object", {"yaw": yaw}) for row, (number, yaw) in enumerate(taught)],
        [method.describe(read_view(folder, number, yaw), "object").summary for number, yaw in taught],
    )
    return matcher


def examine(folder: Path, methods: list[PChannels]) -> dict[PChannels, Result]:
    matchers = [teach(folder, method) for method in methods]
    asked = np.array([(number, yaw) for number in OBJECTS for yaw in YAWS if yaw not in TAUGHT_YAWS])
    scores = np.empty((len(methods), len(asked), len(OBJECTS)))
    yaws = np.empty((len(methods), len(asked)))
    for row, (number, yaw) in enumerate(track(asked, "Recognising", console=Console(stderr=True), transient=True)):
        picture = read_view(folder, number, yaw)
        for i, matcher in enumerate(matchers):
            match = matcher.recognize(picture, top=len(OBJECTS))
            by_label = {candidate.label: candidate.score for candidate in match.candidates}
            scores[i, row], yaws[i, row] = [by_label[str(label)] for label in OBJECTS], match.pose["yaw"]

    truth = asked[:, :1] == np.array(OBJECTS)
    right = scores.argmax(axis=2) == truth.argmax(axis=1)
    errors = np.abs((yaws - asked[:, 1] + 180) % 360 - 180)
    return {
        method: Result(roc_curve(scores[i], truth), right[i].mean(), np.median(errors[i, right[i]]))
        for i, method in enumerate(methods)
    }


def print_table(results: dict[PChannels, Result]) -> None:
    print("| features | channels | measure | ROC integral | published | top-1 | median yaw error |")
    print("| --- " * 7 + "|")
    for method, result in results.items():
        published = PUBLISHED.get((method.features, method.measure))
        beside = f"{published:.4f}" if published and method.channels == CHANNELS[method.features] else ""
        print(
            f"| `{method.features}` | {'×'.join(map(str, method.channels))} | `{method.measure}` "
            f"| {result.roc.integral:.5f} | {beside} | {result.top1:.2%} | {result.median_yaw_error:.1f}° |"
        )


def plot(results: dict[PChannels, Result], path: Path) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(CHANNELS), sharey=True)
    for panel, (features, channels) in zip(panels, CHANNELS.items(), strict=True):
        for measure, style in zip(MEASURES, ("-", "--", "-."), strict=True):
            roc = results[PChannels(measure, features, channels)].roc
            panel.semilogx(roc.false_positive_rate, roc.true_positive_rate, style, label=measure)
        panel.set(title=features, xlabel="false positive rate", xlim=(1e-5, 1), ylim=(0, 1.02))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("true positive rate")
    panels[-1].legend(loc="lower right")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.p_channels_paper", description=__doc__)
    parser.add_argument("folder", type=coil_folder, metavar="COIL_FOLDER")
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="draw the curves of figure 2 here")
    parser.add_argument("--force", action="store_true", help="replace the plot if it exists")
    options = parser.parse_args()
    if options.plot and not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent}")
    if options.plot and options.plot.exists() and not options.force:
        parser.error(f"{options.plot} exists; add --force to replace it")

    published = [PChannels(measure, *setting) for setting in CHANNELS.items() for measure in MEASURES]
    with threadpool_limits(1):
        results = examine(options.folder, published + [PChannels(measure) for measure in MEASURES])
    print_table(results)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
