"""Fit every decision of the methods `robust` and `learned`: `python -m benchmarks.calibration [TASK...]`.

Each data set is also scored by a fit that left it out. Those scores are what is printed and plotted.
"""

import argparse
import json
import pickle
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.calibration.fitting import Question, Table, fit, unsigned
from benchmarks.calibration.reliability import Scored, plot_reliability
from benchmarks.calibration.tasks import TASKS, Task
from benchmarks.staging import Stage
from viewmatch.recognition.decision import Decision
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.methods import MIN_CONFIDENCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public data")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the measurements, for fitting again")
    parser.add_argument("--plot", type=Path, help="where to draw the reliability of these tasks")
    options = parser.parse_args()
    if unknown := set(options.tasks) - set(TASKS):
        parser.error(f"there is no task {unknown.pop()!r}")
    cv2.setNumThreads(1)
    path, scored = Path(str(files("viewmatch.recognition") / "calibration.json")), {}
    for name in options.tasks or TASKS:
        with threadpool_limits(1):
            questions = _questions(TASKS[name], Stage(options.data, 0), options.keep and options.keep / name)
            decision, scored[name] = _fitted(TASKS[name], questions)
        model = {
            "ranking": dict(decision.ranking),
            "reasons": dict(zip(TASKS[name].reasons, map(dict, decision.reasons), strict=True)),
            "doubts": dict(zip(TASKS[name].doubts, map(dict, decision.doubts), strict=True)),
        }
        path.write_text(json.dumps(json.loads(path.read_text()) | {name: model}, indent=1) + "\n")
        _report(name, questions, scored[name])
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


def _fitted(task: Task, questions: Sequence[Question]) -> tuple[Decision, Scored]:
    rules = task.ranking, list(task.reasons.values()), list(task.doubts.values())
    table = Table(
        questions,
        sorted(set(unsigned(" ".join([rules[0], *rules[1], *rules[2]]).split()))),
        task.evening,
        task.strangers,
    )
    without = {name: fit(table, *rules, name) for name in set(table.data_sets)}
    confidences, right = np.array([_answer(without[question.data_set], question) for question in questions]).T
    return fit(table, *rules), Scored(table.data_sets, confidences, right > 0)


def _answer(decision: Decision, question: Question) -> tuple[float, bool]:
    """Each hypothesis is stood in for by whether it is right."""
    verdict = decision.decide(list(map(Evidence, question.right, question.labels, question.measurements)))
    return verdict.confidence, verdict.ranked[0].hypothesis


def _report(task: str, questions: Sequence[Question], scored: Scored) -> None:
    kinds = np.array([question.kind or question.data_set for question in questions])
    known, accepted = np.array([question.known for question in questions]), scored.confidences >= MIN_CONFIDENCE
    print(f"{task:34}{'asked':>6}{'known':>7}{'top-1':>7}{'accepted':>10}{'wrong':>7}")
    for kind in dict.fromkeys(kinds):
        rows = kinds == kind
        shares = [
            100 * hits[rows].sum() / max(known[rows].sum(), 1) for hits in (scored.right, scored.right & accepted)
        ]
        wrong = np.count_nonzero(rows & accepted & ~scored.right)
        print(f"  {kind:32}{rows.sum():6}{known[rows].sum():7}{shares[0]:6.0f}%{shares[1]:9.0f}%{wrong:7}")


if __name__ == "__main__":
    main()
