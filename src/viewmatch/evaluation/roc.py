"""The receiver operating characteristic: what each threshold on a score would accept, rightly and wrongly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from viewmatch.arrays import Doubles
from viewmatch.errors import UsageError


class Roc(NamedTuple):
    """One point for each distinct score, from (0, 0), where nothing is accepted, to (1, 1)."""

    false_positive_rate: Doubles
    true_positive_rate: Doubles
    thresholds: Doubles
    """Falling from infinity. A point accepts the scores that are at least its threshold."""

    @property
    def integral(self) -> float:
        """The chance that a positive scores above a negative, with a tie counting half."""
        return float(np.trapezoid(self.true_positive_rate, self.false_positive_rate))


def roc_curve(scores: ArrayLike, is_positive: ArrayLike, counts: ArrayLike = 1) -> Roc:
    """The ROC curve of scored claims, each of which is true or false. A higher score means more certain.

    `scores` and `is_positive` may have any shape, as long as it is the same. In recognition, a claim is "this picture
    shows that label". For a (pictures, labels) table of scores, the usual curve is `roc_curve(table, truth[:, None] ==
    labels)`, which applies one threshold to every pair of a picture and a label. `counts` lets one entry stand for
    several equal claims.
    """
    values, positive = np.asarray(scores, dtype=float), np.asarray(is_positive, dtype=bool)
    if values.shape != positive.shape or np.isnan(values).any():
        raise UsageError("an ROC curve needs one score, not NaN, for each claim")
    order = np.argsort(-values, axis=None)
    weights = np.broadcast_to(counts, values.shape).ravel()[order]
    values, positive = values.ravel()[order], positive.ravel()[order]
    if not weights[positive].any() or not weights[~positive].any():
        raise UsageError("an ROC curve needs both true and false claims")
    last_of_ties = np.append(values[1:] != values[:-1], True)
    true, false = (np.cumsum(weights * kind)[last_of_ties] for kind in (positive, ~positive))
    return Roc(np.append(0, false / false[-1]), np.append(0, true / true[-1]), np.append(np.inf, values[last_of_ties]))
