"""A state over time, measured in seconds: it changes when another has lasted."""

import math


class Hold:
    """A label shows once it has been seen for `seconds`, with no other in between.

    Frames that name nothing do not interrupt a label, or one near the threshold would never show. "Unknown" shows when
    nothing has been named for `seconds`, or labels have taken turns for twice as long without the shown one.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.state: str | None = None
        self._has_state = False
        self.interrupt()

    def interrupt(self) -> None:
        """The frames have a gap. The state stays, but nothing that was seen counts towards a change."""
        self._candidate: str | None = None
        self._candidate_since = self._unknown_since = self._doubted_since = math.inf

    def changes(self, label: str | None, time: float) -> bool:
        """Take a frame's answer, and say whether `state` is new. The first state is."""
        if self._has_state and label is not None and label == self.state:
            self.interrupt()
            return False
        self._doubted_since = min(self._doubted_since, time)
        self._unknown_since = min(self._unknown_since, time) if label is None else math.inf
        if label is not None and label != self._candidate:
            self._candidate, self._candidate_since = label, time
        if label is not None and time - self._candidate_since >= self._seconds:
            return self._show(label)
        if time - self._unknown_since >= self._seconds:
            return self._show(None)
        if (
            time - self._doubted_since >= 2 * self._seconds
            and label is not None
            and (self.state or not self._has_state)
        ):
            self.state, self._has_state = None, True
            return True
        return False

    def _show(self, label: str | None) -> bool:
        is_new = not self._has_state or label != self.state
        self.state, self._has_state = label, True
        self.interrupt()
        return is_new
