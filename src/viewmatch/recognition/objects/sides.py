"""From which side a cut-out object is seen among other things: the side that aligns best, and how its neighbours do.

Where the picture gives no outline, edges of the surroundings mislead the channels of `viewpoint`. A template's fit
counts the object's own points alone.
"""

from collections.abc import Collection, Sequence

import numpy as np

from viewmatch.features.pyramid import Floats
from viewmatch.recognition.objects.checking import CUES, Checker
from viewmatch.recognition.objects.maps import angles, similarity, sizes
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.proposals import Proposals, joined
from viewmatch.recognition.pose import blend_poses
from viewmatch.recognition.results import Pose

SURVEYED, REFINED = 24, 2
"""Of a label's views, so many are tried coarsely, and so many of the best finely."""
COARSE_STEPS, FINE_STEPS, MOST_MOVES = 3, 2, 4
ONE_STEP = 0.8
"""How much merit usually falls from a view to the next."""
_COLOUR, _STRUCTURE = CUES.index("exact_colour"), CUES.index("structure")


def has_sides(memory: Memory, view: int, exclude: Collection[int] = ()) -> bool:
    """Whether this is a cut-out with other views around it in pose."""
    return bool(memory.roster.neighbours(memory.views[view], exclude)) and memory.shelves.model(view).cut_out


def best_sides(checker: Checker, fitting: Proposals, exclude: Collection[int] = ()) -> tuple[Proposals, Pose]:
    """The view that fits best where the first of `fitting` lies, then its neighbours; and the pose between them.

    The search for the label may have met any side first: most look alike enough to name it.
    """
    memory = checker.memory
    members = memory.roster.labels[memory.views[fitting.views[0]].label].values()
    posed = [view.id for view in members if view.pose and view.id not in exclude]
    survey = _tried_at(checker, posed[:: -(-len(posed) // SURVEYED)], fitting.maps[0])
    known = fitting.take(np.array([row for row, view in enumerate(fitting.views) if memory.views[view].pose][:REFINED]))
    others = [row for row in np.argsort(-survey.scores)[:REFINED] if survey.views[row] not in known.views]
    tried, merits = _judged(checker, joined(known, survey.take(np.array(others, np.int64))))
    for _ in range(MOST_MOVES):
        best = int(merits.argmax())
        around = [view.id for view in memory.roster.neighbours(memory.views[tried.views[best]], exclude)]
        if not (untried := [view for view in around if view not in tried.views]):
            break
        more, their_merits = _judged(checker, _tried_at(checker, untried, tried.maps[best]))
        tried, merits = joined(tried, more), np.concatenate([merits, their_merits])
    rows = np.array([best, *(np.where(tried.views == view, merits, -np.inf).argmax() for view in around)])
    return tried.take(rows), _between([memory.views[view].pose or {} for view in tried.views[rows]], merits[rows])


def _between(poses: Sequence[Pose], merits: Floats) -> Pose:
    """A view weighs as much as it does better than the worst, or at the end of a row than one a step away would."""
    floor = merits.min() if len(poses) > 2 else min(merits.min(), merits.max() - ONE_STEP)
    return blend_poses(poses, merits - floor)


def _tried_at(checker: Checker, views: Sequence[int], placing: Floats) -> Proposals:
    """Coarsely aligned from this place, size and angle. Another side has no use for its stretch."""
    ids = np.array(views)
    start = similarity(placing[0, 2], placing[1, 2], float(sizes(placing)), float(angles(placing)))
    maps, scores = np.tile(start, (len(ids), 1, 1)), np.zeros(len(ids), np.float32)
    proposals = Proposals(ids, checker.memory.label_numbers(ids), maps, scores)
    aligned = checker.coarse(proposals, COARSE_STEPS)
    return proposals._replace(maps=aligned.maps, scores=aligned.fit)


def _judged(checker: Checker, proposals: Proposals) -> tuple[Proposals, Floats]:
    """Finely aligned, with a merit that falls about evenly with the turn from each view.

    A plain side fits everything fairly well, so structure earns a little more.
    """
    placed, cues = checker.fine(proposals, np.full(proposals.size, FINE_STEPS))
    return placed, 0.7 * cues[:, _COLOUR] + 0.6 * cues[:, _STRUCTURE] - np.log(np.maximum(1 - placed.scores, 0.01))
