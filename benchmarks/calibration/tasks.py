"""Each decision that is calibrated: where its questions come from, and which terms it weighs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.calibration import learned, places, questions, searches
from benchmarks.calibration.fitting import Form, Question
from benchmarks.staging import Stage


class Task(NamedTuple):
    questions: Callable[[Stage], Iterator[Question]]
    form: Form


OBJECTS = Form(
    "structure amount inliers histogram overlap hue closeness prominence",
    {"print": "distinct structure light histogram", "appearance": "colour hue surplus rivalry"},
    {
        "rival": "margin spot",
        "flaws": "consistency prominence",
        "whole": "silhouette inliers deformation rivalry histogram",
    },
    unknown_weight=2.2,
    unrelated=0.2,
)
PLACES = Form(
    "patches layout",
    {"patches": "patches layout rarity asymmetry continuity"},
    {"rival": "margin"},
    unknown_weight=1.5,
    unrelated=0.25,
)
LOCATE = Form(
    "structure inliers copy colour hue tint light edges pattern lead",
    {
        "keypoints": "inliers hue",
        "copy": "copy",
        "contour": "lead edges intricacy contrast pattern kept_pattern grain print inliers",
    },
    {
        "appearance": "colour surface closeness inliers copy resolution lead grey_outline",
        "flaws": "consistency light middle recoloured",
        "rival": "margin spot",
    },
    # The staged kinds are many, and are made to deceive. Alone they would make it too modest about real photographs.
    heavier=dict.fromkeys(
        ["linemod", "tabletop", "pills", "boards", "shelves", "perspective", "paintings", "catalogue", "absent"], 3
    ),
)


def _with_embedding(form: Form, terms: str) -> Form:
    """It also makes up for an outline that has changed, as a soft thing's does."""
    checks = {name: f"{own} embedding" if name == "whole" else own for name, own in form.checks.items()}
    return form._replace(ranking=f"{form.ranking} embedding", cues={**form.cues, "embedding": terms}, checks=checks)


TASKS = {
    "objects": Task(questions.objects, OBJECTS),
    "places": Task(places.places, PLACES),
    "locate": Task(searches.locations, LOCATE),
    "learned-objects": Task(learned.objects, _with_embedding(OBJECTS, "embedding rivalry")),
    "learned-places": Task(learned.scenes, _with_embedding(PLACES, "embedding patches rarity asymmetry")),
}
