"""What each stage of the default method contributes: `python -m benchmarks.ablation TRIAL_FOLDER...`.

A trial is a folder with a `teach.csv` and a `test.csv`. The calibration stays as it is.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.calibration.photographs import photographs
from benchmarks.calibration.questions import memorized
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.recognition.objects import Objects
from viewmatch.recognition.proposers.histograms import Histograms
from viewmatch.recognition.proposers.keypoints import KeypointMatches
from viewmatch.recognition.proposers.layouts import Layouts


def variants() -> dict[str, Objects]:
    whole = Objects()

    def without(kind: type) -> Objects:
        kept = tuple(one for one in whole.pipeline.proposers if not isinstance(one, kind))
        return replace(whole, pipeline=replace(whole.pipeline, proposers=kept))

    unaligned = replace(whole.pipeline.verifier, coarse=(200, 0), medium=(800, 0), fine=(3200, 0))
    return {
        "the whole method": whole,
        "without keypoints": without(KeypointMatches),
        "without layouts": without(Layouts),
        "without histograms": without(Histograms),
        "without alignment": replace(whole, pipeline=replace(whole.pipeline, verifier=unaligned)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials", nargs="+", type=Path, metavar="TRIAL_FOLDER")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only every N-th question")
    options = parser.parse_args()
    trials = [photographs(folder) for folder in options.trials]
    print("| top-1 / accepted |", " | ".join(f"`{folder.name}`" for folder in options.trials), "|")
    for name, objects in variants().items():
        cells = []
        for taught, asked in trials:
            with threadpool_limits(1):
                matcher = objects.matcher((index := memorized(objects.pipeline, taught)).views.source)
                matcher.index = index
                answers = [
                    (label, matcher.match(Features(picture), 1)) for label, picture in asked[:: options.every] if label
                ]
            right = [match.confidence for label, match in answers if match.label == label]
            accepted = sum(confidence >= MIN_CONFIDENCE for confidence in right)
            cells.append(f"{100 * len(right) / len(answers):.0f} / {100 * accepted / len(answers):.0f}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
