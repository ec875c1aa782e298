"""Debouncing by time: a state changes only after the new one has lasted for some seconds."""

import math


class Hold:
    """A label becomes the state once it has been seen for `seconds`, with no other label in between.

    Frames without a label do not interrupt this, or a label near the threshold would never be reported. The state
    becomes unknown when no label has been seen for `seconds`, or when other labels have alternated for twice as long.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.state: str | None = None
        self._has_state = False
        self.interrupt()

    def interrupt(self) -> None:
        """Note a gap in the frames. The state stays, but nothing that was seen so far counts towards a change."""
        self._candidate: str | None = None
        self._candidate_since = self._unknown_since = self._doubted_since = math.inf

    def changes(self, label: str | None, time: float) -> bool:
        """Take a frame's label, and return whether `state` has changed. The first state counts as a change."""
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
