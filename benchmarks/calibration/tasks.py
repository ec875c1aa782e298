"""Each decision that is calibrated: where its questions come from, and which measurements it weighs."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from benchmarks.calibration import questions
from benchmarks.calibration.fitting import Question
from benchmarks.staging import Stage


class Task(NamedTuple):
    questions: Callable[[Stage], Iterator[Question]]
    ranking: str
    reasons: Mapping[str, str]
    doubts: Mapping[str, str]


_FLAWS = "-contradiction -shade"

TASKS = {
    "recognize": Task(
        questions.recognitions,
        "+structure +votes +share -upstaged +exactness +amount +upright -shade +hue +inliers",
        {
            "print": "+inliers +structure +hue",
            "plain": "+agreement +amount -tint -distortion -off_centre",
            "copy": "+copy",
        },
        {
            "rival": "+margin labels",
            "look-alike": "+structure +hue +histogram +coarse_exactness views",
            "flaw": _FLAWS,
            "upstaged": "-upstaged +salience",
        },
    ),
    "locate": Task(
        questions.locations,
        "+agreement +upright -exposure +closure +coarse_closure -distortion +votes -shade +hue",
        {
            "print": "+inliers +structure +amount masked",
            "plain": "+closure +lightness -tint -distortion -exposure +radius",
            "solid": "+amount +coarse_hue -distortion views grey",
            "shading": "+structure +lightness -distortion masked",
        },
        {"rival": "+margin", "look-alike": "+rigid printed +hue", "flaw": _FLAWS},
    ),
}
