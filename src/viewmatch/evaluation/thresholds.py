"""What other values of `min_confidence` would have given."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from viewmatch.evaluation.outcomes import Outcome

TABLED = (0.1, 0.3, 0.5, 0.8, 0.9, 0.97)
TRIED = (*(step / 100 for step in range(1, 100)), 0.995, 0.999)
TOLERATED = 0.02
TAIL = 0.025
"""The probability beyond each end of a 95% interval."""


class Threshold(NamedTuple):
    """The result of one threshold. The shares are defined as in `Metrics`."""

    threshold: float
    accuracy: float | None
    wrong: float | None
    false_accepts: float | None


class Advice(NamedTuple):
    """The lowest threshold at which at most the share `tolerated` of all pictures got a wrong label.

    Pictures of unknown objects are included.
    """

    tolerated: float
    threshold: float | None
    """None if even the highest threshold gives more. The next three fields then describe that highest one."""
    accuracy: float | None
    wrong: float
    interval: tuple[float, float]
    """The 95% interval of `wrong` (Clopper and Pearson 1934)."""
    safe_threshold: float | None
    """The lowest threshold whose whole interval is within `tolerated`, if there is one."""
    pictures: int
    pictures_needed: int
    """With fewer pictures, the interval reaches beyond `tolerated` even if no answer is wrong."""


class Answers:
    """The outcomes as arrays, to try thresholds on."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._confidence = np.array([(each.confidence or 0) if each.closest else -1 for each in outcomes])
        self._right = np.array([each.closest_is_right for each in outcomes])
        self._stranger = np.array([each.is_stranger for each in outcomes])

    def at(self, threshold: float) -> Threshold:
        named, known = self._confidence >= threshold, ~self._stranger
        flags = (named & self._right)[known], (named & ~self._right)[known], named[self._stranger]
        return Threshold(threshold, *(float(each.mean()) if len(each) else None for each in flags))

    def advice(self, tolerated: float) -> Advice:
        from scipy.special import betaincinv

        count, tried = len(self._right), np.array(TRIED)
        wrong = (self._confidence[~self._right] >= tried[:, None]).sum(axis=1)
        low = np.where(wrong > 0, betaincinv(wrong, count - wrong + 1, TAIL), 0)
        high = np.where(wrong < count, betaincinv(wrong + 1, count - wrong, 1 - TAIL), 1)
        met, safe = np.flatnonzero(wrong / count <= tolerated), np.flatnonzero(high <= tolerated)
        row = met[0] if len(met) else -1
        return Advice(
            tolerated,
            TRIED[row] if len(met) else None,
            self.at(TRIED[row]).accuracy,
            float(wrong[row] / count),
            (float(low[row]), float(high[row])),
            TRIED[safe[0]] if len(safe) else None,
            count,
            math.ceil(math.log(TAIL) / math.log1p(-tolerated)),
        )


def advice_text(advice: Advice) -> str:
    wanted, (low, high) = f"{100 * advice.tolerated:g}%", advice.interval
    measured = (
        f"{advice.wrong:.1%} of {advice.pictures:,} pictures got a wrong label (95% interval: {low:.1%} to {high:.1%})"
    )
    if advice.threshold is None:
        return f"No threshold keeps wrong answers within {wanted}. Even at {TRIED[-1]}, {measured}."
    text = f"For at most {wanted} wrong answers, the lowest --min-confidence is {advice.threshold:g}."
    text += f" At that value, {measured}."
    if advice.safe_threshold is not None:
        return f"{text} From {advice.safe_threshold:g}, the whole interval is within {wanted}."
    if advice.pictures < advice.pictures_needed:
        return f"{text} The pictures are too few to be sure; that takes at least {advice.pictures_needed:,}."
    return f"{text} No threshold brings the whole interval within {wanted}."
