"""Removing the jitter from a pose without lagging behind a steady motion.

On each axis, a straight line is fitted to the latest values and evaluated at the newest frame. A value far from that
line is either an outlier or the start of another motion, and the next frame tells which.
"""

from collections import deque
from statistics import median

from viewmatch.media.poses import WRAPPING_AXES
from viewmatch.recognition.results import Pose

_RUN = 16
"""The number of frames in a fit. It removes about half of the jitter."""
_JITTER_FRAMES = 31
_TOLERANCE = 5
"""The outlier threshold, in medians of a value's distance from the line between its neighbours.

For Gaussian noise, that is four standard deviations.
"""

Sample = tuple[int, float]
"""A frame's number and a value, unwrapped."""


class SteadyPose:
    """The pose of one label, or of one tracked object, over time."""

    def __init__(self) -> None:
        self._axes: dict[str, _AxisFilter] = {}

    def doubts(self, frame: int, pose: Pose | None) -> bool:
        """Whether `settle` needs to see the following frame."""
        return any(name in self._axes and self._axes[name].doubts(frame, value) for name, value in (pose or {}).items())

    def settle(self, frame: int, pose: Pose | None, following: tuple[int, Pose | None] | None) -> Pose | None:
        if pose is None:
            return None
        self._axes = {name: self._axes.get(name) or _AxisFilter(name in WRAPPING_AXES) for name in pose}
        later = {name: (following[0], value) for name, value in (following[1] or {}).items()} if following else {}
        return {name: axis.settle(frame, pose[name], later.get(name)) for name, axis in self._axes.items()}


def halfway(before: Pose | None, after: Pose | None) -> Pose | None:
    """The pose of a frame that has none of its own, from those around it."""
    if before is None or after is None:
        return before
    return {
        name: value + _short_way(after.get(name, value) - value, name in WRAPPING_AXES) / 2
        for name, value in before.items()
    }


def _short_way(offset: float, wraps: bool) -> float:
    return (offset + 180) % 360 - 180 if wraps else offset


class _AxisFilter:
    def __init__(self, wraps: bool) -> None:
        self._wraps = wraps
        self._run: deque[Sample] = deque(maxlen=_RUN)
        self._latest: deque[Sample] = deque(maxlen=3)
        self._jitter: deque[float] = deque(maxlen=_JITTER_FRAMES)
        self._centre, self._slope = (0.0, 0.0), 0.0

    def doubts(self, frame: int, value: float) -> bool:
        # Among few values, one real jump would pass for the usual jitter.
        tolerance = _TOLERANCE * median(self._jitter) if len(self._jitter) >= 5 else 0.0
        return abs(self._surprise(frame, value)) > tolerance + 1e-9

    def settle(self, frame: int, value: float, following: Sample | None) -> float:
        if not self._run:
            return self._accept(frame, value)
        surprise, expected = self._surprise(frame, value), self._line(frame)
        if self.doubts(frame, value):
            if following is None and len(self._run) > 2:  # Any two values lie on a line; a third makes it credible.
                return self._wrapped(expected)
            if following is not None and abs(later := self._surprise(*following)) < abs(surprise) / 2:
                last = self._run[-1][0]
                return self._wrapped(expected + later * (frame - last) / (following[0] - last))
            if len(self._run) > 1:
                self._run.clear()
        return self._accept(frame, expected + surprise)

    def _accept(self, frame: int, value: float) -> float:
        self._latest.append((frame, value))
        if len(self._latest) == 3:
            (t0, v0), (t1, v1), (t2, v2) = self._latest
            self._jitter.append(abs(v1 - v0 - (v2 - v0) * (t1 - t0) / (t2 - t0)))
        run = self._run
        run.append((frame, value))
        mean_frame, mean_value = self._centre = sum(t for t, _ in run) / len(run), sum(v for _, v in run) / len(run)
        spread = sum((t - mean_frame) ** 2 for t, _ in run)
        self._slope = sum((t - mean_frame) * (v - mean_value) for t, v in run) / spread if spread else 0.0
        return self._wrapped(self._line(frame))

    def _line(self, frame: int) -> float:
        return self._centre[1] + self._slope * (frame - self._centre[0])

    def _surprise(self, frame: int, value: float) -> float:
        return _short_way(value - self._line(frame), self._wraps)

    def _wrapped(self, value: float) -> float:
        return round(value, 4) % 360 if self._wraps else value
