"""The result of one test case."""

from dataclasses import dataclass
from typing import Literal

from viewmatch.arrays import Doubles
from viewmatch.recognition.results import Candidate, Pose

OutcomeKind = Literal["right", "wrong", "unknown", "rejected", "false accept"]
"""The first three apply to a taught thing, and the last two to an unknown one."""
MISTAKES: tuple[OutcomeKind, ...] = ("wrong", "false accept", "unknown")


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    label: str | None
    """The true label. Likewise, `pose` is the true pose."""
    pose: Pose | None
    is_stranger: bool
    answer: str | None
    confidence: float | None
    closest: Candidate | None
    """The first candidate, even where the answer is "unknown"."""
    true_score: float
    """The score of the picture's own label; minus infinity if that was no candidate."""
    false_scores: Doubles
    """The scores of the other candidates."""
    unlisted: int
    """The number of wrong labels that were not among the candidates."""
    seconds: float
    was_taught: bool = False
    """The picture is a near-duplicate of the view that it was matched to."""
    thumbnail: bytes | None = None
    """A small JPEG, kept for mistakes only."""

    @property
    def verdict(self) -> OutcomeKind:
        if self.is_stranger:
            return "rejected" if self.answer is None else "false accept"
        return "unknown" if self.answer is None else "right" if self.answer == self.label else "wrong"

    @property
    def closest_is_right(self) -> bool:
        return not self.is_stranger and self.closest is not None and self.closest.label == self.label
