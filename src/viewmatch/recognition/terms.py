"""The terms of a decision: a hypothesis's measurements, and how they compare with what else the gallery holds.

No term counts labels or views. A rival that scores like an unrelated thing has the same effect as none.
"""

import math
from collections.abc import Callable

from viewmatch.recognition.evidence import Evidence, Measurements
from viewmatch.verification.photometric import unshared

Score = Callable[[Measurements], float]

CLEAR_STRUCTURE = 1.8
"""The `structure` expected of a textured object, unless its label's own views agree less with each other."""
CLEAR_COLOUR = 1.5
"""If the colours or their pattern agree this well, a part in another colour is taken for an occluder or a highlight."""
CLEAR_CLOSURE = 2.0
"""The `closure` expected when there are no colours to compare, as with a plain mesh or a grey camera.
Matching keypoints make up for some of it."""
USUAL_OVERLAP, CLOSE_OVERLAP = 1.5, 2.5
"""The `overlap` that counts neither for nor against a match, and the highest that is ever expected."""


def terms_of(best: Evidence, rival: Evidence | None, usual: Measurements | None, score: Score) -> dict[str, float]:
    """`usual` is how well the view matches the other views of its label."""
    own = best.measured
    derived = {
        "structure": math.log(own.structure + 0.2),
        "silhouette": own.plainness * (own.overlap - USUAL_OVERLAP),
        "recoloured": own.clash * max(1 - max(own.colour, own.hue) / CLEAR_COLOUR, 0),
        "grey_outline": own.grey_cutout * min(own.closure + own.inliers / 2 - CLEAR_CLOSURE, 0),
    }
    return own._asdict() | derived | _against_the_rival(best, rival, score) | _against_its_label(own, usual, score)


def _against_the_rival(best: Evidence, rival: Evidence | None, score: Score) -> dict[str, float]:
    """The terms that compare with the best other label: the margin, and the cells in which only one of them agrees."""
    against, ahead, behind = max(score(rival.measured), 0) if rival else 0.0, 0.0, 0.0
    if best.support:
        theirs = rival.support if rival else None
        ahead, behind = unshared(best.support, theirs), unshared(theirs, best.support) if theirs else 0.0
    return {
        "margin": math.log1p(max(score(best.measured) - against, 0)),
        "rivalry": -math.log1p(against),
        "distinct": math.log1p(ahead),
        "spot": (ahead - behind) / (ahead + behind + 0.5),
    }


def _against_its_label(own: Measurements, usual: Measurements | None, score: Score) -> dict[str, float]:
    """The terms that compare with the label's own views. The more these vary, the looser a match may be."""
    if usual is None:
        return {"surplus": 0.0, "deformation": 0.0, "print": own.printed * min(own.structure - CLEAR_STRUCTURE, 0)}
    level = score(usual._replace(histogram=own.histogram, embedding=own.embedding))
    return {
        "surplus": max(score(own) - level, 0),
        "deformation": min(own.overlap - min(usual.overlap, CLOSE_OVERLAP), 0) * min(4 * own.plainness, 1),
        "print": own.printed * min(own.structure - min(usual.structure, CLEAR_STRUCTURE), 0),
        "consistency": min(own.consistency - usual.consistency, 0),
    }
