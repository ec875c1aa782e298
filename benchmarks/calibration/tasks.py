"""Each decision that is calibrated: where its questions come from, and which measurements it weighs."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from benchmarks.calibration import learned, places, questions, solids
from benchmarks.calibration.fitting import Question
from benchmarks.staging import Stage


class Task(NamedTuple):
    questions: Callable[[Stage], Iterator[Question]]
    ranking: str
    reasons: Mapping[str, str]
    doubts: Mapping[str, str]
    evening: float = 0.5
    """How far a small data set is given the weight of a large one."""
    strangers: float | None = None
    """The share of the questions for which the confidence is to allow, if not just as many as there are."""


_FLAWS = "-contradiction -shade"
_OUTLINE = (
    "+edges +intricacy +contrast -misfit +colour_evidence +pattern -lost_pattern +grain +visible +resolution +standing"
)

TASKS = {
    "recognize": Task(
        questions.recognitions,
        "+structure +votes +share -upstaged +exactness +amount +upright -shade +hue +inliers -off_centre",
        {
            "print": "+inliers +hue masked",
            "whole picture": "-tint -distortion -off_centre masked",
            "solid": "+structure +amount +colour -distortion",
        },
        {
            "rival": "+margin +lead +coarse_agreement labels masked",
            "look-alike": "+structure +hue +histogram +exactness views labels",
            "look-alike of a cut-out": "+structure +exact_colour +lightness -tint +inliers -views -masked",
            "flaw": _FLAWS,
            "upstaged": "-upstaged +salience -off_centre",
        },
        evening=0,
        strangers=0.6,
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
    "places": Task(
        places.places,
        "+coarse +fine +inliers -warped",
        {"plain": "+plain", "close look": "+lead +fine_lead +inliers -warped"},
        {"rival": "+margin +inliers"},
    ),
    "solids": Task(
        solids.open_places,
        _OUTLINE,
        {"outline": _OUTLINE + " -printed +amount", "print": "+inliers +structure +pattern +edges +resolution"},
        {"pixels": _FLAWS + " -outline -colour"},
    ),
    # These two weigh the verdicts of "recognize" and "places", and so come after them.
    "learned-recognize": Task(
        learned.recognitions,
        "+verdict +foreground",
        # Where even the backdrop corresponds, the pixels could have told. What they did not confirm is a look-alike.
        {"pixels": "+verdict", "network": "+foreground +foreground_lead -coherence +rivals +views " + _FLAWS},
        {},
        strangers=0.6,
    ),
    "learned-places": Task(
        learned.scenes,
        "+behind +own_coherence +own_foreground",
        {"both": "+verdict +own_foreground +own_coherence -usual_foreground -usual_coherence -rivals"},
        {},
    ),
}
