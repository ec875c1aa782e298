"""Non-maximum suppression: whether two hypotheses in a frame share a location, or show the same object."""

import numpy as np

from viewmatch.arrays import Doubles, Flags
from viewmatch.geometry.transforms import transformed
from viewmatch.jit import kernel
from viewmatch.recognition.evidence import Evidence
from viewmatch.recognition.proposers.protocol import Hypothesis, Query

SAME_PLACE = 0.6
"""The intersection over union from which two boxes are rivals."""
INSIDE, INSIDE_ITS_LIKE = 0.6, (0.3, 0.4)
"""The largest share of an object that may lie inside a more confident detection.

The lower range applies to the same label, of which it may be another face, and grows with its agreement.
"""
_GRID = np.stack(np.meshgrid(*[np.linspace(0.04, 0.96, 14)] * 2), axis=-1).reshape(-1, 2)


def is_part_of(query: Query, evidence: Evidence, surer: Evidence) -> bool:
    share = _lies_in(query, evidence.hypothesis, surer.hypothesis).mean()
    if evidence.label != surer.label:
        return bool(share > INSIDE)
    # A shared face may be all that agrees. If the other detection occluded this one, that part would not agree.
    agreeing = 1 - np.exp(-evidence.measured.agreement)
    most = np.clip(agreeing, *INSIDE_ITS_LIKE)
    return bool(max(share, _lies_in(query, surer.hypothesis, evidence.hypothesis).mean()) > most)


@kernel
def overlaps(boxes: Doubles, box: Doubles) -> Doubles:
    """The intersection over union of each of (n, 4) boxes with one more."""
    found = np.empty(len(boxes))
    for n in range(len(boxes)):
        width = min(boxes[n, 0] + boxes[n, 2], box[0] + box[2]) - max(boxes[n, 0], box[0])
        height = min(boxes[n, 1] + boxes[n, 3], box[1] + box[3]) - max(boxes[n, 1], box[1])
        shared = max(width, 0) * max(height, 0)
        found[n] = shared / (boxes[n, 2] * boxes[n, 3] + box[2] * box[3] - shared + 1e-9)
    return found


def _lies_in(query: Query, first: Hypothesis, second: Hypothesis) -> Flags:
    """Which points of the first silhouette lie inside the second. Boxes would merge objects that only touch."""
    own, other = query.cutout(first.view), query.cutout(second.view)
    points = _GRID * own.bounds[2:] + own.bounds[:2]
    opacity = own.opacity(points)
    return (
        other.opacity(transformed(np.linalg.solve(second.matrix, first.matrix), points[opacity >= opacity.max() / 2]))
        > 0.5
    )
