"""Fit the default method's rules anew and write them into the package: `python -m benchmarks.calibration`.

Run it after any change to a cue or to a cascade. It takes about seven minutes.
"""

import argparse
import json
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.calibration.fitting import Question, fit
from benchmarks.calibration.frames import searches
from benchmarks.calibration.questions import locations, memorized, recognitions
from benchmarks.calibration.situations import situations
from benchmarks.staging import Stage
from viewmatch.recognition.objects import examining, searching
from viewmatch.recognition.objects.decision import Rules, chances
from viewmatch.recognition.objects.recognizing import SETTLED


def fit_recognition(pairs: Sequence[tuple[Question | None, Question]]) -> tuple[Rules, Rules]:
    """The close look is fitted to the pictures that a glance does not settle, since it will see no others."""
    glance = fit([first for first, _ in pairs if first], reasons=2, vetoes=3)
    unsettled = [
        second
        for first, second in pairs
        if not first or chances(first.labels, glance.log_odds(first.cues))[0][0] < SETTLED
    ]
    return glance, fit(unsettled, reasons=5, vetoes=5)


def write(rules: dict[str, tuple[Rules, Sequence[str]]]) -> None:
    """As JSON with one cue a line."""

    def table(values: Sequence[Sequence[float]], cues: Sequence[str]) -> str:
        rows = zip((*cues, "constant"), values, strict=True)
        return ",\n".join(f'      "{cue}": {json.dumps([round(value, 3) for value in row])}' for cue, row in rows)

    tasks = (
        f'  "{task}": {{\n    "reasons": {{\n{table(fitted.reasons, cues)}\n    }},\n'
        f'    "vetoes": {{\n{table(fitted.vetoes, cues)}\n    }}\n  }}'
        for task, (fitted, cues) in rules.items()
    )
    Path(str(files("viewmatch.recognition.objects") / "calibration.json")).write_text(
        "{\n" + ",\n".join(tasks) + "\n}\n"
    )


def for_recognize(data: Path) -> dict[str, tuple[Rules, Sequence[str]]]:
    with threadpool_limits(1):
        staged = situations(Stage(data, 100))
        glance, close = fit_recognition(
            [pair for _, (taught, asked) in staged for pair in recognitions(memorized(taught), asked)]
        )
    return {"glance": (glance, examining.GLANCE_CUES), "recognize": (close, examining.CUES)}


def for_locate(data: Path) -> dict[str, tuple[Rules, Sequence[str]]]:
    with threadpool_limits(1):
        spots = [
            spot for _, taught, frames in searches(Stage(data, 101)) for spot in locations(memorized(taught), frames)
        ]
        return {"locate": (fit(spots, reasons=5, vetoes=4), searching.CUES)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public data")
    data = parser.parse_args().data
    with ProcessPoolExecutor(1) as pool:
        locating = pool.submit(for_locate, data)
        write(for_recognize(data) | locating.result())


if __name__ == "__main__":
    main()
