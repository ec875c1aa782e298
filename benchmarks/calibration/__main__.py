"""Fit every shipped weight: `python -m benchmarks.calibration [TASK...]`.

Each data set is also scored by a fit that left out all that shares its pictures. Those scores are what is printed and
plotted.
"""

import argparse
import pickle
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.calibration import inspection, poses, search, tracking, zones
from benchmarks.calibration.fitting import Form, Question, fit
from benchmarks.calibration.logistic import save
from benchmarks.calibration.reliability import Scored, plot_reliability
from benchmarks.calibration.tasks import TASKS, Task
from benchmarks.staging import Stage
from viewmatch.recognition.decision import Decision
from viewmatch.recognition.methods import MIN_CONFIDENCE

OWN_FITS = {"zones": zones, "tracking": tracking, "poses": poses, "inspection": inspection, "search": search}
"""These build on the decisions of `TASKS`, and so come after them."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join([*TASKS, *OWN_FITS]))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public data")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the measurements, for fitting again")
    parser.add_argument("--plot", type=Path, help="where to draw the reliability of these tasks")
    options = parser.parse_args()
    if unknown := set(options.tasks) - {*TASKS, *OWN_FITS}:
        parser.error(f"there is no task {unknown.pop()!r}")
    cv2.setNumThreads(1)
    scored = {}
    for name in options.tasks or [*TASKS, *OWN_FITS]:
        with threadpool_limits(1):
            if name in OWN_FITS:
                OWN_FITS[name].calibrate(options.data)
                continue
            task = TASKS[name]
            questions = _questions(task, Stage(options.data, 0), options.keep and options.keep / name)
            save(name, models_of(fit(questions, task.form), task.form))
            scored[name] = left_out(questions, task.form)
        report(name, questions, scored[name])
    if options.plot:
        plot_reliability(scored, options.plot)


def _questions(task: Task, stage: Stage, kept: Path | None) -> list[Question]:
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    questions = list(task.questions(stage))
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(questions))
    return questions


def models_of(decision: Decision, form: Form) -> dict[str, object]:
    """As `calibrated` reads them."""
    return {
        "ranking": decision.ranking,
        "cues": dict(zip(form.cues, decision.cues, strict=True)),
        "checks": dict(zip(form.checks, decision.checks, strict=True)),
        "exits": [one._asdict() for one in decision.exits],
        "typical": dict(decision.typical),
    }


def left_out(questions: Sequence[Question], form: Form) -> Scored:
    data_sets = [question.data_set for question in questions]
    without = {name: fit([one for one in questions if one.data_set != name], form) for name in set(data_sets)}
    confidences, right = np.array([question.answer(without[question.data_set]) for question in questions]).T
    return Scored(np.array(data_sets), confidences, right > 0)


def report(task: str, questions: Sequence[Question], scored: Scored) -> None:
    kinds, known = np.array([one.kind for one in questions]), np.array([one.known for one in questions])
    accepted = scored.confidences >= MIN_CONFIDENCE
    print(f"{task:28}{'asked':>6}{'known':>7}{'top-1':>7}{'accepted':>10}{'wrong':>7}")
    for kind in dict.fromkeys(kinds):
        rows = kinds == kind
        first, named = (
            100 * hits[rows].sum() / max(known[rows].sum(), 1) for hits in (scored.right, scored.right & accepted)
        )
        wrong = 100 * np.mean((accepted & ~scored.right)[rows])
        print(f"  {kind:26}{rows.sum():6}{known[rows].sum():7}{first:6.0f}%{named:9.0f}%{wrong:6.1f}%")


if __name__ == "__main__":
    main()
