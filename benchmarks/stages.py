"""What each stage of the default method contributes: top-1 in percent, with one stage at a time switched off.

Each TRIAL is a folder with the manifests teach.csv and test.csv.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np

from viewmatch import Gallery
from viewmatch.batch import teach_sources
from viewmatch.media.sources import walk
from viewmatch.recognition.objects.examining import Findings

PACKAGE = "viewmatch.recognition.objects"


def _layout_alone(examination):
    return Findings(examination.closest, np.empty(0), 0), [(0.0, 0)]


SWITCHES = {
    "the whole method": {},
    "the layout alone": {"recognizing._decide": _layout_alone},
    "without cutting out": {"subject.find_foreground": lambda planes: None},
    "without alignment": {"examining.COARSE_STEPS": 0, "examining.FINE_STEPS": 0},
    "without the histogram": {"surface.BY_HISTOGRAM": 1, "surface.RIDGE": 1e6},
    "without least squares": {"surface.RIDGE": 1e6},
    "without anchors": {"surface.QUERY_ANCHORS": 0},
    "without footprints": {"examining.BY_FOOTPRINT": 0},
    "without views in place": {"examining.ALIGNED_IN_PLACE": 0, "examining.TRIED_IN_CLUTTER": 0},
}


def top1(trial: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch, Gallery(Path(scratch, "trial.gallery")) as gallery:
        list(teach_sources(gallery, [trial / "teach.csv"]))
        known = [item for item in walk([trial / "test.csv"]) if item.label]
        return 100 * np.mean([gallery.recognize(item.path).candidates[0].label == item.label for item in known])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", type=Path, metavar="TRIAL")
    trials = parser.parse_args().trials
    print("| |", " | ".join(f"`{trial.name}`" for trial in trials), "|\n|" + " --- |" * (len(trials) + 1))
    for name, switches in SWITCHES.items():
        with ExitStack() as stack:
            for target, value in switches.items():
                stack.enter_context(mock.patch(f"{PACKAGE}.{target}", value))
            print(f"| {name} |", " | ".join(f"{top1(trial):.1f}" for trial in trials), "|", flush=True)


if __name__ == "__main__":
    main()
